/** A worker thread's job: it encodes rows into pieces of a file. It keeps nothing between jobs, so any thread can take any. */
import { collectGarbage } from '../engine/garbage.js';
import type { JobFunction } from '../engine/messages.js';
import { compressorFor } from '../formats/compression/compress.js';
import { Bytes } from '../formats/writing/output.js';
import { countBytes, fieldLength, LENGTH_BYTES, type Rows } from '../formats/writing/rows.js';
import type { Piece } from '../formats/writing/writer.js';
import { MB } from '../limits.js';
import type { ExportPlan } from './plan.js';
import { writerOf } from './writers.js';

export interface EncodeInput {
  plan: ExportPlan;
  batches: Rows[];
}

/** A file holds whole pieces, so they must be much smaller than the largest file if files are to be nearly full. */
const PIECES_IN_FILE = 8;

/** A job this large has a very long row, and leaves several copies of it that V8 would be slow to free. */
const COLLECTED_JOB_BYTES = 16 * MB;

/** Cuts rows of `width` fields into runs, each of which ends with the row that brings it to `runBytes`. */
function cut(batches: Rows[], width: number, runBytes: number): Rows[][] {
  if (countBytes(batches) <= runBytes) return [batches];
  const runs: Rows[][] = [];
  let room = 0;
  for (const batch of batches) {
    const { bytes, view } = Bytes.of(batch.bytes);
    for (let at = 0; at < bytes.length; ) {
      if (room <= 0) {
        runs.push([]);
        room = runBytes;
      }
      const start = at;
      let rows = 0;
      for (; at < bytes.length && at - start < room; rows++) {
        for (let field = 0; field < width; field++)
          at += LENGTH_BYTES + Math.max(fieldLength(view, at, bytes.length), 0);
      }
      runs.at(-1)?.push({ bytes: bytes.subarray(start, at), rows });
      room -= at - start;
    }
  }
  return runs;
}

/**
 * Bytes in a buffer that can be handed to the main thread. A small buffer may be Node's pool, which cannot be, and one
 * that is mostly empty would hold more memory than the export has counted.
 */
const transferable = (bytes: Uint8Array): Uint8Array =>
  bytes.buffer.byteLength <= Buffer.poolSize || bytes.length < bytes.buffer.byteLength / 2
    ? new Uint8Array(bytes)
    : bytes;

const encode: JobFunction<EncodeInput, Piece[]> = async ({ plan, batches }) => {
  const [writer, compress] = await Promise.all([writerOf(plan.format), compressorFor(plan.compression)]);
  const pieces: Piece[] = [];

  /** Encoding can make rows larger. A piece that turns out to fill half a file is made again from shorter runs. */
  async function addPieces(rows: Rows[], runBytes: number): Promise<void> {
    for (const run of cut(rows, plan.columns.length, runBytes)) {
      const piece = await writer.encode(run, plan, compress);
      const isTooLarge = piece.bytes.length > plan.maxFileBytes / 2 && piece.rows > 1 && runBytes > 1;
      if (isTooLarge) await addPieces(run, runBytes / 2);
      else pieces.push({ ...piece, bytes: transferable(piece.bytes) });
    }
  }

  await addPieces(batches, plan.maxFileBytes / PIECES_IN_FILE);
  if (countBytes(batches) >= COLLECTED_JOB_BYTES) setImmediate(collectGarbage, 'all');
  return { value: pieces, transfer: pieces.map(({ bytes }) => bytes.buffer as ArrayBuffer) };
};

export default encode;
