/** Reads the start of a CSV file: its dialect, its header, and where its rows begin. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import type { FooterDoubt } from '../stream/ending.js';
import type { Head, Layout } from '../stream/grammar.js';
import type { FileHead } from '../stream/start.js';
import { holdsValues, isText } from './cells.js';
import { hasValues, NO_DELIMITER } from './dialect.js';
import { asWritten } from './exported.js';
import { type Opening, pastLines, readOpening, sourceOf } from './head.js';
import { type FirstTotal, findSubtotal, firstTotalIn, subtotalDoubt } from './inner-totals.js';
import { type Dialect, type HeadRecord, isBlank, isDump, listLines } from './records.js';
import { type FirstRows, firstRowsOf } from './suspects.js';
import { findTop, type Top } from './top.js';
import { claimOf } from './totals.js';

export interface CsvLayout extends Layout, Dialect {
  names: string[];
  /** The names that are columns for certain. Any after them come from trailing delimiters. */
  required: number;
  /** Whether the file has a header. Without one, columns are matched by position. */
  header: boolean;
  skipEmptyRows: boolean;
  /** Lines that are not rows wherever they recur: the header, and the units under it. */
  repeated: string[];
  /** Which columns hold numbers, dates or the like. */
  valueColumns: boolean[];
  /** The number of the footer's lines, or `undefined` if the footer is to be detected. */
  footerLines?: number;
  /** A possible subtotal or total among the first rows. Whether it stops the query is decided with the footer. */
  subtotal?: FooterDoubt;
  firstTotal?: FirstTotal;
  /** What later rows are compared with, if subtotals are looked for among them. */
  firstRows?: FirstRows;
}

export const COLUMNS_JUDGED = 200;

function requiredOf(names: string[], rows: HeadRecord[]): number {
  let count = names.length;
  while (count > 1 && isBlank(names[count - 1] ?? '') && rows.every(({ fields }) => !fields[count - 1])) count--;
  return count;
}

/** A row can equal a header of numbers, or the one name above a column of text. Those never count as repeats. */
function repeatedLines(top: Top, valueColumns: boolean[], head: Head, options: Options): string[] {
  const { header, under } = top;
  if (!header?.fields.some(isText) || options.skip_after_header === 0) return [];
  if (header.fields.length === 1 && !valueColumns[0]) return [];
  const lines = [header, ...under.filter((row) => !claimOf(row, top.rows))];
  return lines.map((line) =>
    sourceOf(line, head, options)
      .toString()
      .replace(/\r?\n?$/, ''),
  );
}

export function totalsIn(
  { header, rows }: Top,
  repeated: string[],
  options: Options,
): Pick<CsvLayout, 'subtotal' | 'firstTotal'> {
  const subtotal = findSubtotal(rows.filter(({ text }) => !repeated.includes(text)));
  return {
    // The head's last row is not judged, since only the rows below it could show it to be a category.
    subtotal: subtotal && subtotal !== rows.at(-1) ? { ...subtotalDoubt(subtotal), line: subtotal.line } : undefined,
    firstTotal: header && options.skip_after_header === undefined ? firstTotalIn(rows, header) : undefined,
  };
}

export function noticesOf(path: string, { titles, header, under }: Top, remarks: string[]): string[] {
  if (!header) return [];
  const skipped = (where: string, lines: string[]): string[] =>
    lines.length > 0
      ? [`${path}: skipped the lines ${where} the header on line ${header.line + 1}: ${listLines(lines)}`]
      : [];
  return [
    ...skipped('above', [...remarks, ...titles.map(({ text }) => text)]),
    ...skipped(
      'under',
      under.map(({ text }) => text),
    ),
  ];
}

function namesOf({ header, rowNames, rows }: Top, { commented, records }: Opening, options: Options): string[] {
  if (header) return rowNames ? ['', ...header.fields] : header.fields;
  return commented ?? rows[0]?.fields.map(() => '') ?? (options.header || records.length === 0 ? [] : ['']);
}

export function csvLayout(head: FileHead, given: Options): CsvLayout | undefined {
  const { path, bytes, whole, exported } = head;
  const options = exported ? asWritten(bytes, exported.header ?? true, given) : given;
  const opening = readOpening(head, options);
  if (!opening) return undefined;
  const { dialect } = opening;
  const keepsEmpty = !options.header && (isDump(dialect) || !options.skip_empty_rows);
  const records = opening.records.filter(
    (record) => hasValues(record) || (keepsEmpty && record.fields.length > 1) || record.quoted.includes(true),
  );
  if (!whole && records.length < (bytes.length < MB ? 5 : 1)) return undefined;

  const top = findTop(records, head, opening, options);
  const names = namesOf(top, opening, options);
  if (names.length > LIMITS.fields) {
    throw new S3FileError(
      SQLSTATE.limitExceeded,
      `${path} has more fields in a row than the limit of ${LIMITS.fields}`,
    );
  }
  const start = names.length === 0 ? bytes.length : pastLines(bytes, top.line, options);
  if (start === bytes.length && !whole) return undefined;

  const valueColumns = names.slice(0, COLUMNS_JUDGED).map((_, position) => holdsValues(top.body, position));
  const required = keepsEmpty ? names.length : requiredOf(names, top.rows);
  const header = top.header !== undefined || opening.commented !== undefined || (options.header && names.length === 0);
  const underHeader = top.line - (top.header?.nextLine ?? top.line);
  const repeated = repeatedLines(top, valueColumns, head, options);
  // With one column, or in a dump, any line can be a row.
  const footerLines = options.skip_footer ?? (required < 2 || isDump(dialect) ? 0 : undefined);
  return {
    names,
    // On Node 20 an object that begins with a spread is slow to add to, which shows among thousands of small files.
    ...dialect,
    required,
    header,
    skipEmptyRows: options.skip_empty_rows,
    repeated,
    valueColumns,
    footerLines,
    ...(footerLines === undefined && {
      ...totalsIn(top, repeated, options),
      firstRows: firstRowsOf(top.rows, valueColumns, whole),
    }),
    start,
    line: top.line,
    notices: noticesOf(path, top, opening.remarks),
    detected: {
      delimiter: dialect.delimiter === NO_DELIMITER ? null : dialect.delimiter + (dialect.spaceAfter ? ' ' : ''),
      quote: dialect.quote,
      escape: dialect.escape,
      header,
      skip_rows: top.header?.line ?? opening.skipped,
      ...(dialect.aligned && { aligned: true }),
      ...(top.rowNames && { row_names: true }),
      ...(underHeader > 0 && { skip_after_header: underHeader }),
    },
  };
}
