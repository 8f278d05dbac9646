import type { ClueName } from '../../rows/spelling/evidence.js';
import type { Format } from '../format.js';
import { Kind } from './abi.js';
import type { Layout } from './grammar.js';

/** How a format's values get their types. */
export interface Typing extends Pick<Format, 'samplesValues' | 'typeOf' | 'settle'> {
  /** The kinds of value that fit a column inferred as this type. Any fits a type that is not here. */
  fits: Record<string, number>;
  /** Whose rules say what is a number and what is NULL. Without any, no spelling is detected. */
  values?: 'csv' | 'json' | 'xml';
  /** What a file's layout says about how its values are spelled. */
  fileClues?(layout: Layout): ClueName[];
}

/** The types that a format infers, the narrowest first, each with the kinds of value that it holds with nothing lost. */
export type TypeTable = [sql: string, catalogName: string, kinds: number][];

export const MOMENT_TYPES: TypeTable = [
  ['date', 'date', Kind.Date | Kind.Infinite],
  ['timestamp', 'timestamp', Kind.Date | Kind.Timestamp | Kind.Infinite],
  ['timestamptz', 'timestamptz', Kind.TimestampTz | Kind.Infinite],
];

/** For the formats in which only its spelling tells a number from text. */
export const SPELLED_TYPES: TypeTable = [
  ['boolean', 'bool', Kind.Bool],
  ['bigint', 'int8', Kind.Integer | Kind.WideInteger],
  ['numeric', 'numeric', Kind.Integer | Kind.WideInteger | Kind.Decimal | Kind.Infinite],
  ...MOMENT_TYPES,
  ['time', 'time', Kind.Time],
];

export function narrowestType(table: TypeTable, kinds: Set<string>): string {
  const mask = [...kinds].reduce((all, kind) => all | (Kind[kind as keyof typeof Kind] ?? 0), 0);
  return (mask !== 0 && table.find(([, , held]) => (mask & ~held) === 0)?.[0]) || 'text';
}

export function fitsOf(table: TypeTable): Record<string, number> {
  return Object.fromEntries(table.map(([, catalogName, kinds]) => [catalogName, kinds]));
}
