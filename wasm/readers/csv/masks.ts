/**
 * Finds the bytes that matter to CSV in a block of 64, as masks with a bit for each byte, the first in the lowest bit.
 *
 * x86-64 takes a bit from each byte of a vector in one instruction. arm64 needs seven for that, so there the
 * block is first dealt into four vectors, whose comparisons then merge into one vector with four bits in each byte.
 */

export namespace masks {
  /** Delimiters and line breaks, whether or not they are inside quotes. */
  export let separators: u64 = 0;
  /** CR and LF. */
  export let breaks: u64 = 0;
  export let quotes: u64 = 0;
}

/** Has all bits set at LF and at CR. A look-up in it gives 0 for any byte past its end. */
export const BREAK_TABLE = memory.data<i8>([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, -1, 0, 0]);

function evenBytes(a: v128, b: v128): v128 {
  return v128.shuffle<u8>(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
}

function oddBytes(a: v128, b: v128): v128 {
  return v128.shuffle<u8>(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
}

/** Each byte gets a bit from each of the four, in its low half and again in its high half. */
function merge(a: v128, b: v128, c: v128, d: v128): v128 {
  const oddBits = i8x16.splat(i8(0xaa));
  return v128.bitselect(v128.bitselect(d, c, oddBits), v128.bitselect(b, a, oddBits), i8x16.splat(i8(0xcc)));
}

/** Makes each of two merged vectors a 64-bit lane. */
function pack(first: v128, second: v128): v128 {
  return v128.bitselect(oddBytes(first, second), evenBytes(first, second), i8x16.splat(i8(0xf0)));
}

function bitmask(a: v128, b: v128, c: v128, d: v128): u64 {
  const low = u32(i8x16.bitmask(a)) | (u32(i8x16.bitmask(b)) << 16);
  const high = u32(i8x16.bitmask(c)) | (u32(i8x16.bitmask(d)) << 16);
  return u64(low) | (u64(high) << 32);
}

/** Fills `masks`. `delimiter` and `quote` have that byte in every lane. */
export function findMasks(block: usize, delimiter: v128, quote: v128, breakTable: v128, hasBitmask: bool): void {
  let a = v128.load(block);
  let b = v128.load(block, 16);
  let c = v128.load(block, 32);
  let d = v128.load(block, 48);
  if (!hasBitmask) {
    const firstEven = evenBytes(a, b);
    const firstOdd = oddBytes(a, b);
    const secondEven = evenBytes(c, d);
    const secondOdd = oddBytes(c, d);
    a = evenBytes(firstEven, secondEven);
    b = evenBytes(firstOdd, secondOdd);
    c = oddBytes(firstEven, secondEven);
    d = oddBytes(firstOdd, secondOdd);
  }

  const breaksA = i8x16.swizzle(breakTable, a);
  const breaksB = i8x16.swizzle(breakTable, b);
  const breaksC = i8x16.swizzle(breakTable, c);
  const breaksD = i8x16.swizzle(breakTable, d);
  const delimitersA = i8x16.eq(a, delimiter);
  const delimitersB = i8x16.eq(b, delimiter);
  const delimitersC = i8x16.eq(c, delimiter);
  const delimitersD = i8x16.eq(d, delimiter);
  const quotesA = i8x16.eq(a, quote);
  const quotesB = i8x16.eq(b, quote);
  const quotesC = i8x16.eq(c, quote);
  const quotesD = i8x16.eq(d, quote);
  if (hasBitmask) {
    masks.breaks = inline.always(bitmask(breaksA, breaksB, breaksC, breaksD));
    masks.separators = masks.breaks | inline.always(bitmask(delimitersA, delimitersB, delimitersC, delimitersD));
    masks.quotes = inline.always(bitmask(quotesA, quotesB, quotesC, quotesD));
  } else {
    const breaks = inline.always(merge(breaksA, breaksB, breaksC, breaksD));
    const delimiters = inline.always(merge(delimitersA, delimitersB, delimitersC, delimitersD));
    const quotes = inline.always(merge(quotesA, quotesB, quotesC, quotesD));
    const lanes = inline.always(pack(v128.or(delimiters, breaks), breaks));
    masks.separators = i64x2.extract_lane(lanes, 0);
    masks.breaks = i64x2.extract_lane(lanes, 1);
    masks.quotes = i64x2.extract_lane(inline.always(pack(quotes, quotes)), 0);
  }
}
