/** Values encoded as the fields of a row, ready to be copied into place. */

import { S3FileError } from '../../errors.js';
import { AS_TEXT } from '../../rows/copy.js';
import { viewOf } from './cursor.js';

/** Room that a binary writer may count on, beyond the length of the stored value. */
export const HEADROOM = 32;

/** Slot -1 is NULL. The field in slot `s` lies from `offsets[s + 1]` to `offsets[s + 2]`, its length first. */
export class Fields {
  bytes = Buffer.allocUnsafeSlow(1024);
  view = viewOf(this.bytes);
  offsets = new Int32Array(2);
  length = 0;
  count = 0;
  /** Some are marked AS_TEXT. */
  hasText = false;
  /** The size of every field; -1 if they differ, and 0 if there are none. */
  uniformSize = 0;
  /** The slots whose values make a row invalid. */
  readonly problems = new Map<number, S3FileError>();

  constructor(slots = 0) {
    this.reset(slots);
  }

  reset(slots: number): void {
    if (this.offsets.length < slots + 2) this.offsets = new Int32Array(slots + 2);
    this.view.setInt32(0, -1);
    this.offsets[1] = this.length = 4;
    this.count = this.uniformSize = 0;
    this.hasText = false;
    this.problems.clear();
  }

  /** Makes room for a value, and returns where it goes. */
  reserve(size: number): number {
    const needed = this.length + 4 + size;
    if (needed > this.bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(needed, this.bytes.length * 2));
      this.bytes.copy(larger, 0, 0, this.length);
      this.bytes = larger;
      this.view = viewOf(larger);
    }
    return this.length + 4;
  }

  /** Ends a value of `size` bytes that was written where `reserve` said. */
  commit(size: number, mark = 0): void {
    this.view.setInt32(this.length, size | mark);
    this.length += 4 + size;
    if (this.uniformSize !== 4 + size) this.uniformSize = this.count === 0 ? 4 + size : -1;
    this.offsets[++this.count + 1] = this.length;
  }

  addText(text: string, binary: boolean): void {
    const at = this.reserve(text.length < 4096 ? text.length * 3 : Buffer.byteLength(text));
    this.commit(this.bytes.write(text, at), binary ? 0 : AS_TEXT);
    this.hasText ||= !binary;
  }

  /** Takes what a conversion threw. */
  addProblem(error: unknown): void {
    if (!(error instanceof S3FileError)) throw error;
    this.problems.set(this.count, error);
    this.reserve(0);
    this.commit(0);
  }
}

/** One column's values for some consecutive rows. */
export interface Cells {
  count: number;
  fields: Fields;
  slots: Int32Array;
  hasNulls: boolean;
  /** The value in a row, for the record of an invalid one. */
  json(row: number): string;
}

export interface ColumnReader {
  /** At least one more row. The cells returned before are no longer valid. */
  next(): Promise<Cells>;
  /** Whether it has handed out all that the row group holds. */
  exhausted(): boolean;
}
