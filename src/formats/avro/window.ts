/** The next bytes of an object, however they arrive. */

import type { ObjectBytes } from '../bytes.js';
import { UNCOUNTED_BYTES } from '../parquet/workspace.js';
import { storedBytes } from '../stream/feed.js';

export class Window {
  /** What has been fetched and not yet dropped. Views of it last until the next `fill`. */
  bytes = Buffer.alloc(0);
  #room = this.bytes;
  readonly #chunks: AsyncGenerator<Uint8Array>;

  /** `start` is the offset of `bytes` in the object. The first request runs to `plannedEnd`. */
  constructor(
    private readonly source: ObjectBytes,
    public start: number,
    plannedEnd: number,
  ) {
    this.#chunks = storedBytes(source, start, plannedEnd);
  }

  /** How much of the object lies from `start` on. */
  get remaining(): number {
    return this.source.size - this.start;
  }

  /** Fetches until it has so many bytes, or the object ends. */
  async fill(length: number): Promise<void> {
    const wanted = Math.min(length, this.remaining);
    while (this.bytes.length < wanted) {
      const { done, value } = await this.#chunks.next();
      if (done) return;
      await this.#append(value, wanted);
    }
  }

  async #append(chunk: Uint8Array, wanted: number): Promise<void> {
    const { bytes } = this;
    const length = bytes.length + chunk.length;
    let at = bytes.byteOffset;
    if (at + length > this.#room.length) {
      if (length > this.#room.length) {
        const size = Math.max(length, wanted) + chunk.length;
        if (size > UNCOUNTED_BYTES) await this.source.hold?.('avro window', size);
        this.#room = Buffer.allocUnsafeSlow(size);
      }
      bytes.copy(this.#room);
      at = 0;
    }
    this.#room.set(chunk, at + bytes.length);
    this.bytes = this.#room.subarray(at, at + length);
  }

  drop(length: number): void {
    this.bytes = this.bytes.subarray(length);
    this.start += length;
  }

  async close(): Promise<void> {
    await this.#chunks.return(undefined);
  }
}
