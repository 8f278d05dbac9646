/** Lines between the header and the first row: units, a ruled line, or more names. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { areDistinct, columnOf, filledCells, holdsValues, isText, isValue } from './cells.js';
import { judgeLine } from './header.js';
import { type HeadRecord, isBlank } from './records.js';
import { isCommonName, isUnit, standsForNoUnit, withoutBrackets } from './words.js';

/** A single word above this many values is more likely a name than a stray value. */
const MANY_VALUES = 10;

/**
 * Whether every cell is a well-known unit above values, or plainly stands for no unit. One letter alone could be
 * a grade.
 */
function isUnitsRow({ fields }: HeadRecord, below: HeadRecord[]): boolean {
  // Beside a label, bare dashes are a row's missing values.
  const hasOnlyDashes = fields.length > 1 && fields.every((cell) => /^\s*-?\s*$/.test(cell));
  const isDimensionless = (cell: string): boolean =>
    withoutBrackets(cell) === '-' && (hasOnlyDashes || cell.trim() !== '-');
  const isUnitOfColumn = (cell: string, position: number): boolean =>
    (isUnit(cell) || isDimensionless(cell)) &&
    holdsValues(below, position) &&
    !below.some((row) => row.fields[position]?.trim() === cell.trim());
  const isBracketed = (cell: string): boolean => withoutBrackets(cell) !== cell.trim() && !isValue(cell);
  const units = fields.filter(isUnitOfColumn);
  return (
    units.length > 0 &&
    !(fields.length === 1 && /^[a-z]$/i.test(units.join())) &&
    fields.every((cell, position) => isUnitOfColumn(cell, position) || standsForNoUnit(cell) || isBracketed(cell))
  );
}

/**
 * Whether the line is a rule of dashes, as sqlcmd and SQL*Plus draw one. Two dashes in every cell could be
 * missing values.
 */
export const isRuledLine = ({ fields }: HeadRecord): boolean =>
  fields.length > 1 && fields.every((cell) => /^\s*[-=]+\s*$/.test(cell)) && fields.some((cell) => cell.length > 3);

/** Whether the header looks like labels for groups of columns, which leave names blank or repeat them. */
function looksLikeGroups({ fields }: HeadRecord, second: HeadRecord): boolean {
  const names = fields.slice(0, second.fields.findLastIndex((cell) => !isBlank(cell)) + 1);
  return names.slice(1).some(isBlank) || !areDistinct(names);
}

/** Whether the second line has only text where the rows below have values. */
function hasTextAboveValues(header: HeadRecord, second: HeadRecord, below: HeadRecord[]): boolean {
  const recurs = (cell: string, position: number): boolean =>
    isText(cell) && below.some(({ fields }) => fields[position] === cell);
  if (second.fields.some(isValue) || second.fields.some(recurs)) return false;
  const columns = second.fields
    .map((cell, position) => (isText(cell) ? columnOf(below, position) : []))
    .filter((column) => column.length > 0 && column.slice(0, MANY_VALUES).every(isValue));
  const [only] = columns;
  if (!only || columns.length > 1) return columns.length > 1;
  const isNameLike = (cell: string): boolean => isCommonName(cell) || isUnit(cell);
  return (
    (second.fields.length > 1 && only.length >= MANY_VALUES) ||
    looksLikeGroups(header, second) ||
    second.fields.some(isNameLike)
  );
}

/** Whether the second line has years or well-known names, under labels for groups of columns. */
function hasNamesUnderGroups(header: HeadRecord, second: HeadRecord, below: HeadRecord[]): boolean {
  const cells = filledCells(second);
  if (below.length === 0 || !looksLikeGroups(header, second)) return false;
  return (cells.some(isValue) || cells.filter(isCommonName).length > 1) && judgeLine(second, below) === 'names';
}

/**
 * Whether the second line fills the gaps of the first, as two rows of merged cells do. It then lacks the first cell,
 * which all the rows have, and has a cell under each name that is blank.
 */
function fillsGaps({ fields }: HeadRecord, second: HeadRecord, below: HeadRecord[]): boolean {
  const isFilled = (row: HeadRecord, position: number): boolean => !isBlank(row.fields[position] ?? '');
  const used = fields.slice(0, second.fields.findLastIndex((cell) => !isBlank(cell)) + 1);
  const gaps = [...used.keys()].filter((position) => position > 0 && isBlank(used[position] ?? ''));
  const lacksFirst = !isFilled(second, 0) && below.length > 0 && below.every((row) => isFilled(row, 0));
  return lacksFirst && gaps.length > 0 && gaps.every((gap) => isFilled(second, gap) && isFilled(second, gap - 1));
}

/** Returns the lines at the start of `rows` that are surely not rows: at most two, of units or dashes. */
export function linesUnderHeader(rows: HeadRecord[]): HeadRecord[] {
  const count = rows.findIndex(
    (row, index) => index === 2 || !(isRuledLine(row) || isUnitsRow(row, rows.slice(index + 1))),
  );
  return count < 0 ? rows : rows.slice(0, count);
}

/** Throws if the first row may be a second line of the header. */
export function refuseSecondHeader(header: HeadRecord, rows: HeadRecord[], path: string, options: Options): void {
  const [second, ...below] = rows;
  // Listed types would make such a line an invalid row, and the caller has asked to see those.
  const isKeptAside = options.invalid_row_column !== undefined && (options.listed || options.columns !== undefined);
  if (!second || second.fields.length < filledCells(header).length || options.skip_rows === 0 || isKeptAside) return;
  if (![hasTextAboveValues, hasNamesUnderGroups, fillsGaps].some((test) => test(header, second, below))) return;
  throw new S3FileError(
    SQLSTATE.badFileFormat,
    `${path}, line ${second.line + 1}: cannot tell whether this line is a row, or a second line of names or units`,
    {
      detail: `Line ${header.line + 1} is ${quoted(header.text)}, and line ${second.line + 1} is ${quoted(second.text)}.`,
      hint: `Pass skip_rows => ${second.line} if it is the header, skip_after_header => ${second.nextLine - header.nextLine} to leave it out, or skip_after_header => 0 if it is a row.`,
    },
  );
}
