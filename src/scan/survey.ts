/** Samples the files of an input, and unites their fields by name. */
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { S3FileError } from '../errors.js';
import type { Field, Sample } from '../formats/format.js';
import { caseClashes, fold } from '../formats/names.js';
import { KB, MB } from '../limits.js';
import { pathOf } from '../store/location.js';
import type { Context } from './events.js';
import type { InputFile } from './input.js';
import { isWorthKeeping, keepLeftover } from './leftovers.js';
import { withRecordPath } from './settle.js';
import { type Source, signerFor } from './source.js';

export interface Survey extends Omit<Sample, 'rows'> {
  rowsPerByte: number;
}

/** What reading a header or a footer is taken to cost. */
const HEADER_BYTES = 64 * KB;
/** The least that is worth sampling of one file among many. */
const SLICE_BYTES = 256 * KB;

const surveys = new LRUCache<string, Survey>({
  maxSize: 16 * MB,
  sizeCalculation: (survey, key) => JSON.stringify(survey).length + key.length,
});

export async function sampleOne(
  source: Source,
  file: InputFile,
  budget: number,
  { engine, signal }: Context,
  keep = false,
): Promise<Sample> {
  signal.throwIfAborted();
  const { formatName: format, options, store } = source;
  const sign = signerFor(source, file);
  const task = engine.pool.start(
    { format, object: file, work: { kind: 'sample', options, budget, keep } },
    Math.min(file.size, budget),
    { sign },
  );
  const cancel = (): void => task.cancel();
  signal.addEventListener('abort', cancel);
  const report = await task.next();
  signal.removeEventListener('abort', cancel);
  signal.throwIfAborted();
  if (report.type === 'sampled' && report.content) keepLeftover(store, file, report.content);
  if (report.type === 'sampled') return report.sample;
  if (report.type !== 'failed') throw new Error(`a sample reported ${report.type}`);
  const place = report.line === undefined ? '' : `${pathOf(file)}, ${source.format.unit} ${report.line + 1}: `;
  throw S3FileError.from({ ...report.error, message: place + report.error.message });
}

/** All the files if the sample has room for them; otherwise the first, the last, and evenly between. */
function choose(files: InputFile[], source: Source): { chosen: InputFile[]; budget: number } {
  const { sample_size: total } = source.options;
  const values = source.format.samplesValues(source.options);
  const cost = files.reduce((sum, { size }) => sum + (values ? size : Math.min(size, HEADER_BYTES)), 0);
  if (cost <= total || files.length === 1) return { chosen: files, budget: total };
  const each = Math.min(cost / files.length, values ? SLICE_BYTES : HEADER_BYTES);
  const count = Math.min(files.length, Math.max(3, Math.floor(total / each)));
  const picked = new Set(
    Array.from({ length: count }, (_, index) => Math.round((index * (files.length - 1)) / (count - 1))),
  );
  return { chosen: files.filter((_, index) => picked.has(index)), budget: Math.ceil(total / count) };
}

/** Names that differ only in case are one field, unless some file has both. */
function unite(samples: Sample[], keepCase: boolean): Field[] {
  const clashes = new Set(samples.flatMap(({ fields }) => [...caseClashes(fields.map((field) => field.source))]));
  const united = new Map<string, Field>();
  for (const { fields } of samples) {
    const repeats = new Map<string, number>();
    for (const [position, field] of fields.entries()) {
      const name = field.source.trim();
      const spelling = keepCase || clashes.has(fold(name)) ? name : fold(name);
      const repeat = name === '' ? position : (repeats.get(spelling) ?? 0);
      repeats.set(spelling, repeat + 1);
      const first = united.get(`${repeat} ${spelling}`) ?? field;
      united.set(`${repeat} ${spelling}`, {
        ...first,
        kinds: [...new Set([...first.kinds, ...field.kinds])],
        example: first.example ?? field.example,
      });
    }
  }
  return [...united.values()];
}

export async function survey(unsettled: Source, context: Context): Promise<Survey> {
  const { files, fingerprint } = await unsettled.input();
  const { shard: _, fingerprint: __, ...options } = unsettled.options;
  const key = JSON.stringify([unsettled.store.id, unsettled.formatName, fingerprint, options]);
  const known = surveys.get(key);
  if (known) return known;

  const source = files.length > 1 ? await withRecordPath(unsettled, files, context) : unsettled;
  const { chosen, budget } = choose(
    files.filter(({ size }) => size > 0 || files.length === 1),
    source,
  );
  const limit = pLimit(128);
  const samples = await limit
    .map(chosen, (file) => sampleOne(source, file, budget, context, isWorthKeeping(file, chosen.length)))
    .finally(() => limit.clearQueue());
  const united = unite(samples, options.keep_case);
  const fields = source.format.settle?.(united, source.options) ?? united;
  const bytes = chosen.reduce((sum, { size }) => sum + size, 0);
  const result: Survey = {
    fields: source.format.arrange?.(fields, source.options) ?? fields,
    detected: (samples.find((sample) => sample.fields.length > 0) ?? samples[0])?.detected ?? {},
    recordPath: source.options.recordPath ?? samples[0]?.recordPath,
    whyEmpty: fields.length === 0 ? samples.find((sample) => sample.whyEmpty)?.whyEmpty : undefined,
    rowsPerByte: samples.reduce((sum, { rows }) => sum + rows, 0) / Math.max(bytes, 1),
  };
  surveys.set(key, result);
  return result;
}
