/** Numerics in their plain spelling, such as `-12.50`. A precision of -1 means that the column sets no limits. */
import { byteAt, DOT, MINUS, ZERO } from '../bytes';
import { slotOf } from '../rows/vector';
import { withSign } from './digits';
import { parsed, skipDigits } from './numbers';
import { allocateScratch } from './scratch';

/** Any number of this many digits fits an i64. */
const MOST_DIGITS = 18;
const LONGEST_NUMERIC: usize = 200;

const POWERS_OF_TEN = memory.data(8 * (MOST_DIGITS + 1), 8);
for (let exponent = 0, power: u64 = 1; exponent <= MOST_DIGITS; exponent++, power *= 10)
  store<u64>(POWERS_OF_TEN + 8 * exponent, power);

function powerOfTen(exponent: i32): u64 {
  return load<u64>(POWERS_OF_TEN + (usize(exponent) << 3));
}

/** Leaves the digits without the point, and the display scale. Returns false for a value that needs more than an i64. */
export function parseDecimal(p: usize, length: usize, precision: i32, scale: i32): bool {
  const negative = byteAt(p) === MINUS;
  const end = p + length;
  p += usize(negative);
  if (p >= end || byteAt(p) === DOT) return false;

  let digits: u64 = 0;
  let point: usize = 0;
  for (; p < end; p++) {
    const digit = byteAt(p) - ZERO;
    if (digit <= 9 && digits < powerOfTen(MOST_DIGITS - 1)) digits = digits * 10 + digit;
    else if (byteAt(p) === DOT && point === 0) point = p;
    else return false;
  }
  const decimals = point === 0 ? 0 : i32(end - point - 1);
  return decimals <= MOST_DIGITS && fitDecimal(digits, decimals, negative, precision, scale);
}

/** Leaves a decimal as its column holds it. Returns false if it does not fit the column, or an i64. */
export function fitDecimal(digits: u64, decimals: i32, negative: bool, precision: i32, scale: i32): bool {
  if (precision >= 0) {
    // The column's scale is the display scale, and a value with more decimals is PostgreSQL's to round.
    const padding = scale - decimals;
    if (padding < 0 || scale > MOST_DIGITS) return false;
    if (digits >= inline.always(powerOfTen(min(precision, MOST_DIGITS) - padding))) return false;
    digits *= inline.always(powerOfTen(padding));
    decimals = scale;
  }
  parsed.bits = inline.always(withSign(digits, negative));
  parsed.scale = decimals;
  return true;
}

const NUMERIC_NEGATIVE: u16 = 0x4000;

/**
 * For a value too long for `parseDecimal`. It leaves the address and the length of PostgreSQL's binary form: the
 * number of digits, the weight of the first, the sign, the display scale, and then the digits in base 10,000.
 */
export function encodeWideNumeric(p: usize, length: usize, precision: i32, scale: i32): bool {
  const end = p + length;
  const negative = byteAt(p) === MINUS;
  p += usize(negative);
  const point = inline.always(skipDigits(p, end));
  if (point === p || length > LONGEST_NUMERIC) return false;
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
  parsed.bits = slotOf(start, kept - start);
  return true;
}
