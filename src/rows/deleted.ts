/** The rows of one file that a table has deleted. */
import { S3FileError, SQLSTATE } from '../errors.js';

/** A bitmap of so many rows takes 256 MB. */
const MOST_ROWS = 2 ** 31;
const FIRST_LISTED = 16;
/** Ascending positions are dense at the start of any file, so a list this small is kept whatever a bitmap would take. */
const SMALL_BYTES = 1024;

/** It keeps a list of positions while that is smaller than a bit for each row, since one delete file may name many files. */
export class DeletedRows {
  #list: Uint32Array | undefined = new Uint32Array(0);
  #listed = 0;
  #bits: Uint8Array = new Uint8Array(0);
  /** How many bytes of a bitmap the positions so far need. */
  #length = 0;

  /** A position from `rows` on names no row, and is ignored. `charge` is told of each change in `heldBytes`. */
  constructor(
    readonly path: string,
    readonly rows = Number.POSITIVE_INFINITY,
    private readonly charge: (bytes: number) => void = () => {},
  ) {}

  get heldBytes(): number {
    return this.#list?.byteLength ?? this.#bits.length;
  }

  /** Row `n` is deleted if bit `n % 8` of byte `n / 8` is set. It ends with the last byte that has such a bit. */
  get bits(): Uint8Array {
    if (this.#list) this.#resizeBitmap(this.#length);
    return this.#bits.subarray(0, this.#length);
  }

  /** Positions count from 0. They may come in any order, and more than once. */
  add(position: number): void {
    if (!(position >= 0 && position < this.rows)) return;
    if (position >= MOST_ROWS) {
      const message = `a deleted row of ${this.path} is past the limit of ${MOST_ROWS} rows in a file with deletes`;
      throw new S3FileError(SQLSTATE.limitExceeded, message);
    }
    this.#length = Math.max(this.#length, (position >>> 3) + 1);
    if (this.#list ? this.#listed === this.#list.length : this.#length > this.#bits.length) this.#grow();
    if (this.#list) this.#list[this.#listed++] = position;
    else this.#set(position);
  }

  #set(position: number): void {
    this.#bits[position >>> 3] = (this.#bits[position >>> 3] as number) | (1 << (position & 7));
  }

  #grow(): void {
    const wholeFile = Math.ceil(Math.min(this.rows, MOST_ROWS) / 8);
    const capacity = Math.max(2 * this.#listed, FIRST_LISTED);
    if (!this.#list || capacity * Uint32Array.BYTES_PER_ELEMENT > Math.min(wholeFile, 2 * this.#length + SMALL_BYTES)) {
      this.#resizeBitmap(Math.min(2 * this.#length, wholeFile));
      return;
    }
    const longer = new Uint32Array(capacity);
    this.charge(longer.byteLength - this.heldBytes);
    longer.set(this.#list);
    this.#list = longer;
  }

  /** The memory is shared, so that no task of the file needs a copy. */
  #resizeBitmap(length: number): void {
    this.charge(length - this.heldBytes);
    const larger = new Uint8Array(new SharedArrayBuffer(length));
    larger.set(this.#bits);
    this.#bits = larger;
    for (const position of this.#list?.subarray(0, this.#listed) ?? []) this.#set(position);
    this.#list = undefined;
  }
}
