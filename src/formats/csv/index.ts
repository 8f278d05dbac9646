import { S3FileError, SQLSTATE } from '../../errors.js';
import type { Format, Target } from '../format.js';
import { matchHeader } from '../match.js';
import { streamFormat } from '../stream/format.js';
import type { StreamGrammar } from '../stream/start.js';
import { findFooter } from './footer.js';
import { type CsvLayout, csvLayout } from './layout.js';
import { isDump } from './records.js';
import { refuseSubtotals } from './subtotal-search.js';
import { suspectIn, watchLabels } from './suspects.js';
import { csvTyping } from './typing.js';
import { verbatim } from './verbatim.js';

export function positionsOf(
  { names, required, header }: Pick<CsvLayout, 'names' | 'required' | 'header'>,
  target: Target,
  path: string,
): number[] {
  const { options, columns } = target;
  // An empty file has no header to lack a column.
  if (names.length === 0) return [];
  // The caller may have picked these columns by name, and then the first fields are not what they asked for.
  const areUnexplained = options.listed && !target.intoTable && !options.given.includes('header');
  if (!header && areUnexplained && columns.length > 0 && (target.width ?? columns.length) < required) {
    throw new S3FileError(
      SQLSTATE.undefinedColumn,
      `${path} has no header, and ${required} fields for the ${columns.length} listed`,
      { hint: 'List a column for each field, or pass header => false to read only the first fields.' },
    );
  }
  return matchHeader(path, names, { ...target, options: { ...options, header } }, required);
}

/** Files that are joined end to end may each have had a byte-order mark. */
const repeatsOf = ({ repeated }: CsvLayout): string[] => repeated.flatMap((line) => [line, `\uFEFF${line}`]);

export const csvGrammar: StreamGrammar<CsvLayout> = {
  name: 'csv',
  hasHeader: true,
  ...csvTyping,
  layout: csvLayout,
  footer: { knownLines: ({ footerLines }) => footerLines, find: findFooter },
  fields: ({ names, required }) => names.slice(0, required),
  width: ({ required }) => required,
  positions: positionsOf,

  tracker(options, layout) {
    let found = false;
    return {
      labelled(record) {
        found ||= layout.firstRows !== undefined && suspectIn(record, layout, layout.firstRows, options) !== undefined;
      },
      needsRecheck: () => found,
    };
  },

  use(wasm, layout, options, { positions, computes }) {
    const width = positions.reduce((most, position) => Math.max(most, position + 1), layout.required);
    wasm.call(wasm.exports.useCsv, {
      delimiter: layout.aligned ? '\0' : layout.delimiter,
      spaceAfterDelimiter: layout.spaceAfter,
      aligned: layout.aligned ?? false,
      quote: layout.quote,
      escape: layout.escape,
      nullString: options.null_string ?? (isDump(layout) ? `${layout.escape}N` : ''),
      comment: options.comment,
      width,
      skipEmptyRows: layout.skipEmptyRows,
      padShortRows: options.pad_short_rows,
      trimSpaces: options.trim_spaces || layout.aligned === true,
      computes,
      hasBitmask: process.arch === 'x64',
    });
    for (const line of repeatsOf(layout)) wasm.exports.skipCsvLine(...wasm.put(line));
    if (layout.firstRows) watchLabels(wasm, layout.firstRows);
  },
};

const parsed = streamFormat(csvGrammar);
const readerFor = ({ options }: Target): typeof verbatim => (options.verbatim ? verbatim : parsed);

export const csv: Format = {
  ...parsed,
  open: (object, target, opening, sink) => readerFor(target).open(object, target, opening, sink),
  read: (object, target, part, sink) => readerFor(target).read(object, target, part, sink),
  recheck: (object, options) => refuseSubtotals(object, csvGrammar, options),
};
