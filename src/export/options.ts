/** The arguments of an export, which the SQL function and the command line share. A format's own are its writer's. */
import { z } from 'zod';
import { badArgument, quoted, type S3FileError } from '../errors.js';
import { CODECS, type Codec } from '../formats/compression/compress.js';
import { formatByExtension } from '../formats/index.js';
import type { Writer } from '../formats/writing/writer.js';
import { KB, MB } from '../limits.js';
import { choice, type FormatName, flag, nearestSpelling, parseSize, text } from '../options.js';
import { parseNames } from '../sources/files/inference/listed.js';
import { parsePath } from '../store/location.js';
import { allWriters, writableFormats, writerOf } from './writers.js';

const GB = KB * MB;

const ARGUMENTS = z.object({
  format: text.optional(),
  compression: choice(...CODECS).optional(),
  partition_by: text.optional(),
  max_file_size: text
    .transform(parseSize)
    .refine((bytes) => bytes >= KB && bytes <= 64 * GB, "must be a size from '1kB' to '64GB'")
    .optional(),
  append: flag.default(false),
  overwrite_partitions: flag.default(false),
  overwrite: flag.default(false),
});

const MODES = ['append', 'overwrite_partitions', 'overwrite'] as const;

/** What becomes of the rows that are there already. With 'create' there may be none. */
export type Mode = (typeof MODES)[number] | 'create';

export interface UnloadOptions {
  format: FormatName;
  compression: Codec;
  /** The format's own, as its writer parsed them. */
  options: unknown;
  isFolder: boolean;
  partitionBy: string[];
  maxFileBytes: number;
  mode: Mode;
}

/** Such as "a, b or c". */
const anyOf = (words: string[]): string => words.join(', ').replace(/, (?=[^,]*$)/, ' or ');
const anyValueOf = (values: string[]): string => anyOf(values.map((value) => `'${value}'`));
const titlesOf = (writers: Writer[]): string => anyOf(writers.map(({ title }) => title));

function parse<Schema extends z.ZodType>(schema: Schema, given: Record<string, unknown>): z.infer<Schema> {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const option = String(error.issues[0]?.path[0]);
  throw badArgument(`${option} ${error.issues[0]?.message}, not ${quoted(String(given[option]))}`);
}

/** For an option that the chosen format does not take. */
async function unexpectedOption(option: string): Promise<S3FileError> {
  const writers = await allWriters();
  const takers = writers.filter((writer) => Object.hasOwn(writer.arguments, option));
  if (takers.length > 0) return badArgument(`${option} is only for ${titlesOf(takers)}`);
  const known = [...new Set([ARGUMENTS.shape, ...writers.map((writer) => writer.arguments)].flatMap(Object.keys))];
  const nearest = nearestSpelling(option, known);
  return badArgument(
    `${quoted(option)} is not an option of unload`,
    nearest ? `Perhaps you meant "${nearest}".` : `The options are ${known.join(', ')}.`,
  );
}

/** A format may also be named by one of its extensions, such as 'jsonl'. */
async function formatOf(path: string, named: string | undefined): Promise<FormatName> {
  const format = formatByExtension(named === undefined ? path : `.${named.replaceAll('.', '')}`);
  if (format && writableFormats().includes(format)) return format;
  const formats = anyValueOf(writableFormats());
  if (named !== undefined) throw badArgument(`format must be ${formats}, not ${quoted(named)}`);
  const message = `cannot tell from ${path} whether to write ${titlesOf(await allWriters())}`;
  throw badArgument(message, `Set format to ${formats}.`);
}

function compressionByExtension(path: string): Codec | undefined {
  if (/\.(bz2|zip)$/i.test(path))
    throw badArgument(`${path} names a compression that cannot be written`, 'End the path in .gz or .zst.');
  if (/\.gz(ip)?$/i.test(path)) return 'gzip';
  return /\.zstd?$/i.test(path) ? 'zstd' : undefined;
}

async function compressionOf(path: string, writer: Writer, named: Codec | undefined): Promise<Codec> {
  const codec = named ?? (writer.compressesWholeFile ? compressionByExtension(path) : undefined) ?? writer.codecs[0];
  if (writer.codecs.includes(codec)) return codec;
  const takers = (await allWriters()).filter(({ codecs }) => codecs.includes(codec));
  throw badArgument(`compression ${codec} is only for ${titlesOf(takers)}`, `Use ${anyValueOf(writer.codecs)}.`);
}

function modeOf(given: z.infer<typeof ARGUMENTS>, isFolder: boolean): Mode {
  const [mode, another] = MODES.filter((each) => given[each]);
  if (mode && mode !== 'overwrite' && !isFolder) {
    const hint = 'An object can only be replaced whole. End the path with a slash, and each export adds its own files.';
    throw badArgument(`${mode} needs the path of a folder`, hint);
  }
  if (another) throw badArgument(`${mode} and ${another} cannot go together`, 'Choose one of them.');
  if (mode === 'overwrite_partitions' && given.partition_by === undefined)
    throw badArgument(`${mode} needs partition_by`, 'Name the columns that the export is partitioned by.');
  return mode ?? 'create';
}

/** NULL stands for an option's default. */
export async function parseUnloadOptions(path: string, all: Record<string, unknown>): Promise<UnloadOptions> {
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null && value !== undefined));
  const common = parse(ARGUMENTS, given);
  const { key } = parsePath(path);
  const isFolder = key === '' || key.endsWith('/');
  const mode = modeOf(common, isFolder);
  const format = await formatOf(path, common.format);
  const writer = await writerOf(format);

  const known = Object.keys({ ...ARGUMENTS.shape, ...writer.arguments });
  const unexpected = Object.keys(given).find((option) => !known.includes(option));
  if (unexpected !== undefined) throw await unexpectedOption(unexpected);
  const needsFolder = !isFolder && ['partition_by', 'max_file_size'].find((option) => option in given);
  if (needsFolder) throw badArgument(`${needsFolder} needs the path of a folder`, 'End the path with a slash.');

  return {
    format,
    options: writer.parseOptions(parse(z.object(writer.arguments), given), key),
    compression: await compressionOf(path, writer, common.compression),
    isFolder,
    partitionBy: common.partition_by === undefined ? [] : parseNames(common.partition_by, 'partition_by'),
    maxFileBytes: common.max_file_size ?? (isFolder ? GB : Number.POSITIVE_INFINITY),
    mode,
  };
}
