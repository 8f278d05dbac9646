/**
 * Reads dates by the patterns of PostgreSQL's to_date. Unlike to_date it takes no liberties: a
 * value matches the whole pattern or not at all.
 */

import escapeRegExp from 'escape-string-regexp';
import { badArgument, quoted } from '../errors.js';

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
const MONTH_NAME = `${MONTHS.join('|')}|sept|${MONTHS.map((month) => month.slice(0, 3)).join('|')}`;
const SPACES = '\\s+';
const LONGEST_PATTERN = 1000;
const LONGEST_VALUE = 200;

/** Longer tokens come before those that they begin with. A number is the most digits that the field has. */
const TOKENS: [token: RegExp, shape: string | number, unit?: Unit][] = [
  [/^(FM|FX)/i, ''],
  [/^YYYY/i, '\\d{4}', 'year'],
  [/^YY(?!Y)/i, '\\d\\d', 'shortYear'],
  [/^MON(TH)?/i, MONTH_NAME, 'monthName'],
  [/^MM/i, 2, 'month'],
  [/^(DAY|DY)/i, '(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?'],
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
  [/^\s+/, SPACES],
];

interface Piece {
  shape: string | number;
  unit?: Unit;
}

function piecesOf(pattern: string, option: string): Piece[] {
  if (pattern.length > LONGEST_PATTERN) throw badArgument(`${option} is longer than ${LONGEST_PATTERN} characters`);
  const pieces: Piece[] = [];
  const add = (piece: Piece): void => {
    const repeatsSpaces = piece.shape === SPACES && (pieces.at(-1)?.shape ?? SPACES) === SPACES;
    if (piece.shape !== '' && !repeatsSpaces) pieces.push(piece);
  };
  for (let rest = pattern.trim(); rest !== ''; ) {
    const known = TOKENS.find(([token]) => token.test(rest));
    const [text, inQuotes] = (known ? known[0] : /^"([^"]*)"|^[^a-su-z]/i).exec(rest) ?? [];
    if (!text || (known?.[2] && pieces.some(({ unit }) => unit === known[2]))) {
      throw badArgument(
        `${option} ${quoted(pattern)} is not understood at ${quoted(rest, 8)}`,
        'Use each of YYYY, YY, MM, Mon, Month, DD, Dy, HH24, HH12, AM, MI, SS, MS, US, TZH, TZM and OF at most once, and put other letters in double quotes. For a count from 1970, timestamp_format takes epoch_s, epoch_ms or epoch_us.',
      );
    }
    if (known) add({ shape: known[1], unit: known[2] });
    else
      for (const part of (inQuotes ?? text).split(/(\s+)/))
        add({ shape: /^\s/.test(part) ? SPACES : escapeRegExp(part) });
    rest = rest.slice(text.length);
  }
  return pieces.at(-1)?.shape === SPACES ? pieces.slice(0, -1) : pieces;
}

function compile(pattern: string, option: string): RegExp {
  const pieces = piecesOf(pattern, option);
  const has = (...units: Unit[]): boolean => pieces.some(({ unit }) => unit && units.includes(unit));
  if (!has('year', 'shortYear') || !has('month', 'monthName'))
    throw badArgument(`${option} ${quoted(pattern)} needs a year and a month`);

  const source = pieces.map(({ shape, unit }, index) => {
    // Only a separator can show where a short number ends.
    const abuts = [pieces[index - 1], pieces[index + 1]].some(
      (piece) => piece?.unit && !/^(monthName|meridiem|zone)$/.test(piece.unit),
    );
    const body = typeof shape === 'string' ? shape : `\\d{${abuts ? shape : 1},${shape}}`;
    if (!unit && !/[|+]/.test(body)) return body;
    // A lookahead is never retried, so each piece matches in one way only and the time is linear.
    const name = unit ?? `piece${index}`;
    return `(?=(?<${name}>${body}))\\k<${name}>`;
  });
  // A date's pattern also reads that date with a time of day after it.
  const time = has('hour', 'hour12') ? '' : '(?:(?:t|,?\\s+(?:at )?)(?<time>\\d\\d?(?::\\d\\d| ?[ap]m).*))?';
  return new RegExp(`^${source.join('')}${time}$`, 'i');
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
    const groups = value.length > LONGEST_VALUE ? undefined : shape.exec(value.trim())?.groups;
    return groups && isoOf(groups);
  };
}
