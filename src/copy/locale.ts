/** Rewrites numbers and dates from the spelling that the options describe into the one PostgreSQL reads. */

import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { Options } from '../options.js';
import { literally } from '../regexp.js';
import { NUMBER_TYPES } from './column.js';
import { datePattern } from './pattern.js';

/** Throws if the value is not spelled as the options say. */
export type Localiser = (value: string) => string;

const ISO_OR_WORD = /^(\s*\d{4}-\d\d-\d\d|\D*$)/;

function numberLocaliser({ decimal_separator: point, thousands_separator: thousands }: Options): Localiser | undefined {
  if (point === '.' && thousands === '') return undefined;
  // Spreadsheets write a no-break space where people type a space.
  const gap = /^\s$/.test(thousands) ? '[ \\u00a0\\u202f]' : literally(thousands);
  // Groups are of three digits, or of two as in India. Anything else is another number than it seems.
  // Their counts are past what numeric holds, and keep the matcher within its stack.
  const grouped = thousands && `[1-9]\\d{0,2}(?:${gap}\\d{3}){1,50000}|[1-9]\\d?(?:${gap}\\d\\d){1,70000}${gap}\\d{3}|`;
  const shape = new RegExp(`^([+-]?)(${grouped}\\d*)(?:${literally(point)}(\\d*))?([eE][+-]?\\d+)?$`);
  return (value) => {
    const [match, sign, whole = '', fraction, exponent = ''] = shape.exec(value.trim()) ?? [];
    if (!/\d/.test(value)) return value;
    if (match) return `${sign}${whole.replace(/\D/g, '')}${fraction === undefined ? '' : `.${fraction}`}${exponent}`;
    const spelling = `decimal_separator ${quoted(point)} and thousands_separator ${quoted(thousands)}`;
    throw new S3FileError(SQLSTATE.invalidText, `${quoted(value)} is not a number with ${spelling}`);
  };
}

/** Tries each pattern in turn. ISO values need none. */
function dateLocaliser(options: Options, names: ('date_format' | 'timestamp_format')[]): Localiser | undefined {
  const given = names.flatMap((name) => (options[name] ? [{ name, pattern: options[name] }] : []));
  const readers = given.map(({ name, pattern }) => datePattern(pattern, name));
  if (!given[0]) return undefined;
  const { name, pattern } = given[0];
  return (value) => {
    for (const read of readers) {
      const iso = read(value);
      if (iso !== undefined) return iso;
    }
    if (ISO_OR_WORD.test(value)) return value;
    throw new S3FileError(SQLSTATE.badDateTime, `${quoted(value)} does not match ${name} ${quoted(pattern)}`);
  };
}

/** For inference: whichever of the spellings a value has. */
function anyLocaliser(options: Options): Localiser | undefined {
  const number = numberLocaliser(options);
  const dates = [options.date_format, options.timestamp_format].flatMap((pattern) =>
    pattern ? [datePattern(pattern, 'date_format')] : [],
  );
  if (!number && dates.length === 0) return undefined;
  return (value) => {
    for (const read of dates) {
      const iso = read(value);
      if (iso !== undefined) return iso;
    }
    return number && !ISO_OR_WORD.test(value) ? number(value) : value;
  };
}

/** `undefined` if the options leave values of this type as they are. */
export function localiserFor(type: string, options: Options): Localiser | undefined {
  if (type === 'any') return anyLocaliser(options);
  if (type === 'date') return dateLocaliser(options, ['date_format']);
  if (type === 'timestamp' || type === 'timestamptz')
    return dateLocaliser(options, ['timestamp_format', 'date_format']);
  return NUMBER_TYPES.includes(type) ? numberLocaliser(options) : undefined;
}

/** A decimal's significant digits and the place of the first. */
function significant(number: string): string {
  const [, whole = '', fraction = '', exponent = '0'] = /^-?(\d+)\.?(\d*)(?:e(.+))?$/i.exec(number) ?? [];
  const digits = whole + fraction;
  const first = digits.search(/[1-9]/);
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return first < 0 ? '0' : `${digits.slice(first, end)}e${whole.length - first + Number(exponent)}`;
}

/** Whether the nearest double prints as the same number. */
export function isExactDouble(number: string): boolean {
  const value = Number(number);
  const printed = String(value);
  return Number.isFinite(value) && (printed === number || significant(printed) === significant(number));
}
