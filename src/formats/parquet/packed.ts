/**
 * Parquet's two encodings of packed integers. hyparquet's decoders of them take a whole page at
 * once and believe its run lengths, so a few damaged bytes could cost gigabytes or hours.
 */
import { Cursor } from './cursor.js';
import { damaged, requirePageSize } from './faults.js';

/** `width` bits, 32 at most, from `bit` on, lowest first. Bytes past the end count as zero. */
function bitsAt(bytes: Uint8Array, bit: number, width: number): number {
  const at = bit >>> 3;
  const shift = bit & 7;
  let value = (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16);
  value = (value | ((bytes[at + 3] ?? 0) << 24)) >>> shift;
  if (shift + width > 32) value |= (bytes[at + 4] ?? 0) << (32 - shift);
  return width === 32 ? value | 0 : value & ~(-1 << width);
}

/** Runs of one repeated value, mixed with runs of bit-packed ones: levels, dictionary indices and booleans. */
export class Hybrid {
  private readonly cursor: Cursor;
  private left = 0;
  private packed = false;
  /** The repeated value, or the position of the next packed one in bits. */
  private current = 0;

  constructor(
    bytes: Buffer,
    private readonly width: number,
  ) {
    if (width > 32) throw damaged('packed values are too wide');
    this.cursor = new Cursor(bytes);
  }

  private nextRun(): void {
    const { cursor, width } = this;
    const header = cursor.varint();
    const length = Math.floor(header / 2);
    this.packed = header % 2 === 1 && width > 0;
    this.left = header % 2 === 1 ? length * 8 : length;
    if (this.packed) {
      // Some writers leave out the padding of the last run.
      const bytes = Math.min(length * width, cursor.bytes.length - cursor.offset);
      this.left = Math.floor((bytes * 8) / width);
      this.current = cursor.offset * 8;
      cursor.skip(bytes);
    } else {
      this.current = bitsAt(cursor.bytes, cursor.offset * 8, width);
      cursor.skip((width + 7) >> 3);
    }
  }

  private unpack(into: Int32Array, from: number, to: number): void {
    const { width } = this;
    const { bytes, view } = this.cursor;
    let bit = this.current;
    if (width <= 25 && bit + (to - from) * width + 32 <= bytes.length * 8) {
      const mask = (1 << width) - 1;
      for (let at = from; at < to; at++, bit += width) into[at] = (view.getInt32(bit >>> 3, true) >>> (bit & 7)) & mask;
    } else {
      for (let at = from; at < to; at++, bit += width) into[at] = bitsAt(bytes, bit, width);
    }
    this.current = bit;
  }

  /** Fills the first `count` places. */
  read(into: Int32Array, count: number): void {
    for (let at = 0; at < count; ) {
      while (this.left === 0) this.nextRun();
      const to = Math.min(count, at + this.left);
      if (this.packed) this.unpack(into, at, to);
      else into.fill(this.current, at, to);
      this.left -= to - at;
      at = to;
    }
  }
}

/** A zigzag varint of 64 bits, as its low and high halves. */
function signedHalves(cursor: Cursor): [number, number] {
  const start = cursor.offset;
  cursor.varint();
  let zigzag = 0n;
  for (let at = cursor.offset - 1; at >= start; at--) zigzag = (zigzag << 7n) | BigInt(cursor.view.getUint8(at) & 0x7f);
  const value = (zigzag >> 1n) ^ -(zigzag & 1n);
  return [Number(BigInt.asUintN(32, value)), Number(BigInt.asIntN(32, value >> 32n))];
}

/** DELTA_BINARY_PACKED: `count` integers of one or two 32-bit words each, the low word first. */
export function readDeltas(cursor: Cursor, count: number, words: number): Int32Array {
  const perBlock = cursor.varint();
  const miniblocks = cursor.varint();
  const perMiniblock = perBlock / miniblocks;
  if (cursor.varint() !== count || !(perMiniblock > 0 && perMiniblock % 8 === 0)) throw damaged('deltas are malformed');
  requirePageSize(count * words * 4);
  const values = new Int32Array(count * words);
  let [low, high] = signedHalves(cursor);
  if (count > 0) values.set([low, high].slice(0, words));

  const { bytes } = cursor;
  for (let done = 1; done < count; ) {
    const [leastLow, leastHigh] = signedHalves(cursor);
    for (const width of cursor.take(miniblocks)) {
      if (done === count) break;
      const to = Math.min(count, done + perMiniblock);
      let bit = cursor.offset * 8;
      if (width > 64 || bit + (to - done) * width > bytes.length * 8) throw damaged('deltas are malformed');
      for (; done < to; done++, bit += width) {
        const sum = low + leastLow + (bitsAt(bytes, bit, Math.min(width, 32)) >>> 0);
        low = sum >>> 0;
        values[done * words] = low;
        if (words === 1) continue;
        high =
          (high + leastHigh + Math.floor(sum / 2 ** 32) + (width > 32 ? bitsAt(bytes, bit + 32, width - 32) : 0)) | 0;
        values[done * 2 + 1] = high;
      }
      cursor.skip(Math.min((perMiniblock * width) / 8, bytes.length - cursor.offset));
    }
  }
  return values;
}
