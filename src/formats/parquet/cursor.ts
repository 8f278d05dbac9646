import { damaged } from './faults.js';

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
export const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** A position in some bytes. Reading past their end throws a RangeError. */
export class Cursor {
  readonly view: DataView;
  offset = 0;

  constructor(readonly bytes: Buffer) {
    this.view = viewOf(bytes);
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

  /** Bytes that follow their own 32-bit length. */
  prefixed(): Buffer {
    return this.take(this.take(4).readUInt32LE());
  }

  rest(): Buffer {
    return this.take(this.bytes.length - this.offset);
  }
}
