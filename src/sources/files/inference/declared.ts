/** The columns of files whose manifests declare them, which takes no sample. */
import { parseSchema } from '../../../formats/reports/schema.js';
import type { Options } from '../../../options.js';
import type { InputFile } from '../listing/input.js';
import type { Survey } from './survey.js';

/** About what a compressed report has. */
const ROW_BYTES = 60;

/** The columns of a cost report differ from month to month, with the services and the tags that were used. */
export function declaredSurvey(files: InputFile[], { infer_types }: Options): Survey | undefined {
  if (files[0]?.schema === undefined) return undefined;
  const types = new Map<string, string>();
  for (const schema of new Set(files.flatMap(({ schema: text }) => text ?? []))) {
    for (const [name, type] of parseSchema(schema).columns)
      types.set(name, infer_types && (types.get(name) ?? type) === type ? type : 'text');
  }
  return {
    fields: [...types.keys()].map((source) => ({ source, kinds: [] })),
    types: [...types.values()],
    detected: {},
    rowsPerByte: 1 / ROW_BYTES,
  };
}
