import { badArgument } from '../../errors.js';
import { count, escaped, flag, setting, text, type ValuesOf } from '../../options.js';
import { FILE_ARGUMENTS, type FormatDeclaration, SPELLING_ARGUMENTS, TEXT_ARGUMENTS } from '../declaration.js';

const character = text.refine((value) => /^[ -~]?$/.test(value), "must be one ASCII character, or ''");

const ownSettings = {
  delimiter: setting(
    'text',
    escaped
      .refine((value) => /^[^\r\n]{1,16}$/.test(value), 'must be 1 to 16 characters, with no line break')
      .optional(),
  ),
  quote: setting('text', character.default('"')),
  escape: setting('text', character.optional()),
  comment: setting('text', text.default('')),
  skip_rows: setting('integer', count.optional()),
  skip_after_header: setting('integer', count.optional()),
  skip_footer: setting('integer', count.optional()),
  row_names: setting('boolean', flag.optional()),
  skip_empty_rows: setting('boolean', flag.default(true)),
  pad_short_rows: setting('boolean', flag.default(false)),
  trim_spaces: setting('boolean', flag.default(false)),
};

declare module '../../options.js' {
  interface Settings extends ValuesOf<typeof ownSettings> {}
}

export const csv: FormatDeclaration = {
  name: 'csv',
  label: 'a CSV file',
  extensions: ['csv', 'tsv', 'psv', 'tab'],
  ownSettings,
  arguments: {
    '0.1.0': [
      'delimiter',
      'header',
      'quote',
      'escape',
      'null_string',
      'comment',
      'skip_rows',
      'skip_empty_rows',
      'pad_short_rows',
      'trim_spaces',
      'infer_types',
      ...SPELLING_ARGUMENTS,
      ...TEXT_ARGUMENTS,
      ...FILE_ARGUMENTS,
    ],
    '0.2.0': ['skip_after_header', 'skip_footer', 'row_names'],
  },
  checkOptions(options) {
    for (const other of ['quote', 'escape'] as const) {
      const value = options[other];
      if (value && options.delimiter?.includes(value)) throw badArgument(`delimiter must not contain the ${other}`);
    }
  },
  hints: { noCommonColumn: 'If only some files have a header, read the others apart, with header => false.' },
  load: async () => (await import('./index.js')).csv,
  writing: { extension: 'csv', load: () => import('./write.js') },
};
