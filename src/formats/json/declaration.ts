import { FILE_ARGUMENTS, type FormatDeclaration, SPELLING_ARGUMENTS, TEXT_ARGUMENTS } from '../declaration.js';

export const json: FormatDeclaration = {
  name: 'json',
  label: 'a JSON file',
  extensions: ['json', 'jsonl', 'ndjson', 'geojson'],
  arguments: {
    '0.1.0': [
      'additional_columns',
      'records',
      'extra_column',
      ...SPELLING_ARGUMENTS,
      ...TEXT_ARGUMENTS,
      ...FILE_ARGUMENTS,
    ],
    '0.2.0': ['header', 'null_string', 'infer_types'],
  },
  hints: {
    tooManyColumns: "If the keys are the ids of records, pass records => '*'.",
    noCommonColumn: 'If only some files have their records under a key, read those apart, and name it in records.',
  },
  async load() {
    const { formatOfNamedFields } = await import('../stream/unmatched.js');
    return formatOfNamedFields((await import('./index.js')).jsonGrammar);
  },
  writing: { extension: 'jsonl', load: () => import('./write.js') },
};
