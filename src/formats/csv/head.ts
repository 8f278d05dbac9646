/** Splits the start of a CSV file into records, in the dialect that suits it best. */
import type { Options } from '../../options.js';
import type { Head } from '../stream/grammar.js';
import { isAligned } from './aligned.js';
import { alignedReading, chooseDialect, type Reading } from './dialect.js';
import { type HeadRecord, isBlank } from './records.js';
import { commentedNames, leadingRemarks, readUnder } from './remarks.js';

export interface Opening extends Reading {
  /** The lines that `skip_rows` or a `sep=` line leaves out. */
  skipped: number;
  /** Lines that begin with `#`, above the records. */
  remarks: string[];
  /** The columns' names, if a comment gives them. */
  commented?: string[];
  /** The text of the records, and the line on which it begins. */
  text: string;
  line: number;
}

/** The offset just past `count` line breaks, or the end if there are fewer. In a dump, a lone CR is no break. */
export function pastLines(bytes: Buffer, count: number, options: Options): number {
  const crBreaks = !isGivenAsDump(options);
  let offset = 0;
  for (let line = 0; line < count && offset < bytes.length; offset++) {
    if (bytes[offset] === 0x0a || (crBreaks && bytes[offset] === 0x0d && bytes[offset + 1] !== 0x0a)) line++;
  }
  return offset;
}

/** A record's bytes as the file has them, with its line break. */
export const sourceOf = ({ line, nextLine }: HeadRecord, { bytes }: Head, options: Options): Buffer =>
  bytes.subarray(pastLines(bytes, line, options), pastLines(bytes, nextLine, options));

const isGivenAsDump = (options: Options): boolean => options.quote === '' && Boolean(options.escape);

function withoutDelimiterSpace({ dialect, records }: Reading): HeadRecord[] {
  if (!dialect.spaceAfter) return records;
  return records.map((record) => ({
    ...record,
    fields: record.fields.map((field, index) => (index > 0 ? field.replace(/^ /, '') : field)),
  }));
}

/** Returns `undefined` if more of the file must be read first. */
export function readOpening({ path, bytes, whole }: Head, options: Options): Opening | undefined {
  const isRowOrHeader = options.skip_rows === 0 && options.delimiter !== undefined;
  const sep = isRowOrHeader ? undefined : /^"?sep=([^\r\n])"?[\r\n]/i.exec(bytes.toString('utf8', 0, 16))?.[1];
  const skipped = Math.max(options.skip_rows ?? 0, sep ? 1 : 0);
  const from = pastLines(bytes, skipped, options);
  // The head may end in the middle of a line, which is then not judged.
  const to = whole ? bytes.length : Math.max(bytes.lastIndexOf(0x0a), bytes.lastIndexOf(0x0d, -2)) + 1;
  if (to <= from && !whole) return undefined;
  const all = bytes.toString('utf8', from, to).replace(isGivenAsDump(options) ? /\r\n/g : /\r\n?/g, '\n');

  const given = options.delimiter ?? sep;
  const commented = options.header ? commentedNames(all, options) : undefined;
  const findsRemarks = options.header && options.skip_rows === undefined && options.comment === '';
  const remarks = findsRemarks ? leadingRemarks(all, given, options) : [];
  const text = all.slice(remarks.reduce((length, remark) => length + remark.length + 1, 0));
  const line = skipped + remarks.length;

  let reading = commented
    ? readUnder(commented, text, line, given, options)
    : chooseDialect(text, line, given, options);
  if (given === undefined && !commented && isAligned(text, reading.dialect.delimiter, path, options))
    reading = alignedReading(text, line, options);
  const records = withoutDelimiterSpace(reading);
  if (!whole && records.at(-1)?.malformed) records.pop();
  const shown = remarks.filter((remark) => !isBlank(remark));
  return { dialect: reading.dialect, records, skipped, remarks: shown, commented, text, line };
}
