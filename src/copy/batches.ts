/**
 * Buffers for batches, used again once the main thread has sent them on. Fresh ones would keep
 * the collectors of both threads busy.
 */
import { KB } from '../limits.js';

/** A full batch of 256 KB, and the row that filled it. */
const CAPACITY = 288 * KB;
const MAX_SPARE = 64;

const spare: ArrayBuffer[] = [];

/** Uninitialised. Small and huge batches get a buffer of their own size. */
export function batchBuffer(length: number): Buffer<ArrayBuffer> {
  if (length > CAPACITY || length < CAPACITY / 2) return Buffer.allocUnsafeSlow(length);
  return Buffer.from(spare.pop() ?? Buffer.allocUnsafeSlow(CAPACITY).buffer, 0, length);
}

export const isRecyclable = (buffer: ArrayBuffer): boolean => buffer.byteLength === CAPACITY;

export function recycle(buffer: ArrayBuffer): void {
  if (spare.length < MAX_SPARE) spare.push(buffer);
}
