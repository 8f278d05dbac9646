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

/**
 * How to unpack eight values of each width, four at a time: a shuffle that gives each lane the four bytes that hold its
 * value, and a factor that moves the value up to bit 7, since SIMD cannot shift lanes by different amounts.
 */
const RECIPE_BYTES: u32 = 64;
const RECIPES = memory.data((WIDEST_FOR_SIMD + 1) * RECIPE_BYTES, 16);
for (let width: u32 = 1; width <= WIDEST_FOR_SIMD; width++) {
  for (let value: u32 = 0; value < 8; value++) {
    // The second four are loaded from the byte in which they start.
    const bit = value * width - (value < 4 ? 0 : (4 * width) & ~7);
    const lane = RECIPES + width * RECIPE_BYTES + 4 * value;
    store<u32>(lane, (bit >> 3) * 0x01010101 + 0x03020100);
    store<u32>(lane, 128 >> (bit & 7), 32);
  }
}

/** Unpacks `count` values of 1 to 32 bits each, from value number `first` on, as 32-bit integers. */
export function unpack(start: usize, first: u32, count: u32, width: u32, to: usize): void {
  const end = to + usize(count) * 4;
  let bit = first * width;
  if (width <= WIDEST_FOR_SIMD && count >= 16) {
    for (; bit & 7; bit += width, to += 4) store<u32>(to, u32(inline.always(bitsAt(start, bit, width))));
    const recipe = RECIPES + width * RECIPE_BYTES;
    const lowBytes = v128.load(recipe);
    const highBytes = v128.load(recipe, 16);
    const lowFactors = v128.load(recipe, 32);
    const highFactors = v128.load(recipe, 48);
    const mask = i32x4.splat((1 << width) - 1);
    // Eight values fill `width` bytes.
    let from = start + (bit >> 3);
    for (; to + 32 <= end; from += width, to += 32) {
      const low = i32x4.mul(i8x16.swizzle(v128.load(from), lowBytes), lowFactors);
      const high = i32x4.mul(i8x16.swizzle(v128.load(from + (width >> 1)), highBytes), highFactors);
      v128.store(to, v128.and(i32x4.shr_u(low, 7), mask));
      v128.store(to, v128.and(i32x4.shr_u(high, 7), mask), 16);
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
