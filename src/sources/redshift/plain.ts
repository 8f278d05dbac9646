/** The plain way: rows as text through the connection, fetched as PostgreSQL takes them. */

import { Transform } from 'node:stream';
import QueryStream from 'pg-query-stream';
import type { Context, ScanEvent } from '../../engine/events.js';
import { KB, MB } from '../../limits.js';
import { AS_SENT, type Row } from '../../postgres/text-rows.js';
import { encodeTexts } from '../../rows/builder.js';
import type { EncodedRows } from '../../rows/copy.js';
import { type Field, headerOf, type RemotePlan } from './plan.js';
import type { Session } from './session.js';

/** The most that a single-node cluster gives at once. */
const FETCH_ROWS = 1000;
const FETCH_BYTES = 4 * MB;
const BATCH_BYTES = 64 * KB;
const EMPTY_ROWS = 100_000;
const VALUE_OVERHEAD = 8;

/** Roughly what a row takes. */
const sizeOf = (row: Row): number => row.reduce((sum, value) => sum + VALUE_OVERHEAD + (value?.length ?? 0), 0);

/** Fetches few rows at first, and then as many as their width allows. */
class Rows extends QueryStream {
  betweenFetches = false;
  #widest = 0;
  #size = 1;

  override push(row: Row | null): boolean {
    this.#widest = Math.max(this.#widest, sizeOf(row ?? []));
    this.betweenFetches = true;
    return super.push(row);
  }

  override _read(): void {
    this.#size = Math.max(1, Math.min(FETCH_ROWS, 4 * this.#size, Math.floor(FETCH_BYTES / this.#widest)));
    this.#widest = 0;
    this.betweenFetches = false;
    super._read(this.#size);
  }
}

/** Redshift prints a varbyte as bare hex digits, which bytea would take for the bytes themselves. */
function valuesOf(row: Row, fields: Field[]): Row {
  return fields.map(({ position, remote, column }) => {
    const value = row[position] ?? null;
    return value !== null && remote.type === 'varbyte' && column.type === 'bytea' ? `\\x${value}` : value;
  });
}

function streamBatches(session: Session, { plainSql, fields }: RemotePlan, limit: number): Transform {
  const source = new Rows(plainSql, [], { ...AS_SENT, highWaterMark: 1 });
  let rows: Row[] = [];
  let size = 0;
  let count = 0;
  const take = (): EncodedRows | undefined => {
    const batch = rows.length > 0 ? encodeTexts(rows) : undefined;
    [rows, size] = [[], 0];
    return batch;
  };
  const batches = new Transform({
    objectMode: true,
    highWaterMark: 1,
    transform(row: Row, _, done) {
      const values = valuesOf(row, fields);
      rows.push(values);
      size += sizeOf(values);
      // The end of a fetch ends a batch, since the next may be long in coming.
      done(null, ++count === limit || size >= BATCH_BYTES || source.readableLength === 0 ? take() : undefined);
    },
    flush: (done) => done(null, take()),
  });
  // The stream itself reports no error when the connection is lost, so its cursor is watched.
  source.on('error', () => {}).pipe(batches);
  session
    .run(
      (client) => new Promise((resolve, reject) => client.query(source).cursor.on('end', resolve).on('error', reject)),
      () => source.betweenFetches,
    )
    .catch((error: Error) => batches.destroy(error));
  return batches;
}

/** Rows of no fields are two zero bytes each. */
async function* emptyBatches(session: Session, { plainSql }: RemotePlan): AsyncGenerator<EncodedRows> {
  const [[count] = []] = await session.query(plainSql);
  for (let left = Number(count); left > 0; left -= EMPTY_ROWS) {
    const rows = Math.min(left, EMPTY_ROWS);
    yield { bytes: new Uint8Array(2 * rows), rows };
  }
}

export async function* readPlainly(
  session: Session,
  plan: RemotePlan,
  { signal, stats }: Context,
  limit = Number.POSITIVE_INFINITY,
): AsyncGenerator<ScanEvent> {
  yield { type: 'header', header: headerOf(plan) };
  yield { type: 'file', path: session.label };
  const batches: AsyncIterable<EncodedRows> = plan.counts
    ? emptyBatches(session, plan)
    : streamBatches(session, plan, limit);
  for await (const batch of batches) {
    signal.throwIfAborted();
    const line = stats.rows;
    stats.rows += batch.rows;
    stats.bytes += batch.bytes.length;
    stats.bytesDone = stats.bytes;
    yield { type: 'rows', batch, line };
    if (stats.rows >= limit) return;
  }
}
