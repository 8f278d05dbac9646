/**
 * Dates and times. A cell stores a number of days, and only its format says that it is more than a number. The reader
 * writes it in ISO form, to the millisecond.
 */
import { CellKind, Shown } from '../../../src/formats/xlsx/abi';
import { byteAt, COLON, DOT, isDigit, MINUS, SPACE, ZERO } from '../../bytes';
import { parseDate } from '../../convert/dates';
import { parsed, skipDigits } from '../../convert/numbers';
import { civil, takeApart } from '../../rows/expression/calendar';
import { putDigits, readNumber, storedValue, written } from './numbers';

const DAY: i64 = 86_400_000;
const HOUR: i64 = 3_600_000;
const MINUTE: i64 = 60_000;

/** These count days from 2000-01-01: to 1899-12-30, to 1904-01-01, to 0001-01-01 and to 10000-01-01. */
const START_OF_1900_SYSTEM: i64 = -36_526;
const START_OF_1904_SYSTEM: i64 = -35_064;
const FIRST_DAY: i64 = -730_119;
const PAST_LAST_DAY: i64 = 2_921_940;
/** Excel has a 29 February 1900, so the days before it are one later than their numbers say. */
const FALSE_LEAP_DAY: i64 = 60;
/** In a format that shows only the time, more days than this are a date, and fewer are a length of time. */
const LONGEST_SPAN: i64 = 366 * DAY;

const LETTER_P: u32 = 0x50;
const LETTER_T: u32 = 0x54;
const LETTER_Z: u32 = 0x5a;

export namespace calendar {
  export let startsIn1904 = false;
}

function putPair(to: usize, before: u32, value: i32): usize {
  store<u8>(to, before);
  store<u8>(to, ZERO + u32(value) / 10, 1);
  store<u8>(to, ZERO + (u32(value) % 10), 2);
  return to + 3;
}

function putClock(to: usize, milliseconds: i64): usize {
  if (milliseconds < 0) store<u8>(to++, MINUS);
  const size = abs(milliseconds);
  const inHour = i32(size % HOUR);
  to = putDigits(to, size / HOUR, 2);
  to = putPair(putPair(to, COLON, inHour / i32(MINUTE)), COLON, (inHour / 1000) % 60);
  if (inHour % 1000 === 0) return to;
  store<u8>(to, DOT);
  to = putDigits(to + 1, inHour % 1000, 3);
  while (byteAt(to - 1) === ZERO) to--;
  return to;
}

function putSpan(to: usize, milliseconds: i64, kind: CellKind): CellKind {
  written.end = putClock(to, milliseconds);
  return kind;
}

/** `day` counts from 2000-01-01. */
function putInstant(to: usize, day: i64, time: i64, showsTime: bool): CellKind {
  if (day < FIRST_DAY || day >= PAST_LAST_DAY) return CellKind.Null;
  takeApart(i32(day));
  to = putPair(putPair(putDigits(to, civil.year, 4), MINUS, civil.month), MINUS, civil.day);
  written.end = to;
  if (time === 0 && !showsTime) return CellKind.Date;
  store<u8>(to, SPACE);
  return putSpan(to + 1, time, CellKind.Timestamp);
}

/** Writes a stored number as its format shows it. Returns Null if the calendar has no such day. */
export function putMoment(to: usize, days: f64, shown: Shown): CellKind {
  if (abs(days) > 2 * f64(PAST_LAST_DAY)) return CellKind.Null;
  const total = i64(floor(days * f64(DAY) + 0.5));
  if (shown === Shown.Elapsed) return putSpan(to, total, CellKind.Interval);
  if (shown === Shown.Time && total < LONGEST_SPAN)
    return putSpan(to, total, total >= 0 && total <= DAY ? CellKind.Time : CellKind.Interval);

  const time = ((total % DAY) + DAY) % DAY;
  const day = (total - time) / DAY;
  if (calendar.startsIn1904) return putInstant(to, START_OF_1904_SYSTEM + day, time, shown !== Shown.Date);
  if (day === 0) return putSpan(to, time, CellKind.Time);
  if (day === FALSE_LEAP_DAY) return CellKind.Null;
  const shift = i64(day > 0 && day < FALSE_LEAP_DAY);
  return putInstant(to, START_OF_1900_SYSTEM + day + shift, time, shown !== Shown.Date);
}

/** The end of the digits and the point from `p` on. */
function pastFigure(p: usize, end: usize): usize {
  p = skipDigits(p, end);
  return p < end && byteAt(p) === DOT ? skipDigits(p + 1, end) : p;
}

/** The milliseconds of `10:30` or `10:30:15.5`, or -1. */
function readClock(p: usize, end: usize): i64 {
  let total: f64 = 0;
  for (let unit = HOUR; unit >= 1000; unit /= 60) {
    const stop = pastFigure(p, end);
    if (!readNumber(p, stop) || storedValue() > 60) return -1;
    total += storedValue() * f64(unit);
    if (stop === end) return unit === HOUR ? -1 : i64(total + 0.5);
    if (byteAt(stop) !== COLON) return -1;
    p = stop + 1;
  }
  return -1;
}

/** The milliseconds of a duration such as `P1DT10H30M`, or -1. Months and years have no fixed length. */
function readDuration(p: usize, end: usize): i64 {
  let total: f64 = 0;
  let inTime = false;
  for (p++; p < end; p++) {
    if (byteAt(p) === LETTER_T) {
      inTime = true;
      continue;
    }
    const stop = pastFigure(p, end);
    if (stop === end || !readNumber(p, stop)) return -1;
    const letter = byteAt(stop);
    const unit = letter === 0x44 ? DAY : !inTime ? 0 : letter === 0x48 ? HOUR : letter === 0x4d ? MINUTE : 1000;
    if (unit === 0) return -1;
    total += storedValue() * f64(unit);
    p = stop;
  }
  return total < f64(PAST_LAST_DAY) * f64(DAY) ? i64(total + 0.5) : -1;
}

/** Writes the value of a cell of type `d`, which is in ISO 8601 already. Returns Null if it is not. */
export function putIsoMoment(to: usize, p: usize, end: usize, shown: Shown): CellKind {
  if (byteAt(end - 1) === LETTER_Z) end--;
  if (byteAt(p) === LETTER_P) {
    const span = readDuration(p, end);
    return span < 0 ? CellKind.Null : putSpan(to, span, CellKind.Interval);
  }
  if (end - p < 10 || !parseDate(p)) {
    const time = readClock(p + usize(!isDigit(byteAt(p))), end);
    return time < 0 ? CellKind.Null : putSpan(to, time, time <= DAY ? CellKind.Time : CellKind.Interval);
  }
  const day = parsed.bits;
  const time = end - p === 10 ? 0 : readClock(p + 11, end);
  if (time < 0) return CellKind.Null;
  // Some writers put a time of day on the day before the calendar starts.
  if (shown === Shown.Time && u64(day - START_OF_1900_SYSTEM) <= 1) return putSpan(to, time, CellKind.Time);
  const showsTime = shown === Shown.Number ? end - p > 10 : shown !== Shown.Date;
  return putInstant(to, day + time / DAY, time % DAY, showsTime);
}
