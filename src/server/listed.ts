/** The columns of a call whose path is computed, which its arguments alone decide. */

import type { Context } from '../engine/events.js';
import { argumentsOf } from '../formats/arguments.js';
import { formatNames } from '../formats/index.js';
import { filesRequest, openFileSet } from '../sources/files/file-set.js';
import { type Described, describe } from '../sources/files/inference/describe.js';

/** With `columns` and a format, nothing is asked of the store. */
const ANY_PATH = 's3://bucket/key';

export async function listedColumns(body: unknown, context: Context): Promise<Described[]> {
  const request = filesRequest.omit({ path: true }).parse(body);
  const given = Object.keys(request.options);
  const taken = (format: string): number => argumentsOf(format).filter((own) => given.includes(own)).length;
  // The files will tell the format. Until then, the one that takes most of the arguments judges them.
  const likeliest = formatNames().reduce((best, format) => (taken(format) > taken(best) ? format : best));
  const format = request.format === 'auto' ? likeliest : request.format;
  return describe(await openFileSet({ ...request, path: ANY_PATH, format }, context), context);
}
