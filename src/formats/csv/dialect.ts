/** Chooses the delimiter, and what goes with it, from the first lines. */

import escapeRegExp from 'escape-string-regexp';
import type { Options } from '../../options.js';
import { isText } from './cells.js';
import { DELIMITERS, type Dialect, type HeadRecord, isBlank, isDump, splitRecords } from './records.js';

/** The delimiter of a file with one column. It splits no valid row, since none holds a NUL. */
export const NO_DELIMITER = '\0\0';

/**
 * At most this many of a record's fields with quotes in them are examined, since each costs a search of the
 * whole record.
 */
const QUOTED_FIELDS = 50;

export interface Reading {
  dialect: Dialect;
  records: HeadRecord[];
}

export const hasValues = (record: HeadRecord): boolean => !record.fields.every(isBlank);

/** The most frequent number of fields; of two as frequent, the one that the later record has. */
export function usualWidth(records: HeadRecord[]): number {
  const counts = new Map<number, number>();
  let usual = 0;
  for (const { fields } of records) {
    const count = (counts.get(fields.length) ?? 0) + 1;
    counts.set(fields.length, count);
    if (count >= (counts.get(usual) ?? 0)) usual = fields.length;
  }
  return usual;
}

/** Whether a space follows every delimiter, apart from those before an empty or a quoted field. */
function hasSpaceAfterEach(text: string, delimiter: string, quote: string): boolean {
  if (delimiter.endsWith(' ') || !text.includes(`${delimiter} `)) return false;
  const [d, q] = [escapeRegExp(delimiter), escapeRegExp(quote)];
  const outside = quote ? text.replace(new RegExp(`(^|${d} ?)(?:${q}[^${q}]*(?:${q}|$(?![^])))+`, 'gm'), '$1') : text;
  return !new RegExp(`${d}(?! |\\n|$|${d})`).test(outside) && outside.includes(`${delimiter} `);
}

function read(text: string, line: number, delimiter: string, options: Options): Reading {
  const { quote } = options;
  const plain = { delimiter, spaceAfter: false, quote, escape: options.escape ?? quote };
  const dialect = { ...plain, spaceAfter: !isDump(plain) && hasSpaceAfterEach(text, delimiter, quote) };
  const records = splitRecords(text, line, dialect, options);
  // Backslashes escape quotes if the file is malformed without them, and well-formed with them.
  if (
    options.escape === undefined &&
    quote &&
    text.includes(`\\${quote}`) &&
    records.some((record) => record.malformed)
  ) {
    const escaped = { ...dialect, escape: '\\' };
    const again = splitRecords(text, line, escaped, options);
    if (!again.slice(0, -1).some((record) => record.malformed) && (again.length === 1 || !again.at(-1)?.malformed))
      return { dialect: escaped, records: again };
  }
  return { dialect, records };
}

/** How well a delimiter explains the lines: 0 if it is in too few of them to be the delimiter. */
function score({ records, dialect }: Reading, options: Options): number {
  const rows = records.filter(hasValues);
  const split = rows.filter(({ fields }) => fields.length > 1);
  const [first] = rows;
  if (!first || split.length === 0) return 0;
  const width = usualWidth(split);
  const agreeing = split.filter(({ fields }) => fields.length === width);
  const headed = options.header && first.fields.length > 1;

  // Under title lines, the table is the run of lines at the end.
  const tableRows = rows.length - 1 - rows.findLastIndex(({ fields }) => fields.length === 1);
  const underTitle =
    options.header &&
    tableRows >= 2 &&
    tableRows === split.length &&
    (width > 2 || rows.length - tableRows <= tableRows);
  if (!headed && !underTitle && split.length * 2 <= rows.length) return 0;
  // A caret is as likely to be a power, so it must split every line alike, or make a wide table.
  if (dialect.delimiter === '^' && width < 3 && (agreeing.length < rows.length || rows.length < 2)) return 0;
  if (headed && rows.length > 3 && split.length * 4 <= rows.length && !options.pad_short_rows) return 0;

  const { quote } = dialect;
  const tornQuotes = ({ fields, malformed, text }: HeadRecord): boolean =>
    malformed ||
    (quote !== '' &&
      text.includes(quote) &&
      fields
        .filter((field) => field.includes(quote))
        .slice(0, QUOTED_FIELDS)
        .some((field) => !text.includes(field.replaceAll(quote, dialect.escape + quote))));
  const torn = split.filter(tornQuotes).length;
  const headerAgrees = options.header && first.fields.length === width;
  return Math.max(
    (agreeing.length + (split.length - agreeing.length) / 2 - torn / 2) / rows.length +
      (headerAgrees ? 0.2 : headed ? 0.1 : 0),
    0.01,
  );
}

function bestReading(text: string, line: number, named: string | undefined, options: Options): Reading {
  if (named !== undefined) return read(text, line, named, options);
  let best: Reading | undefined;
  let bestScore = 0;
  for (const delimiter of DELIMITERS.filter((candidate) => text.includes(candidate))) {
    const reading = read(text, line, delimiter, options);
    const points = score(reading, options);
    if (points > bestScore) [best, bestScore] = [reading, points];
  }
  return best ?? read(text, line, NO_DELIMITER, options);
}

/** Whether quotes enclose every field of text in the table. The head may have cut its last record short. */
function quotesAllText({ records }: Reading): boolean {
  const rows = records.filter(hasValues);
  const width = usualWidth(rows);
  const table = rows.filter(
    (row, index) => row.fields.length === width && !(row.malformed && index > 1 && index === rows.length - 1),
  );
  return (
    table.length * 2 > rows.length &&
    table.some(({ quoted }) => quoted.includes(true)) &&
    table.every(
      ({ fields, quoted, malformed }) => !malformed && fields.every((cell, at) => quoted[at] || !isText(cell)),
    )
  );
}

function inSingleQuotes(text: string, line: number, named: string | undefined, options: Options): Reading | undefined {
  const opensField = text.includes("'") && /(^|[^\w\s] ?|\t)'/m.test(text.slice(0, 4096));
  if (!opensField || options.given.includes('quote') || named?.includes("'")) return undefined;
  const reading = bestReading(text, line, named, { ...options, quote: "'" });
  return quotesAllText(reading) ? reading : undefined;
}

/** R's write.table sets fields apart by one space, which shows between its quoted names. */
function beginsWithSpacedNames(text: string, { quote }: Options): boolean {
  return quote === '"' && /^"[^"\n]*"( "[^"\n]*")+\n/.test(text.slice(0, 10_000));
}

/** `given` is the delimiter that the caller or the file itself gave. */
export function chooseDialect(text: string, line: number, given: string | undefined, options: Options): Reading {
  const named = given ?? (beginsWithSpacedNames(text, options) ? ' ' : undefined);
  return inSingleQuotes(text, line, named, options) ?? bestReading(text, line, named, options);
}

export function alignedReading(text: string, line: number, options: Options): Reading {
  const dialect = { delimiter: ' ', spaceAfter: false, quote: '', escape: '', aligned: true };
  return { dialect, records: splitRecords(text, line, dialect, options) };
}
