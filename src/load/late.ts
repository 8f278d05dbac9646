/**
 * Keeps a file that is loaded late from overwriting a newer one. The history has each upserted file's keys, and the
 * columns that it set for them. A late file's rows leave alone exactly the columns that newer files have set.
 *
 * Of two files with the same time, the greater path is the newer, unless the other had not arrived when it was loaded.
 * So each entry has `listed_with`, a Bloom filter of the files that had been listed with its time.
 */
import { createHash } from 'node:crypto';
import pg from 'pg';
import type { FeedFile } from '../ingest/listing.js';
import type { History, QueuedFile } from './history.js';
import type { Key } from './key.js';
import { hasKey, STAGE, stagedKey, stagedName } from './stage.js';
import type { LoadColumn, Table } from './table.js';

const FILTER_BITS_PER_FILE = 4;
const ROWS_PER_ENTRY = 10_000;

export function filterBits({ path, version }: FeedFile): bigint {
  const digest = createHash('sha256').update(`${path}\n${version}`).digest().subarray(0, FILTER_BITS_PER_FILE);
  return BigInt.asIntN(
    64,
    digest.reduce((bits, byte) => bits | (1n << BigInt(byte % 64)), 0n),
  );
}

/** Whatever was there when one file was loaded is there for the next, even if another feed listed it. */
export async function inheritFilters(history: History, files: QueuedFile[]): Promise<void> {
  const rows = await history.query(
    `SELECT (extract(epoch FROM modified_at) * 1000)::float8 AS time, bit_or(listed_with) AS filter FROM ${history.tables.ingested}
    WHERE target = $1 AND modified_at IN (SELECT unnest($2::timestamptz[])) GROUP BY modified_at`,
    [...new Set(files.map(({ modified }) => modified.toISOString()))],
  );
  const filters = new Map(rows.map(({ time, filter }) => [time, BigInt(filter)]));
  for (const file of files) file.listedWith |= filters.get(file.modified.getTime()) ?? 0n;
}

/** No file with a later time than this can be late. */
export async function lastModified(history: History): Promise<number> {
  const [last] = await history.query(
    `SELECT (extract(epoch FROM max(modified_at)) * 1000)::float8 AS time FROM ${history.tables.ingested} WHERE target = $1`,
  );
  return last?.time ?? Number.NEGATIVE_INFINITY;
}

/** It is stored, and also serves as the column list for reading the keys back. */
const signatureOf = (key: Key): string =>
  key.columns.map(({ name, bareType }) => `${pg.escapeIdentifier(name)} ${bareType}`).join(', ');

const FILES = 'unnest($2::text[], $3::timestamptz[], $4::bigint[]) WITH ORDINALITY f(path, modified_at, bits, place)';
const IS_NEWER = `(h.modified_at > f.modified_at
  OR h.modified_at = f.modified_at AND h.path > f.path AND h.listed_with & f.bits = f.bits)`;
const MAY_BE_NEWER = 'h.target = $1 AND h.rows > 0 AND h.modified_at >= ($3::timestamptz[])[1]';

/**
 * Fills `keeps` for the staged files, which are in order of time. Returns the positions of those that may update no row,
 * because the keys of some newer file are not known.
 */
export async function keepNewerValues(
  history: History,
  files: QueuedFile[],
  { key, table, filled }: { key: Key; table: Table; filled: LoadColumn[] },
): Promise<number[]> {
  const { ingested, keys } = history.tables;
  const given = [
    files.map(({ path }) => path),
    files.map(({ modified }) => modified.toISOString()),
    files.map((file) => String(filterBits(file))),
    signatureOf(key),
  ];
  // Arrays take NULLs for equal. A full join is never a nested loop, however few keys the planner expects.
  const staged = stagedKey(key);
  const isSameKey = key.columns.map(({ name }, at) => `ARRAY[${staged[at]}] = ARRAY[r.${pg.escapeIdentifier(name)}]`);
  await history.client.query(`ANALYZE ${STAGE} (n, file)`);
  // A column that the table no longer has may have been renamed, and so may be any.
  await history.query(
    `WITH newer AS MATERIALIZED (
      SELECT h.path, h.modified_at, h.listed_with, k.keys, (
        SELECT string_agg((name = ANY (k.columns) OR NOT k.columns <@ $7::text[])::int::text, '' ORDER BY place)::varbit
        FROM unnest($6::text[]) WITH ORDINALITY c(name, place)) AS sets
      FROM ${ingested} h JOIN ${keys} k ON k.file = h.id AND k.key = $5 WHERE ${MAY_BE_NEWER}),
    kept AS (
      SELECT b.n, bit_or(h.sets) AS keeps
      FROM newer h CROSS JOIN json_to_recordset(h.keys) r(${signatureOf(key)})
        FULL JOIN ${STAGE} b ON ${isSameKey.join(' AND ')}
      WHERE coalesce((SELECT ${IS_NEWER} FROM (SELECT ($2::text[])[b.file + 1] AS path,
        ($3::timestamptz[])[b.file + 1] AS modified_at, ($4::bigint[])[b.file + 1] AS bits) f), false) GROUP BY b.n)
    UPDATE ${STAGE} b SET keeps = kept.keeps FROM kept WHERE b.n = kept.n`,
    ...given,
    filled.map(({ name }) => name),
    table.columns.map(({ name }) => name),
  );
  const rows = await history.query(
    `WITH unknown AS MATERIALIZED (SELECT * FROM ${ingested} h
      WHERE ${MAY_BE_NEWER} AND NOT EXISTS (SELECT FROM ${keys} k WHERE k.file = h.id AND k.key = $5))
    SELECT place::int - 1 AS file FROM ${FILES} WHERE EXISTS (SELECT FROM unknown h WHERE ${IS_NEWER})`,
    ...given,
  );
  const barred = rows.map(({ file }) => file);
  if (barred.length > 0)
    await history.client.query(`UPDATE ${STAGE} SET keeps = $1 WHERE file = ANY ($2)`, [
      '1'.repeat(filled.length),
      barred,
    ]);
  return barred;
}

/** Records the keys of the staged rows that were not set aside. The files' entries must be in the history. */
export async function recordKeys(history: History, files: QueuedFile[], key: Key, filled: LoadColumn[]): Promise<void> {
  const { ingested, keys } = history.tables;
  const values = key.columns.map((column) => `b.${stagedName(column)} AS ${pg.escapeIdentifier(column.name)}`);
  await history.query(
    `INSERT INTO ${keys} (file, key, columns, keys)
    SELECT (SELECT id FROM ${ingested} WHERE target = $1 AND path = ($2::text[])[file + 1] AND version = ($3::text[])[file + 1]), $4,
      ARRAY(SELECT name FROM unnest($5::text[]) WITH ORDINALITY c(name, place) WHERE get_bit(lacks, place::int - 1) IS DISTINCT FROM 1), keys
    FROM (SELECT b.file, b.lacks, coalesce(array_to_json(array_agg(r.*) FILTER (WHERE ${hasKey(key)})), '[]') AS keys
      FROM ${STAGE} b, LATERAL (SELECT ${values.join(', ')}) r WHERE b.reason IS NULL GROUP BY b.n / ${ROWS_PER_ENTRY}, b.file, b.lacks) entries`,
    files.map(({ path }) => path),
    files.map(({ version }) => version),
    signatureOf(key),
    filled.map(({ name }) => name),
  );
}
