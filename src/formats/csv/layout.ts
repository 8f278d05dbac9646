/** Reads the start of a CSV file: its dialect, its header, and where its rows begin. */
import { isUtf8 } from 'node:buffer';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../format.js';
import { NAME_THE_ENCODING } from '../stream/causes.js';
import type { Head, Layout } from '../stream/grammar.js';
import type { FileHead } from '../stream/start.js';
import { holdsValues, isText } from './cells.js';
import { hasValues, NO_DELIMITER } from './dialect.js';
import { asWritten } from './exported.js';
import { hasHeader } from './has-header.js';
import { type Opening, pastLines, readOpening } from './head.js';
import { type Dialect, type HeadRecord, hasGapAbove, isBlank, isDump, listLines, splitRecords } from './records.js';
import { hasRowNames, provesRowNames } from './row-names.js';
import { countTitles } from './titles.js';
import { claimOf, isLeadingTotal } from './totals.js';
import { linesUnderHeader, refuseSecondHeader } from './under-header.js';

export interface CsvLayout extends Layout, Dialect {
  names: string[];
  /** The names that are columns for certain. Any after them come from trailing delimiters. */
  required: number;
  /** Without one, columns go by position. */
  header: boolean;
  skipEmptyRows: boolean;
  /** Lines that are not rows wherever they recur: the header, and the units under it. */
  repeated: string[];
  /** Which columns hold numbers, dates or the like. */
  valueColumns: boolean[];
  /** The footer's lines, unless they are to be detected. */
  footerLines?: number;
}

/** What stands above the rows, and the first of those. */
interface Top {
  titles: HeadRecord[];
  header?: HeadRecord;
  rowNames: boolean;
  /** What was found under the header. */
  under: HeadRecord[];
  rows: HeadRecord[];
  /** Where the rows start. */
  line: number;
}

const COLUMNS_JUDGED = 200;

/** The rows under `first`, without its repeats and without what may be a footer. Those would blur what the columns hold. */
function bodyOf(rows: HeadRecord[], first: HeadRecord | undefined): HeadRecord[] {
  const isRepeat = (index: number): boolean => rows[index]?.text.replace(/^\uFEFF/, '') === (first?.text ?? null);
  const gap = rows.findIndex((_, index) => index > 1 && hasGapAbove(rows, index));
  const body = rows
    .slice(0, gap < 0 ? undefined : gap)
    .filter(({ text }, index) => !isRepeat(index) && !(isRepeat(index - 1) && index > 1 && text === rows[0]?.text));
  const last = body.at(-1);
  return last && body.length > 1 && (claimOf(last, body) || last.fields.length < (body[0]?.fields.length ?? 0))
    ? body.slice(0, -1)
    : body;
}

function requireReadable(header: HeadRecord, source: Buffer, options: Options): void {
  if (header.malformed) {
    const message = 'a quote in the header is not closed at the end of its field';
    const hint = "If quotes are ordinary characters here, pass quote => ''.";
    throw new RowError(SQLSTATE.badFileFormat, message, header.line, { hint });
  }
  if (isUtf8(source) && !source.includes(0)) return;
  const message = `the header has a NUL, or a byte that is not valid in encoding ${options.encoding ?? 'UTF-8'}`;
  throw new RowError(SQLSTATE.badEncoding, message, header.line, { hint: NAME_THE_ENCODING });
}

const sourceOf = ({ line, nextLine }: HeadRecord, { bytes }: Head, options: Options): Buffer =>
  bytes.subarray(pastLines(bytes, line, options), pastLines(bytes, nextLine, options));

/** Only a file that is all at hand can show that its first row is a total. */
function startsWithTotal(rows: HeadRecord[], head: Head, opening: Opening, options: Options): boolean {
  const [first, ...others] = rows;
  if (!first || !head.whole || claimOf(first, others)?.strength !== 'word') return false;
  const all = splitRecords(opening.text, opening.line, opening.dialect, options, Number.POSITIVE_INFINITY);
  return isLeadingTotal(
    first,
    all.filter(({ line }) => line > first.line),
  );
}

function findTop(records: HeadRecord[], head: Head, opening: Opening, options: Options): Top {
  const { path } = head;
  const [top, ...rest] = records;
  if (!top || !options.header || opening.commented)
    return withGivenSkip({ titles: [], rowNames: false, under: [], rows: records, line: opening.skipped }, options);

  const isFixed =
    options.skip_rows !== undefined ||
    provesRowNames(top, rest) ||
    (options.row_names && rest[0]?.fields.length === top.fields.length + 1);
  const count = isFixed ? 0 : countTitles(records, path, options);
  const [first = top, ...below] = records.slice(count);
  const titles = records.slice(0, count);
  const isHeaderByArgument = options.row_names || options.skip_after_header;
  if (
    !isHeaderByArgument &&
    !provesRowNames(first, below) &&
    !first.malformed &&
    !hasHeader(first, bodyOf(below, first), path, options)
  ) {
    if (options.skip_after_header === undefined) refuseSecondHeader(first, bodyOf(below, first), path, options);
    return { titles, rowNames: false, under: [], rows: [first, ...below], line: first.line };
  }

  requireReadable(first, sourceOf(first, head, options), options);
  const found = withGivenSkip(
    { titles, header: first, rowNames: false, under: [], rows: below, line: first.nextLine },
    options,
  );
  const rowNames = hasRowNames(first, found.rows, path, options);
  if (rowNames || options.skip_after_header !== undefined) return { ...found, rowNames };

  const units = linesUnderHeader(bodyOf(below, first));
  const next = below.slice(units.length);
  const under = below.slice(0, units.length + Number(startsWithTotal(next, head, opening, options)));
  const rows = below.slice(under.length);
  refuseSecondHeader(
    first,
    bodyOf(below, first).filter((row) => !under.includes(row)),
    path,
    options,
  );
  return { ...found, under, rows, line: (under.at(-1) ?? first).nextLine };
}

function withGivenSkip(top: Top, { skip_after_header = 0 }: Options): Top {
  const line = top.line + skip_after_header;
  return { ...top, line, rows: top.rows.filter((row) => row.line >= line) };
}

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

function noticesOf(path: string, { titles, header, under }: Top, { remarks }: Opening): string[] {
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

  const body = bodyOf([...top.under, ...top.rows], top.header).filter((row) => !top.under.includes(row));
  const valueColumns = names.slice(0, COLUMNS_JUDGED).map((_, position) => holdsValues(body, position));
  const required = keepsEmpty ? names.length : requiredOf(names, top.rows);
  const header = top.header !== undefined || opening.commented !== undefined || (options.header && names.length === 0);
  const underHeader = top.line - (top.header?.nextLine ?? top.line);
  return {
    ...dialect,
    names,
    required,
    header,
    skipEmptyRows: options.skip_empty_rows,
    repeated: repeatedLines(top, valueColumns, head, options),
    valueColumns,
    // With one column, or in a dump, any line can be a row.
    footerLines: options.skip_footer ?? (required < 2 || isDump(dialect) ? 0 : undefined),
    start,
    line: top.line,
    notices: noticesOf(path, top, opening),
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
