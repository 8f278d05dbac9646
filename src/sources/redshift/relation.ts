/** The remote table or query, as the server describes it, and which of its columns PostgreSQL's stand for. */
import pg from 'pg';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { matchNames } from '../../formats/match.js';
import { columnNames } from '../../formats/names.js';
import { LIMITS } from '../../limits.js';
import type { SourceColumn } from '../source.js';
import { type Outline, outlineOf } from './outline.js';
import type { QueryRequest, ReadRequest } from './request.js';
import type { Session } from './session.js';
import { localType, remoteColumn } from './types.js';
import type { Operand } from './where.js';

export interface Relation {
  /** What a message calls it. */
  label: string;
  /** What follows FROM. */
  from: string;
  columns: Operand[];
  /** Only for a query. */
  outline?: Outline;
}

/** A query's own names may repeat, and a `"` in one would make the manifest invalid JSON. */
export const alias = (position: number): string => `c${position + 1}`;

export async function describeRelation(
  session: Session,
  { table, query }: Pick<QueryRequest, 'table' | 'query'>,
): Promise<Relation> {
  if (table) {
    const name = `${pg.escapeIdentifier(table.schema)}.${pg.escapeIdentifier(table.name)}`;
    const fields = await session.describe(`SELECT * FROM ${name}`);
    const columns = fields.map((field) => ({ ...remoteColumn(field), sql: `t.${pg.escapeIdentifier(field.name)}` }));
    return { label: `table ${name} on ${session.label}`, from: `${name} AS t`, columns };
  }
  const outline = outlineOf(query, session.dialect);
  const fields = await session.describe(outline.text);
  const label = `the query on ${session.label}`;
  if (fields.length === 0) throw new S3FileError(SQLSTATE.undefinedColumn, `${label} returns no columns`);
  const columns = fields.map((field, at) => ({ ...remoteColumn(field), sql: `t.${alias(at)}` }));
  return { label, from: `(${outline.text}) AS t (${fields.map((_, at) => alias(at)).join(', ')})`, columns, outline };
}

export function inferredColumns({ label, columns }: Relation, keepCase: boolean): SourceColumn[] {
  if (columns.length > LIMITS.columns)
    throw new S3FileError(SQLSTATE.tooManyColumns, `${label} has more columns than the limit of ${LIMITS.columns}`);
  const sources = columns.map(({ name }) => name);
  const names = columnNames(sources, keepCase);
  return columns.map((column, at) => ({
    name: names[at] ?? '',
    type: localType(column),
    declared: true,
    match: column.name,
    source: column.name,
  }));
}

/** For each of the request's columns, its position in the relation. One that is not read may have none: -1. */
export function positionsOf({ label, columns }: Relation, request: ReadRequest): number[] {
  const sources = columns.map(({ name }) => name);
  const derived = columnNames(sources, request.options.keep_case);
  const positions = matchNames(label, sources, derived, request);
  const missing = request.columns.find(({ used }, index) => used && positions[index] === -1);
  if (missing) {
    throw new S3FileError(SQLSTATE.undefinedColumn, `${label} has no column ${quoted(missing.name)}`, {
      detail: `Its columns are ${derived.map((name) => quoted(name)).join(', ')}.`,
    });
  }
  const gained = derived.find((_, position) => !positions.includes(position));
  if (gained !== undefined && request.inferred === 'fresh' && request.columns.every(({ used }) => used)) {
    throw new S3FileError(
      SQLSTATE.featureNotSupported,
      `${label} has gained column ${quoted(gained)} since the statement was prepared`,
      { hint: 'Prepare or run the statement again.' },
    );
  }
  return positions;
}
