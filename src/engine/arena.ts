/**
 * Memory that all threads share, in which workers leave batches for the main thread.
 *
 * V8 collects a thread's whole heap for every 64 MB of buffers that it makes or is handed. At the
 * rate of a scan that took a quarter of the sidecar's time, so full batches use these slots instead.
 */
import { threadId } from 'node:worker_threads';
import { KB } from '../limits.js';

/** A full batch of 256 KB, and the row that filled it. */
const SLOT_BYTES = 288 * KB;
const SLOTS = 448;
/** A word for each slot comes first: FREE, DELIVERED, or the id of the worker that is filling it. */
const FLAGS_BYTES = 4 * KB;
const FREE = 0;
const DELIVERED = -1;
/** The main thread, whose id is 0, takes slots too: for the rows that an export hands to a job. */
const TAKER = threadId || DELIVERED;

const slotOf = (bytes: Uint8Array): number => (bytes.byteOffset - FLAGS_BYTES) / SLOT_BYTES;

export class Arena {
  readonly #taken: Int32Array;

  /** Pages take no memory until they are first used. */
  constructor(readonly memory = new SharedArrayBuffer(FLAGS_BYTES + SLOTS * SLOT_BYTES)) {
    this.#taken = new Int32Array(memory, 0, SLOTS);
  }

  get slotsTaken(): number {
    return this.#taken.reduce((sum, taken) => sum + Number(taken !== FREE), 0);
  }

  /** A slot if one is free and the length suits it, and otherwise a buffer that can be transferred. */
  allocate(length: number): Uint8Array {
    for (let slot = 0; slot < SLOTS && length <= SLOT_BYTES && length >= SLOT_BYTES / 4; slot++) {
      if (this.#taken[slot] === FREE && Atomics.compareExchange(this.#taken, slot, FREE, TAKER) === FREE) {
        return new Uint8Array(this.memory, FLAGS_BYTES + slot * SLOT_BYTES, length);
      }
    }
    return Buffer.allocUnsafeSlow(length);
  }

  /** The main thread has received the bytes, so they outlive their worker. */
  adopt(bytes: Uint8Array): void {
    if (isShared(bytes)) Atomics.store(this.#taken, slotOf(bytes), DELIVERED);
  }

  /** Frees the slots that a worker which has ended took and never delivered. */
  reclaim(worker: number): void {
    for (let slot = 0; slot < SLOTS; slot++) Atomics.compareExchange(this.#taken, slot, worker, FREE);
  }

  /** Exactly once for what `allocate` gave, after which the bytes may be anyone's. */
  release(bytes: Uint8Array): void {
    if (isShared(bytes)) Atomics.store(this.#taken, slotOf(bytes), FREE);
  }
}

export const isShared = (bytes: Uint8Array): boolean => bytes.buffer instanceof SharedArrayBuffer;
