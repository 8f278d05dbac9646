/** A column's type follows from the kinds of its cells, and never from how a text is spelled. */
import type { Options } from '../../options.js';
import { CellKind, VALUE_KINDS } from './abi.js';

/** The narrowest first, each with its name in the catalog and the kinds of cell that it holds with nothing lost. */
const TYPES: [sql: string, catalogName: string, kinds: number][] = [
  ['boolean', 'bool', CellKind.Bool],
  ['bigint', 'int8', CellKind.Integer],
  ['numeric', 'numeric', CellKind.Integer | CellKind.Decimal],
  ['date', 'date', CellKind.Date],
  ['timestamp', 'timestamp', CellKind.Date | CellKind.Timestamp],
  ['time', 'time', CellKind.Time],
  ['interval', 'interval', CellKind.Time | CellKind.Interval],
];

const KINDS = Object.entries(CellKind).filter((entry): entry is [string, CellKind] => typeof entry[1] === 'number');

/** A mask of CellKind, as a field's `kinds`. */
export const kindNames = (mask: number): string[] =>
  KINDS.filter(([, kind]) => kind & mask & VALUE_KINDS).map(([name]) => name);

export function typeOf(kinds: Set<string>, { infer_types }: Options): string {
  const mask = KINDS.reduce((all, [name, kind]) => (kinds.has(name) ? all | kind : all), 0);
  return (infer_types && mask !== 0 && TYPES.find(([, , held]) => (mask & ~held) === 0)?.[0]) || 'text';
}

/** The kinds of cell that fit a column inferred as this type. */
export const kindsFitting = (catalogName: string): number =>
  TYPES.find(([, name]) => name === catalogName)?.[2] ?? VALUE_KINDS;
