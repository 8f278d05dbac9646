/**
 * Turns PostgreSQL's text of a value into a cell. A value that no typed cell can hold is written as text, such as a
 * whole number of 16 digits or a date before March 1900.
 */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { INTEGER_TYPES, numericTypmod } from '../../rows/column.js';
import type { ResultColumn } from '../writing/rows.js';

/** A string is always a text, and never a formula. */
export type CellValue = string | number | boolean | null;

export interface CellWriter {
  /** The column's number format, and its width in characters. */
  format?: string;
  width: number;
  /** Gives `undefined` for a value that must stay text. */
  typed(text: string): number | boolean | undefined;
}

/** Excel keeps so many digits of a number that is typed in, and shows no more. */
const EXCEL_DIGITS = 15;
const SMALLEST_NUMBER = 2.2250738585072014e-308;
const MOST_DECIMALS = 30;

const MICROSECONDS_PER_DAY = 86_400_000_000;
const MILLISECONDS_PER_DAY = 86_400_000;
const SERIAL_OF_1970 = 25_569;
/** Spreadsheet programs disagree on the days before 1900-03-01. */
const FIRST_SERIAL = 61;

function double(text: string): number | undefined {
  const number = Number(text);
  const isZero = !/[1-9N]/.test(text) && number === 0;
  return isZero || (Number.isFinite(number) && Math.abs(number) >= SMALLEST_NUMBER) ? number : undefined;
}

/** A long fraction, such as an average has, is rounded: as text, it would be missing from the column's SUM. */
function decimal(text: string): number | undefined {
  const [whole = ''] = text.replace('-', '').split('.');
  return /[1-9]/.test(whole.slice(EXCEL_DIGITS)) ? undefined : double(text);
}

/** Days and microseconds as one number, if no microsecond is lost. */
function serialOf(days: number, microseconds: number): number | undefined {
  const serial = days + microseconds / MICROSECONDS_PER_DAY;
  return Math.round((serial - days) * MICROSECONDS_PER_DAY) === microseconds ? serial : undefined;
}

const microsecondsOf = (hours = '0', minutes = '0', seconds = '0'): number =>
  (Number(hours) * 60 + Number(minutes)) * 60e6 + Math.round(Number(seconds) * 1e6);

function instant(text: string): number | undefined {
  const [, date, hours, minutes, seconds] = /^(\d{4}-\d\d-\d\d)(?: (\d\d):(\d\d):([\d.]+)(?:\+00)?)?$/.exec(text) ?? [];
  const days = date ? Date.parse(date) / MILLISECONDS_PER_DAY + SERIAL_OF_1970 : 0;
  return days >= FIRST_SERIAL ? serialOf(days, microsecondsOf(hours, minutes, seconds)) : undefined;
}

/** A month has no fixed length, and Excel cannot show a negative time. */
function span(text: string): number | undefined {
  const match = /^(?:(\d{1,6}) days? ?)?(?:(\d{2,6}):(\d\d):([\d.]+))?$/.exec(text);
  return match ? serialOf(Number(match[1] ?? 0), microsecondsOf(match[2], match[3], match[4])) : undefined;
}

function numericFormat(typmod: number): string | undefined {
  const { scale } = numericTypmod(typmod);
  if (typmod < 0 || scale > MOST_DECIMALS) return undefined;
  return scale > 0 ? `0.${'0'.repeat(scale)}` : '0';
}

export function cellWriterFor({ type, container, typmod }: ResultColumn): CellWriter {
  // In the General format, a long whole number would be shown with an exponent.
  if (!container && INTEGER_TYPES.includes(type))
    return { format: '0', width: type === 'int8' ? 16 : 12, typed: decimal };
  switch (container ? 'other' : type) {
    case 'bool':
      return { width: 8, typed: (text) => text === 't' };
    case 'numeric':
      return { format: numericFormat(typmod), width: 18, typed: decimal };
    case 'float4':
    case 'float8':
      return { width: 14, typed: double };
    case 'date':
      return { format: 'yyyy-mm-dd', width: 12, typed: instant };
    case 'timestamp':
    case 'timestamptz':
      return { format: 'yyyy-mm-dd hh:mm:ss', width: 20, typed: instant };
    case 'time':
      return { format: 'hh:mm:ss', width: 10, typed: span };
    case 'interval':
      return { format: '[h]:mm:ss', width: 14, typed: span };
    default:
      return { width: 20, typed: () => undefined };
  }
}

/** The library escapes control characters as `_xHHHH_`, but neither text that already looks so nor these two. */
export const escapeText = (text: string): string =>
  text.replace(/_(?=x[\da-f]{4})|[\ufffe\uffff]/gi, (found) => {
    return `_x${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  });

export function textCell(text: string, column: string): string {
  if (text.length <= LIMITS.cellLength) return escapeText(text);
  throw new S3FileError(
    SQLSTATE.limitExceeded,
    `column ${quoted(column)} has a value of ${text.length} characters, but a cell of a workbook holds at most ${LIMITS.cellLength}`,
    { hint: 'Shorten it with left(), or write CSV or Parquet.' },
  );
}
