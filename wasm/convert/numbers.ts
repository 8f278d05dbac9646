/**
 * Numbers and booleans in their plain spellings. Each parser answers only where it is sure of
 * what PostgreSQL's input function would give; anything else is left to that function.
 */

import { byteAt, DOT, isDigit, MINUS, ZERO } from '../bytes';
import { loadPaddedDigits, nonDigits, valueOfDigits, withSign } from './digits';
import { parseDouble } from './host';

/** The last result, as a vector holds it. */
export namespace parsed {
  export let bits: i64 = 0;
  /** A numeric's display scale. */
  export let scale: i32 = 0;
}

/** These words' first four letters, as `load<u32>` gives them. */
const TRUE: u32 = 0x65757274;
const FALS: u32 = 0x736c6166;
const LOWER_CASE: u32 = 0x20202020;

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
  const word = load<u32>(p) | LOWER_CASE;
  const isTrue = u32(length === 4) & u32(word === TRUE);
  const isFalse = u32(length === 5) & u32(word === FALS) & u32((byteAt(p + 4) | 0x20) === 0x65);
  parsed.bits = i64(isTrue);
  return (isTrue | isFalse) !== 0;
}

/** Also takes `t`, `f`, `1` and `0`. */
export function parseBool(p: usize, length: usize): bool {
  if (length !== 1) return inline.always(parseBoolWord(p, length));
  const c = byteAt(p);
  parsed.bits = i64(c === 0x31 || (c | 0x20) === 0x74);
  return parsed.bits !== 0 || c === ZERO || (c | 0x20) === 0x66;
}

const MOST_INTEGER_DIGITS: usize = 19;

export function parseInteger(p: usize, length: usize, largest: u64): bool {
  const negative = byteAt(p) === MINUS;
  const end = p + length;
  p += usize(negative);
  const count = end - p;
  if (count - 1 >= MOST_INTEGER_DIGITS) return false;
  // The first word takes what is left over, so that the others have eight digits each.
  const first = ((count - 1) & 7) + 1;
  let word = inline.always(loadPaddedDigits(p, first));
  let others = inline.always(nonDigits(word));
  let value = inline.always(valueOfDigits(word));
  for (p += first; p < end; p += 8) {
    word = inline.always(loadPaddedDigits(p, 8));
    others |= inline.always(nonDigits(word));
    value = value * 100_000_000 + inline.always(valueOfDigits(word));
  }
  parsed.bits = withSign(value, negative);
  return others === 0 && value <= largest + u64(negative);
}

/** A float or a double holds any whole number of this many digits. */
export const EXACT_FLOAT_DIGITS = 7;
export const EXACT_DOUBLE_DIGITS = 15;

/** For that many digits at most. Both numbers are then exact, so the one division rounds correctly. */
export function exactQuotient(digits: u64, decimals: i32, single: bool): f64 {
  const power = load<f64>(POWERS_OF_TEN + usize(decimals) * 8);
  return single ? f64(f32(i64(digits)) / f32(power)) : f64(i64(digits)) / power;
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
  if (p === end && digits <= (single ? EXACT_FLOAT_DIGITS : EXACT_DOUBLE_DIGITS)) {
    value = exactQuotient(mantissa, decimals, single);
    if (negative) value = -value;
  } else {
    if (single || (p < end && (byteAt(p) | 0x20) !== 0x65)) return false;
    value = parseDouble(start, length);
    if (!(abs(value) > 1e-300 && abs(value) < 1e300)) return false;
  }
  parsed.bits = reinterpret<i64>(value);
  return true;
}
