/** Reads the start of a CSV file: its dialect, its header, and where its rows begin. */
import { isUtf8 } from 'node:buffer';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../format.js';
import { NAME_THE_ENCODING } from '../stream/causes.js';
import type { Head, Layout } from '../stream/grammar.js';
import { chooseDialect, hasValues, NO_DELIMITER, type Reading } from './dialect.js';
import { doubtsAboutStart } from './doubts.js';
import { findHeader } from './header.js';
import { type Dialect, type HeadRecord, isBlank, isDump } from './records.js';
import { commentedNames, leadingRemarks, readUnder } from './remarks.js';

export interface CsvLayout extends Layout, Dialect {
  names: string[];
  /** The names that are columns for certain. Any after them come from trailing delimiters. */
  required: number;
}

/** The offset just past `count` line breaks, or `undefined` if there are fewer. */
function pastLines(bytes: Buffer, count: number, crBreaks: boolean): number | undefined {
  let offset = 0;
  for (let line = 0; line < count; offset++) {
    if (offset >= bytes.length) return undefined;
    if (bytes[offset] === 0x0a || (crBreaks && bytes[offset] === 0x0d && bytes[offset + 1] !== 0x0a)) line++;
  }
  return offset;
}

function requireText(bytes: Buffer, line: number, options: Options): void {
  if (isUtf8(bytes) && !bytes.includes(0)) return;
  const message = `the header has a NUL, or a byte that is not valid in encoding ${options.encoding ?? 'UTF-8'}`;
  throw new RowError(SQLSTATE.badEncoding, message, line, { hint: NAME_THE_ENCODING });
}

function requiredOf(names: string[], rows: HeadRecord[]): number {
  let count = names.length;
  while (count > 1 && isBlank(names[count - 1] ?? '') && rows.every(({ fields }) => !fields[count - 1])) count--;
  return count;
}

function withoutDelimiterSpace({ dialect, records }: Reading): HeadRecord[] {
  if (!dialect.spaceAfter) return records;
  return records.map((record) => ({
    ...record,
    fields: record.fields.map((field, index) => (index > 0 ? field.replace(/^ /, '') : field)),
  }));
}

function titleNotice(path: string, titles: string[], header: HeadRecord): string[] {
  const shown = [
    ...titles.slice(0, 10).map((title) => quoted(title)),
    ...(titles.length > 10 ? [`and ${titles.length - 10} more`] : []),
  ];
  return titles.length > 0
    ? [`${path}: skipped the lines above the header on line ${header.line + 1}: ${shown.join(', ')}`]
    : [];
}

export function csvLayout({ path, bytes, whole }: Head, options: Options): CsvLayout | undefined {
  const crBreaks = !(options.quote === '' && options.escape);
  const sep = /^"?sep=([^\r\n])"?[\r\n]/i.exec(bytes.toString('utf8', 0, 16))?.[1];
  const skipped = Math.max(options.skip_rows ?? 0, sep ? 1 : 0);
  const from = pastLines(bytes, skipped, crBreaks) ?? bytes.length;
  // A last line that the head cuts short has no say.
  const to = whole ? bytes.length : Math.max(bytes.lastIndexOf(0x0a), bytes.lastIndexOf(0x0d, -2)) + 1;
  if (to <= from && !whole) return undefined;
  const all = bytes.toString('utf8', from, to).replace(crBreaks ? /\r\n?/g : /\r\n/g, '\n');

  const given = options.delimiter ?? sep;
  const listed = options.header ? commentedNames(all, options) : undefined;
  const named = options.header && !listed;
  const detects = named && options.skip_rows === undefined;
  const remarks = detects && options.comment === '' ? leadingRemarks(all, given, options) : [];
  const text = all.slice(remarks.reduce((length, remark) => length + remark.length + 1, 0));
  const reading = listed
    ? readUnder(listed, text, skipped, given, options)
    : chooseDialect(text, skipped + remarks.length, given, options);
  const { dialect } = reading;
  const records = withoutDelimiterSpace(reading);
  if (!whole && records.at(-1)?.malformed) records.pop();
  const keepsEmpty = !options.header && (isDump(dialect) || !options.skip_empty_rows);
  const rows = records.filter(
    (record) =>
      hasValues(record) ||
      (keepsEmpty && record.fields.length > 1) ||
      (dialect.quote !== '' && record.text.includes(dialect.quote)),
  );
  if (!whole && rows.length < (bytes.length < MB ? 5 : 1)) return undefined;

  const index = detects ? findHeader(rows, path) : 0;
  const first = rows[index];
  const names =
    listed ?? first?.fields.map((name) => (named ? name : '')) ?? (options.header || records.length === 0 ? [] : ['']);
  if (names.length > LIMITS.fields) {
    throw new S3FileError(
      SQLSTATE.limitExceeded,
      `${path} has more fields in a row than the limit of ${LIMITS.fields}`,
    );
  }
  if (named && first?.malformed) {
    throw new RowError(
      SQLSTATE.badFileFormat,
      'a quote in the header is not closed at the end of its field',
      first.line,
      {
        hint: "If quotes are ordinary characters here, pass quote => ''.",
      },
    );
  }

  const line = named && first ? first.nextLine : skipped;
  const start = names.length === 0 ? bytes.length : (pastLines(bytes, line, crBreaks) ?? bytes.length);
  if (named && first) requireText(bytes.subarray(pastLines(bytes, first.line, crBreaks), start), first.line, options);
  const titles = [...remarks.filter((remark) => !isBlank(remark)), ...rows.slice(0, index).map((row) => row.text)];
  const delimiter = dialect.delimiter === NO_DELIMITER ? null : dialect.delimiter + (dialect.spaceAfter ? ' ' : '');
  return {
    ...dialect,
    names,
    required: keepsEmpty ? names.length : requiredOf(names, rows.slice(named ? index + 1 : 0)),
    start,
    line,
    notices:
      named && first
        ? [...titleNotice(path, titles, first), ...doubtsAboutStart(path, first, rows.slice(index + 1))]
        : [],
    detected: {
      delimiter,
      quote: dialect.quote,
      escape: dialect.escape,
      header: options.header,
      skip_rows: named ? (first?.line ?? 0) : skipped,
    },
  };
}
