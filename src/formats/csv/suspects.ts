/**
 * Picks out the rows that may be subtotals, wherever in a file they are. Each range is read by itself, so a row can
 * be held only against the file's first rows here. subtotal-search.ts then checks it against its whole group.
 */
import type { Options } from '../../options.js';
import type { Wasm } from '../stream/wasm.js';
import { isMissing, isNumber, numberOf } from './cells.js';
import { type Dialect, type HeadRecord, isBlank, splitRecords } from './records.js';
import { type Claim, claimOf, newSums } from './totals.js';
import { suggestsTotal, TOTAL_SPELLINGS } from './words.js';

/** What a file's first rows are like. It must survive structured cloning. */
export interface FirstRows {
  /** Where a label is looked for: the first column, and the first columns of text. */
  labelPositions: number[];
  /** Labels like a total's that several of them have. Those have been judged with the first rows. */
  labels: string[];
  /** Whether every one has a value, by position. */
  filled: boolean[];
  /** By position, for the columns of numbers: the least that a long group is taken to add up to. With both signs, 0. */
  floors: (number | undefined)[];
}

export interface Suspect {
  row: HeadRecord;
  claim: Claim;
}

const TEXT_COLUMNS_WATCHED = 3;
/** In a file with fewer rows, all are judged with the first rows or with the footer. */
const FEWEST_ROWS = 100;
const WORDS = Buffer.from([...new Set(TOTAL_SPELLINGS)].join('\n'));

/** It is a quarter of their sum, since a group may have fewer rows or smaller numbers. */
function floorOf(cells: string[]): number | undefined {
  if (!cells.some(isNumber)) return undefined;
  const sums = newSums();
  for (const cell of cells) for (const sum of sums) sum.add(cell);
  return Math.min(...sums.map(({ value, size }) => (Math.abs(value) === size ? size / 4 : 0)));
}

/** `valueColumns` says which hold numbers, dates or the like. `whole` is true if the file has no other rows. */
export function firstRowsOf(rows: HeadRecord[], valueColumns: boolean[], whole: boolean): FirstRows | undefined {
  if (whole && rows.length < FEWEST_ROWS) return undefined;
  const textPositions = [...valueColumns.keys()].filter((position) => position > 0 && !valueColumns[position]);
  const labelPositions = [0, ...textPositions.slice(0, TEXT_COLUMNS_WATCHED)];
  const labelsOf = ({ fields }: HeadRecord): string[] =>
    labelPositions.map((position) => fields[position]?.trim() ?? '').filter(suggestsTotal);
  const labels = rows.flatMap(labelsOf);
  // One row with no label may be a subtotal, since it takes two to be judged with the first rows.
  const unlabelled = rows.filter(({ fields }) => isBlank(fields[0] ?? ''));
  const ordinary = rows.filter((row) => labelsOf(row).length === 0 && (unlabelled.length > 1 || row !== unlabelled[0]));
  const columns = valueColumns.map((_, position) => ordinary.map(({ fields }) => fields[position] ?? ''));
  const floors = columns.map((cells, position) => (valueColumns[position] ? floorOf(cells) : undefined));
  if (floors.every((floor) => floor === undefined)) return undefined;
  return {
    labelPositions,
    labels: [...new Set(labels.filter((label, index) => labels.indexOf(label) < index))],
    filled: columns.map((cells) => !cells.some(isMissing)),
    floors,
  };
}

export function watchLabels(wasm: Wasm, { labelPositions, filled }: FirstRows): void {
  wasm.exports.setCsvLabels(...wasm.put(WORDS), filled[0] ?? false);
  for (const position of labelPositions) wasm.exports.watchCsvField(position);
}

/** Half of its numbers or more must reach their floors. */
function isLargeEnough({ row, claim }: Suspect, { filled, floors }: FirstRows): boolean {
  const [labelAt, ...positions] = claim.positions;
  const details = [...filled.keys()].filter((at) => at !== labelAt && filled[at] && floors[at] === undefined);
  // Any number reaches a floor of 0, which is too little to suspect a complete row of a shop named `Total Wine`.
  const isComplete =
    claim.strength === 'hint' &&
    claim.label !== '' &&
    details.length > 0 &&
    details.every((at) => !isBlank(row.fields[at] ?? ''));
  const reaches = (position: number): boolean => {
    const floor = floors[position] ?? 0;
    const cell = row.fields[position] ?? '';
    return floor === 0 ? !isComplete : Math.max(Math.abs(numberOf(cell, '.')), Math.abs(numberOf(cell, ','))) >= floor;
  };
  const summed = positions.filter((position) => floors[position] !== undefined);
  return summed.length > 0 && summed.filter(reaches).length * 2 >= summed.length;
}

/** `text` is a record that the reader has picked by its label, and perhaps the line after it. */
export function suspectIn(
  text: string,
  line: number,
  dialect: Dialect,
  first: FirstRows,
  options: Options,
): Suspect | undefined {
  const [row, next] = splitRecords(text.replace(/\r\n?/g, '\n'), line, dialect, options, 2);
  const typical = { fields: first.filled.map((isFilled) => (isFilled ? '1' : '')) };
  const claim = row && claimOf(row, [typical]);
  if (!row || !claim || first.labels.includes(claim.label)) return undefined;
  const isCategory = claim.label !== '' && next?.fields[claim.positions[0] ?? 0]?.trim() === claim.label;
  return !isCategory && isLargeEnough({ row, claim }, first) ? { row, claim } : undefined;
}
