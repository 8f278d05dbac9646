/** What goes into the rules of this folder, and what comes out. */
import type { Clue } from './clues.js';

export type ClueName = keyof typeof Clue;

/** What a column's sampled values show. */
export interface Evidence {
  has(...anyOf: ClueName[]): boolean;
  /** The currency signs that were seen. */
  currencies: string[];
}

/** Views, tables and feeds store these properties, so their names and values must keep their meanings. */
export interface Spelled {
  date_order?: 'DMY' | 'MDY';
  decimal_separator?: '.' | ',';
  /** Only a point or a comma, since other separators are never in doubt. */
  thousands_separator?: '.' | ',';
  currency?: string;
  parentheses?: 'negative';
  plus?: 'sign';
}

/** What holds only for one read. A property of `Spelled` with the same name replaces one of these. */
export interface Doubted {
  decimal_separator?: '.' | ',' | 'unknown';
  thousands_separator?: '.' | ',' | 'unknown';
  currency?: 'mixed';
  parentheses?: 'notes';
  /** What this sample proves, to be compared with what was stored. */
  proved_date_order?: 'DMY' | 'MDY' | 'both';
  proved_decimal_separator?: '.' | ',' | 'both';
}

export interface Verdict {
  spelling: Spelled;
  doubts: Doubted;
}

/** A verdict and what was stored, as a scan gets them. */
export type Merged = Partial<Record<keyof Spelled | keyof Doubted, string>>;

const CURRENCY = 'Currency ';

/** A currency sign as one of a field's kinds. */
export const currencyKind = (sign: string): string => CURRENCY + sign;

export function evidenceOf(kinds: string[]): Evidence {
  const all = new Set(kinds);
  return {
    has: (...anyOf) => anyOf.some((clue) => all.has(clue)),
    currencies: [...all].filter((kind) => kind.startsWith(CURRENCY)).map((kind) => kind.slice(CURRENCY.length)),
  };
}

export function together(columns: Evidence[]): Evidence {
  const known = new Map<ClueName, boolean>();
  const has = (clue: ClueName): boolean => {
    if (!known.has(clue))
      known.set(
        clue,
        columns.some((column) => column.has(clue)),
      );
    return known.get(clue) === true;
  };
  return { has: (...anyOf) => anyOf.some(has), currencies: [] };
}
