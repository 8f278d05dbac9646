/**
 * Reads dates by the patterns of PostgreSQL's to_date. Unlike to_date it takes no liberties: a
 * value matches the whole pattern or not at all.
 */

import { badArgument, quoted } from '../errors.js';
import { literally } from '../regexp.js';

type Unit =
  | 'year'
  | 'shortYear'
  | 'month'
  | 'monthName'
  | 'day'
  | 'hour'
  | 'hour12'
  | 'meridiem'
  | 'minute'
  | 'second'
  | 'fraction'
  | 'zone'
  | 'zoneMinutes';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH_NAME = `${MONTHS.join('|')}|${MONTHS.map((month) => month.slice(0, 3)).join('|')}|sept`;

/** Longer tokens come before those that they begin with. A number is the most digits that the field has. */
const TOKENS: [token: RegExp, shape: string | number, unit?: Unit][] = [
  [/^(FM|FX)/i, ''],
  [/^YYYY/i, '\\d{4}', 'year'],
  [/^YY(?!Y)/i, '\\d\\d', 'shortYear'],
  [/^MON(TH)?/i, MONTH_NAME, 'monthName'],
  [/^MM/i, 2, 'month'],
  [/^(DAY|DY)/i, '(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*'],
  [/^DD(?!D)/i, 2, 'day'],
  [/^TH/i, 'st|nd|rd|th'],
  [/^HH24/i, 2, 'hour'],
  [/^HH(12)?/i, 2, 'hour12'],
  [/^MI/i, 2, 'minute'],
  [/^SS(?!S)/i, 2, 'second'],
  [/^(MS|US|FF[1-6])/i, '\\d{1,9}', 'fraction'],
  [/^[AP](M|\.M\.)/i, '[ap](?:m|\\.m\\.)', 'meridiem'],
  [/^TZH/i, '[+-]\\d\\d?', 'zone'],
  [/^TZM/i, '\\d\\d', 'zoneMinutes'],
  [/^(OF|TZ)/i, '[+-]\\d\\d(?::?\\d\\d)?|[a-z]{1,5}', 'zone'],
  [/^\s+/, '\\s+'],
];

function compile(pattern: string, option: string): RegExp {
  const pieces: { shape: string | number; unit?: Unit }[] = [];
  for (let rest = pattern.trim(); rest !== ''; ) {
    const known = TOKENS.find(([token]) => token.test(rest));
    const [text, inQuotes] = (known ? known[0] : /^"([^"]*)"|^[^a-su-z]/i).exec(rest) ?? [];
    if (!text || (known?.[2] && pieces.some(({ unit }) => unit === known[2]))) {
      throw badArgument(
        `${option} ${quoted(pattern)} is not understood at ${quoted(rest, 8)}`,
        'Use each of YYYY, YY, MM, Mon, Month, DD, Dy, HH24, HH12, AM, MI, SS, MS, US, TZH, TZM and OF at most once, and put other letters in double quotes.',
      );
    }
    pieces.push(known ? { shape: known[1], unit: known[2] } : { shape: literally(inQuotes ?? text) });
    rest = rest.slice(text.length);
  }
  const has = (...units: Unit[]): boolean => pieces.some(({ unit }) => unit && units.includes(unit));
  if (!has('year', 'shortYear') || !has('month', 'monthName'))
    throw badArgument(`${option} ${quoted(pattern)} needs a year and a month`);

  const source = pieces.map(({ shape, unit }, index) => {
    // Only a separator can show where a short number ends.
    const abuts = [pieces[index - 1], pieces[index + 1]].some(
      (piece) => piece?.unit && !/^(monthName|meridiem|zone)$/.test(piece.unit),
    );
    const body = typeof shape === 'string' ? shape : `\\d{${abuts ? shape : 1},${shape}}`;
    return unit ? `(?<${unit}>${body})` : `(?:${body})`;
  });
  // A date's pattern also reads that date with a time of day after it.
  const time = has('hour', 'hour12') ? '' : '(?:[ t](?<time>\\d\\d?:\\d\\d.*?))?';
  return new RegExp(`^\\s*${source.join('')}${time}\\s*$`, 'i');
}

const two = (number: string | number): string => String(number).padStart(2, '0');

function isoOf(found: Partial<Record<Unit | 'time', string>>): string | undefined {
  const { shortYear, monthName, hour12, meridiem, fraction, zoneMinutes } = found;
  const year = found.year ?? Number(shortYear) + (Number(shortYear) < 70 ? 2000 : 1900);
  const month = found.month ?? MONTHS.findIndex((name) => name.startsWith(monthName?.toLowerCase() ?? '')) + 1;
  const date = `${year}-${two(month)}-${two(found.day ?? 1)}`;
  if (found.time) return `${date} ${found.time}`;
  if (found.hour === undefined && hour12 === undefined) return date;

  if (hour12 && (Number(hour12) < 1 || Number(hour12) > 12)) return undefined;
  const afternoon = /^p/i.test(meridiem ?? '');
  const given = Number(found.hour ?? hour12);
  const hour = meridiem && given <= 12 ? (given % 12) + (afternoon ? 12 : 0) : given;
  const zone = (found.zone ?? '').replace(/^([+-])(\d)$/, '$10$2').replace(/^(?=[a-z]{2})/i, ' ');
  const time = `${two(hour)}:${two(found.minute ?? 0)}:${two(found.second ?? 0)}${fraction ? `.${fraction}` : ''}`;
  return `${date} ${time}${zone}${zoneMinutes ? `:${zoneMinutes}` : ''}`;
}

/** A function from a value to its ISO spelling, or to `undefined` if it does not match. */
export function datePattern(pattern: string, option: string): (value: string) => string | undefined {
  const shape = compile(pattern, option);
  return (value) => {
    const groups = value.length > 200 ? undefined : shape.exec(value)?.groups;
    return groups && isoOf(groups);
  };
}
