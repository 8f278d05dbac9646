/** Samples the files of an input, for their fields. */

import { LRUCache } from 'lru-cache';
import type { Context } from '../../../engine/events.js';
import { pacer } from '../../../engine/pace.js';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import type { Sample } from '../../../formats/format.js';
import { declarationOf } from '../../../formats/index.js';
import { KB, LIMITS, MB } from '../../../limits.js';
import { pathOf } from '../../../store/location.js';
import type { FileSet } from '../file-set.js';
import { fingerprintOf, type InputFile, listedWhole } from '../listing/input.js';
import { dataFiles, refuseNonData } from '../listing/non-data.js';
import { declaredSurvey } from './declared.js';
import { samplesOf } from './sample.js';
import { type Named, namedByPosition, withRecordPath } from './settle.js';
import { Union } from './unite.js';

export interface Survey extends Omit<Sample, 'rows'> {
  rowsPerByte: number;
  /** The fields' SQL types, if a manifest declares them. */
  types?: string[];
}

/** What reading a header or a footer is taken to cost. */
const HEADER_BYTES = 64 * KB;
/** The least that is worth sampling of one file among many. */
const SLICE_BYTES = 256 * KB;
/** Unless sample_size is given, no more of a listing than this is read. */
const LISTED_FILES = 10_000;
/** How many files are sampled from the start of a longer listing, and from its end. */
const FILES_OF_LONG_LISTING = 200;
const LAST_FILES = 10;
const LEAST_FILES = 3;

const surveys = new LRUCache<string, Survey>({
  maxSize: 16 * MB,
  sizeCalculation: (survey, key) => JSON.stringify(survey).length + key.length,
});

/** Picks the first file, the last, and others at even steps between them. */
function spread(files: InputFile[], count: number): InputFile[] {
  if (files.length <= count) return files;
  const picked = Array.from({ length: count }, (_, index) => Math.round((index * (files.length - 1)) / (count - 1)));
  return picked.flatMap((index) => files[index] ?? []);
}

/** The files that columns are inferred from. They are `complete` if the input has no others. */
export async function surveyedFiles(fileSet: FileSet): Promise<{ files: InputFile[]; complete: boolean }> {
  if (!fileSet.options.given.includes('sample_size'))
    return fileSet.input((await fileSet.input()).samples ? 0 : LISTED_FILES);
  return listedWhole(await fileSet.input(LIMITS.files + 1), fileSet.path);
}

async function candidatesOf(fileSet: FileSet): Promise<InputFile[]> {
  const { files, complete } = await surveyedFiles(fileSet);
  if (complete) return files;
  const { samples } = await fileSet.input();
  if (samples) return samples();
  const first = spread(files, FILES_OF_LONG_LISTING);
  const last = spread((await (await fileSet.input()).last?.()) ?? [], LAST_FILES);
  return [...first, ...last.filter((file) => !first.some(({ key }) => key === file.key))];
}

/** Chooses all the files if sample_size allows, and otherwise some. `budget` is the most bytes to read of each. */
function choose(files: InputFile[], fileSet: FileSet): { chosen: InputFile[]; budget: number } {
  const { sample_size: total } = fileSet.options;
  const values = fileSet.format.samplesValues(fileSet.options);
  const cost = files.reduce((sum, { size }) => sum + (values ? size : Math.min(size, HEADER_BYTES)), 0);
  if (cost <= total || files.length === 1) return { chosen: files, budget: total };
  const each = Math.min(cost / files.length, values ? SLICE_BYTES : HEADER_BYTES);
  const count = Math.min(files.length, Math.max(LEAST_FILES, Math.floor(total / each)));
  return { chosen: spread(files, count), budget: Math.ceil(total / count) };
}

export function tooManyColumns({ path, formatName }: FileSet): S3FileError {
  const more = declarationOf(formatName).hints?.tooManyColumns ?? '';
  return new S3FileError(
    SQLSTATE.tooManyColumns,
    `${path} has more columns than PostgreSQL's limit of ${LIMITS.columns}`,
    {
      hint: `List the ones that you need in columns. ${more}`.trim(),
    },
  );
}

/**
 * If the caller lists the columns, the sample only settles their spellings. The scan then checks each file that it
 * reads.
 */
const infersColumns = ({ options }: FileSet): boolean => options.columns === undefined && options.wanted === undefined;

async function sampleAll(fileSet: FileSet, files: InputFile[], context: Context, columns?: Named[]): Promise<Survey> {
  const { format, options } = fileSet;
  const infers = infersColumns(fileSet);
  const { chosen, budget } = choose(
    files.filter(({ size }) => size > 0 || files.length === 1),
    fileSet,
  );
  const pace = pacer(context.signal);
  const union = new Union(fileSet);
  let first: Sample | undefined;
  let whyEmpty: Sample['whyEmpty'];
  let [rows, bytes] = [0, 0];
  for await (const [file, seen] of samplesOf(fileSet, chosen, budget, context)) {
    const sample = columns && options.header ? namedByPosition(seen, columns) : seen;
    for (const { path, fields } of sample.tables ?? [{ path: pathOf(file), fields: sample.fields }])
      union.add(path, fields);
    if (!first || (first.fields.length === 0 && sample.fields.length > 0)) first = sample;
    whyEmpty ??= sample.whyEmpty;
    rows += sample.rows;
    bytes += file.size;
    if (union.size > LIMITS.columns && infers) throw tooManyColumns(fileSet);
    if (union.size > LIMITS.fields) break;
    await pace();
  }
  if (infers && !options.allow_missing_columns && !format.fieldsVary) union.requireOneKind();
  const fields = format.settle?.(union.fields(), options) ?? union.fields();
  return {
    fields: format.arrange?.(fields, options) ?? fields,
    detected: first?.detected ?? {},
    recordPath: options.recordPath ?? first?.recordPath,
    whyEmpty: fields.length === 0 ? whyEmpty : undefined,
    rowsPerByte: rows / Math.max(bytes, 1),
  };
}

/** With `columns`, files with a header and files without one count towards the same fields. */
export async function survey(fileSet: FileSet, context: Context, columns?: Named[]): Promise<Survey> {
  const candidates = await candidatesOf(fileSet);
  const declared = declaredSurvey(candidates, fileSet.options);
  if (declared) return declared;
  if (infersColumns(fileSet)) refuseNonData(candidates, await fileSet.input(), fileSet.options);
  const files = dataFiles(candidates, fileSet.options);
  const { shard: _, fingerprint: __, given, ...options } = fileSet.options;
  const named = given.filter((option) => option !== 'shard' && option !== 'fingerprint');
  const key = JSON.stringify([
    fileSet.store.id,
    fileSet.formatName,
    await fingerprintOf(files, context.signal),
    options,
    named,
    columns?.map(({ position }) => position),
  ]);
  const found =
    surveys.get(key) ??
    (await sampleAll(
      files.length > 1 ? await withRecordPath(fileSet, files, context) : fileSet,
      files,
      context,
      columns,
    ));
  surveys.set(key, found);
  return found;
}
