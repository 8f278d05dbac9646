/** Finds the table among a sheet's first rows. Titles, the header and what is under it go by the rules for CSV. */

import { MB } from '../../limits.js';
import type { Options } from '../../options.js';
import { holdsValues, isText } from '../csv/cells.js';
import { hasValues } from '../csv/dialect.js';
import { COLUMNS_JUDGED, type CsvLayout, noticesOf, totalsIn } from '../csv/layout.js';
import type { HeadRecord } from '../csv/records.js';
import { firstRowsOf } from '../csv/suspects.js';
import { sortTable, type TableOrigin, type Top, titlesIn } from '../csv/top.js';
import { claimOf } from '../csv/totals.js';
import type { Pass, SheetCells } from './pass.js';
import type { Range } from './range.js';
import type { Span, Tape } from './tape.js';

/** The head is so many rows, or fewer if they are long. */
const HEAD_ROWS = 200;
const HEAD_BYTES = 2 * MB;
const FEWEST_HEAD_ROWS = 5;

type Shared = 'header' | 'valueColumns' | 'repeated' | 'subtotal' | 'firstTotal' | 'firstRows' | 'line';

export interface Table extends Span, Pick<CsvLayout, Shared> {
  /** The header's texts, up to its last. Without a header there are none. */
  names: string[];
  /** The numbers of the rows that `repeated` has the texts of. */
  repeatedRows: number[];
  /** The number of the header's row, or else of the first row. It is absent if the sheet is empty. */
  firstRow?: number;
  /** The number of the first row below the header, or 0. */
  firstBodyRow: number;
  notices: string[];
}

async function readHead(pass: Pass): Promise<number[]> {
  const isEnough = (rows: number, bytes: number): boolean =>
    rows >= HEAD_ROWS || (rows >= FEWEST_HEAD_ROWS && bytes >= HEAD_BYTES);
  while (!pass.ended && !isEnough(pass.rows.length - 1, pass.bytesFrom(0))) await pass.parseMore();
  return pass.rows.filter((row, index) => !isEnough(index, row - pass.offsetOf(0)));
}

function spanOf(rows: number[], tape: Tape, range: Range): Span {
  const columns = rows.flatMap((row) => tape.columnsOf(row));
  const left = range.left ?? columns.reduce((least, column) => Math.min(least, column), columns[0] ?? 0);
  return { left, width: columns.reduce((most, column) => Math.max(most, column - left + 1), 0) };
}

/** Leaves out the notes below a table, which are single cells after an empty row, and need not line up with it. */
function withoutNotes(rows: number[], tape: Tape): number[] {
  const lastWide = rows.findLastIndex((row) => tape.columnsOf(row).length > 1);
  const numbers = rows.map((row) => tape.numberOf(row));
  const gap = numbers.findIndex((number, index) => index > lastWide && number > (numbers[index - 1] ?? number) + 1);
  return lastWide < 0 || gap < 0 ? rows : rows.slice(0, gap);
}

/** A row can equal a header of numbers, or the one name above a column of text. Those never count as repeats. */
function repeatedIn({ header, under, rows }: Top, valueColumns: boolean[], options: Options): HeadRecord[] {
  if (!header?.fields.some(isText) || options.skip_after_header === 0) return [];
  return valueColumns.length === 1 && !valueColumns[0] ? [] : [header, ...under.filter((row) => !claimOf(row, rows))];
}

/** With `header => false`, nothing says that a column's cells are of one kind, so a formula there proves no total. */
export function recordOf(row: number, span: Span, tape: Tape, { header }: Options): HeadRecord {
  const record = tape.record(row, span);
  record.isSum = header && tape.sumsFrom(row) > 0;
  return record;
}

/** Parses the first rows, and leaves them waiting. */
export async function findTable(pass: Pass, { path, range }: SheetCells, given: Options): Promise<Table> {
  const { tape } = pass;
  const head = await readHead(pass);
  const whole = pass.ended && head.length === pass.rows.length;
  const options = { ...given, skip_rows: range.top === undefined ? undefined : range.top - 1 };
  const recordsOf = (rows: number[], span: Span): HeadRecord[] =>
    rows.map((row) => recordOf(row, span, tape, options)).filter(hasValues);
  const origin = { path, otherRemedy: () => "Or name the table's cells with range." };

  const titles = titlesIn(recordsOf(head, spanOf(head, tape, range)), origin, options);
  const rows = head.filter((row) => tape.numberOf(row) > (titles.at(-1)?.nextLine ?? 0));
  const span = spanOf(withoutNotes(rows, tape), tape, range);
  const records = recordsOf(rows, span);
  // A cell that cannot be read still gives a name, or leaves it blank.
  const tableOrigin: TableOrigin = { ...origin, allRecords: () => (whole ? records : undefined), requireReadable() {} };
  const top = { ...sortTable(records, options.skip_rows ?? 0, tableOrigin, options), titles };

  const headerRow = rows.find((row) => tape.numberOf(row) === top.header?.nextLine);
  const seemValues = Array.from({ length: Math.min(span.width, COLUMNS_JUDGED) }, (_, at) => holdsValues(top.body, at));
  // Any text may stand under cells that are text, however much those look like dates or numbers.
  const isTyped = ({ quoted }: HeadRecord, position: number): boolean => quoted[position] === false;
  const valueColumns = seemValues.map((seems, position) => seems && top.body.some((row) => isTyped(row, position)));
  const repeated = repeatedIn(top, valueColumns, options);
  const texts = repeated.map(({ text }) => text);
  return {
    ...span,
    names: headerRow === undefined ? [] : tape.names(headerRow, span.left),
    header: top.header !== undefined || (options.header && records.length === 0),
    line: top.line,
    firstRow: (top.header ?? top.rows[0])?.nextLine,
    firstBodyRow: top.rows[0]?.nextLine ?? 0,
    valueColumns,
    repeated: texts,
    repeatedRows: repeated.map(({ nextLine }) => nextLine),
    ...totalsIn(top, texts, options),
    firstRows: firstRowsOf(top.rows, seemValues, whole),
    notices: noticesOf(path, top, []),
  };
}
