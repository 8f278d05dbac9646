/**
 * Finds the header under title or export-detail lines. Skipping a line drops data, so it takes
 * evidence: the lines above must not look like rows, and the header must look like one.
 */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { usualWidth } from './dialect.js';
import { type HeadRecord, isBlank } from './records.js';

const MAX_TITLE_LINES = 50;
const VALUE = /^\s*([-+(]?[$€£]?[\d.,]*\d%?\)?(e[-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ t]\d.*)?|true|false)\s*$/i;
const YEAR = /^\s*(19|20)\d\d\s*$/;

export const isValue = (field: string): boolean => field.length < 64 && VALUE.test(field);
const filled = ({ fields }: HeadRecord): number => fields.filter((field) => !isBlank(field)).length;

/** No numbers or dates, apart from a run of years after the first column. */
export function looksLikeNames({ fields }: HeadRecord): boolean {
  const years = fields.slice(1).filter((field) => YEAR.test(field));
  const yearsAreNames = years.length > 1 && new Set(years).size === years.length;
  return !fields.some((field, index) => isValue(field) && !(index > 0 && yearsAreNames && YEAR.test(field)));
}

/** Some column has a word in this record and mostly values under it. */
function headsValues(header: HeadRecord, below: HeadRecord[]): boolean {
  return header.fields.some((name, index) => {
    const cells = below.map(({ fields }) => fields[index] ?? '').filter((cell) => !isBlank(cell));
    return (
      !isBlank(name) &&
      !isValue(name) &&
      cells.length > 0 &&
      isValue(cells[0] ?? '') &&
      cells.filter(isValue).length >= cells.length * 0.8
    );
  });
}

export function isClearHeader(record: HeadRecord, below: HeadRecord[]): boolean {
  return looksLikeNames(record) && headsValues(record, below);
}

function unsure(path: string, first: HeadRecord, header: HeadRecord): S3FileError {
  return new S3FileError(
    SQLSTATE.badFileFormat,
    `${path}, line ${header.line + 1}: cannot tell whether the lines above this one are a title or data`,
    {
      detail: `Line ${first.line + 1} is ${quoted(first.text)}, and line ${header.line + 1} is ${quoted(header.text)}.`,
      hint: `Pass skip_rows => ${header.line} if line ${header.line + 1} is the header, or skip_rows => ${first.line} if line ${first.line + 1} is. ${first.text.startsWith('#') ? "If # marks comments, pass comment => '#'." : 'If the fields are split wrongly, pass delimiter.'}`,
    },
  );
}

/** The index of the header among `rows`, the records that are not empty. */
export function findHeader(rows: HeadRecord[], path: string): number {
  const [first] = rows;
  const usual = usualWidth(rows.filter(({ fields }) => fields.length > 1));
  const table = rows.filter(({ fields }) => fields.length === usual);
  // Trailing delimiters add fields that no row uses.
  const width = Math.max(...table.map(({ fields }) => fields.findLastIndex((field) => !isBlank(field)) + 1));
  if (!first || width < 2) return 0;

  const isFull = (record: HeadRecord): boolean =>
    record.fields.length >= width && record.fields.length <= usual && filled(record) > Math.max(width / 2, 1);
  const follows = (index: number): boolean => (rows[index]?.line ?? 0) <= (rows[index - 1]?.nextLine ?? 0);
  // A gap says nothing in a file that has one after every row.
  const gapAbove = (index: number): boolean => !follows(index) && follows(index + 1);
  const isClear = (record: HeadRecord, index: number): boolean => isClearHeader(record, rows.slice(index + 1));

  // Data frames write their index column with no name.
  const namesAllButFirst = isBlank(first.fields[0] ?? '') && filled(first) === width - 1;
  if (namesAllButFirst && !gapAbove(1)) return 0;
  if (isFull(first)) {
    // In a narrow table, export details are as wide as the rows. A gap and a clear header give them away.
    const later = rows.findIndex(
      (row, index) => index > 0 && index < 12 && gapAbove(index) && isFull(row) && isClear(row, index),
    );
    const header = rows[later];
    const repeated = header?.text === first.text;
    if (header && !repeated && width <= 3 && !isClearHeader(first, rows.slice(1, later)))
      throw unsure(path, first, header);
    return 0;
  }

  const index = rows.findIndex(isFull);
  const header = rows[index];
  if (!header || index > MAX_TITLE_LINES) return 0;
  const above = rows.slice(0, index);
  const apart = gapAbove(index);
  const last = above.at(-1) ?? first;
  const oneShort = last.fields.length === width - 1 && !apart;
  const lone = above.every((row) => filled(row) === 1 && !isBlank(row.fields[0] ?? ''));

  // A header with blank names, one that is wider than its rows, or one that is a field short. The scan reports the last.
  if (first.fields.length >= width && !apart && !lone && !(index === 1 && isClear(header, index))) return 0;
  if (index === 1 && oneShort && (width > 2 || !isClear(header, index))) return 0;

  const mayBeRows =
    above.some((row) => isValue(row.fields[0] ?? '') && filled(row) > 1) ||
    above.filter((row) => filled(row) >= 3 && row.fields.some(isValue)).length > 1 ||
    (!apart && !lone && (oneShort || first.fields.length > usual || (index === 1 && first.fields.length >= width)));
  const titled = lone && width > 2 && above.some((row) => /\S\s+\S|:/.test(row.fields[0] ?? ''));
  if (!mayBeRows && looksLikeNames(header) && (apart || titled || isClear(header, index))) return index;
  if (filled(first) > 1 && looksLikeNames(first) && !looksLikeNames(header)) return 0;
  if (first.fields.length >= width && !apart && !looksLikeNames(header)) return 0;
  throw unsure(path, first, header);
}
