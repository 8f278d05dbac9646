/** Brings a file's text from a given offset on, for as long as the reader wants it. */
import { KB, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { type Charset, decoderFor } from './charset.js';

/** Marks the place in the text where the range ends. The record that straddles it is read to its end. */
export const BOUNDARY = Symbol('boundary');
export type Piece = Uint8Array | typeof BOUNDARY;

/** Fetched beyond a range, so that its last record seldom needs a request of its own. */
const OVERLAP = 16 * KB;

/** The stored bytes from `start` on: one request to just past `boundary`, then ever larger ones. */
export async function* storedBytes(object: ObjectBytes, start: number, boundary: number): AsyncGenerator<Uint8Array> {
  let end = boundary + OVERLAP;
  for (let offset = start, length = 256 * KB; offset < object.size; length = Math.min(length * 4, 16 * MB)) {
    for await (const chunk of object.stream(offset, Math.min(end, object.size), start === 0)) {
      offset += chunk.length;
      yield chunk;
    }
    end = offset + length;
  }
}

/** UTF-8, with a BOUNDARY after `boundary` bytes of the object. What the first `primer` bytes decode to is dropped. */
export async function* decoded(
  chunks: AsyncIterable<Uint8Array>,
  charset: Charset,
  boundary: number,
  primer = 0,
): AsyncGenerator<Piece> {
  const decode = decoderFor(charset);
  let offset = 0;
  for await (const chunk of chunks) {
    const from = Math.max(primer - offset, 0);
    const cut = boundary - offset;
    offset += chunk.length;
    if (from > 0) decode(chunk.subarray(0, from));
    if (cut >= 0 && cut < chunk.length)
      yield* [decode(chunk.subarray(from, cut)), BOUNDARY, decode(chunk.subarray(cut))];
    else yield decode(chunk.subarray(from));
  }
  yield decode(undefined);
}

/** The text of a range in mid-file. */
export function rangeText(object: ObjectBytes, charset: Charset, start: number, end: number): AsyncGenerator<Piece> {
  // A surrogate pair that straddles the start belongs to this range, so the decoder must see its first half.
  const primer = charset.family.startsWith('utf16') ? 2 : 0;
  return decoded(storedBytes(object, start - primer, end), charset, end - start + primer, primer);
}

/** A stream whose start can be looked at before it is read. */
export class Lookahead<T extends Piece> implements AsyncIterable<T> {
  readonly #rest: AsyncIterator<T>;
  readonly #held: T[] = [];
  #length = 0;
  #ended = false;

  constructor(stream: AsyncIterable<T>) {
    this.#rest = stream[Symbol.asyncIterator]();
  }

  get passedBoundary(): boolean {
    return this.#held.some((piece) => piece === BOUNDARY);
  }

  #hold(piece: T): void {
    this.#held.push(piece);
    if (typeof piece !== 'symbol') this.#length += piece.length;
  }

  /** Asking for another piece may overwrite the last. */
  #keepLast(): void {
    const last = this.#held.pop();
    if (last !== undefined) this.#held.push(typeof last === 'symbol' ? last : (Buffer.from(last) as Piece as T));
  }

  /** Exactly the first `length` bytes, so that what is made of them does not depend on the network. */
  async peek(length: number): Promise<{ bytes: Buffer; whole: boolean }> {
    while (this.#length <= length && !this.#ended) {
      this.#keepLast();
      const next = await this.#rest.next();
      if (next.done) this.#ended = true;
      else this.#hold(next.value);
    }
    const chunks = (this.#held as Piece[]).filter((piece) => piece !== BOUNDARY);
    return { bytes: Buffer.concat(chunks, Math.min(length, this.#length)), whole: this.#length <= length };
  }

  async close(): Promise<void> {
    await this.#rest.return?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    try {
      yield* this.#held.splice(0);
      if (!this.#ended) yield* { [Symbol.asyncIterator]: () => this.#rest };
    } finally {
      await this.close();
    }
  }
}
