/**
 * Memory that all threads share, in which workers leave batches for the main thread.
 *
 * V8 collects a thread's whole heap for every 64 MB of buffers that it makes or is handed. At the
 * rate of a scan that took a quarter of the sidecar's time, so full batches use these slots instead.
 */
import { KB } from '../limits.js';

/** A full batch of 256 KB, and the row that filled it. */
const SLOT_BYTES = 288 * KB;
const SLOTS = 448;
/** One flag for each slot comes first. */
const FLAGS_BYTES = 4 * KB;

export class Arena {
  readonly #taken: Int32Array;

  /** Pages take no memory until they are first used. */
  constructor(readonly memory = new SharedArrayBuffer(FLAGS_BYTES + SLOTS * SLOT_BYTES)) {
    this.#taken = new Int32Array(memory, 0, SLOTS);
  }

  get slotsTaken(): number {
    return this.#taken.reduce((sum, taken) => sum + taken, 0);
  }

  /** A slot if one is free and the length suits it, and otherwise a buffer that can be transferred. */
  allocate(length: number): Uint8Array {
    for (let slot = 0; slot < SLOTS && length <= SLOT_BYTES && length >= SLOT_BYTES / 4; slot++) {
      if (this.#taken[slot] === 0 && Atomics.compareExchange(this.#taken, slot, 0, 1) === 0) {
        return new Uint8Array(this.memory, FLAGS_BYTES + slot * SLOT_BYTES, length);
      }
    }
    return Buffer.allocUnsafeSlow(length);
  }

  /** Exactly once for what `allocate` gave, after which the bytes may be anyone's. */
  release(bytes: Uint8Array): void {
    if (isShared(bytes)) Atomics.store(this.#taken, (bytes.byteOffset - FLAGS_BYTES) / SLOT_BYTES, 0);
  }
}

export const isShared = (bytes: Uint8Array): boolean => bytes.buffer instanceof SharedArrayBuffer;
