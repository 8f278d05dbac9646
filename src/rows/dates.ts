/**
 * PostgreSQL reads almost anything as a date, and guesses where it must. These rules find the
 * values that it would guess at or lose part of; it remains the judge of all others.
 */
import { quoted, S3FileError, SQLSTATE } from '../errors.js';

export const TEMPORAL_TYPES = ['date', 'timestamp', 'timestamptz', 'time', 'timetz'];

const CALENDAR_WORDS =
  /(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?|sun(day)?|mon(day)?|tue(s|sday)?|wed(s|nesday)?|thu(r|rs|rsday)?|fri(day)?|sat(urday)?|am|pm|ad|bc|at|on|t|allballs)(?![a-z])/g;
const TIME_OF_DAY = /\d+:\d+(:\d+)?(\.\d+)?(\s*[ap]m)?|(?<=\d[t ])\d{6}(\.\d+)?(?!\d)|(?<=\dt)\d{4}(?!\d)/;
const DATE_PART = /\d+([-/.])\w+\1\d+|\d+-[a-z]+-\d+|[a-z]+-\d+-\d+/;

/** More than PostgreSQL takes. It also bounds the work of the patterns above. */
const LONGEST = 200;

function refuse(value: string, why: string, hint: string): never {
  throw new S3FileError(SQLSTATE.badDateTime, `${quoted(value)} ${why}`, { hint });
}

/** Throws if reading `value` as `type` would be a guess or a loss. */
export function requireCertain(value: string, type: string): void {
  const text = value.trim().toLowerCase();
  if (text.length > LONGEST) refuse(value, 'is too long to be a date or a time', 'Read the column as text.');
  if (/(?<![a-z])(now|today|tomorrow|yesterday)(?![a-z])/.test(text)) {
    refuse(value, 'would depend on when the file is read', 'Read the column as text.');
  }
  if (!/\d/.test(text)) return;

  const time = TIME_OF_DAY.exec(text);
  const calendar = time ? `${text.slice(0, time.index)} ${text.slice(time.index + time[0].length)}` : text;
  const zoneless = calendar.replace(/(?<=\s)[+-]\d[\d:]*/, '');
  if (!type.startsWith('time') || type.startsWith('timestamp')) {
    const option = type === 'date' ? 'date_format' : 'timestamp_format';
    const hint = `Say how it is written with ${option}, such as '${type === 'date' ? 'DD/MM/YYYY' : 'DD/MM/YYYY HH24:MI'}'.`;
    const [first, second] = zoneless.match(/\d+/g) ?? [];
    const named = /(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/.test(zoneless);
    const eitherWay = [first, second].every((part) => part && part.length <= 2 && Number(part) <= 12);
    if (!named && eitherWay && Number(first) !== Number(second)) refuse(value, 'is an ambiguous date', hint);
    const fullYear = (zoneless.match(/\d+/g) ?? []).some((part) => part.length === 4 || part.length >= 7);
    if (!fullYear && !/^\d{5,6}-\d\d-\d\d/.test(text)) refuse(value, 'is not a date with a four-digit year', hint);
  }
  if (type.endsWith('tz')) return;

  const rest = calendar.replace(DATE_PART, ' ').replace(CALENDAR_WORDS, ' ');
  if (/[a-z]|[+-]\s*\d/.test(rest) && (time || type !== 'date' || /\+|z$/.test(rest))) {
    refuse(
      value,
      `has a time zone or other text that type ${type} would lose`,
      'List the column as timestamptz or text in columns.',
    );
  }
  if (type === 'date' && time && !/^(12(:00)+(\.0+)?\s*am|[0:.]+(\s*am)?)$/.test(time[0])) {
    refuse(value, 'has a time of day that type date would lose', 'List the column as timestamp in columns.');
  }
  if (type === 'time' && time && DATE_PART.test(calendar)) {
    refuse(value, 'has a date that type time would lose', 'List the column as timestamp in columns.');
  }
}

/** The same for each element of an array's or a range's literal. */
export function requireCertainElements(literal: string, type: string): void {
  const bare = literal.replace(/^\s*(\[-?\d+:-?\d+\]){1,6}=/, '').replace(/\\"?/g, '');
  for (const [element] of bare.matchAll(/"[^"]*"?|[^,{}[\]()"]+/g)) requireCertain(element.replaceAll('"', ''), type);
}
