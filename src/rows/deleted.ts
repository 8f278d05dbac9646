/** The rows of one file that a table has deleted, as one bit for each position. */
import { S3FileError, SQLSTATE } from '../errors.js';

/** A bitmap of so many rows takes 256 MB. */
const MOST_ROWS = 2 ** 31;

export class DeletedRows {
  #bits: Uint8Array = new Uint8Array(0);
  /** The bytes of `#bits` that are in use. */
  #length = 0;

  /** A position from `rows` on names no row, and is ignored. */
  constructor(
    readonly path: string,
    readonly rows = Number.POSITIVE_INFINITY,
  ) {}

  /** Row `n` is deleted if bit `n % 8` of byte `n / 8` is set. It ends with the last byte that has such a bit. */
  get bits(): Uint8Array {
    return this.#bits.subarray(0, this.#length);
  }

  /** Positions count from 0. They may come in any order, and more than once. */
  add(position: number): void {
    if (!(position >= 0 && position < this.rows)) return;
    if (position >= MOST_ROWS) {
      const message = `a deleted row of ${this.path} is past the limit of ${MOST_ROWS} rows in a file with deletes`;
      throw new S3FileError(SQLSTATE.limitExceeded, message);
    }
    const byte = position >>> 3;
    if (byte >= this.#length) this.#extend(byte + 1);
    this.#bits[byte] = (this.#bits[byte] ?? 0) | (1 << (position & 7));
  }

  addAll({ bits }: DeletedRows): void {
    if (bits.length > this.#length) this.#extend(bits.length);
    for (let at = 0; at < bits.length; at++) this.#bits[at] = (this.#bits[at] ?? 0) | (bits[at] ?? 0);
  }

  /** The memory is shared, so that no task of the file needs a copy. */
  #extend(length: number): void {
    this.#length = length;
    if (length <= this.#bits.length) return;
    const larger = new Uint8Array(new SharedArrayBuffer(Math.min(2 * length, Math.ceil(this.rows / 8), MOST_ROWS / 8)));
    larger.set(this.#bits);
    this.#bits = larger;
  }
}
