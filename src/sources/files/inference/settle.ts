/** Settles for a whole input what must not differ between its files, whichever of them a query reads. */

import type { Context } from '../../../engine/events.js';
import type { Field, Sample, Spelling, TargetColumn } from '../../../formats/format.js';
import { keyMatcher, matchNames } from '../../../formats/match.js';
import { columnNames } from '../../../formats/names.js';
import { KB } from '../../../limits.js';
import type { InputFile } from '../listing/input.js';
import type { Source } from '../source.js';
import { samplesOf } from './sample.js';
import type { Settled } from './settled.js';
import type { Survey } from './survey.js';

type Found = Pick<Survey, 'fields' | 'detected' | 'recordPath'>;

const FILES_TRIED = 20;

/** The source with the record path of the first of these files that proves one, unless it has one already. */
export async function withRecordPath(source: Source, files: InputFile[], context: Context): Promise<Source> {
  const { format, options } = source;
  if (!format.recordOption || options.given.includes(format.recordOption) || options.recordPath !== undefined)
    return source;
  const tried = files.filter(({ size }) => size > 0).slice(0, FILES_TRIED);
  // The first file nearly always decides, so the others wait for it.
  for (const some of [tried.slice(0, 1), tried.slice(1)]) {
    for await (const [, { recordPath }] of samplesOf(source, some, 64 * KB, context))
      if (recordPath !== undefined) return { ...source, options: { ...options, recordPath } };
  }
  return source;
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
export function fieldsNamed(columns: Named[], { fields, detected }: Found, source: Source): (Field | undefined)[] {
  const names = columns.map(({ name }) => name);
  if (!source.format.hasHeader) {
    const find = keyMatcher(names);
    const found = new Map(fields.toReversed().map((field) => [find(field.source)?.column, field]));
    return names.map((_, index) => found.get(index));
  }
  if (!source.options.header || detected.header === false)
    return columns.map(({ position }, index) => fields[position ?? index]);
  const header = fields.map((field) => field.source);
  return matchNames(source.path, header, columnNames(header, source.options.keep_case), { columns }).map(
    (position) => fields[position],
  );
}

/** What was stored, with what the sample adds to it. */
export function settledBy(columns: Named[], found: Found, source: Source): Settled {
  const spellings = new Map<string, Spelling>(source.settled.spellings);
  for (const [index, field] of fieldsNamed(columns, found, source).entries()) {
    const name = columns[index]?.name ?? '';
    if (Object.keys(field?.spelling ?? {}).length > 0)
      spellings.set(name, { ...field?.spelling, ...spellings.get(name) });
  }
  return { recordPath: source.options.recordPath ?? found.recordPath, spellings: [...spellings] };
}

export function withSettled(source: Source, settled: Settled): Source {
  return { ...source, settled, options: { ...source.options, recordPath: settled.recordPath } };
}
