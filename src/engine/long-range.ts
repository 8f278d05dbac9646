/**
 * Streams a long range in segments. One connection to a distant store is slower than a thread can parse,
 * so while the thread is found idle, the segments that follow are fetched over further connections.
 */
import { setImmediate } from 'node:timers/promises';
import type { ObjectBytes } from '../formats/bytes.js';
import { KB } from '../limits.js';

const MAX_SEGMENTS_AHEAD = 3;
/** A thread that works for less than this share of the time is waiting for the store. */
const BUSY = 0.75;
/** Between chunks of this size, the thread attends to its connections. */
const CHUNK_BYTES = 256 * KB;

async function* chunksOf(segment: Buffer): AsyncGenerator<Buffer> {
  for (let at = 0; at < segment.length; at += CHUNK_BYTES) {
    yield segment.subarray(at, at + CHUNK_BYTES);
    await setImmediate();
  }
}

async function* segments(object: ObjectBytes, start: number, end: number, size: number): AsyncGenerator<Buffer> {
  const ahead: Promise<Buffer>[] = [];
  let depth = 0;
  for (let at = start; at < end; at += size) {
    const before = performance.eventLoopUtilization();
    const fetched = ahead.shift();
    for (let next = at + (ahead.length + 1) * size; ahead.length < depth && next < end; next += size) {
      const segment = object.slice(next, Math.min(next + size, end));
      // A failure matters only if the read gets that far.
      segment.catch(() => {});
      ahead.push(segment);
    }
    yield* fetched ? chunksOf(await fetched) : object.stream(at, Math.min(at + size, end));
    if (depth === 0 && performance.eventLoopUtilization(before).utilization < BUSY) {
      depth = MAX_SEGMENTS_AHEAD;
      await object.hold?.(ahead, (depth + 1) * size);
    }
  }
}

/** The same object, whose streams are fetched in segments of `size` bytes. */
export const inSegments = (object: ObjectBytes, size: number): ObjectBytes => ({
  ...object,
  stream: (start, end, orMore) => (orMore ? object.stream(start, end, true) : segments(object, start, end, size)),
});
