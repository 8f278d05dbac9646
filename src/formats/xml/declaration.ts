import { choice, flag, setting, text, type ValuesOf } from '../../options.js';
import { FILE_ARGUMENTS, type FormatDeclaration, SPELLING_ARGUMENTS, TEXT_ARGUMENTS } from '../declaration.js';

const ownSettings = {
  row_element: setting(
    'text',
    text.refine((value) => /^[^\s<>/]+$/.test(value), 'must be the name of an element').default('row'),
  ),
  include_text: setting('boolean', flag.default(false)),
  empty_as_null: setting('boolean', flag.default(false)),
  nested: setting('text', choice('invalid', 'json').default('invalid')),
};

declare module '../../options.js' {
  interface Settings extends ValuesOf<typeof ownSettings> {}
}

export const xml: FormatDeclaration = {
  name: 'xml',
  label: 'an XML file',
  extensions: ['xml', 'rss', 'atom'],
  ownSettings,
  arguments: {
    '0.1.0': [
      'row_element',
      'include_text',
      'empty_as_null',
      'nested',
      ...SPELLING_ARGUMENTS,
      ...TEXT_ARGUMENTS,
      ...FILE_ARGUMENTS,
    ],
    '0.2.0': ['null_string', 'infer_types'],
  },
  async load() {
    const { formatOfNamedFields } = await import('../stream/unmatched.js');
    return formatOfNamedFields((await import('./index.js')).xmlGrammar);
  },
};
