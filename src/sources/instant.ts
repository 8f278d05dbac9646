import { z } from 'zod';
import { text } from '../options.js';

const INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?\s*(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?$/i;

/** The latest time that a Date can hold. */
const LATEST_MS = 8.64e15;

function milliseconds(value: string): number {
  if (/^-?infinity$/i.test(value)) return value.startsWith('-') ? -LATEST_MS : LATEST_MS;
  const [, date, minute = '00:00', second = '', hours = '+00', minutes = '00'] = INSTANT.exec(value.trim()) ?? [];
  // Date.parse would take February 30 for a day in March.
  if (!z.iso.date().safeParse(date).success) return Number.NaN;
  return Date.parse(`${date}T${minute}${second}${hours}:${minutes}`);
}

/** An argument or an option that is a timestamptz, as milliseconds since 1970. Text with no offset is in UTC. */
export const instant: z.ZodType<number> = text
  .transform(milliseconds)
  .pipe(z.number("must be a time such as '2024-06-01 12:00:00+00'"));
