/** Varints, and integers that are packed into bits with the lowest bit first. */
import { Fault } from '../../src/formats/parquet/abi';
import { damaged } from './host';

/** Four bytes hold a value of this many bits, wherever in the first byte it starts. */
const WIDEST_FOR_SIMD: u32 = 25;

/** A position in some bytes. */
@unmanaged
export class Input {
  at: usize = 0;
  end: usize = 0;

  /** Passes over some bytes, and returns where they were. */
  take(length: u64): usize {
    if (length > u64(this.end - this.at)) damaged(Fault.EndsTooSoon);
    this.at += usize(length);
    return this.at - usize(length);
  }

  varint(): u64 {
    let value: u64 = 0;
    for (let shift: u64 = 0; shift < 64; shift += 7) {
      if (this.at === this.end) damaged(Fault.EndsTooSoon);
      const byte: u64 = load<u8>(this.at++);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    damaged(Fault.NumberTooLong);
    return 0;
  }

  zigzag(): u64 {
    const value = this.varint();
    return (value >> 1) ^ (0 - (value & 1));
  }
}

/** The value of `width` bits, 57 at most, that starts `bit` bits after `start`. */
export function bitsAt(start: usize, bit: u32, width: u32): u64 {
  return (load<u64>(start + (bit >> 3)) >> u64(bit & 7)) & ((u64(1) << u64(width)) - 1);
}

/** For each of four values that start at these bits, the numbers of the four bytes that hold it. */
function bytesHolding(bits: v128): v128 {
  return i32x4.add(i32x4.mul(i32x4.shr_u(bits, 3), i32x4.splat(0x01010101)), i32x4.splat(0x03020100));
}

/** For each, the power of two that moves it to the top of those bytes. SIMD cannot shift lanes by different amounts. */
function factorsFor(bits: v128, width: u32): v128 {
  const exponents = i32x4.sub(i32x4.splat(32 - width), v128.and(bits, i32x4.splat(7)));
  // As the bits of a float, these are the powers.
  return i32x4.trunc_sat_f32x4_u(i32x4.shl(i32x4.add(exponents, i32x4.splat(127)), 23));
}

/** Unpacks `count` values of 1 to 32 bits each, from value number `first` on, as 32-bit integers. */
export function unpack(start: usize, first: u32, count: u32, width: u32, to: usize): void {
  const end = to + usize(count) * 4;
  let bit = first * width;
  if (width <= WIDEST_FOR_SIMD && count >= 16) {
    for (; bit & 7; bit += width, to += 4) store<u32>(to, u32(inline.always(bitsAt(start, bit, width))));
    // Eight values fill `width` bytes. The first four are in the first 16 of those, and the others in the last 16.
    const half = (4 * width) >> 3;
    const lowBits = i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(width));
    const highBits = i32x4.add(lowBits, i32x4.splat((4 * width) & 7));
    const lowBytes = inline.always(bytesHolding(lowBits));
    const highBytes = inline.always(bytesHolding(highBits));
    const lowFactors = inline.always(factorsFor(lowBits, width));
    const highFactors = inline.always(factorsFor(highBits, width));
    let from = start + (bit >> 3);
    for (; to + 32 <= end; from += width, to += 32) {
      const low = i32x4.mul(i8x16.swizzle(v128.load(from), lowBytes), lowFactors);
      const high = i32x4.mul(i8x16.swizzle(v128.load(from + half), highBytes), highFactors);
      v128.store(to, i32x4.shr_u(low, 32 - width));
      v128.store(to, i32x4.shr_u(high, 32 - width), 16);
    }
    bit = u32(from - start) << 3;
  }
  for (; to < end; bit += width, to += 4) store<u32>(to, u32(inline.always(bitsAt(start, bit, width))));
}

/** The greatest of some unsigned 32-bit integers, or 0. */
export function greatest(at: usize, count: u32): u32 {
  const end = at + usize(count) * 4;
  let lanes = i32x4.splat(0);
  for (; at + 32 <= end; at += 32) lanes = i32x4.max_u(lanes, i32x4.max_u(v128.load(at), v128.load(at, 16)));
  lanes = i32x4.max_u(lanes, i32x4.shuffle(lanes, lanes, 2, 3, 0, 1));
  let most = max<u32>(i32x4.extract_lane(lanes, 0), i32x4.extract_lane(lanes, 1));
  for (; at < end; at += 4) most = max(most, load<u32>(at));
  return most;
}
