/** Finds which of the columns that have a missing_value a file lacks. */
import { LRUCache } from 'lru-cache';
import type { Context } from '../../../engine/events.js';
import type { Target, TargetColumn } from '../../../formats/format.js';
import { KB, MB } from '../../../limits.js';
import { pathOf } from '../../../store/location.js';
import type { FileSet } from '../file-set.js';
import type { InputFile } from '../listing/input.js';
import { sampleOne } from './sample.js';
import { fieldsNamed } from './settle.js';

const FIRST_LOOK_BYTES = 256 * KB;

const known = new LRUCache<string, string[]>({ maxSize: 8 * MB, sizeCalculation: (_, key) => key.length + 200 });

export const needsValue = ({ whenMissing, used }: TargetColumn): boolean => used && whenMissing === 'value';

/** A file of records lacks a column only if none of its records has it, which can take a read of the whole file. */
export async function absentColumns(
  file: InputFile,
  fileSet: FileSet,
  target: Target,
  context: Context,
): Promise<string[]> {
  const { columns, options } = target;
  const wanted = columns.filter(needsValue).map(({ name }) => name);
  if (wanted.length === 0) return [];
  const sampled = fileSet.withOptions({ ...options, infer_types: false });
  const lookAt = async (budget: number): Promise<string[]> => {
    const fields = fieldsNamed(columns, await sampleOne(sampled, file, budget, context), sampled);
    return columns.filter((column, index) => needsValue(column) && !fields[index]).map(({ name }) => name);
  };
  const lacked = await lookAt(FIRST_LOOK_BYTES);
  if (lacked.length === 0 || fileSet.format.hasHeader || file.size <= FIRST_LOOK_BYTES) return lacked;

  const key = JSON.stringify([fileSet.store.id, pathOf(file), file.etag, options, wanted]);
  const absent = known.get(key) ?? (await lookAt(Number.MAX_SAFE_INTEGER));
  known.set(key, absent);
  return absent;
}
