/** Settles for a whole input what must not differ between its files, whichever of them a query reads. */

import type { Context } from '../../../engine/events.js';
import type { Field, Sample, Spelling, TargetColumn } from '../../../formats/format.js';
import { keyMatcher, matchNames } from '../../../formats/match.js';
import { columnNames } from '../../../formats/names.js';
import { KB } from '../../../limits.js';
import type { FileSet } from '../file-set.js';
import type { InputFile } from '../listing/input.js';
import { samplesOf } from './sample.js';
import type { Settled } from './settled.js';
import type { Survey } from './survey.js';

type Found = Pick<Survey, 'fields' | 'detected' | 'recordPath'>;

const FILES_TRIED = 20;
const RECORD_PATH_BYTES = 64 * KB;

/** Unless the set has a record path already, gives it that of the first of these files that proves one. */
export async function withRecordPath(fileSet: FileSet, files: InputFile[], context: Context): Promise<FileSet> {
  const { format, options } = fileSet;
  if (!format.recordOption || options.given.includes(format.recordOption) || options.recordPath !== undefined)
    return fileSet;
  const tried = files.filter(({ size }) => size > 0).slice(0, FILES_TRIED);
  // The first file nearly always decides, so the others wait for it.
  for (const some of [tried.slice(0, 1), tried.slice(1)]) {
    for await (const [, { recordPath }] of samplesOf(fileSet, some, RECORD_PATH_BYTES, context))
      if (recordPath !== undefined) return fileSet.withOptions({ recordPath });
  }
  return fileSet;
}

export type Named = Pick<TargetColumn, 'name' | 'position'>;

/** The sample of a file that turned out to have no header, as if it had the names of the columns that it fills. */
export function namedByPosition(sample: Sample, columns: Named[]): Sample {
  if (sample.detected.header !== false) return sample;
  const names = new Map(columns.map(({ name, position }, index) => [position ?? index, name]));
  const fields = sample.fields.map((field, position) => ({ ...field, source: names.get(position) ?? field.source }));
  return { ...sample, fields, detected: { ...sample.detected, header: true } };
}

/** For each column, the field that a scan would fill it from. */
export function fieldsNamed(columns: Named[], { fields, detected }: Found, fileSet: FileSet): (Field | undefined)[] {
  const names = columns.map(({ name }) => name);
  if (!fileSet.format.hasHeader) {
    const find = keyMatcher(names, fileSet.options.tableColumns);
    const found = new Map(fields.toReversed().map((field) => [find(field.source)?.column, field]));
    return names.map((_, index) => found.get(index));
  }
  if (!fileSet.options.header || detected.header === false)
    return columns.map(({ position }, index) => fields[position ?? index]);
  const header = fields.map((field) => field.source);
  return matchNames(fileSet.path, header, columnNames(header, fileSet.options.keep_case), {
    columns,
    options: fileSet.options,
  }).map((position) => fields[position]);
}

/** What was stored, with what the sample adds to it. */
export function settledBy(columns: Named[], found: Found, fileSet: FileSet): Settled {
  const spellings = new Map<string, Spelling>(fileSet.settled.spellings);
  for (const [index, field] of fieldsNamed(columns, found, fileSet).entries()) {
    const name = columns[index]?.name ?? '';
    if (Object.keys(field?.spelling ?? {}).length > 0)
      spellings.set(name, { ...field?.spelling, ...spellings.get(name) });
  }
  return { recordPath: fileSet.options.recordPath ?? found.recordPath, spellings: [...spellings] };
}
