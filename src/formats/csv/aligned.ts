/** Columns that are lined up with spaces, as a program prints them. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Options } from '../../options.js';
import { isNumber } from './cells.js';
import { isBlank } from './records.js';

const LINES_JUDGED = 200;
const LONGEST_LINE = 10_000;

interface Word {
  text: string;
  start: number;
  end: number;
}

const wordsOf = (line: string): Word[] =>
  [...line.matchAll(/[^ ]+/g)].map(({ 0: text, index }) => ({ text, start: index, end: index + text.length }));

/** The places where every line has a space, with text on both sides. */
function guttersOf(lines: string[]): number[] {
  const from = Math.max(...lines.map((line) => line.search(/[^ ]/)));
  const to = Math.min(...lines.map((line) => line.trimEnd().length));
  const places = Array.from({ length: Math.max(to - from, 0) }, (_, index) => from + index);
  return places.filter((place) => lines.every((line) => line[place] === ' '));
}

/** Whether these words form a column: spaces set them apart from the next column, and below the header they line up. */
function isColumn(words: Word[], next: Word[]): boolean {
  const rows = words.slice(1);
  const share = (edge: 'start' | 'end'): boolean => rows.every((word) => word[edge] === rows[0]?.[edge]);
  return (
    Math.max(...words.map(({ end }) => end)) < Math.min(...next.map(({ start }) => start)) &&
    (share('start') || share('end') || rows.some(({ text }) => isNumber(text)))
  );
}

/** Whether every line has one word in each column. */
function hasWordPerColumn(lines: string[]): boolean {
  const rows = lines.map(wordsOf);
  const [first = []] = rows;
  if (rows.some((words) => words.length !== first.length)) return false;
  const columns = first.map((_, index) => rows.flatMap((words) => words[index] ?? []));
  return columns.every((words, index) => isColumn(words, columns[index + 1] ?? []));
}

/** Whether a line has a run of spaces at this place that is not padding beside a delimiter. */
function isWideGutter(line: string, place: number, delimiter: string): boolean {
  const [before, after] = [line.slice(0, place).trimEnd(), line.slice(place).trimStart()];
  return line.length - before.length - after.length > 1 && !before.endsWith(delimiter) && !after.startsWith(delimiter);
}

/**
 * Whether the text is in aligned columns. It stops if they cannot be told apart by their spaces alone.
 * `delimiter` is what would split the lines otherwise.
 */
export function isAligned(text: string, delimiter: string, path: string, { comment, quote }: Options): boolean {
  if (!text.includes('  ')) return false;
  const lines = text
    .split('\n', LINES_JUDGED)
    .filter((line) => !isBlank(line) && !(comment && line.startsWith(comment)));
  const [first, second] = lines;
  const isOtherwise = (line: string): boolean =>
    line.length > LONGEST_LINE || line.includes('\t') || (quote !== '' && line.startsWith(quote));
  if (!first || !second || lines.some(isOtherwise)) return false;

  const gutters = guttersOf(lines);
  const isWide = (place: number) => (line: string) => isWideGutter(line, place, delimiter);
  // If the delimiter splits the first line too, only a wide gap on every line counts as evidence of alignment.
  const found = first.includes(delimiter)
    ? lines.length > 2 && gutters.some((place) => lines.every(isWide(place)))
    : gutters.some((place) => lines.some(isWide(place)));
  if (!found) return false;
  if (!first.includes(delimiter) && hasWordPerColumn(lines)) return true;
  throw new S3FileError(
    SQLSTATE.badFileFormat,
    `${path} has columns that are aligned with spaces, but some values hold spaces or are blank`,
    {
      detail: `It begins ${quoted(first)}, ${quoted(second)}.`,
      hint: "Read its lines with txt_load, and cut them with substr(line, start, length). If it is a CSV file after all, pass delimiter, as in delimiter => ','.",
    },
  );
}
