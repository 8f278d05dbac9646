/** ISO 8601 dates and timestamps. As in numbers.ts, any doubt is left to PostgreSQL. */
import { Kind } from '../../src/formats/stream/abi';
import { byteAt, COLON, DOT, isDigit, MINUS, PLUS, SPACE, ZERO } from '../bytes';
import { parsed } from './numbers';

export const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;

const MONTH_LENGTHS = memory.data<u8>([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]);

/** Two digits' value, or one too large for any field. */
function pair(p: usize): u32 {
  const tens = byteAt(p) - ZERO;
  const ones = byteAt(p + 1) - ZERO;
  return max(tens, ones) > 9 ? 10_000 : tens * 10 + ones;
}

/** Leaves days from 2000-01-01. */
function parseDay(p: usize): bool {
  const year = inline.always(pair(p)) * 100 + inline.always(pair(p + 2));
  const month = inline.always(pair(p + 5));
  const day = inline.always(pair(p + 8));
  if (byteAt(p + 4) !== MINUS || byteAt(p + 7) !== MINUS || year - 1 > 9998 || month - 1 > 11) return false;
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  if (day - 1 >= byteAt(MONTH_LENGTHS + month) + u32(leapDay)) return false;

  // Years start in March here, which puts the leap day last.
  const y = month > 2 ? year : year - 1;
  const m = month > 2 ? month - 3 : month + 9;
  parsed.bits = i64(y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 + day) - 730_426;
  return true;
}

/**
 * Returns Kind.Date and leaves days; or one of the timestamp kinds and leaves microseconds from
 * 2000-01-01, in UTC if there was an offset; or returns Kind.Text.
 */
export function parseInstant(p: usize, length: usize, maxDecimals: i32): Kind {
  const end = p + length;
  if (length < 10 || !inline.always(parseDay(p))) return Kind.Text;
  if (length === 10) return Kind.Date;

  const between = byteAt(p + 10);
  if (length < 16 || (between !== SPACE && between !== 0x54) || byteAt(p + 13) !== COLON) return Kind.Text;
  const hour = inline.always(pair(p + 11));
  const minute = inline.always(pair(p + 14));
  let second: u32 = 0;
  let micros: u32 = 0;
  p += 16;
  if (p + 3 <= end && byteAt(p) === COLON) {
    second = inline.always(pair(p + 1));
    p += 3;
    if (p + 1 < end && byteAt(p) === DOT && isDigit(byteAt(p + 1))) {
      let decimals = 0;
      let unit: u32 = 100_000;
      for (p++; p < end && isDigit(byteAt(p)); p++) {
        const digit = byteAt(p) - ZERO;
        if (++decimals > 9 || (decimals > maxDecimals && digit !== 0)) return Kind.Text;
        micros += digit * unit;
        unit /= 10;
      }
    }
  }
  if (hour > 23 || minute > 59 || second > 59) return Kind.Text;
  parsed.bits = parsed.bits * MICROSECONDS_PER_DAY + i64(hour * 3600 + minute * 60 + second) * 1_000_000 + micros;
  if (p === end) return Kind.Timestamp;

  const sign = byteAt(p);
  const rest = end - p;
  if (sign === 0x5a && rest === 1) return Kind.TimestampTz;
  const colon = rest === 6 && byteAt(p + 3) === COLON;
  if ((sign !== PLUS && sign !== MINUS) || (rest !== 3 && rest !== 5 && !colon)) return Kind.Text;
  const offsetHours = pair(p + 1);
  const offsetMinutes = rest === 3 ? 0 : pair(end - 2);
  if (offsetHours > 15 || offsetMinutes > 59) return Kind.Text;
  const offset = i64(offsetHours * 60 + offsetMinutes) * 60_000_000;
  parsed.bits += sign === PLUS ? -offset : offset;
  return Kind.TimestampTz;
}
