/** Splits the first lines of a CSV file into records, with papaparse, for the dialect to be judged on. */

import escapeRegExp from 'escape-string-regexp';
import Papa from 'papaparse';
import { quoted } from '../../errors.js';
import type { Options } from '../../options.js';

/**
 * The delimiters that are detected, in the order in which they win a tie. A comma comes late, since values hold
 * commas most often.
 */
export const DELIMITERS = ['\x01', ';', '\t', '|', ',', '^'];

export interface Dialect {
  delimiter: string;
  spaceAfter: boolean;
  quote: string;
  escape: string;
  /** Any run of spaces is the delimiter. */
  aligned?: boolean;
}

export interface HeadRecord {
  fields: string[];
  /** For each field, whether it is in quotes. */
  quoted: boolean[];
  /** Its first line, and the line after its last, counted from 0. */
  line: number;
  nextLine: number;
  text: string;
  /** Its quotes do not pair up. */
  malformed: boolean;
  /** In a workbook: its formulas show it to be a total. */
  isSum?: boolean;
  /** They also reach up to the table's first row, so it is a total whatever its numbers are. */
  sumsAll?: boolean;
}

export type Row = Pick<HeadRecord, 'fields' | 'isSum'>;

const MAX_RECORDS = 200;

export const isBlank = (field: string): boolean => field.trim() === '';
export const isDump = ({ quote, escape: escaper }: Dialect): boolean => quote === '' && escaper !== '';

/** Whether empty lines stand above the row at `index`. */
export const isApart = (rows: HeadRecord[], index: number): boolean =>
  (rows[index]?.line ?? 0) > (rows[index - 1]?.nextLine ?? Number.POSITIVE_INFINITY);

/** As `isApart`, but false if empty lines stand below the row too, as in a file that has them after every row. */
export const hasGapAbove = (rows: HeadRecord[], index: number): boolean =>
  isApart(rows, index) && !isApart(rows, index + 1);

/** Quotes the first few of the lines, for a notice. */
export function listLines(lines: string[]): string {
  const more = lines.length > 10 ? [`and ${lines.length - 10} more`] : [];
  return [...lines.slice(0, 10).map((line) => quoted(line)), ...more].join(', ');
}

function quotedFields(source: string, fields: string[], { delimiter, quote }: Dialect): boolean[] {
  if (quote === '' || !source.includes(quote)) return [];
  let at = 0;
  return fields.map((field) => {
    const isQuoted = source[at] === quote;
    if (isQuoted) at += field.length + (field.includes(quote) ? field.split(quote).length : 1);
    at = source.indexOf(delimiter, at) + delimiter.length;
    return isQuoted;
  });
}

/** Turns a spreadsheet's `="00123"` into `"00123"`. */
function withoutFormulas(text: string, { delimiter, quote }: Dialect): string {
  if (quote !== '"' || !text.includes('="')) return text;
  const edge = escapeRegExp(delimiter);
  return text.replace(new RegExp(`(^|${edge} ?)=("[^"\\n]*")(?=${edge}|$)`, 'gm'), '$1$2');
}

/** Removes what papaparse does not know of: alignment, spaces before an opening quote, and a dump's escapes. */
function simplify(text: string, dialect: Dialect, { trim_spaces }: Options): string {
  const { delimiter, quote } = dialect;
  if (dialect.aligned) return text.replace(/ +/g, ' ').replace(/^ | $/gm, '');
  // An escaped line break joins two lines. U+2028 stands in for it, so that it can be counted.
  if (isDump(dialect)) {
    return text.replace(new RegExp(`${escapeRegExp(dialect.escape)}([^])`, 'g'), (_, c: string) =>
      c === '\n' ? '\u2028' : c === delimiter[0] ? '_' : c,
    );
  }
  if (quote === '' || !(trim_spaces || dialect.spaceAfter)) return text;
  const opening = `(^|${escapeRegExp(delimiter)}) {1,${trim_spaces ? 200 : 1}}`;
  const quotedField = `${escapeRegExp(quote)}[^${escapeRegExp(quote)}]*${escapeRegExp(quote)}`;
  return text.replace(new RegExp(`${opening}(${quotedField})`, 'gm'), '$1$2');
}

/** `text` has only LF for line breaks, and begins at line `firstLine`. Comments are left out. */
export function splitRecords(
  original: string,
  firstLine: number,
  dialect: Dialect,
  options: Options,
  most = MAX_RECORDS,
): HeadRecord[] {
  const text = simplify(withoutFormulas(original, dialect), dialect, options);
  const breaks = isDump(dialect) ? /[\n\u2028]/g : /\n/g;
  const records: HeadRecord[] = [];
  let filled = 0;
  let line = firstLine;
  let offset = 0;
  // papaparse's core parser: its wrapper would guess the dialect again and drop a leading U+FEFF.
  const parser = new Papa.Parser({
    delimiter: dialect.delimiter,
    newline: '\n',
    quoteChar: dialect.quote || '\0',
    escapeChar: dialect.escape || dialect.quote || '\0',
    fastMode: false,
    step: ({ data, errors, meta }: Papa.ParseStepResult<string[][]>) => {
      const source = text.slice(offset, meta.cursor);
      const nextLine = line + (source.replace(/\n$/, '').match(breaks)?.length ?? 0) + 1;
      const isComment = options.comment !== '' && source.startsWith(options.comment);
      if (source !== '' && !isComment)
        records.push({
          fields: data[0] ?? [],
          quoted: quotedFields(source, data[0] ?? [], dialect),
          line,
          nextLine,
          text: source.replace(/\n$/, ''),
          malformed: errors.length > 0,
        });
      offset = meta.cursor;
      line = nextLine;
      if (!isComment && !isBlank(source) && ++filled === most) parser.abort();
    },
  });
  // A quote in a comment must not open a field.
  const comments = options.comment && new RegExp(`^${escapeRegExp(options.comment)}.*$`, 'gm');
  const quiet =
    comments && dialect.quote ? text.replace(comments, (comment) => comment.replaceAll(dialect.quote, '_')) : text;
  parser.parse(quiet, 0, false);
  return records;
}
