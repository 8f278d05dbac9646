import { CUT_SHORT, DamagedArchive } from './damage.js';

/** Compressed bytes, for a decoder that takes them in lengths of its own choice. The chunks must not be reused. */
export class Intake {
  readonly #chunks: AsyncIterator<Uint8Array>;
  #held: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** All the bytes at hand, which are at least so many unless the input ends first. */
  async peek(least: number): Promise<Buffer> {
    const pieces: Uint8Array[] = [this.#held];
    for (let length = this.#held.length; length < least; ) {
      const { done, value } = await this.#chunks.next();
      if (done) break;
      pieces.push(value);
      length += value.length;
    }
    if (pieces.length > 1) this.#held = Buffer.concat(pieces);
    return this.#held;
  }

  async take(length: number): Promise<Buffer> {
    const held = await this.peek(length);
    if (held.length < length) throw new DamagedArchive(CUT_SHORT);
    this.#held = held.subarray(length);
    return held.subarray(0, length);
  }

  async isAtEnd(): Promise<boolean> {
    return (await this.peek(1)).length === 0;
  }

  async close(): Promise<void> {
    await this.#chunks.return?.();
  }
}
