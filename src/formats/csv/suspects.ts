/**
 * Picks out the rows that may be subtotals, wherever in a file they are. Each range is read by itself, so a row can
 * be held only against the file's first rows here. subtotal-search.ts then checks it against its whole group.
 */
import type { Options } from '../../options.js';
import { MAX_LABEL_FIELDS, SHORTEST_DETAIL } from '../stream/abi.js';
import type { Labelled } from '../stream/grammar.js';
import type { Wasm } from '../stream/wasm.js';
import { isNumber, numberOf } from './cells.js';
import { type Dialect, type HeadRecord, isBlank, splitRecords } from './records.js';
import { type Claim, claimOf, newSums, type Sum } from './totals.js';
import { mentionsTotal, suggestsTotal, TOTAL_SPELLINGS } from './words.js';

/** The least that a subtotal must have in a column: the size of the first rows' sum, or 0 if those have both signs. */
interface Floor {
  point: Sum['point'];
  size: number;
}

/** What a file's first rows are like. It must survive structured cloning. */
export interface FirstRows {
  /** Where a label is looked for: the first column, and the first that are not numbers. */
  labelPositions: number[];
  /** Two columns that differ from row to row, such as a time and a code, if there are two. A row that has both is no subtotal. */
  details: number[];
  /** Labels that sound like a total's and that several of the first rows have. They have been judged there already. */
  labels: string[];
  /** Nearly all of the first rows have a first field, so a row without one is suspect. */
  alwaysLabelled: boolean;
  /** For each position, whether all of the first rows have a value there. */
  filled: boolean[];
  /** By position, for the columns of numbers: one for each reading of the decimal separator. */
  floors: (Floor[] | undefined)[];
}

export interface Suspect {
  row: HeadRecord;
  claim: Claim;
}

/**
 * In a file with no `details`, the labels of every row must be tested. That takes time, so only this many fields
 * are.
 */
const LABEL_FIELDS_OF_EVERY_ROW = 4;
/** In a file with fewer rows, all are judged with the first rows or with the footer. */
const FEWEST_ROWS = 100;
/** A long group is assumed to add up to at least as much as this many of the first rows do. */
const ROWS_SUMMED = 30;
/** If this many of the first rows have a label, its groups are short enough to have been judged there. */
const SEVERAL = 4;
export const TOTAL_WORDS = Buffer.from([...new Set(TOTAL_SPELLINGS)].join('\n'));

function floorsOf(cells: string[]): Floor[] {
  const sums = newSums();
  for (const cell of cells) for (const sum of sums) sum.add(cell);
  return sums.map(({ point, size, hasOneSign }) => ({ point, size: hasOneSign ? size : 0 }));
}

/** The two of these columns that have the most different values, if they have enough. */
function detailsAmong(positions: number[], columns: string[][]): number[] {
  const varietyOf = (cells: string[] = []): number =>
    new Set(cells.filter((cell) => cell.length >= SHORTEST_DETAIL)).size / cells.length;
  const varied = positions
    .map((position) => ({ position, variety: varietyOf(columns[position]) }))
    .filter(({ variety }) => variety > 0.8)
    .sort((a, b) => b.variety - a.variety);
  return varied.length < 2 ? [] : varied.slice(0, 2).map(({ position }) => position);
}

/** `valueColumns` says which hold numbers, dates or the like. `whole` is true if the file has no other rows. */
export function firstRowsOf(rows: HeadRecord[], valueColumns: boolean[], whole: boolean): FirstRows | undefined {
  if (whole && rows.length < FEWEST_ROWS) return undefined;
  const labelsOf = ({ fields, text }: HeadRecord): string[] =>
    mentionsTotal(text) ? fields.map((cell) => cell.trim()).filter(suggestsTotal) : [];
  const isUnlabelled = ({ fields }: HeadRecord): boolean => isBlank(fields[0] ?? '');
  const ordinary = rows.slice(0, ROWS_SUMMED).filter((row) => labelsOf(row).length === 0 && !isUnlabelled(row));
  const columns = valueColumns.map((_, position) => ordinary.map(({ fields }) => fields[position] ?? ''));
  const floors = columns.map((cells, at) => (valueColumns[at] && cells.some(isNumber) ? floorsOf(cells) : undefined));
  if (floors.every((floor) => floor === undefined)) return undefined;

  const notNumbers = [...floors.keys()].filter((position) => floors[position] === undefined);
  const details = detailsAmong(notNumbers, columns);
  const counts = new Map<string, number>();
  for (const label of rows.flatMap(labelsOf)) counts.set(label, (counts.get(label) ?? 0) + 1);
  return {
    labelPositions: [...new Set([0, ...notNumbers])].slice(
      0,
      details.length > 0 ? MAX_LABEL_FIELDS : LABEL_FIELDS_OF_EVERY_ROW,
    ),
    details,
    labels: [...counts].filter(([, count]) => count >= SEVERAL).map(([label]) => label),
    alwaysLabelled: rows.filter(isUnlabelled).length < SEVERAL,
    filled: columns.map((cells) => !cells.some(isBlank)),
    floors,
  };
}

export function watchLabels(wasm: Wasm, { labelPositions, details, alwaysLabelled }: FirstRows): void {
  const [firstDetail = -1, secondDetail = -1] = details;
  wasm.call(wasm.exports.setCsvLabels, {
    words: TOTAL_WORDS,
    watchesEmptyFirst: alwaysLabelled,
    firstDetail,
    secondDetail,
  });
  for (const position of labelPositions) wasm.exports.watchCsvField(position);
}

/** Whether half or more of the suspect's numbers reach their floors. */
function isLargeEnough({ row, claim }: Suspect, { filled, floors }: FirstRows): boolean {
  const [labelAt, ...positions] = claim.positions;
  const texts = [...filled.keys()].filter((at) => at !== labelAt && filled[at] && floors[at] === undefined);
  // Any number reaches a floor of 0, which is too little to suspect a complete row of a shop named `Total Wine`.
  const isComplete =
    claim.strength === 'hint' &&
    claim.label !== '' &&
    texts.length > 0 &&
    texts.every((at) => !isBlank(row.fields[at] ?? ''));
  const reaches = (position: number): boolean =>
    (floors[position] ?? []).some(({ point, size }) =>
      size === 0 ? !isComplete : Math.abs(numberOf(row.fields[position] ?? '', point)) >= size,
    );
  const summed = positions.filter((position) => floors[position] !== undefined);
  return summed.length > 0 && summed.filter(reaches).length * 2 >= summed.length;
}

/** `next` is the row after it, if that is at hand. */
export function suspectOf(row: HeadRecord, next: HeadRecord | undefined, first: FirstRows): Suspect | undefined {
  const typical = { fields: first.floors.map((floor) => (floor === undefined ? 'text' : '1')) };
  const claim = claimOf(row, [typical]);
  if (!claim || first.labels.includes(claim.label)) return undefined;
  const isCategory = claim.label !== '' && next?.fields[claim.positions[0] ?? 0]?.trim() === claim.label;
  return !isCategory && isLargeEnough({ row, claim }, first) ? { row, claim } : undefined;
}

/** Whether the row has a label like a total's, or lacks the label that other rows have. */
export const mayEndGroup = (fields: string[], { alwaysLabelled, labelPositions }: FirstRows): boolean =>
  (alwaysLabelled && isBlank(fields[0] ?? '')) ||
  labelPositions.some((position) => suggestsTotal(fields[position] ?? ''));

export function suspectIn(
  { label, text, line }: Labelled,
  dialect: Dialect,
  first: FirstRows,
  options: Options,
): Suspect | undefined {
  if (label !== '' && !suggestsTotal(label)) return undefined;
  const [row, next] = splitRecords(text().replace(/\r\n?/g, '\n'), line, dialect, options, 2);
  return row && suspectOf(row, next, first);
}
