/** Reads dates and timestamps as partition values and statistics spell them. */

export const DAY_MICROSECONDS = 86_400_000_000n;

const SPELLING =
  /^([+-]?\d{4,6})-(\d\d?)-(\d\d?)(?:[T ](\d\d?):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)? ?(Z|UTC|[+-]\d\d(?::?\d\d){0,2})?)?$/;

function offsetSeconds(zone = 'Z'): number {
  const [hours = 0, minutes = 0, seconds = 0] = zone.match(/\d\d/g)?.map(Number) ?? [];
  return (zone.startsWith('-') ? -1 : 1) * (3600 * hours + 60 * minutes + seconds);
}

/** The time since 1970, taken to be in UTC unless it has a zone; or `undefined` if it is no date or timestamp. */
export function parseTime(text: string): { microseconds: bigint; hasZone: boolean } | undefined {
  const [, year, month, day, hour = 0, minute = 0, second = 0, fraction = '', zone] = SPELLING.exec(text) ?? [];
  const date = new Date(0);
  // Unlike Date.UTC, this takes the years 0 to 99 as they are.
  date.setUTCFullYear(Number(year), Number(month) - 1, Number(day));
  if (date.getUTCMonth() !== Number(month) - 1 || Number(hour) > 23) return undefined;
  const time = 3600 * Number(hour) + 60 * Number(minute) + Number(second);
  const seconds = date.getTime() / 1000 + time - offsetSeconds(zone);
  const microseconds = BigInt(seconds) * 1_000_000n + BigInt(fraction.padEnd(6, '0').slice(0, 6));
  return { microseconds, hasZone: zone !== undefined };
}
