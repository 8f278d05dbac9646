/** Writes the remote SELECT, and chooses between UNLOAD and a plain read. */

import type { Header } from '../../engine/events.js';
import { quoted } from '../../errors.js';
import type { Dialect } from '../../postgres/tokens.js';
import type { Column } from '../../rows/column.js';
import type { QueryPart } from '../query.js';
import type { ExplainLine } from '../source.js';
import { alias, positionsOf, type Relation } from './relation.js';
import type { ReadRequest } from './request.js';
import { canUnload, keepsValues } from './types.js';
import { columnsIn, conditionOf, type Operand } from './where.js';

/** A column that the query reads. */
export interface Field {
  /** Among the request's columns. */
  index: number;
  column: Column;
  remote: Operand;
  /** Its place and its name in the remote SELECT's result. */
  position: number;
  name: string;
}

export interface RemotePlan {
  fields: Field[];
  unloadSql: string;
  plainSql: string;
  /** The plain statement gives the number of rows, since no column is read. */
  counts: boolean;
  ordered: boolean;
  /** The parts of the query that are in the remote statements. */
  handled: QueryPart[];
  /** Why UNLOAD is not to be used, if it is not. */
  obstacle?: string;
}

export function explanationOf({ obstacle, ordered, unloadSql, plainSql }: RemotePlan): ExplainLine[] {
  const unloads = obstacle === undefined;
  return [
    { label: 'Method', text: unloads ? 'UNLOAD' : 'plain' },
    { label: 'Reason', text: obstacle ?? `unload_location is set${ordered ? '; PARALLEL OFF keeps the order' : ''}` },
    { label: 'Remote SQL', text: unloads ? unloadSql : plainSql },
  ];
}

/** A scan may fall back from UNLOAD to a plain read, so its header tells EXPLAIN ANALYZE which way it took. */
export function headerOf(plan: RemotePlan): Header & { explain: ExplainLine[] } {
  const fields = plan.fields.map(({ index }) => index);
  return { fields, dataFields: fields.length, capture: false, unit: 'row', explain: explanationOf(plan) };
}

function obstacleOf(request: ReadRequest, relation: Relation, fields: Field[], verbatim: boolean): string | undefined {
  const { outline, columns } = relation;
  if (!request.unload) return 'no unload_location is set';
  if (!request.options.unload) return 'the option unload is false';
  if (fields.length === 0) return 'the query reads no column';
  if (outline?.onlyConstants) return 'the query selects only constants';
  if (outline?.limited || request.limit !== undefined || request.stops_early) return 'the query ends in LIMIT';

  const unwritable = (verbatim ? columns : fields.map(({ remote }) => remote)).find((column) => !canUnload(column));
  if (unwritable) {
    const type = unwritable.type === 'other' ? 'a type' : `type ${unwritable.type}${unwritable.array ? '[]' : ''},`;
    return `column ${quoted(unwritable.name)} is of ${type} which UNLOAD cannot write as Parquet`;
  }
  const filtered = new Set(request.filter ? columnsIn(request.filter) : []);
  const decimal = fields.find(({ index, remote }) => filtered.has(index) && remote.type === 'numeric');
  if (decimal) return `a filter is on the decimal column ${quoted(decimal.remote.name)}`;
  const converted = fields.find(({ remote, column }) => !keepsValues(remote, column));
  if (converted) return `column ${quoted(converted.remote.name)} is declared with another type than the server's`;

  const names = verbatim ? columns.map(({ name }) => name.toLowerCase()) : [];
  const odd = names.find((name, at) => !/^[a-z_]\w*$/.test(name) || names.indexOf(name) !== at);
  return odd === undefined
    ? undefined
    : `the query cannot be nested, and its column name ${quoted(odd)} repeats or is not a simple one`;
}

export function planRead(request: ReadRequest, relation: Relation, dialect: Dialect): RemotePlan {
  const { outline, columns } = relation;
  const positions = positionsOf(relation, request);
  const used = request.columns.flatMap((column, index) => {
    const position = positions[index] ?? -1;
    const remote = columns[position];
    return column.used && remote ? [{ index, column, remote, position, name: remote.name }] : [];
  });
  // A subquery need not keep its order, and Redshift allows no recursion in one. Such a query runs as it is written.
  const ordered = Boolean(outline?.ordered) && used.length > 0;
  const verbatim = ordered || outline?.recursive ? outline?.text : undefined;
  const fields = verbatim ? used : used.map((field, position) => ({ ...field, position, name: alias(position) }));
  const handled: QueryPart[] = [];
  const plan = {
    fields,
    ordered,
    handled,
    counts: false,
    obstacle: obstacleOf(request, relation, fields, Boolean(verbatim)),
  };
  if (verbatim) return { ...plan, unloadSql: verbatim, plainSql: verbatim };

  const operands: Operand[] = [];
  for (const { index, remote, column } of fields) if (keepsValues(remote, column)) operands[index] = remote;
  const condition = request.filter && conditionOf(request.filter, operands, dialect);
  const limit = request.limit === undefined ? '' : ` LIMIT ${request.limit}`;
  if (condition) handled.push('filter');
  if (limit) handled.push('limit');
  const rest = `FROM ${relation.from}${condition ? ` WHERE ${condition}` : ''}${limit}`;
  if (fields.length === 0) {
    const sql = `SELECT count(*) ${limit ? `FROM (SELECT 1 AS one ${rest}) AS n` : rest}`;
    return { ...plan, counts: true, unloadSql: sql, plainSql: sql };
  }
  const select = (value: (field: Field) => string): string =>
    `SELECT ${fields.map((field) => `${value(field)} AS ${field.name}`).join(', ')} ${rest}`;
  // Redshift prints at most eight digits of a real, which can take nine.
  const exact = ({ remote, column }: Field): string =>
    dialect === 'redshift' && remote.type === 'float4' && keepsValues(remote, column)
      ? `CAST(${remote.sql} AS DOUBLE PRECISION)`
      : remote.sql;
  return { ...plan, unloadSql: select(({ remote }) => remote.sql), plainSql: select(exact) };
}
