import type { Format } from '../format.js';
import { Kind } from './abi.js';

/** How a format's values get their types. */
export interface Typing extends Pick<Format, 'samplesValues' | 'typeOf' | 'settle'> {
  /** The kinds of value that fit a column inferred as this type. Any fits a type that is not here. */
  fits: Record<string, number>;
  /** An empty string in a column of numbers, dates or booleans is NULL. */
  emptyIsNull?: boolean;
}

/** The types that a format infers, the narrowest first, each with the kinds of value that it holds with nothing lost. */
export type TypeTable = [sql: string, catalogName: string, kinds: number][];

export function narrowestType(table: TypeTable, kinds: Set<string>): string {
  const mask = [...kinds].reduce((all, kind) => all | Kind[kind as keyof typeof Kind], 0);
  return (mask !== 0 && table.find(([, , held]) => (mask & ~held) === 0)?.[0]) || 'text';
}

export function fitsOf(table: TypeTable): Record<string, number> {
  return Object.fromEntries(table.map(([, catalogName, kinds]) => [catalogName, kinds]));
}
