/** Lines that begin with a comment mark, above the rows. */
import type { Options } from '../../options.js';
import { chooseDialect, hasValues, type Reading, usualWidth } from './dialect.js';
import { isClearHeader, judgeLine } from './header.js';
import { isBlank } from './records.js';

/** The names in a W3C log's `#Fields:` line, which are always set apart by spaces. */
export function commentedNames(text: string, { comment }: Options): string[] | undefined {
  if (comment === '') return undefined;
  for (const line of text.split('\n', 100)) {
    const names = line.startsWith(comment) ? /^#?\s*Fields:(.*)$/i.exec(line.slice(comment.length))?.[1] : undefined;
    if (names !== undefined) return names.trim().split(/[\s,;|]+/);
    if (!line.startsWith(comment) && !isBlank(line)) break;
  }
  return undefined;
}

/** The rows of such a log may be set apart by spaces too, which is otherwise never detected. */
export function readUnder(
  names: string[],
  text: string,
  line: number,
  delimiter: string | undefined,
  options: Options,
): Reading {
  const rowsOnly = { ...options, header: false };
  const fits = ({ records }: Reading): boolean => records.find(hasValues)?.fields.length === names.length;
  const detected = chooseDialect(text, line, delimiter, rowsOnly);
  if (delimiter !== undefined || fits(detected)) return detected;
  const spaced = chooseDialect(text, line, ' ', rowsOnly);
  return fits(spaced) ? spaced : detected;
}

/**
 * The lines starting with `#` that are no part of the table, when no comment mark was named.
 * Their text could pass for any dialect, so it is judged apart. The last may be the header itself.
 */
export function leadingRemarks(text: string, delimiter: string | undefined, options: Options): string[] {
  if (!text.startsWith('#')) return [];
  const lines = text.split('\n');
  const count = lines.findIndex((line) => !line.startsWith('#') && !isBlank(line));
  if (count < 0) return [];
  const { dialect, records } = chooseDialect(lines.slice(count).join('\n'), 0, delimiter, options);
  const [first, ...below] = records.filter(hasValues);
  const width = first ? usualWidth([first, ...below]) : 0;
  if (!first || width < 2) return [];

  const remarks = lines.slice(0, count);
  const asWide = remarks.flatMap((line, index) => (line.split(dialect.delimiter).length === width ? [index] : []));
  const isLast = asWide.at(-1) === remarks.findLastIndex((line) => !isBlank(line));
  const isHeader = isLast ? count > 1 && isClearHeader(first, below) : judgeLine(first, below) === 'names';
  if (first.fields.length === width && isHeader) return remarks;
  return isLast && asWide.length === 1 ? remarks.slice(0, asWide[0]) : [];
}
