/** Turns a column's spelling and the caller's arguments into rules for a reader, and words what those do not cover. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { Doubt, Reading, Sign } from './clues.js';
import type { Merged } from './evidence.js';

export interface ReadingRules {
  /** A value with only one reading is read if it is among these. */
  accepted: Reading;
  /** How to read a value that has both. */
  assumed: Reading;
  /** A mask of Sign. */
  signs: number;
  currency?: string;
}

export interface SpelledColumn {
  name: string;
  spelling?: Merged;
  /** Its type was inferred, rather than listed. */
  inferred: boolean;
  /** The query reads it. */
  used: boolean;
}

export interface Refusal {
  error: S3FileError;
  /** Other values may have been misread, so it is not enough to put this row aside. */
  stops: boolean;
}

const READ_AS_TEXT = 'To read the column as it is, list it as text in columns.';

const READINGS: Record<string, Reading> = {
  MDY: Reading.Usual,
  DMY: Reading.Other,
  '.': Reading.Usual,
  ',': Reading.Other,
  both: Reading.Both,
};
const readingOf = (stored: string | undefined): Reading => READINGS[stored ?? ''] ?? Reading.None;

/** The sample proves two readings, or another than the one that was stored. */
const isContradicted = (known: Reading, proved: Reading): boolean => (known | proved) === Reading.Both;

export function dateRules({ spelling = {}, used }: SpelledColumn, settled: boolean): ReadingRules {
  // The values of a column that is only checked are valid in whichever order.
  if (!used) return { accepted: Reading.Both, assumed: Reading.Usual, signs: 0 };
  const known = readingOf(spelling.date_order);
  if (!settled || isContradicted(known, readingOf(spelling.proved_date_order)))
    return { accepted: known, assumed: Reading.None, signs: 0 };
  return { accepted: known || Reading.Both, assumed: known, signs: 0 };
}

function givenReading({ given, decimal_separator, thousands_separator }: Options): Reading {
  if (given.includes('decimal_separator')) return decimal_separator === '.' ? Reading.Usual : Reading.Other;
  return thousands_separator === ',' ? Reading.Usual : Reading.None;
}

function separatorRules(spelling: Merged, options: Options, settled: boolean): ReadingRules {
  const given = givenReading(options);
  if (given) return { accepted: given, assumed: given, signs: Sign.Groups };
  const known = readingOf(spelling.decimal_separator);
  const accepted = known || Reading.Usual;
  if (!settled || isContradicted(known, readingOf(spelling.proved_decimal_separator)))
    return { accepted, assumed: Reading.None, signs: Sign.Groups };
  if (spelling.decimal_separator === 'unknown')
    return { accepted: Reading.Both, assumed: Reading.None, signs: Sign.Groups };
  const thousands = spelling.thousands_separator ?? ',';
  const groups = thousands === (accepted === Reading.Usual ? ',' : '.');
  return { accepted, assumed: accepted, signs: groups ? Sign.Groups : 0 };
}

export function numberRules(column: SpelledColumn, options: Options, settled: boolean): ReadingRules {
  const { spelling = {}, inferred } = column;
  const rules = separatorRules(spelling, options, settled);
  if (spelling.plus === 'sign' || !inferred) rules.signs |= Sign.PlusDigits;
  if (spelling.parentheses === 'negative') rules.signs |= Sign.Parentheses | Sign.Footnote;
  else if (settled && spelling.parentheses === undefined) rules.signs |= Sign.Parentheses;
  return { ...rules, currency: spelling.currency === 'mixed' ? undefined : spelling.currency };
}

function whyDate(doubt: Doubt, { date_order, proved_date_order }: Merged): string {
  const [usual, other] = date_order === 'DMY' ? ['day', 'month'] : ['month', 'day'];
  if (date_order === undefined && proved_date_order === 'both')
    return 'is in a column that has both dates with the day first and dates with the month first';
  if (doubt === Doubt.Contrary)
    return `has the ${other} first, but the column was settled as having the ${usual} first`;
  if (date_order === undefined) return 'is an ambiguous date, and no value shows whether the day or the month is first';
  return `is an ambiguous date: the column was settled as having the ${usual} first, but other values have the ${other} first`;
}

export function refuseDate(doubt: Doubt, value: string, { spelling = {} }: SpelledColumn): Refusal {
  const mark = /[-/.]/.exec(value)?.[0] ?? '/';
  const formats = `date_format => 'DD${mark}MM${mark}YYYY' or date_format => 'MM${mark}DD${mark}YYYY'`;
  const timestamps = value.includes(':') ? ' It also reads a time after the date, as does timestamp_format.' : '';
  const rest = spelling.proved_date_order === 'both' ? ` ${READ_AS_TEXT}` : '';
  const hint = `Pass ${formats}.${timestamps}${rest}`;
  const message = `${quoted(value)} ${whyDate(doubt, spelling)}`;
  return { error: new S3FileError(SQLSTATE.badDateTime, message, { hint }), stops: true };
}

const SAY_DECIMAL = "Pass decimal_separator => ',' or decimal_separator => '.' to say how its numbers are written.";

export function refuseNumber(doubt: Doubt, value: string, { spelling = {} }: SpelledColumn, options: Options): Refusal {
  const refusal = (why: string, hint: string | undefined, stops = false): Refusal => ({
    error: new S3FileError(SQLSTATE.invalidText, `${quoted(value)} ${why}`, { hint }),
    stops,
  });
  const { decimal_separator: decimal, currency } = spelling;
  switch (doubt) {
    case Doubt.Ambiguous:
      return refusal('is an ambiguous number: its separator could mark decimals or thousands', SAY_DECIMAL, true);
    case Doubt.Contrary:
      if (givenReading(options)) {
        const thousands = options.given.includes('thousands_separator')
          ? ` and thousands_separator ${quoted(options.thousands_separator)}`
          : '';
        return refusal(
          `is not a number with decimal_separator ${quoted(options.decimal_separator)}${thousands}`,
          undefined,
        );
      }
      if (decimal === undefined) return refusal('has a decimal comma, unlike the rest of its column', SAY_DECIMAL);
      return refusal(
        `is not a number with ${quoted(decimal)} before its decimals, as the column was settled`,
        SAY_DECIMAL,
        true,
      );
    case Doubt.Currency:
      if (currency === 'mixed') return refusal('is in a column with more than one currency', READ_AS_TEXT);
      return refusal(
        `has ${currency ? `another currency than ${currency}` : 'a currency sign'}, unlike the rest of its column`,
        READ_AS_TEXT,
      );
    case Doubt.Parentheses:
      return refusal('could be a note rather than a negative number', READ_AS_TEXT);
    default:
      return refusal('could be a phone number rather than an amount', READ_AS_TEXT);
  }
}
