/** The next bytes of an object, however they arrive. */
import { KB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';

/** Past the planned end, a request asks for what is needed and this much more. */
const MARGIN = 64 * KB;

export class Window {
  /** What has been fetched and not yet dropped. Views of it last until the next `fill`. */
  bytes = Buffer.alloc(0);
  #room = this.bytes;
  #chunks?: AsyncIterator<Buffer>;

  /** `start` is the offset of `bytes` in the object. The first request runs to `plannedEnd`. */
  constructor(
    private readonly source: ObjectBytes,
    public start: number,
    private readonly plannedEnd: number,
  ) {}

  get end(): number {
    return this.start + this.bytes.length;
  }

  /** How much of the object lies from `start` on. */
  get remaining(): number {
    return this.source.size - this.start;
  }

  /** Fetches until it has so many bytes, or the object ends. */
  async fill(length: number): Promise<void> {
    const { source } = this;
    const wanted = Math.min(this.start + length, source.size);
    while (this.end < wanted) {
      const last = Math.min(Math.max(wanted, this.plannedEnd) + MARGIN, source.size);
      this.#chunks ??= source.stream(this.end, last, true)[Symbol.asyncIterator]();
      const { done, value } = await this.#chunks.next();
      if (done) this.#chunks = undefined;
      else await this.#append(value, wanted - this.start);
    }
  }

  async #append(chunk: Buffer, wanted: number): Promise<void> {
    const { bytes } = this;
    const length = bytes.length + chunk.length;
    let at = bytes.byteOffset;
    if (at + length > this.#room.length) {
      if (length > this.#room.length) {
        const size = Math.max(length, wanted) + chunk.length;
        await this.source.hold?.('avro window', size);
        this.#room = Buffer.allocUnsafeSlow(size);
      }
      bytes.copy(this.#room);
      at = 0;
    }
    chunk.copy(this.#room, at + bytes.length);
    this.bytes = this.#room.subarray(at, at + length);
  }

  drop(length: number): void {
    this.bytes = this.bytes.subarray(length);
    this.start += length;
  }

  async close(): Promise<void> {
    await this.#chunks?.return?.();
  }
}
