/** Writes CSV: its arguments and its files. write-fields.ts spells the fields. */
import { z } from 'zod';
import { badArgument } from '../../errors.js';
import { escaped, flag, text } from '../../options.js';
import { countBytes, countRows } from '../writing/rows.js';
import { TEXT_WRITER, textContentType, textFile } from '../writing/text-file.js';
import type { Writer } from '../writing/writer.js';
import { copyMediaType, joinLines } from './copy-output.js';
import { delimiterByExtension } from './extensions.js';
import { CsvEncoder, type Dialect } from './write-fields.js';

const ARGUMENTS = z.object({
  header: flag.default(true),
  delimiter: escaped
    .refine((value) => /^[\t -!#-/:-@[-`{-~]$/.test(value), 'must be a tab, a space or one mark other than the quote')
    .optional(),
  null_string: text.refine((value) => !/["\r\n]/.test(value), 'must hold no quote or line break').default(''),
  escape_formulae: flag.default(false),
});

export const writer: Writer<Dialect & { header: boolean }> = {
  ...TEXT_WRITER,
  title: 'CSV',
  arguments: ARGUMENTS.shape,
  allowsRepeatedNames: true,

  parseOptions(given: z.infer<typeof ARGUMENTS>, key) {
    const { header, delimiter = delimiterByExtension(key), null_string: nullString } = given;
    if (nullString.includes(delimiter)) throw badArgument('null_string must not contain the delimiter');
    return { header, delimiter, nullString, escapeFormulae: given.escape_formulae };
  },

  // The `header` parameter is RFC 4180's. It tells the CSV reader that the first line is a row.
  contentType({ columns, compression, options }) {
    const [media = 'text/csv; charset=utf-8', ...parameters] = copyMediaType(columns)?.split('; ') ?? [];
    return [textContentType(media, compression), ...parameters, ...(options.header ? [] : ['header=absent'])].join(
      '; ',
    );
  },

  encode(batches, { columns, options }, compress) {
    if (copyMediaType(columns))
      return { bytes: compress(joinLines(batches, countBytes(batches))), rows: countRows(batches) };
    const encoder = new CsvEncoder(columns, options, countBytes(batches));
    for (const batch of batches) encoder.addRows(batch);
    return { bytes: compress(encoder.contents()), rows: countRows(batches) };
  },

  startFile({ columns, options }, compress) {
    const encoder = new CsvEncoder(columns, options, 0);
    if (options.header && !copyMediaType(columns)) encoder.addHeader();
    return textFile(compress(encoder.contents()));
  },
};
