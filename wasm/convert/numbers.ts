/**
 * Numbers and booleans in their plain spellings. Each parser answers only where it is sure of
 * what PostgreSQL's input function would give; anything else is left to that function.
 */

import { byteAt, DOT, isDigit, MINUS, ZERO } from '../bytes';
import { allocateScratch } from '../readers/buffers';
import { parseDouble } from '../readers/host';

/** The last result. */
export namespace parsed {
  export let bits: i64 = 0;
  export let at: usize = 0;
  export let length: usize = 0;
}

const POWERS_OF_TEN = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
  1e21, 1e22,
]);

export function skipDigits(p: usize, end: usize): usize {
  while (p < end && inline.always(isDigit(byteAt(p)))) p++;
  return p;
}

/** `true` or `false`, in any case. */
export function parseBoolWord(p: usize, length: usize): bool {
  const word = load<u32>(p) | 0x20202020;
  parsed.bits = i64(length === 4);
  return length === 4 ? word === 0x65757274 : length === 5 && word === 0x736c6166 && (byteAt(p + 4) | 0x20) === 0x65;
}

export function parseBool(p: usize, length: usize): bool {
  if (length !== 1) return parseBoolWord(p, length);
  const c = byteAt(p);
  parsed.bits = i64(c === 0x31 || (c | 0x20) === 0x74);
  return parsed.bits !== 0 || c === ZERO || (c | 0x20) === 0x66;
}

export function parseInteger(p: usize, length: usize, largest: u64): bool {
  const end = p + length;
  const negative = byteAt(p) === MINUS;
  p += usize(negative);
  if (p >= end || end - p > 19) return false;
  let value: u64 = 0;
  for (; p < end; p++) {
    const digit = byteAt(p) - ZERO;
    if (digit > 9) return false;
    value = value * 10 + digit;
  }
  parsed.bits = negative ? -value : value;
  return value <= largest + u64(negative);
}

/** Leaves the bits of a double; for `single`, of one that a float holds exactly. */
export function parseFloating(start: usize, length: usize, single: bool): bool {
  const end = start + length;
  const negative = byteAt(start) === MINUS;
  let p = start + usize(negative);
  let mantissa: u64 = 0;
  let digits = 0;
  let point = -1;
  for (; p < end; p++) {
    const c = byteAt(p);
    if (isDigit(c)) {
      mantissa = mantissa * 10 + (c - ZERO);
      digits++;
    } else if (c === DOT && point < 0) point = digits;
    else break;
  }
  if (digits === 0) return false;

  const decimals = point < 0 ? 0 : digits - point;
  let value: f64;
  if (p === end && digits <= (single ? 7 : 15)) {
    // Both numbers are exact, so the one division rounds correctly.
    const power = load<f64>(POWERS_OF_TEN + usize(decimals) * 8);
    value = single ? f64(f32(mantissa) / f32(power)) : f64(mantissa) / power;
    if (negative) value = -value;
  } else {
    if (single || (p < end && (byteAt(p) | 0x20) !== 0x65)) return false;
    value = parseDouble(start, length);
    if (!(abs(value) > 1e-300 && abs(value) < 1e300)) return false;
  }
  parsed.bits = reinterpret<i64>(value);
  return true;
}

const NUMERIC_NEGATIVE: u16 = 0x4000;

/** Leaves the binary form: digit count, weight, sign, scale, then digits in base 10,000. */
export function parseNumeric(p: usize, length: usize, precision: i32, scale: i32): bool {
  const end = p + length;
  const negative = byteAt(p) === MINUS;
  p += usize(negative);
  const point = inline.always(skipDigits(p, end));
  if (point === p || length > 200) return false;
  if (point < end && (byteAt(point) !== DOT || inline.always(skipDigits(point + 1, end)) !== end)) return false;
  while (p < point && byteAt(p) === ZERO) p++;
  const whole = i32(point - p);
  const decimals = point < end ? i32(end - point - 1) : 0;
  if (precision >= 0 && (decimals > scale || whole > precision - scale)) return false;

  const start = inline.always(allocateScratch(length + 16));
  let to = start + 8;
  let kept = to;
  let weight = ((whole + 3) >> 2) - 1;
  let group: u32 = 0;
  // Places are counted so that every fourth ends a group; the last group is filled with zeros.
  for (let place = -whole & 3; p < end || place !== 0; p++) {
    if (p === point && p < end) continue;
    group = group * 10 + (p < end ? byteAt(p) - ZERO : 0);
    place = (place + 1) & 3;
    if (place !== 0) continue;
    if (group === 0 && to === start + 8) weight--;
    else {
      store<u16>(to, bswap<u16>(u16(group)));
      to += 2;
      if (group !== 0) kept = to;
    }
    group = 0;
  }
  const count = u16((kept - start - 8) >> 1);
  store<u16>(start, bswap<u16>(count));
  store<u16>(start, count === 0 ? 0 : bswap<u16>(u16(weight)), 2);
  store<u16>(start, negative && count !== 0 ? bswap<u16>(NUMERIC_NEGATIVE) : 0, 4);
  store<u16>(start, bswap<u16>(u16(precision >= 0 ? scale : decimals)), 6);
  parsed.at = start;
  parsed.length = kept - start;
  return true;
}

function signOf(numeric: usize): i32 {
  return load<u16>(numeric) === 0 ? 0 : load<u16>(numeric, 4) === 0 ? 1 : -1;
}

/** Orders two results of `parseNumeric`. */
export function compareNumerics(a: usize, aLength: usize, b: usize, bLength: usize): i32 {
  const sign = signOf(a);
  if (sign !== signOf(b)) return sign - signOf(b);
  const weights = i32(i16(bswap<u16>(load<u16>(a, 2)))) - i32(i16(bswap<u16>(load<u16>(b, 2))));
  if (weights !== 0) return sign * weights;
  const digits = memory.compare(a + 8, b + 8, min(aLength, bLength) - 8);
  return sign * (digits !== 0 ? digits : i32(aLength) - i32(bLength));
}
