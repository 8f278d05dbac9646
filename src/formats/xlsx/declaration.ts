import { name, setting, text, type ValuesOf } from '../../options.js';
import { FILE_ARGUMENTS, type FormatDeclaration, SPELLING_ARGUMENTS } from '../declaration.js';
import { parseRange } from './range.js';

const ownSettings = {
  sheet: setting(
    'text',
    text.refine((value) => /^.{1,255}$/s.test(value), "must be a sheet's name or a pattern").optional(),
  ),
  range: setting(
    'text',
    text.refine((value) => parseRange(value) !== undefined, "must be like 'B2:D10', 'A3:F' or 'B:D'").optional(),
  ),
  sheet_column: setting('text', name.default('')),
};

declare module '../../options.js' {
  interface Settings extends ValuesOf<typeof ownSettings> {}
}

export const xlsx: FormatDeclaration = {
  name: 'xlsx',
  label: 'an Excel workbook',
  extensions: ['xlsx', 'xlsm', 'xltx', 'xltm'],
  zipEntry: /^xl\/workbook\d*\.(xml|bin)$/i,
  ownSettings,
  arguments: {
    '0.2.0': [
      'sheet',
      'range',
      'header',
      'sheet_column',
      'skip_rows',
      'skip_after_header',
      'skip_footer',
      'null_string',
      'infer_types',
      ...SPELLING_ARGUMENTS,
      ...FILE_ARGUMENTS,
    ],
  },
  firstArguments: ['sheet', 'range', 'header', 'sheet_column'],
  hints: {
    tooManyColumns: 'If a stray cell lies far to the right, leave it out with range.',
    noCommonColumn: 'If they are sheets of one workbook, pass a narrower pattern as sheet.',
  },
  load: async () => (await import('./index.js')).xlsx,
  writing: { extension: 'xlsx', load: () => import('./write.js') },
};
