/**
 * Keeps a task that is run again from sending any row twice.
 *
 * The main thread counts what earlier runs have sent, and the new run leaves that much out. Ordinary and partial
 * rows are counted apart, since the order in which their batches alternate may depend on how the bytes arrive.
 */
import { crc32 } from 'node:zlib';
import type { EncodedRows } from '../rows/copy.js';

interface Count {
  bytes: number;
  rows: number;
}

export interface Sent {
  ordinary: Count;
  partial: Count;
  /** Of the partial rows. Two runs that grouped the rows differently could give wrong sums of the right length. */
  checksum: number;
}

export const NOTHING_SENT: Sent = { ordinary: { bytes: 0, rows: 0 }, partial: { bytes: 0, rows: 0 }, checksum: 0 };

const kindOf = (batch: EncodedRows): 'partial' | 'ordinary' => (batch.partial ? 'partial' : 'ordinary');

export const rowsIn = ({ ordinary, partial }: Sent): number => ordinary.rows + partial.rows;

export function withBatch(sent: Sent, batch: EncodedRows): Sent {
  const { bytes, rows } = sent[kindOf(batch)];
  return {
    ...sent,
    [kindOf(batch)]: { bytes: bytes + batch.bytes.length, rows: rows + batch.rows },
    checksum: batch.partial ? crc32(batch.bytes, sent.checksum) : sent.checksum,
  };
}

const mismatch = (): Error => new Error('a second run of a task gave other rows than the first');

/** A worker's side: it passes on only the rows that come after those already sent. */
export class Unsent {
  readonly #sent: Sent;
  #repeated = NOTHING_SENT;

  constructor(sent: Sent) {
    this.#sent = sent;
  }

  /** Batches may be cut at other rows than in an earlier run, but the rows must be the same. */
  of(batch: EncodedRows): EncodedRows {
    const kind = kindOf(batch);
    const bytes = Math.min(this.#sent[kind].bytes - this.#repeated[kind].bytes, batch.bytes.length);
    const rows = Math.min(this.#sent[kind].rows - this.#repeated[kind].rows, batch.rows);
    if (bytes === 0 && rows === 0) return batch;
    if ((bytes === batch.bytes.length) !== (rows === batch.rows) || bytes === 0 || rows === 0) throw mismatch();
    this.#repeated = withBatch(this.#repeated, { ...batch, bytes: batch.bytes.subarray(0, bytes), rows });
    return { ...batch, bytes: batch.bytes.subarray(bytes), rows: batch.rows - rows };
  }

  /** Throws unless this run, which has read its whole part, repeated all that was sent before. */
  finish(): void {
    if (rowsIn(this.#repeated) !== rowsIn(this.#sent) || this.#repeated.checksum !== this.#sent.checksum)
      throw mismatch();
  }
}
