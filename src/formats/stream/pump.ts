/** Runs a reader over a range's text. */
import { setImmediate } from 'node:timers/promises';
import { KB, LIMITS, MB } from '../../limits.js';
import type { EncodedRows } from '../../rows/copy.js';
import type { Outlet } from '../../rows/operators.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import { Status } from './abi.js';
import { recordTooLarge } from './causes.js';
import { BOUNDARY, type Lookahead, type Piece } from './feed.js';
import type { Layout } from './grammar.js';
import { type Reader, Unsettled } from './reader.js';
import { HEAD_BYTES } from './start.js';

/** Parsed at a time, so that the input is still in the cache when it is read. */
const SLICE_BYTES = 128 * KB;
/** After so much, the read lets the others on its thread have a turn. */
const TURN_BYTES = 2 * MB;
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
  object?: ObjectBytes;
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
  const { extendInput, parse, pending, line } = reader.wasm.exports;
  const { enough = Number.POSITIVE_INFINITY, object } = rules;
  let { skip } = rules;
  let pastBoundary = -1;
  let read = 0;
  /** How much had been read at the last parse. */
  let parsed = 0;
  let retryAt = 0;
  let sent = false;

  const outlet: Outlet = {
    async rows(rows) {
      sent = true;
      await rules.send?.(rows);
    },
    hold: object?.hold,
  };
  const run = async (atEof: boolean): Promise<Status> => {
    for (let overflowed = false; ; ) {
      let status: Status;
      try {
        status = parse(pastBoundary, atEof, overflowed);
      } finally {
        // The first rows go out at once. If one of the batch's rows is at fault too, its error is the earlier one.
        await reader.endBatch(outlet, !sent);
      }
      if (status === Status.Paused) continue;
      if (status !== Status.NeedsInput || (pending() <= LIMITS.recordBytes && !atEof)) return status;
      if (overflowed) throw new RowError(recordTooLarge().sqlstate, recordTooLarge().message, line(), recordTooLarge());
      overflowed = true;
    }
  };
  /** How much is read before the next parse. Beyond the boundary, only the end of one record is wanted. */
  const sliceBytes = (): number => {
    const most = pastBoundary < 0 ? SLICE_BYTES : Math.min(Math.max(pastBoundary - (read - parsed), KB), SLICE_BYTES);
    // A sample ends at the same byte however the input arrives, or its columns could differ between queries.
    return parsed < enough ? Math.min(most, enough - parsed) : most;
  };

  const readAll = async (): Promise<number | undefined> => {
    for await (const piece of text) {
      if (piece === BOUNDARY) {
        pastBoundary = 0;
        parsed = read;
        continue;
      }
      const dropped = Math.min(skip, piece.length);
      skip -= dropped;
      if (pastBoundary >= 0) pastBoundary += dropped;
      for (let at = dropped; at < piece.length; ) {
        const room = parsed + sliceBytes() - read;
        const slice = piece.subarray(at, at + room);
        at += slice.length;
        read += slice.length;
        if (pastBoundary >= 0) pastBoundary += slice.length;
        reader.wasm.put(slice, extendInput);
        if (reader.needsWholeSlices && slice.length < room) continue;
        const before = parsed;
        parsed = read;
        // An unfinished record is parsed again only when its bytes have doubled, which keeps the work linear.
        if (pending() < retryAt) continue;
        if ((await run(false)) === Status.AtLimit) return pastBoundary - pending();
        retryAt = pending() > SLICE_BYTES ? Math.min(pending() * 2, LIMITS.recordBytes + 1) : 0;
        if (retryAt > 0) await object?.hold?.(reader, MEMORY_PER_RECORD_BYTE * retryAt);
        if (read >= enough && pending() <= SLICE_BYTES) {
          rules.stopped?.(read);
          return 0;
        }
        // A decompressor may never wait for I/O, and other reads share this thread.
        if (Math.floor(before / TURN_BYTES) !== Math.floor(read / TURN_BYTES)) await setImmediate();
      }
    }
    return (await run(true)) === Status.AtLimit ? pastBoundary - pending() : undefined;
  };

  try {
    const overrun = await readAll();
    await reader.operators?.finish(outlet);
    return overrun;
  } catch (error) {
    // The rows before an error count, since a LIMIT may need no more. A read that will be resumed sends its aggregates too.
    await (error instanceof Unsettled ? reader.operators?.finish(outlet) : reader.operators?.drain(outlet));
    throw error;
  }
}
