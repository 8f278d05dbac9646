import { damaged } from './faults.js';

/** A position in some bytes. Reading past their end throws a RangeError. */
export class Cursor {
  readonly view: DataView;
  offset = 0;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  byte(): number {
    return this.view.getUint8(this.offset++);
  }

  /** Exact below 2^53. */
  varint(): number {
    let value = 0;
    for (let scale = 1; scale <= 2 ** 63; scale *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw damaged('a number is too long');
  }

  skip(length: number): void {
    if (length < 0 || this.offset + length > this.bytes.length) throw new RangeError('past the end');
    this.offset += length;
  }

  take(length: number): Buffer {
    this.skip(length);
    return this.bytes.subarray(this.offset - length, this.offset);
  }
}
