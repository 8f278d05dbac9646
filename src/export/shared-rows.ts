/** The rows of one job. They are copied into the engine's shared memory, where any thread can read them in place. */
import type { Arena } from '../engine/arena.js';
import type { Rows } from '../formats/writing/rows.js';
import { COPIED_BATCH_BYTES } from './rows.js';

export class SharedRows {
  readonly batches: Rows[] = [];
  bytes = 0;
  readonly #arena: Arena;
  readonly #blocks: Uint8Array[] = [];
  /** The unused end of the last block. */
  #free: Buffer = Buffer.alloc(0);

  constructor(arena: Arena) {
    this.#arena = arena;
  }

  add(batch: Rows): void {
    const { length } = batch.bytes;
    if (length === 0) return;
    this.bytes += length;
    // A batch with a very long row is left where it is, and is copied when the job is sent.
    this.batches.push(length > COPIED_BATCH_BYTES ? batch : { bytes: this.#copy(batch.bytes), rows: batch.rows });
  }

  #copy(bytes: Uint8Array): Buffer {
    if (bytes.length > this.#free.length) {
      const block = this.#arena.allocate(COPIED_BATCH_BYTES);
      this.#blocks.push(block);
      this.#free = Buffer.from(block.buffer, block.byteOffset, block.length);
    }
    // `fill` is a plain memcpy. Into shared memory, `set` and `copy` go a byte at a time unless both sides are aligned.
    const copy = this.#free.subarray(0, bytes.length).fill(bytes);
    this.#free = this.#free.subarray(bytes.length);
    return copy;
  }

  /** The batches may not be used after this. */
  release(): void {
    for (const block of this.#blocks.splice(0)) this.#arena.release(block);
    this.batches.length = 0;
  }
}
