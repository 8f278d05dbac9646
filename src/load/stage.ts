/**
 * The temporary table that rows pass through when COPY alone will not do: for an upsert, to find the rows that break a
 * constraint, and under row-level security. One table serves the whole load, since each holds a lock until its end.
 */
import type pg from 'pg';
import type { ScanEvent } from '../engine/events.js';
import { type Copied, type Copier, copyScan } from './copy.js';
import type { Key } from './key.js';
import type { LoadColumn } from './table.js';

export const STAGE = 'pg_temp.s3file_stage';

/** The bits of `lacks` and `keeps` stand for the filled columns, in order. Either is NULL if it would be all 0. */
const OWN_COLUMNS = `
  n bigint PRIMARY KEY, file int, line bigint, source text,
  lacks varbit,     -- The record has no such field.
  keeps varbit,     -- A newer file has set the column for this key.
  earlier bigint,   -- The last row before this one with the same key.
  is_moot boolean,  -- The next row with this key overwrites it.
  reason text, code text, detail text  -- Why the row cannot be loaded.
`;

export const stagedName = ({ position }: LoadColumn): string => `c${position}`;

/** A domain's constraints are for the table to check, since a field that a record lacks is NULL here. */
const definitionOf = (column: LoadColumn): string => `${stagedName(column)} ${column.baseType}`;

/** The key's columns in the staged row `b`. */
export const stagedKey = (key: Key): string[] =>
  key.columns.map((column) => `b.${stagedName(column)}${column.collate}`);

/** Whether the staged row `b` has a key that another row can match. */
export const hasKey = (key: Key): string =>
  key.nullsMatch ? 'true' : `num_nulls(${key.columns.map((column) => `b.${stagedName(column)}`).join(', ')}) = 0`;

export async function createStage(client: pg.Client, columns: LoadColumn[]): Promise<void> {
  await client.query(
    `CREATE TEMPORARY TABLE ${STAGE} (${[...columns.map(definitionOf), OWN_COLUMNS].join(', ')}) ON COMMIT DROP`,
  );
}

export async function widenStage(client: pg.Client, added: LoadColumn[]): Promise<void> {
  await client.query(`ALTER TABLE ${STAGE} ${added.map((column) => `ADD ${definitionOf(column)}`).join(', ')}`);
}

export interface Staged extends Copied {
  /** For each file, how many of its rows could not be read or converted. */
  invalid: number[];
  lacksAny: boolean;
}

/** Replaces what the stage holds. The rows are numbered from 0. `setsAside` takes invalid rows out of the load. */
export async function fillStage(
  copier: Copier,
  events: AsyncIterable<ScanEvent>,
  columns: LoadColumn[],
  setsAside: boolean,
): Promise<Staged> {
  const invalid: number[] = [];
  let lacksAny = false;
  let n = 0;
  await copier.client.query(`TRUNCATE ${STAGE}`);
  const copied = await copyScan(copier, events, columns, {
    table: STAGE,
    nameOf: stagedName,
    own: ['n', 'file', 'line', 'lacks', ...(setsAside ? ['reason', 'source'] : [])],
    valuesOf(rows, row, file, line) {
      const lacks = rows.lacks(row)?.padEnd(columns.length, '0');
      const values = [String(n++), String(file), String(line), lacks];
      lacksAny ||= lacks !== undefined;
      if (!setsAside) return values;
      const cause = rows.causes.get(row);
      if (cause !== undefined) invalid[file] = (invalid[file] ?? 0) + 1;
      values.push(cause, rows.source(row));
      return values;
    },
  });
  return { ...copied, invalid, lacksAny };
}
