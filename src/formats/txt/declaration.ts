import { escaped, setting, type ValuesOf } from '../../options.js';
import { FILE_ARGUMENTS, type FormatDeclaration, TEXT_ARGUMENTS } from '../declaration.js';

const ownSettings = {
  line_break: setting('text', escaped.refine((value) => value !== '', 'must not be empty').optional()),
};

declare module '../../options.js' {
  interface Settings extends ValuesOf<typeof ownSettings> {}
}

export const txt: FormatDeclaration = {
  name: 'txt',
  label: 'a text file',
  extensions: ['txt', 'log'],
  ownSettings,
  arguments: { '0.1.0': ['line_break', ...TEXT_ARGUMENTS, ...FILE_ARGUMENTS], '0.2.0': ['infer_types'] },
  async load() {
    const { streamFormat } = await import('../stream/format.js');
    return streamFormat((await import('./index.js')).textGrammar);
  },
};
