/** A column's type follows from the kinds of its cells, and never from how a text is spelled. */
import type { Options } from '../../options.js';
import type { Field } from '../format.js';
import { settleFields } from '../stream/settle.js';
import { namesOfSeen } from '../stream/spelling.js';
import { CellKind, VALUE_KINDS } from './abi.js';
import type { SheetExports } from './exports.js';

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

/** Marks what a column's texts look like, among a field's `kinds`. That matters only if it is listed with another type. */
const IN_TEXT = 'In text: ';

/** What a sample has seen in a column of the sheet, as a field's `kinds`. */
export function kindsSeenIn(exports: SheetExports, column: number): string[] {
  const { observedCellKinds, observedTextKinds, observedClues, observedCurrency } = exports;
  const mask = observedCellKinds(column) & VALUE_KINDS;
  return [
    ...KINDS.filter(([, kind]) => kind & mask).map(([name]) => name),
    ...namesOfSeen(observedTextKinds(column), observedClues(column), observedCurrency(column)).map(
      (name) => IN_TEXT + name,
    ),
  ];
}

/** Texts prove their spelling as in a CSV file with semicolons, since a workbook too may come from any locale. */
export function settle(fields: Field[], options: Options): Field[] {
  const texts = fields.map(({ source, kinds }) => ({
    source,
    kinds: [
      'Semicolons',
      ...kinds.filter((kind) => kind.startsWith(IN_TEXT)).map((kind) => kind.slice(IN_TEXT.length)),
    ],
  }));
  const settled = settleFields(texts, options);
  return fields.map((field, index) => ({
    ...field,
    spelling: settled[index]?.spelling,
    doubts: settled[index]?.doubts,
  }));
}

export function typeOf(kinds: Set<string>, { infer_types }: Options): string {
  const mask = KINDS.reduce((all, [name, kind]) => (kinds.has(name) ? all | kind : all), 0);
  return (infer_types && mask !== 0 && TYPES.find(([, , held]) => (mask & ~held) === 0)?.[0]) || 'text';
}

/** The kinds of cell that fit a column inferred as this type. */
export const kindsFitting = (catalogName: string): number =>
  TYPES.find(([, name]) => name === catalogName)?.[2] ?? VALUE_KINDS;
