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

/** Fetches into a buffer that is used again. V8 would collect its whole heap for every few new ones of this size. */
async function fetchInto(buffer: Buffer, object: ObjectBytes, start: number, end: number): Promise<Buffer> {
  let filled = 0;
  for await (const chunk of object.stream(start, end)) filled += chunk.copy(buffer, filled);
  return buffer.subarray(0, filled);
}

async function* segments(object: ObjectBytes, start: number, end: number, size: number): AsyncGenerator<Buffer> {
  const ahead: Promise<Buffer>[] = [];
  const spare: Buffer[] = [];
  let depth = 0;
  // The first segment also waits for a signature and a connection, and any one can be held up by chance.
  // So the thread's load is judged over all the segments after the first.
  let since: ReturnType<typeof performance.eventLoopUtilization> | undefined;
  for (let at = start; at < end; at += size) {
    const fetched = ahead.shift();
    for (let next = at + (ahead.length + 1) * size; ahead.length < depth && next < end; next += size) {
      const segment = fetchInto(spare.pop() ?? Buffer.allocUnsafeSlow(size), object, next, Math.min(next + size, end));
      // A failure matters only if the read gets that far.
      segment.catch(() => {});
      ahead.push(segment);
    }
    const segment = await fetched;
    yield* segment ? chunksOf(segment) : object.stream(at, Math.min(at + size, end));
    if (segment) spare.push(Buffer.from(segment.buffer));
    if (!since) since = performance.eventLoopUtilization();
    else if (depth === 0 && at >= start + 2 * size && performance.eventLoopUtilization(since).utilization < BUSY) {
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
