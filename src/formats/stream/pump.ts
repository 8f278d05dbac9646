/** Runs a reader over a range's text. */
import { setImmediate } from 'node:timers/promises';
import { KB, LIMITS, MB } from '../../limits.js';
import type { EncodedRows } from '../../rows/copy.js';
import type { ObjectBytes } from '../bytes.js';
import { RowError } from '../format.js';
import { Status } from './abi.js';
import { recordTooLarge } from './causes.js';
import { BOUNDARY, type Lookahead, type Piece } from './feed.js';
import type { Layout } from './grammar.js';
import type { Reader } from './reader.js';
import { HEAD_BYTES } from './start.js';

/** Parsed at a time, so that the input is still in the cache when it is read. */
const SLICE_BYTES = 128 * KB;
/** A long record is held as input, as decoded values, as a row, and as the batch that is sent. */
const MEMORY_PER_RECORD_BYTE = 5;

/**
 * Where the range's first record seems to start, or -1. With `anyway`, a doubtful guess is
 * better than none.
 */
export async function guessStart<L extends Layout>(
  reader: Reader<L>,
  text: Lookahead<Piece>,
  anyway: boolean,
): Promise<number> {
  const { extendInput, guess } = reader.wasm.exports;
  for (let length = HEAD_BYTES / 8; ; length *= 8) {
    const { bytes, whole } = await text.peek(length);
    reader.wasm.put(bytes, extendInput);
    const skip = guess(whole, anyway);
    if (skip >= 0 || whole || text.passedBoundary) return skip;
  }
}

export interface PumpRules {
  /** Asked for the memory of a long record. */
  source?: ObjectBytes;
  /** Bytes before the first record. */
  skip: number;
  send?(batch: EncodedRows): Promise<void>;
  /** For samples: stop between records once this much has been read. */
  enough?: number;
  /** Told how much has been read, if that was enough. */
  stopped?(bytes: number): void;
}

/** Returns how far past the boundary the next record starts, 0 after `enough`, or `undefined` at the file's end. */
export async function pump<L extends Layout>(
  reader: Reader<L>,
  text: AsyncIterable<Piece>,
  rules: PumpRules,
): Promise<number | undefined> {
  const { extendInput, parse, pending, outputLength, line } = reader.wasm.exports;
  const { enough = Number.POSITIVE_INFINITY } = rules;
  let { skip } = rules;
  let pastBoundary = -1;
  let read = 0;
  let retryAt = 0;
  let sent = false;

  const flush = async (): Promise<void> => {
    if (outputLength() === 0) return;
    sent = true;
    await rules.send?.(reader.take());
  };
  const run = async (atEof: boolean): Promise<Status> => {
    let overflowed = false;
    for (;;) {
      const status = parse(pastBoundary, atEof, overflowed);
      if (status === Status.OutputFull) await flush();
      else if (status !== Status.NeedsInput || (pending() <= LIMITS.recordBytes && !atEof)) return status;
      else if (overflowed)
        throw new RowError(recordTooLarge().sqlstate, recordTooLarge().message, line(), recordTooLarge());
      else overflowed = true;
    }
  };

  try {
    for await (const piece of text) {
      if (piece === BOUNDARY) {
        pastBoundary = 0;
        continue;
      }
      for (let at = 0; at < piece.length; ) {
        // A sample ends at the same byte however the input arrives, or its columns could differ between queries.
        const slice = piece.subarray(at, at + Math.min(SLICE_BYTES, read < enough ? enough - read : SLICE_BYTES));
        at += slice.length;
        const dropped = Math.min(skip, slice.length);
        skip -= dropped;
        if (pastBoundary >= 0) pastBoundary += slice.length;
        if (dropped === slice.length) continue;
        reader.wasm.put(slice.subarray(dropped), extendInput);
        // An unfinished record is parsed again only when its bytes have doubled, which keeps the work linear.
        if (pending() < retryAt) continue;
        if ((await run(false)) === Status.AtLimit) return pastBoundary - pending();
        retryAt = pending() > SLICE_BYTES ? Math.min(pending() * 2, LIMITS.recordBytes + 1) : 0;
        if (retryAt > 0) await rules.source?.hold?.(reader, MEMORY_PER_RECORD_BYTE * retryAt);
        // The first rows go out at once.
        if (!sent) await flush();

        const before = read;
        read += slice.length;
        if (read >= enough && pending() <= SLICE_BYTES) {
          rules.stopped?.(read);
          return 0;
        }
        // A decompressor may never wait for I/O, and other reads share this thread.
        if (Math.floor(before / (2 * MB)) !== Math.floor(read / (2 * MB))) await setImmediate();
      }
    }
    return (await run(true)) === Status.AtLimit ? pastBoundary - pending() : undefined;
  } finally {
    // The rows before an error count: a LIMIT may need no more.
    await flush();
  }
}
