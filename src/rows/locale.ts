/** Rewrites dates from the spelling that date_format and timestamp_format describe into the one PostgreSQL reads. */

import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { Options } from '../options.js';
import { epochReader, isEpoch } from './epoch.js';
import { datePattern } from './pattern.js';

/** Throws if the value is not spelled as the options say. */
export type Localiser = (value: string) => string;

/** Gives a value's ISO spelling, or `undefined` if it does not match. */
type DateReader = (value: string) => string | undefined;

/** ISO dates, words such as `infinity`, and dates with a month's name mean the same whatever the pattern. */
const NEEDS_NO_PATTERN = /^\s*\d{4}-\d\d-\d\d|^\D*$|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec/i;

/** Any number is some moment, so one is inferred to be a timestamp only in these years. */
const LIKELY_YEARS = { from: '1990', to: '2100' };

function readerFor(name: 'date_format' | 'timestamp_format', pattern: string, type: string): DateReader {
  if (!isEpoch(pattern)) return datePattern(pattern, name);
  if (name === 'date_format') throw badArgument(`${quoted(pattern)} is for timestamp_format, not date_format`);
  const read = epochReader(pattern);
  return (value) => {
    const iso = read(value);
    if (iso === undefined || type === 'timestamp') return iso;
    return type === 'any' && (iso < LIKELY_YEARS.from || iso > LIKELY_YEARS.to) ? undefined : `${iso}Z`;
  };
}

/** `undefined` if the options leave values of this type as they are. The type 'any' is for inference, and refuses nothing. */
export function localiserFor(type: string, options: Options): Localiser | undefined {
  if (!['any', 'date', 'timestamp', 'timestamptz'].includes(type)) return undefined;
  const names = type === 'date' ? (['date_format'] as const) : (['timestamp_format', 'date_format'] as const);
  const given = names.flatMap((name) => (options[name] ? [{ name, pattern: options[name] }] : []));
  const readers = given.map(({ name, pattern }) => readerFor(name, pattern, type));
  if (!given[0]) return undefined;
  const { name, pattern } = given[0];
  // A count from 1970 says nothing about the values that are not numbers.
  const onlyEpoch = given.length === 1 && isEpoch(pattern);
  return (value) => {
    for (const read of readers) {
      const iso = read(value);
      if (iso !== undefined) return iso;
    }
    if (type === 'any' || value.trim() === options.null_string || NEEDS_NO_PATTERN.test(value)) return value;
    if (onlyEpoch && Number.isNaN(Number(value))) return value;
    throw new S3FileError(SQLSTATE.badDateTime, `${quoted(value)} does not match ${name} ${quoted(pattern)}`);
  };
}
