/** Sorts the first records of a CSV file or of a sheet into titles, the header, lines under it, and rows. */
import { isUtf8 } from 'node:buffer';
import { SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { RowError } from '../../rows/target.js';
import { NAME_THE_ENCODING } from '../stream/causes.js';
import type { Head } from '../stream/grammar.js';
import { hasHeader } from './has-header.js';
import { type Opening, sourceOf } from './head.js';
import { type HeadRecord, hasGapAbove, splitRecords } from './records.js';
import { hasRowNames, provesRowNames } from './row-names.js';
import { countTitles, type Origin } from './titles.js';
import { claimOf, isLeadingTotal } from './totals.js';
import { linesUnderHeader, refuseSecondHeader } from './under-header.js';

export interface TableOrigin extends Origin {
  /** All of its records, if it is short enough for those to be at hand. */
  allRecords(): HeadRecord[] | undefined;
  /** Throws if the header cannot give names. */
  requireReadable(header: HeadRecord): void;
}

export interface Top {
  titles: HeadRecord[];
  header?: HeadRecord;
  rowNames: boolean;
  /** What was detected between the header and the rows. */
  under: HeadRecord[];
  rows: HeadRecord[];
  /** The rows by which the columns' contents are judged. See `bodyOf`. */
  body: HeadRecord[];
  /** Where the rows start. */
  line: number;
}

/** The rows, without repeats of the header and of the line under it, and without what may be a footer. */
function bodyOf(rows: HeadRecord[], header?: HeadRecord): HeadRecord[] {
  const gap = rows.findIndex((_, index) => index > 1 && hasGapAbove(rows, index));
  const repeats = header ? [header.text, `\uFEFF${header.text}`] : [];
  const isRepeat = (index: number): boolean => repeats.includes(rows[index]?.text ?? '');
  const body = rows
    .slice(0, gap < 0 ? rows.length : gap)
    .filter(({ text }, index) => !isRepeat(index) && !(index > 1 && isRepeat(index - 1) && text === rows[0]?.text));
  const [first, last] = [body[0], body.at(-1)];
  if (!first || !last || first === last) return body;
  return claimOf(last, body) || last.fields.length < first.fields.length ? body.slice(0, -1) : body;
}

/** The records from `line` on are rows, apart from those that `skip_after_header` covers. */
function rowsFrom(line: number, records: HeadRecord[], header: HeadRecord | undefined, options: Options): Top {
  const first = line + (options.skip_after_header ?? 0);
  const rows = records.filter((record) => record.line >= first);
  return { titles: [], header, rowNames: false, under: [], rows, body: bodyOf(rows, header), line: first };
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

/** Whether the first row is the total of the others. */
function startsWithTotal([first, ...others]: HeadRecord[], origin: TableOrigin): boolean {
  if (!first || claimOf(first, others)?.strength !== 'word') return false;
  const below = origin.allRecords()?.filter(({ line }) => line > first.line);
  return below !== undefined && isLeadingTotal(first, below);
}

/**
 * Whether the first line is a header over row names. It is then narrower than its rows, and could be mistaken
 * for a title.
 */
function headsRowNames([first, ...rows]: HeadRecord[], options: Options): boolean {
  if (!first) return false;
  return options.row_names ? rows[0]?.fields.length === first.fields.length + 1 : provesRowNames(first, rows);
}

/** Takes units and the like off the top of the rows. */
function withLinesUnder(top: Top, header: HeadRecord, origin: TableOrigin, options: Options): Top {
  const units = linesUnderHeader(top.body).filter((row, index) => row === top.rows[index]).length;
  const count = units + Number(startsWithTotal(top.rows.slice(units), origin));
  const [under, rows, body] = [top.rows.slice(0, count), top.rows.slice(count), top.body.slice(count)];
  refuseSecondHeader(header, body, origin.path, options);
  return { ...top, under, rows, body, line: under.at(-1)?.nextLine ?? top.line };
}

/** The first of the records, which stand above the table. */
export function titlesIn(records: HeadRecord[], origin: Origin, options: Options): HeadRecord[] {
  const isFirstFixed = !options.header || options.skip_rows !== undefined || headsRowNames(records, options);
  return isFirstFixed ? [] : records.slice(0, countTitles(records, origin, options));
}

/** Sorts the records below the titles. `skipped` is the number of lines that the caller has left out. */
export function sortTable(table: HeadRecord[], skipped: number, origin: TableOrigin, options: Options): Top {
  const { path } = origin;
  const [first] = table;
  if (!first || !options.header) return rowsFrom(skipped, table, undefined, options);

  const top = rowsFrom(first.nextLine, table, first, options);
  const isHeaderAnyway = first.malformed || Boolean(options.skip_after_header) || headsRowNames(table, options);
  if (!isHeaderAnyway && !hasHeader(first, top.body, path, options)) {
    if (options.skip_after_header === undefined) refuseSecondHeader(first, top.body, path, options);
    return rowsFrom(first.line, table, undefined, options);
  }

  origin.requireReadable(first);
  if (hasRowNames(first, top.rows, path, options)) return { ...top, rowNames: true };
  return options.skip_after_header === undefined ? withLinesUnder(top, first, origin, options) : top;
}

/** Sorts a CSV file's first records into their parts. `records` must leave out the empty ones. */
export function findTop(records: HeadRecord[], head: Head, opening: Opening, options: Options): Top {
  const { text, line, dialect, skipped } = opening;
  if (opening.commented) return rowsFrom(skipped, records, undefined, options);
  const origin: TableOrigin = {
    path: head.path,
    otherRemedy: (first) =>
      first.text.startsWith('#')
        ? "If # marks comments, pass comment => '#'."
        : 'If the fields are split wrongly, pass delimiter.',
    allRecords: () => (head.whole ? splitRecords(text, line, dialect, options, Number.POSITIVE_INFINITY) : undefined),
    requireReadable: (header) => requireReadable(header, sourceOf(header, head, options), options),
  };
  const titles = titlesIn(records, origin, options);
  const top = sortTable(records.slice(titles.length), skipped, origin, options);
  top.titles = titles;
  return top;
}
