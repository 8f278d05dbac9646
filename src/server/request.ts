/**
 * The body of a request that carries rows. It is framed as a response is: Header (the request, as
 * JSON), then Rows (a 32-bit count and the rows) and File (the folder values of the rows that
 * follow), and last Complete. fdw/frames.c writes it.
 */
import type { Readable } from 'node:stream';
import { type Claim, memory } from '../engine/budget.js';
import { rowTooLarge } from '../export/rows.js';
import { LIMITS, MB } from '../limits.js';

export interface RequestFrame {
  type: string;
  payload: Buffer;
}

export type RequestFrames = AsyncGenerator<RequestFrame, void, void>;

const HEAD_BYTES = 5;
/** Only a very long row makes a frame this large. */
const LARGE_BYTES = 2 * MB;
/** Such a row is held as it arrived, as a job, and encoded. */
const MEMORY_PER_BYTE = 3;

/** Ends quietly where the body does, so the caller must look for Complete. It leaves the socket open for the answer. */
export async function* readFrames(body: Readable): RequestFrames {
  let type: string | undefined;
  let target = Buffer.allocUnsafe(HEAD_BYTES);
  let filled = 0;
  let claim: Claim | undefined;
  const release = (): void => {
    if (claim) memory.close(claim);
    claim = undefined;
  };
  try {
    for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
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
        target = Buffer.allocUnsafe(length);
        filled = 0;
      }
    }
  } finally {
    release();
  }
}
