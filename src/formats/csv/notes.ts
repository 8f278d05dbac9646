/** Lines below the last row that are not totals: prose, a balance, an end marker. */
import type { Options } from '../../options.js';
import { filledCells, isNumber, isText, isValue, mostly } from './cells.js';
import type { CsvLayout } from './layout.js';
import { type HeadRecord, isApart, isBlank } from './records.js';
import { claimOf } from './totals.js';
import { beginsNote, isBalanceWord, isClosingBalance, isEndMarker, isSummaryWord } from './words.js';

/** The last records of a file that are not empty. */
export interface LastRows {
  rows: HeadRecord[];
  layout: Pick<CsvLayout, 'names' | 'required' | 'valueColumns' | 'subtotal' | 'firstTotal'>;
  options: Options;
}

const firstCell = (row: HeadRecord): string => filledCells(row)[0] ?? '';
const countWords = (text: string): number => text.match(/\p{L}{2,}/gu)?.length ?? 0;
const isLoneText = (row: HeadRecord): boolean => filledCells(row).length === 1 && !isValue(firstCell(row));

/** Whether the line has text in a column of numbers or dates. */
const hasMisplacedText = ({ fields }: HeadRecord, { layout }: LastRows): boolean =>
  fields.some((cell, position) => layout.valueColumns[position] && isText(cell));

/** Whether the line would be an error as a row, for its number of fields. */
const hasWrongWidth = ({ fields }: HeadRecord, { layout, options }: LastRows): boolean =>
  fields.length < layout.required ? !options.pad_short_rows : !fields.slice(layout.names.length).every(isBlank);

const cannotBeRow = (row: HeadRecord, end: LastRows): boolean => hasWrongWidth(row, end) || hasMisplacedText(row, end);

/** Whether blank lines stand above the row. That does not count in a file that has them between most rows. */
function followsGap({ rows }: LastRows, index: number): boolean {
  if (!isApart(rows, index)) return false;
  const earlier = [...rows.slice(0, index).entries()].filter(([at, row]) => at > 0 && !isLoneText(row));
  return !mostly(earlier, ([at]) => isApart(rows, at));
}

/** Whether some of the table's own rows have nothing but one cell of text. */
const hasLoneRows = ({ rows }: LastRows): boolean =>
  rows
    .slice(0, rows.findLastIndex((row) => row.fields.some(isValue) || filledCells(row).length > 2) + 1)
    .some(isLoneText);

/**
 * Whether the line is surely no row, even with no blank line above it. `END` alone could be a value, and so
 * could `Note: late` in a narrow table.
 */
function isMarker(row: HeadRecord, end: LastRows): boolean {
  if (row.sumsAll) return true;
  const [cell = ''] = row.fields;
  if (!isLoneText(row)) return beginsNote(cell) && !row.fields.some(isNumber) && cannotBeRow(row, end);
  if (beginsNote(cell)) return cannotBeRow(row, end) || (end.layout.required > 2 && !hasLoneRows(end));
  return isEndMarker(cell) && (cannotBeRow(row, end) || /end of/i.test(cell));
}

/**
 * Whether the line is a sentence, a footnote or a detail such as `Printed: today`. Commas in it may have split
 * it into fields.
 */
function isProse(row: HeadRecord, end: LastRows): boolean {
  const cell = firstCell(row);
  const isLabelled = beginsNote(cell) || /:(\s|$)|^\s*([*†]+|\[\w\]|\(\w\))\s*\p{L}/u.test(cell);
  const words = countWords(row.text);
  if (!cannotBeRow(row, end)) return isLoneText(row) && (isLabelled || words > 4) && !hasLoneRows(end);
  if (isLoneText(row)) return isLabelled || words > 1;
  const isDetail = isLabelled || /^\s*(generated|exported|printed|created|downloaded|last updated)\b/i.test(cell);
  const isOneText = row.fields.slice(1).every((field) => /^( |$)/.test(field));
  const isSentence = words > 3 && (isOneText || (hasWrongWidth(row, end) && !row.fields.some(isValue)));
  return isText(cell) && (isDetail || isSentence);
}

/** Whether the line states a balance. If its label recurs, such lines are rows of the table instead. */
function isBalance(row: HeadRecord, { rows }: LastRows): boolean {
  const label = row.fields.find(isText) ?? '';
  return isBalanceWord(label) && !rows.some((other) => other !== row && other.fields.includes(label));
}

/** Whether the line is surely no row, provided that it stands below a blank line or a total. */
export const isNote = (row: HeadRecord, end: LastRows): boolean =>
  isMarker(row, end) || isProse(row, end) || isBalance(row, end);

const isSummary = ({ fields: [label = ''] }: HeadRecord): boolean => isSummaryWord(label) || isBalanceWord(label);

/** Whether the line may stand below a total, so that the search for one must look past it. */
export const mayFollowTotal = (row: HeadRecord, end: LastRows): boolean =>
  (isSummary(row) || isLoneText(row) || hasWrongWidth(row, end)) && !claimOf(row, end.rows);

/** Where the lines start that are surely not rows: markers, and blocks after a gap that hold nothing like a row. */
export function startOfNotes(end: LastRows): number {
  const { rows } = end;
  let start = rows.length;
  for (const [index, row] of [...rows.entries()].reverse()) {
    if (row.malformed || !(isNote(row, end) || (isLoneText(row) && !claimOf(row, rows)))) break;
    const block = rows.slice(index, start);
    const isSetApart = followsGap(end, index) && block.some((line) => isNote(line, end));
    const leadsBlock = block.length === 1 || row.sumsAll || beginsNote(firstCell(row));
    if (isSetApart || (isMarker(row, end) && leadsBlock)) start = index;
  }
  return start;
}

/**
 * Whether a line below a blank one starts something else: an average, a label under numbers or dates, or a
 * second table's header.
 */
function beginsOtherBlock(row: HeadRecord, end: LastRows): boolean {
  const isLabelled = end.layout.valueColumns[0] === true && isText(row.fields[0] ?? '');
  return isSummary(row) || isLabelled || (hasMisplacedText(row, end) && !row.fields.some(isValue));
}

/**
 * Whether a last line is suspect even with no blank line above it: a closing balance, or an average or prose
 * under numbers or dates.
 */
function isStrayLastLine(row: HeadRecord, end: LastRows): boolean {
  if (isClosingBalance(row.fields.find(isText) ?? '') && isBalance(row, end)) return true;
  return end.layout.valueColumns[0] === true && (isSummary(row) || (isLoneText(row) && isProse(row, end)));
}

/** Returns the first of the lines above `notes` that have the table's width but may not be rows. */
export function startOfMisfits(end: LastRows, notes: number): number {
  const rows = end.rows.slice(0, notes);
  const lastGap = rows.findLastIndex((_, index) => followsGap(end, index));
  const afterGap = rows[lastGap];
  if (afterGap && beginsOtherBlock(afterGap, end) && !hasWrongWidth(afterGap, end)) return lastGap;
  return rows.findLastIndex((row) => hasWrongWidth(row, end) || !isStrayLastLine(row, end)) + 1;
}
