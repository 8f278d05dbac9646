/**
 * A cell stores a double in as many as 17 digits, so that 0.1 + 0.2 is 0.30000000000000004. Excel shows 15, and so
 * the reader rounds to those. A whole number that is stored in full keeps every digit.
 */
import { CellKind } from '../../../src/formats/xlsx/abi';
import { byteAt, DOT, isDigit, MINUS, PLUS, ZERO } from '../../bytes';
import { parseDouble } from '../../convert/host';
import { parseInteger, skipDigits } from '../../convert/numbers';

const SHOWN_DIGITS = 15;
/** A u64 holds any number of so many digits, and an i64 any of one fewer. */
const KEPT_DIGITS = 19;
/** No double is further from 1 than this many powers of ten. */
const LARGEST_EXPONENT = 350;
/** The most bytes that `putNumber` writes. */
export const LONGEST_NUMBER: usize = 400;
/** The largest power of ten that a double holds exactly. */
const EXACT_POWER = 22;
const LETTER_E: u32 = 0x65;

/** The number last read is `digits` times ten to the power of `exponent`. */
namespace stored {
  export let negative = false;
  export let digits: u64 = 0;
  export let count = 0;
  export let exponent = 0;
}

function powerOfTen(exponent: i32): f64 {
  let power: f64 = 1;
  for (let i = 0; i < exponent; i++) power *= 10;
  return power;
}

/** Returns false if the text is no number. */
export function readNumber(p: usize, end: usize): bool {
  stored.negative = byteAt(p) === MINUS;
  if (stored.negative || byteAt(p) === PLUS) p++;
  const start = p;
  let digits: u64 = 0;
  let count = 0;
  let exponent = 0;
  let hasPoint = false;
  for (; p < end; p++) {
    const c = byteAt(p);
    if (c === DOT && !hasPoint) hasPoint = true;
    else if (!isDigit(c)) break;
    else if (count < KEPT_DIGITS) {
      digits = digits * 10 + u64(c - ZERO);
      count += i32(digits !== 0);
      exponent -= i32(hasPoint);
    } else exponent += i32(!hasPoint);
  }
  if (p - start === usize(hasPoint)) return false;

  if (p < end) {
    if ((byteAt(p++) | 0x20) !== LETTER_E) return false;
    const sign = byteAt(p) === MINUS ? -1 : 1;
    if (sign < 0 || byteAt(p) === PLUS) p++;
    if (p >= end || end - p > 4 || skipDigits(p, end) !== end) return false;
    let written = 0;
    for (; p < end; p++) written = written * 10 + i32(byteAt(p) - ZERO);
    exponent += sign * written;
  }
  stored.digits = digits;
  stored.count = count;
  stored.exponent = digits === 0 ? 0 : exponent;
  return abs(stored.exponent) <= LARGEST_EXPONENT;
}

/** The number last read, to within the last bits of a double. */
export function storedValue(): f64 {
  const power = powerOfTen(abs(stored.exponent));
  const size = stored.exponent < 0 ? f64(stored.digits) / power : f64(stored.digits) * power;
  return stored.negative ? -size : size;
}

/** The upper 26 bits of a double. The product of two such halves is exact. */
function upperHalf(value: f64): f64 {
  const spread = value * 134_217_729;
  return spread - (spread - value);
}

/** For a text that lies halfway between two roundings: whether its double is at least `digits` times that power of ten. */
function reachesHalfway(text: usize, length: usize, digits: u64, exponent: i32): bool {
  if (exponent >= 0 || exponent < -EXACT_POWER) return true;
  const a = abs(parseDouble(text, length));
  const b = powerOfTen(-exponent);
  const product = a * b;
  // Dekker's method gives what the multiplication rounded away.
  const aHigh = upperHalf(a);
  const bHigh = upperHalf(b);
  const lost = aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
  return f64(i64(product) - i64(digits)) + (product - trunc(product)) + lost >= 0;
}

function roundToShown(text: usize, length: usize): void {
  const dropped = stored.count - SHOWN_DIGITS;
  if (dropped <= 0) return;
  const unit = u64(powerOfTen(dropped));
  const kept = stored.digits / unit;
  const twiceRest = 2 * (stored.digits - kept * unit);
  stored.exponent += dropped;
  const isUp = twiceRest === unit ? reachesHalfway(text, length, kept * 10 + 5, stored.exponent - 1) : twiceRest > unit;
  stored.digits = kept + u64(isUp);
}

/** Writes a number with zeros in front, so that it has at least `width` digits. Returns where it ends. */
export function putDigits(to: usize, value: u64, width: i32): usize {
  let count = 1;
  for (let bound: u64 = 10; count < KEPT_DIGITS && value >= bound; bound *= 10) count++;
  const end = to + usize(max(count, width));
  for (let p = end; p > to; value /= 10) store<u8>(--p, ZERO + u32(value % 10));
  return end;
}

/** What `putNumber` or `putMoment` has written. */
export namespace written {
  export let end: usize = 0;
}

/** Writes the number last read, which had this text, rounded and with no exponent. */
export function putNumber(to: usize, text: usize, length: usize): CellKind {
  roundToShown(text, length);
  let digits = stored.digits;
  let exponent = stored.exponent;
  for (; exponent < 0 && digits % 10 === 0; exponent++) digits /= 10;
  const start = to;
  if (stored.negative && digits !== 0) store<u8>(to++, MINUS);
  to = putDigits(to, digits, 1 - exponent);
  if (exponent >= 0) {
    memory.fill(to, u8(ZERO), usize(exponent));
    written.end = to + usize(exponent);
    return kindOfWhole(start, written.end - start);
  }
  const point = to - usize(-exponent);
  memory.copy(point + 1, point, usize(-exponent));
  store<u8>(point, DOT);
  written.end = to + 1;
  return CellKind.Decimal;
}

function kindOfWhole(p: usize, length: usize): CellKind {
  return length < usize(KEPT_DIGITS) || parseInteger(p, length, i64.MAX_VALUE) ? CellKind.Integer : CellKind.Decimal;
}

/** The kind of a number that is stored just as it is to be read, as most are. For any other text it is Null. */
export function kindOfPlain(start: usize, end: usize): CellKind {
  const first = start + usize(byteAt(start) === MINUS);
  const point = inline.always(skipDigits(first, end));
  if (point === first || (byteAt(first) === ZERO && point > first + 1)) return CellKind.Null;
  if (point === end) {
    const isNegativeZero = first > start && byteAt(first) === ZERO;
    return isNegativeZero || end - start > LONGEST_NUMBER ? CellKind.Null : kindOfWhole(start, end - start);
  }
  const isShort = end - first <= usize(SHOWN_DIGITS + 1) && end > point + 1 && byteAt(end - 1) !== ZERO;
  return isShort && byteAt(point) === DOT && skipDigits(point + 1, end) === end ? CellKind.Decimal : CellKind.Null;
}
