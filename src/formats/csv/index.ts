import { matchHeader } from '../match.js';
import type { Grammar } from '../stream/grammar.js';
import { doubtAboutEnd } from './doubts.js';
import { type CsvLayout, csvLayout } from './layout.js';
import { isDump } from './records.js';
import { csvTyping } from './typing.js';

const byteOf = (character: string): number => (character === '' ? 0x100 : character.charCodeAt(0));

export const csvGrammar: Grammar<CsvLayout> = {
  hasHeader: true,
  ...csvTyping,
  layout: csvLayout,
  closingNotice: (path, tail, { delimiter }) => doubtAboutEnd(path, tail, delimiter),
  fields: ({ names, required }) => names.slice(0, required),
  width: ({ required }) => required,
  // An empty file has no header to lack a column.
  positions: ({ names, required }, target, path) =>
    names.length === 0 ? [] : matchHeader(path, names, target, required),

  use(wasm, layout, options, { positions }) {
    const width = positions.reduce((most, position) => Math.max(most, position + 1), layout.required);
    wasm.exports.useCsv(
      ...wasm.put(layout.delimiter),
      layout.spaceAfter,
      byteOf(layout.quote),
      byteOf(layout.escape),
      width,
    );
    wasm.exports.setCsvRules(
      ...wasm.put(options.null_string ?? (isDump(layout) ? `${layout.escape}N` : '')),
      ...wasm.put(options.comment),
      options.skip_empty_rows,
      options.pad_short_rows,
      options.trim_spaces,
    );
  },
};
