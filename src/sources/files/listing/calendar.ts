/** How a date or a time is spelled in the names of folders, such as `YYYY/MM/DD/HH`. It is always in UTC. */
import escapeRegExp from 'escape-string-regexp';

/** From the largest unit to the smallest, each with its place in an ISO timestamp. */
const UNITS = [
  { token: 'YYYY', at: 0, width: 4 },
  { token: 'MM', at: 5, width: 2 },
  { token: 'DD', at: 8, width: 2 },
  { token: 'HH', at: 11, width: 2 },
  { token: 'MI', at: 14, width: 2 },
] as const;
type Unit = (typeof UNITS)[number];

const MONTHS_IN: Record<string, number> = { YYYY: 12, MM: 1 };
const MILLISECONDS_IN: Record<string, number> = { DD: 86_400_000, HH: 3_600_000, MI: 60_000 };

const EARLIEST = '0001-01-01T00:00:00.000Z';
export const FIRST_MOMENT = Date.parse(EARLIEST);
export const LAST_MOMENT = Date.parse('9999-12-31T23:59:59.999Z');

/** A folder stands for one period, such as a day. Periods are numbered, so that a range of them can be counted. */
export class Calendar {
  readonly #pieces: (Unit | string)[];
  readonly #smallest: string;
  readonly hasTime: boolean;
  /** The names sort in the order of time. */
  readonly isOrdered: boolean;
  /** A regular expression for a name, with no groups. */
  readonly source: string;

  private constructor(pieces: (Unit | string)[], units: Unit[]) {
    this.#pieces = pieces;
    this.#smallest = UNITS[units.length - 1]?.token ?? '';
    this.hasTime = units.some(({ token }) => token === 'HH');
    this.isOrdered = units.every((unit, index) => unit === UNITS[index]);
    this.source = pieces
      .map((piece) => (typeof piece === 'string' ? escapeRegExp(piece) : `\\d{${piece.width}}`))
      .join('');
  }

  /** `undefined` unless the spelling has the year, and each unit between that and its smallest. */
  static of(spelling: string): Calendar | undefined {
    const pieces = spelling
      .replaceAll('HH24', 'HH')
      .split(/(YYYY|MM|DD|HH|MI)/)
      .map((piece) => UNITS.find(({ token }) => token === piece) ?? piece);
    const units = [...new Set(pieces.filter((piece) => typeof piece !== 'string'))];
    const isWhole = units.length > 0 && units.every((unit) => UNITS.indexOf(unit) < units.length);
    // These are other languages' spellings of a unit, which would be taken for literal text.
    const isMisspelled = /(?<![a-z])(yy|mm|dd|hh|mi)+(?![a-z])/.test(spelling) || /HH.?MM/.test(spelling);
    return isWhole && !isMisspelled ? new Calendar(pieces, units) : undefined;
  }

  /** The period that holds a moment, which is in milliseconds from 1970. */
  periodAt(moment: number): number {
    const months = MONTHS_IN[this.#smallest];
    if (!months) return Math.floor(moment / (MILLISECONDS_IN[this.#smallest] ?? 1));
    const date = new Date(Math.floor(moment));
    return Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / months);
  }

  /** The first period that can be named, and the last. A range that is open at one end has one of these there. */
  get extent(): [first: number, last: number] {
    return [this.periodAt(FIRST_MOMENT), this.periodAt(LAST_MOMENT)];
  }

  startOf(period: number): number {
    const months = MONTHS_IN[this.#smallest];
    return months ? new Date(0).setUTCFullYear(0, period * months) : period * (MILLISECONDS_IN[this.#smallest] ?? 1);
  }

  nameOf(period: number): string {
    const iso = new Date(this.startOf(period)).toISOString();
    return this.#pieces
      .map((piece) => (typeof piece === 'string' ? piece : iso.slice(piece.at, piece.at + piece.width)))
      .join('');
  }

  /** A name that matches `source`, as PostgreSQL writes its value. `undefined` if there is no such day or hour. */
  valueOf(name: string): string | undefined {
    let iso = EARLIEST;
    let at = 0;
    for (const piece of this.#pieces) {
      const width = typeof piece === 'string' ? piece.length : piece.width;
      if (typeof piece !== 'string')
        iso = iso.slice(0, piece.at) + name.slice(at, at + width) + iso.slice(piece.at + width);
      at += width;
    }
    const moment = Date.parse(iso);
    if (!(moment >= FIRST_MOMENT) || this.nameOf(this.periodAt(moment)) !== name) return undefined;
    return this.hasTime ? `${iso.slice(0, 10)} ${iso.slice(11, 19)}+00` : iso.slice(0, 10);
  }
}
