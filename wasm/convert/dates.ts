/** ISO 8601 dates and timestamps. As in numbers.ts, any doubt is left to PostgreSQL. */
import { Kind } from '../../src/formats/stream/abi';
import { byteAt, COLON, DOT, isDigit, MINUS, PLUS, SPACE, ZERO } from '../bytes';
import { loadDigits, nonDigits, pairsIn, valueOfDigits } from './digits';
import { parsed } from './numbers';

export const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;

const LETTER_T: u32 = 0x54;
const LETTER_Z: u32 = 0x5a;

const MONTH_LENGTHS = memory.data<u8>([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);

/** Two digits' value, or one too large for any field. */
function pair(p: usize): u32 {
  const tens = byteAt(p) - ZERO;
  const ones = byteAt(p + 1) - ZERO;
  return max(tens, ones) > 9 ? 10_000 : tens * 10 + ones;
}

/** Where `YYYY-MM-` and `HH:MM:SS` have their separators, and what `loadDigits` makes of those. */
const DATE_MARK_BYTES: u64 = 0xff0000ff00000000;
const DATE_MARKS: u64 = 0x1d00001d00000000;
const CLOCK_MARK_BYTES: u64 = 0x0000ff0000ff0000;
const CLOCK_MARKS: u64 = 0x00000a00000a0000;

/** For each month, the days since the last first of March. Years that start in March have their leap day last. */
const DAYS_SINCE_MARCH = memory.data<u16>([0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275]);
/** The number of 2000-01-01, if 0000-03-01 is day 1. */
const FIRST_DAY_OF_2000: i64 = 730_426;

function byteOf(word: u64, index: u64): u32 {
  return u32(word >> (8 * index)) & 0xff;
}

function isLeapYear(year: u32): bool {
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
}

/** Reads the ten bytes of `YYYY-MM-DD`, and leaves days from 2000-01-01. */
export function parseDate(p: usize): bool {
  const digits = inline.always(loadDigits(p)) ^ DATE_MARKS;
  const dayDigits = inline.always(loadDigits(p + 8)) & 0xffff;
  if (((digits & DATE_MARK_BYTES) | nonDigits(digits) | nonDigits(dayDigits)) !== 0) return false;
  const pairs = inline.always(pairsIn(digits));
  const year = byteOf(pairs, 0) * 100 + byteOf(pairs, 2);
  const month = byteOf(pairs, 5);
  const day = byteOf(inline.always(pairsIn(dayDigits)), 0);
  if (year === 0 || month - 1 > 11) return false;
  if (day - 1 >= byteAt(MONTH_LENGTHS + month) && !(month === 2 && day === 29 && inline.always(isLeapYear(year))))
    return false;

  const years = year - u32(month <= 2);
  const centuries = years / 100;
  const leapDays = years / 4 - centuries + centuries / 4;
  parsed.bits = i64(years * 365 + leapDays + load<u16>(DAYS_SINCE_MARCH + 2 * month) + day) - FIRST_DAY_OF_2000;
  return true;
}

/**
 * Returns Kind.Date and leaves days; or one of the timestamp kinds and leaves microseconds from
 * 2000-01-01, in UTC if there was an offset; or returns Kind.Text. `maxDecimals` is at most 6.
 */
export function parseInstant(p: usize, length: usize, maxDecimals: i32): Kind {
  const end = p + length;
  if (length < 10 || !inline.always(parseDate(p))) return Kind.Text;
  if (length === 10) return Kind.Date;

  const between = byteAt(p + 10);
  if (length < 16 || (between !== SPACE && between !== LETTER_T)) return Kind.Text;
  const hasSeconds = length >= 19 && byteAt(p + 16) === COLON;
  const clock = (inline.always(loadDigits(p + 11)) ^ CLOCK_MARKS) & (hasSeconds ? u64.MAX_VALUE : 0xffffffffff);
  if (((clock & CLOCK_MARK_BYTES) | nonDigits(clock)) !== 0) return Kind.Text;
  const pairs = inline.always(pairsIn(clock));
  const hour = byteOf(pairs, 0);
  const minute = byteOf(pairs, 3);
  const second = byteOf(pairs, 6);
  if (hour > 23 || minute > 59 || second > 59) return Kind.Text;

  let micros: u32 = 0;
  p += hasSeconds ? 19 : 16;
  if (hasSeconds && p + 1 < end && byteAt(p) === DOT && isDigit(byteAt(p + 1))) {
    const fraction = inline.always(loadDigits(++p));
    const decimals = min(usize(ctz(nonDigits(fraction)) >> 3), min(end - p, usize(maxDecimals)));
    micros = u32(inline.always(valueOfDigits((fraction & ((u64(1) << u64(decimals << 3)) - 1)) << 16)));
    // Zeros may follow the digits that the column keeps, up to nanoseconds.
    const last = min(end, p + 9);
    for (p += decimals; p < last && byteAt(p) === ZERO; ) p++;
  }
  parsed.bits = parsed.bits * MICROSECONDS_PER_DAY + i64(hour * 3600 + minute * 60 + second) * 1_000_000 + micros;
  if (p === end) return Kind.Timestamp;

  const sign = byteAt(p);
  const rest = end - p;
  if (sign === LETTER_Z && rest === 1) return Kind.TimestampTz;
  const colon = rest === 6 && byteAt(p + 3) === COLON;
  if ((sign !== PLUS && sign !== MINUS) || (rest !== 3 && rest !== 5 && !colon)) return Kind.Text;
  const offsetHours = inline.always(pair(p + 1));
  const offsetMinutes = rest === 3 ? 0 : inline.always(pair(end - 2));
  if (offsetHours > 15 || offsetMinutes > 59) return Kind.Text;
  const offset = i64(offsetHours * 60 + offsetMinutes) * 60_000_000;
  parsed.bits += sign === PLUS ? -offset : offset;
  return Kind.TimestampTz;
}
