import { S3FileError, SQLSTATE } from '../../errors.js';
import type { Grammar, Layout } from '../stream/grammar.js';

/** Text has one field. A list of one column may call it anything. */
export const textGrammar: Grammar<Layout> = {
  name: 'txt',
  hasHeader: true,
  fits: {},
  samplesValues: () => false,
  typeOf: () => 'text',
  layout: (_, options) => ({ start: 0, line: 0, detected: { line_break: options.line_break ?? '\n' } }),
  fields: () => ['line'],
  positions(_, { columns, allowMissing }, path) {
    if (columns.length > 1 && !allowMissing) {
      throw new S3FileError(
        SQLSTATE.undefinedColumn,
        `${path} is read as one column, "line", but ${columns.length} are listed`,
      );
    }
    return [];
  },
  use(wasm, _, options) {
    const lineBreak = options.line_break ?? '\n';
    wasm.call(wasm.exports.useText, { lineBreak, dropsCr: lineBreak === '\n' });
  },
};
