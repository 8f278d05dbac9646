/** Dates and timestamps in the years 1 to 9999, by the Gregorian calendar. */
import { DayFunction } from '../../../src/rows/abi';
import { reserve } from '../memory';
import { Vector } from '../vector';
import { Node } from './node';
import { beginResult, fail, inheritStates } from './results';

/** Adding this to a double leaves the nearest integer in the low bits. */
const ROUNDER: f64 = 6_755_399_441_055_744;

/** A division of doubles comes within one of the quotient, and is many times faster than one of integers. */
export function floorDivide(result: Vector, a: Vector, divisor: i64, rows: i32): void {
  beginResult(result);
  inheritStates(result, a, a, rows);
  const reciprocal = 1.0 / f64(divisor);
  const from = a.values;
  const to = result.values;
  for (let i: usize = 0; i < usize(rows) << 3; i += 8) {
    const value = load<i64>(from + i);
    const nearest = reinterpret<i64>(f64(value) * reciprocal + ROUNDER) - reinterpret<i64>(ROUNDER);
    store<i64>(to + i, nearest + ((value - nearest * divisor) >> 63));
  }
  result.magnitudeBits = max(0, a.magnitudeBits - (63 - i32(clz(divisor))));
}

// Years start in March in these sums, which puts the leap day last.
const DAYS_FROM_MARCH_OF_YEAR_0_TO_2000 = 730_425;
const DAYS_IN_400_YEARS = 146_097;
const DAYS_IN_4_YEARS = 1461;
/** From March on, every five months have so many days. */
const DAYS_IN_5_MONTHS = 153;

/** The date that `takeApart` saw last. */
export namespace civil {
  export let year = 0;
  export let month = 0;
  export let day = 0;
}

export function takeApart(date: i32): void {
  const quarterDays = 4 * (date + DAYS_FROM_MARCH_OF_YEAR_0_TO_2000) + 3;
  const century = quarterDays / DAYS_IN_400_YEARS;
  const inCentury = (quarterDays % DAYS_IN_400_YEARS) | 3;
  const dayFromMarch = (inCentury % DAYS_IN_4_YEARS) >> 2;
  const monthFromMarch = (5 * dayFromMarch + 2) / DAYS_IN_5_MONTHS;
  civil.year = 100 * century + inCentury / DAYS_IN_4_YEARS + i32(monthFromMarch >= 10);
  civil.month = monthFromMarch < 10 ? monthFromMarch + 3 : monthFromMarch - 9;
  civil.day = dayFromMarch - (DAYS_IN_5_MONTHS * monthFromMarch + 2) / 5 + 1;
}

function firstOfMonth(year: i32, month: i32): i32 {
  const years = month > 2 ? year : year - 1;
  const monthFromMarch = month > 2 ? month - 3 : month + 9;
  const leapDays = years / 4 - years / 100 + years / 400;
  return 365 * years + leapDays + (DAYS_IN_5_MONTHS * monthFromMarch + 2) / 5 - DAYS_FROM_MARCH_OF_YEAR_0_TO_2000;
}

/** The first of March of the year 0 was a Wednesday. */
function daysSinceMonday(date: i32): i32 {
  return (date + DAYS_FROM_MARCH_OF_YEAR_0_TO_2000 + 2) % 7;
}

function applyToDay(name: DayFunction, date: i32): i32 {
  takeApart(date);
  switch (name) {
    case DayFunction.StartOfWeek:
      return date - daysSinceMonday(date);
    case DayFunction.StartOfMonth:
      return date - civil.day + 1;
    case DayFunction.StartOfQuarter:
      return firstOfMonth(civil.year, civil.month - ((civil.month - 1) % 3));
    case DayFunction.StartOfYear:
      return firstOfMonth(civil.year, 1);
    case DayFunction.DayOfMonth:
      return civil.day;
    case DayFunction.DayOfWeek:
      return (daysSinceMonday(date) + 1) % 7;
    case DayFunction.IsoDayOfWeek:
      return daysSinceMonday(date) + 1;
    case DayFunction.DayOfYear:
      return date - firstOfMonth(civil.year, 1) + 1;
    case DayFunction.IsoWeek:
      // A week belongs to the year that its Thursday is in.
      return (applyToDay(DayFunction.DayOfYear, date - daysSinceMonday(date) + 3) + 6) / 7;
    case DayFunction.Month:
      return civil.month;
    case DayFunction.Quarter:
      return (civil.month + 2) / 3;
    default:
      return civil.year;
  }
}

/** Eleven years of days, each remembered as the date and its result, two i32s. */
const REMEMBERED_DAYS: u32 = 4096;
/** No date of the years 1 to 9999 has this byte four times. */
const NO_DATE: u8 = 0x7f;
const DATE_BITS = 22;

export function applyToDays(node: Node, a: Vector, rows: i32): void {
  if (node.cache === 0) {
    node.cache = reserve(8 * REMEMBERED_DAYS);
    memory.fill(node.cache, NO_DATE, 8 * REMEMBERED_DAYS);
  }
  const result = node.result;
  beginResult(result);
  inheritStates(result, a, a, rows);
  const remembered = node.cache;
  const from = a.values;
  const to = result.values;
  for (let i: usize = 0; i < usize(rows) << 3; i += 8) {
    const date = load<i32>(from + i);
    const place = remembered + (usize(date & (REMEMBERED_DAYS - 1)) << 3);
    if (load<i32>(place) !== date) {
      store<i32>(place, date);
      store<i32>(place, applyToDay(node.parameter, date), 4);
    }
    store<i64>(to + i, i64(load<i32>(place, 4)));
  }
  result.magnitudeBits = DATE_BITS;
}

/** A period of a time zone is two i64s, in microseconds: its start and its offset. One more start ends the list. */
function periodAt(node: Node, index: i32): usize {
  return node.list + (usize(index) << 4);
}

export function shiftByZone(node: Node, a: Vector, rows: i32): void {
  const result = node.result;
  beginResult(result);
  inheritStates(result, a, a, rows);
  const first = load<i64>(node.list);
  const end = load<i64>(periodAt(node, node.listLength));
  let period = node.list;
  for (let row: usize = 0; row < usize(rows); row++) {
    const value = a.slotAt(row);
    if (value < first || value >= end) {
      fail(result, row, rows);
      continue;
    }
    if (value < load<i64>(period) || value >= load<i64>(period, 16)) {
      let low = 0;
      for (let left = node.listLength; left > 1; left -= left >> 1) {
        const middle = low + (left >> 1);
        low = select<i32>(middle, low, load<i64>(periodAt(node, middle)) <= value);
      }
      period = periodAt(node, low);
    }
    store<i64>(result.values + (row << 3), value + load<i64>(period, 8));
  }
}
