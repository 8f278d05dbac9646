/** Comparing and hashing single values, as PostgreSQL orders them. */
import { ValueType } from '../../src/rows/abi';
import { equal } from '../bytes';
import { addressIn, lengthIn } from './vector';

export const MAX_POWER_OF_TEN = 18;

const POWERS_OF_TEN = memory.data(8 * (MAX_POWER_OF_TEN + 1), 8);
/** The largest number that each power can multiply. */
const MULTIPLICAND_LIMITS = memory.data(8 * (MAX_POWER_OF_TEN + 1), 8);
for (let exponent = 0, power: i64 = 1; exponent <= MAX_POWER_OF_TEN; exponent++, power *= 10) {
  store<i64>(POWERS_OF_TEN + (usize(exponent) << 3), power);
  store<i64>(MULTIPLICAND_LIMITS + (usize(exponent) << 3), i64.MAX_VALUE / power);
}

export function powerOfTen(exponent: i32): i64 {
  return load<i64>(POWERS_OF_TEN + (usize(exponent) << 3));
}

/** Whether an i64 holds the digits with so many zeros after them. */
export function fitsWithZeros(digits: i64, zeros: i32): bool {
  if (zeros > MAX_POWER_OF_TEN) return false;
  const limit = load<i64>(MULTIPLICAND_LIMITS + (usize(zeros) << 3));
  return u64(digits + limit) <= 2 * u64(limit);
}

/** At least the bits that multiplying by ten so many times adds, and less than one more. */
export function bitsOfDigits(digits: i32): i32 {
  return (digits * 3322 + 999) / 1000;
}

export function isFloat(type: ValueType): bool {
  return type === ValueType.Float4 || type === ValueType.Float8;
}

/** Its slots hold an address and a length. */
export function isBytes(type: ValueType): bool {
  return type >= ValueType.Text;
}

/** An integer that is ordered as the float with these bits is: -0 equals 0, and NaN is the largest. */
export function orderOfFloat(bits: i64): i64 {
  const magnitude = bits & i64.MAX_VALUE;
  if (magnitude > reinterpret<i64>(f64.POSITIVE_INFINITY)) return i64.MAX_VALUE;
  return bits < 0 ? -magnitude : magnitude;
}

export function compareIntegers(a: i64, b: i64): i32 {
  return i32(a > b) - i32(a < b);
}

function compareDecimals(a: i64, aScale: i32, b: i64, bScale: i32): i32 {
  if (aScale > bScale) return -compareDecimals(b, bScale, a, aScale);
  const zeros = bScale - aScale;
  if (zeros === 0 || a === 0) return compareIntegers(a, b);
  if (!fitsWithZeros(a, zeros)) return a < 0 ? -1 : 1;
  return compareIntegers(a * powerOfTen(zeros), b);
}

function compareBytes(a: i64, b: i64): i32 {
  const aAt = addressIn(a);
  const bAt = addressIn(b);
  const common = min(lengthIn(a), lengthIn(b));
  for (let done: usize = 0; done < common; done += 16) {
    const differing = i8x16.bitmask(i8x16.ne(v128.load(aAt + done), v128.load(bAt + done)));
    if (differing === 0) continue;
    const first = done + ctz(differing);
    if (first < common) return i32(load<u8>(aAt + first)) - i32(load<u8>(bAt + first));
  }
  return i32(lengthIn(a)) - i32(lengthIn(b));
}

export function sameBytes(a: i64, b: i64): bool {
  return (a ^ b) >> 32 === 0 && inline.always(equal(addressIn(a), addressIn(b), lengthIn(a)));
}

/** Negative, zero or positive. Every type but a numeric has scale 0. */
export function compareValues(type: ValueType, a: i64, aScale: i32, b: i64, bScale: i32): i32 {
  if (isBytes(type)) return compareBytes(a, b);
  if (isFloat(type)) return compareIntegers(orderOfFloat(a), orderOfFloat(b));
  return aScale === bScale ? compareIntegers(a, b) : compareDecimals(a, aScale, b, bScale);
}

/** 2^64 divided by the golden ratio, whose multiples spread evenly. */
const GOLDEN: u64 = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

/** Takes one more word into a hash. Only the highest bits of the result are well mixed. */
export function mix(hash: u64, word: u64): u64 {
  const both = hash ^ word;
  return (both ^ (both >> 32)) * GOLDEN;
}

export function mixBytes(hash: u64, slot: i64): u64 {
  let at = addressIn(slot);
  let left = lengthIn(slot);
  hash += u64(left) * GOLDEN;
  for (; left >= 8; left -= 8, at += 8) hash = inline.always(mix(hash, load<u64>(at)));
  return inline.always(mix(hash, load<u64>(at) & ((u64(1) << (u64(left) << 3)) - 1)));
}
