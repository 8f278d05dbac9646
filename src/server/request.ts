/**
 * The body of a request that carries rows. It is framed as a response is: Header (the request, as
 * JSON), then Rows (a 32-bit count and the rows) and File (the folder values of the rows that
 * follow), and last Complete. fdw/frames.c writes it.
 */
import type { Readable } from 'node:stream';
import { type Claim, memory } from '../engine/budget.js';
import { collectGarbage } from '../engine/garbage.js';
import { COPIED_BATCH_BYTES, rowTooLarge } from '../export/rows.js';
import { LIMITS, MB } from '../limits.js';

export interface RequestFrame {
  type: string;
  /** The next frame overwrites it, unless it holds more than COPIED_BATCH_BYTES of rows. */
  payload: Buffer;
}

export type RequestFrames = AsyncGenerator<RequestFrame, void, void>;

const HEAD_BYTES = 5;
/** A Rows frame starts with its count of rows. */
export const COUNT_BYTES = 4;
/** Only a very long row makes a frame this large. */
const LARGE_BYTES = 2 * MB;
/** Such a row is in memory three times: as it arrived, as the worker's copy, and encoded. */
const MEMORY_PER_BYTE = 3;

/**
 * Node makes a new buffer for each read from a socket. Left alone, V8 collects the whole heap for every 8 MB or so of
 * those, which took a third of an export's time. Collecting the young generation this often frees them cheaply.
 */
const COLLECT_EVERY_BYTES = 4 * MB;
let uncollectedBytes = 0;

function countGarbage(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  collectGarbage('young');
}

/** A body that is cut short is no error here, so the caller must look for Complete. The socket stays open for the answer. */
export async function* readFrames(body: Readable): RequestFrames {
  let type: string | undefined;
  const reused = Buffer.allocUnsafe(COPIED_BATCH_BYTES + COUNT_BYTES);
  let target = reused.subarray(0, HEAD_BYTES);
  let filled = 0;
  let claim: Claim | undefined;
  const release = (): void => {
    if (claim) memory.close(claim);
    claim = undefined;
  };
  try {
    for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      countGarbage(chunk.length);
      for (let at = 0; at < chunk.length || filled === target.length; ) {
        const copied = chunk.copy(target, filled, at);
        at += copied;
        filled += copied;
        if (filled < target.length) break;
        if (type !== undefined) yield { type, payload: target };
        release();
        const length = type === undefined ? target.readUInt32BE(1) : HEAD_BYTES;
        if (length > LIMITS.recordBytes + MB) throw rowTooLarge();
        if (length > LARGE_BYTES) {
          const own = memory.open(body, true);
          claim = own;
          await new Promise<void>((granted) => memory.grow(own, MEMORY_PER_BYTE * length, granted));
        }
        type = type === undefined ? target.toString('latin1', 0, 1) : undefined;
        target = length <= reused.length ? reused.subarray(0, length) : Buffer.allocUnsafe(length);
        filled = 0;
      }
    }
  } finally {
    release();
  }
}
