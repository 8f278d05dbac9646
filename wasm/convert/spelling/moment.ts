/** Takes apart a date or a time as people write it, such as `March 5, 2024 9:30 PM`, and writes it as ISO 8601. */

import { Kind } from '../../../src/formats/stream/abi';
import { Reading } from '../../../src/rows/spelling/clues';
import { byteAt, COLON, COMMA, DOT, isDigit, MINUS, PLUS, SPACE, ZERO } from '../../bytes';
import { parseInstant } from '../dates';
import { allocateScratch } from '../scratch';
import { atEnd, begin, cursor, peek, take, takeDigits, takeSpaces, takeWord } from './cursor';

const SLASH: u32 = 0x2f;
const MONTHS = 'january february march april may june july august september october november december ';
const WEEKDAYS = 'monday tuesday wednesday thursday friday saturday sunday ';
/** Only RFC 2822 says what these mean. Elsewhere, CST may be in China. */
const MAIL_ZONES = 'edt est cdt cst mdt mst pdt pst ';
const LONGEST: usize = 200;

export namespace moment {
  /** It begins with a day and a month in digits, which have two readings. */
  export let ordered = false;
  export let dotted = false;
  /** It has a month's name, or is `YYYY-MM-DD`. */
  export let universal = false;
  /** It could be a version or a part number, or for a time, minutes and seconds. */
  export let mayBeCode = false;
  /** From `writeMoment`. */
  export let at: usize = 0;
  export let length: usize = 0;
}

let year: u32 = 0;
let month: u32 = 0;
let day: u32 = 0;
let hasClock = false;
let hour: u32 = 0;
let minute: u32 = 0;
let second: u32 = 0;
let fraction: usize = 0;
let fractionLength: usize = 0;
let hasZone = false;
let offsetMinutes: i32 = 0;
/** What follows the date, if that was not understood. */
let rest: usize = 0;
let restLength: usize = 0;

function takeYear(): bool {
  year = takeDigits();
  return cursor.digits === 4;
}

/** One or two digits, or a value too large for any field. */
function takeSmall(): u32 {
  const value = takeDigits();
  return u32(cursor.digits - 1) < 2 ? value : 99;
}

function takePair(): u32 {
  const value = takeDigits();
  return cursor.digits === 2 ? value : 99;
}

/** What may stand beside a month's name. */
function takeGap(): void {
  if (take(MINUS) || take(SLASH)) return;
  take(DOT);
  take(COMMA);
  takeSpaces();
}

/** 1 for AM, 2 for PM, or 0. */
function takeMeridiem(): u32 {
  const start = cursor.at;
  takeSpaces();
  const whole = takeWord('am pm ');
  if (whole !== 0) return whole;
  const dotted = takeWord('a p ');
  if (dotted !== 0 && take(DOT) && takeWord('m ') !== 0 && take(DOT)) return dotted;
  cursor.at = start;
  return 0;
}

function takeClock(): bool {
  hour = takeSmall();
  const fullHour = cursor.digits === 2;
  minute = second = 0;
  fractionLength = 0;
  const hasMinutes = take(COLON);
  if (hasMinutes) minute = takePair();
  const hasSeconds = hasMinutes && take(COLON);
  if (hasSeconds) second = takePair();
  if (hasSeconds && (take(DOT) || take(COMMA))) {
    fraction = cursor.at;
    takeDigits();
    fractionLength = cursor.digits;
    if (fractionLength === 0) return false;
  }
  const meridiem = atEnd() ? 0 : takeMeridiem();
  if (meridiem !== 0) hour = hour - 1 < 12 ? (hour % 12) + (meridiem - 1) * 12 : 99;
  moment.mayBeCode = !hasMinutes || (meridiem === 0 && !(fullHour && hasSeconds));
  hasClock = (hasMinutes || meridiem !== 0) && hour < 24 && minute < 60 && second < 60;
  return hasClock;
}

function takeZone(inMail: bool): bool {
  takeSpaces();
  offsetMinutes = 0;
  hasZone = true;
  if (takeWord('z utc gmt ut ') !== 0) return true;
  const named = inMail ? i32(takeWord(MAIL_ZONES)) : 0;
  if (named !== 0) {
    offsetMinutes = -60 * (4 + named / 2);
    return true;
  }
  const west = take(MINUS);
  if (!west && !take(PLUS)) return false;
  const number = takeDigits();
  const joined = cursor.digits === 4;
  if (!joined && cursor.digits !== 2) return false;
  const hours = joined ? number / 100 : number;
  const minutes = joined ? number % 100 : take(COLON) ? takePair() : 0;
  offsetMinutes = (west ? -1 : 1) * i32(hours * 60 + minutes);
  // Go writes `+0000 UTC`.
  const end = cursor.at;
  if (offsetMinutes !== 0 || !takeSpaces() || takeWord('utc ') === 0) cursor.at = end;
  return hours < 16 && minutes < 60;
}

/** `March 5, 2024`, or with the time before the year, as `date` prints it. */
function takeAfterMonth(): bool {
  takeGap();
  day = takeSmall();
  takeWord('st nd rd th ');
  takeGap();
  const start = cursor.at;
  if (takeYear()) return true;
  cursor.at = start;
  return takeClock() && takeSpaces() && (isDigit(peek()) || (takeZone(false) && takeSpaces())) && takeYear();
}

/** `2024-03-05`, `2024/3/5` or `2024-Mar-05`. */
function takeAfterYear(): bool {
  const mark = peek();
  if (!take(MINUS) && !take(SLASH) && !take(DOT) && !take(SPACE)) return false;
  const start = cursor.at;
  month = takeWord(MONTHS, 3);
  const named = month !== 0;
  if (!named) month = takeSmall();
  if (!take(mark) || (mark === SPACE && !named)) return false;
  day = takeSmall();
  const padded = cursor.at - start === 5;
  moment.universal = named || (padded && mark === MINUS);
  moment.mayBeCode = mark === DOT && !padded;
  return true;
}

/** `05/03/2024` or `5. 3. 2024`. The two numbers are left as a month and a day, in that order. */
function takeOrdered(first: u32): bool {
  const mark = peek();
  if (!take(SLASH) && !take(MINUS) && !take(DOT)) return false;
  if (mark === DOT) take(SPACE);
  month = first;
  day = takeSmall();
  if (!take(mark)) return false;
  if (mark === DOT) take(SPACE);
  moment.dotted = mark === DOT;
  return takeYear();
}

function takeDate(): bool {
  moment.universal = true;
  moment.ordered = moment.mayBeCode = false;
  month = takeWord(MONTHS, 3);
  if (month !== 0) return takeAfterMonth();
  const first = takeDigits();
  year = day = first;
  if (cursor.digits === 4) return takeAfterYear();
  if (u32(cursor.digits - 1) >= 2) return false;

  const afterFirst = cursor.at;
  moment.ordered = takeOrdered(first);
  moment.universal = !moment.ordered;
  if (moment.ordered) return true;
  cursor.at = afterFirst;
  day = first;
  takeWord('st nd rd th ');
  takeGap();
  month = takeWord(MONTHS, 3);
  takeGap();
  return month !== 0 && takeYear();
}

function takeTimeAfterDate(inMail: bool): bool {
  if (!take(0x54) && !take(COLON)) {
    take(COMMA);
    if (!takeSpaces()) return false;
    if (takeWord('at ') !== 0) takeSpaces();
  }
  return takeClock() && (atEnd() || (takeZone(inMail) && atEnd()));
}

/** The readings by which the value at the cursor may be a date. Only `writeMoment` knows the calendar. */
export function momentReadings(): Reading {
  hasClock = hasZone = false;
  restLength = 0;
  if (cursor.end - cursor.at > LONGEST) return Reading.None;
  const hasWeekday = takeWord(WEEKDAYS, 3) !== 0;
  if (hasWeekday) takeGap();
  const inMail = hasWeekday && isDigit(peek());
  if (!takeDate() || month > 31 || day > 31) return Reading.None;
  const mayBeCode = !hasClock && (moment.mayBeCode || (!moment.universal && (year < 1700 || year > 2199)));

  rest = cursor.at;
  if (!atEnd() && (hasClock || !takeTimeAfterDate(inMail && moment.universal))) {
    // PostgreSQL may yet understand the rest, but must not be left to choose the order.
    if (!moment.ordered || byteAt(rest) !== SPACE) return Reading.None;
    hasClock = hasZone = false;
    restLength = cursor.end - rest;
  }
  moment.mayBeCode = mayBeCode && !hasClock;
  if (!moment.ordered) return month <= 12 ? Reading.Usual : Reading.None;
  if (month === 0 || day === 0) return Reading.None;
  return (month <= 12 ? Reading.Usual : Reading.None) | (day <= 12 ? Reading.Other : Reading.None);
}

/** For a value with both readings: whether they differ, as for `03/04/2024` but not for `03/03/2024`. */
export function ordersDiffer(): bool {
  return month !== day;
}

export function putPair(to: usize, before: u32, value: u32): usize {
  store<u8>(to, before);
  store<u8>(to, ZERO + value / 10, 1);
  store<u8>(to, ZERO + (value % 10), 2);
  return to + 3;
}

/** After `momentReadings`: leaves the ISO spelling in `moment`. */
export function writeMoment(reading: Reading): void {
  const start = allocateScratch(32 + (hasClock ? fractionLength : restLength));
  store<u8>(start, ZERO + year / 1000);
  let to = putPair(start + 1, ZERO + ((year / 100) % 10), year % 100);
  to = putPair(to, MINUS, reading === Reading.Usual ? month : day);
  to = putPair(to, MINUS, reading === Reading.Usual ? day : month);
  if (hasClock) {
    to = putPair(putPair(putPair(to, SPACE, hour), COLON, minute), COLON, second);
    if (fractionLength > 0) {
      store<u8>(to++, DOT);
      memory.copy(to, fraction, fractionLength);
      to += fractionLength;
    }
  }
  if (hasZone) {
    const minutes = u32(abs(offsetMinutes));
    to = putPair(putPair(to, offsetMinutes < 0 ? MINUS : PLUS, minutes / 60), COLON, minutes % 60);
  }
  if (restLength > 0) memory.copy(to, rest, restLength);
  moment.at = start;
  moment.length = to + restLength - moment.at;
}

/** Leaves the ISO spelling of `06/Feb/2019:00:00:38 +0000` in `moment`. Returns false for any other text. */
export function writeCommonLogTime(p: usize, length: usize): bool {
  begin(p, length);
  day = takePair();
  month = take(SLASH) ? takeWord(MONTHS, 3) : 0;
  if (month === 0 || !take(SLASH) || !takeYear() || !take(COLON) || !takeClock()) return false;
  takeSpaces();
  if (cursor.end - cursor.at !== 5) return false;
  hasClock = true;
  hasZone = false;
  rest = cursor.at;
  restLength = 5;
  writeMoment(Reading.Usual);
  return true;
}

/** Whether the value is a time of day and nothing else. If so, it leaves microseconds as `parseInstant` does. */
export function parseTime(p: usize, length: usize, maxDecimals: i32): bool {
  begin(p, length);
  if (length > LONGEST || !takeClock() || !atEnd()) return false;
  // The first moment of the day that PostgreSQL counts from is 0.
  year = 2000;
  month = day = 1;
  hasZone = false;
  restLength = 0;
  writeMoment(Reading.Usual);
  return parseInstant(moment.at, moment.length, maxDecimals) === Kind.Timestamp;
}
