/** The arguments of an export, which the SQL function and the command line share. */
import { z } from 'zod';
import { badArgument, quoted } from '../errors.js';
import { formatByExtension } from '../formats/index.js';
import { KB, MB } from '../limits.js';
import { choice, escaped, flag, nearestSpelling, parseSize, text } from '../options.js';
import { parseNames } from '../sources/files/inference/listed.js';
import { parsePath } from '../store/location.js';

export type Compression = 'none' | 'gzip' | 'zstd' | 'snappy';

const GB = KB * MB;

const SHAPE = {
  format: choice('parquet', 'csv', 'json', 'jsonl', 'ndjson').optional(),
  compression: choice('none', 'gzip', 'zstd', 'snappy').optional(),
  partition_by: text.optional(),
  max_file_size: text
    .transform(parseSize)
    .refine((bytes) => bytes >= KB && bytes <= 64 * GB, "must be a size from '1kB' to '64GB'")
    .optional(),
  overwrite: flag.default(false),
  header: flag.default(true),
  delimiter: escaped
    .refine((value) => /^[\t -!#-/:-@[-`{-~]$/.test(value), 'must be a tab, a space or one mark other than the quote')
    .optional(),
  null_string: text.refine((value) => !/["\r\n]/.test(value), 'must hold no quote or line break').default(''),
  escape_formulae: flag.default(false),
};

const schema = z.object(SHAPE);
const CSV_ONLY = ['header', 'delimiter', 'null_string', 'escape_formulae'];

export interface UnloadOptions {
  format: 'parquet' | 'csv' | 'json';
  compression: Compression;
  isFolder: boolean;
  partitionBy: string[];
  maxFileBytes: number;
  overwrite: boolean;
  header: boolean;
  delimiter: string;
  nullString: string;
  escapeFormulae: boolean;
}

function check(given: Record<string, unknown>): z.infer<typeof schema> {
  const known = Object.keys(SHAPE);
  const unknown = Object.keys(given).find((option) => !known.includes(option));
  if (unknown !== undefined) {
    const nearest = nearestSpelling(unknown, known);
    throw badArgument(
      `${quoted(unknown)} is not an option of unload`,
      nearest ? `Perhaps you meant "${nearest}".` : `The options are ${known.join(', ')}.`,
    );
  }
  const { data, error } = schema.safeParse(given);
  if (data) return data;
  const option = String(error.issues[0]?.path[0]);
  throw badArgument(`${option} ${error.issues[0]?.message}, not ${quoted(String(given[option]))}`);
}

function formatOf(path: string, named: string | undefined): UnloadOptions['format'] {
  const format = formatByExtension(named === undefined ? path : `.${named}`);
  if (format === 'parquet' || format === 'csv' || format === 'json') return format;
  throw badArgument(
    `cannot tell from ${path} whether to write Parquet, CSV or JSON Lines`,
    "Set format to 'parquet', 'csv' or 'json'.",
  );
}

function compressionOf(path: string, format: string, named: Compression | undefined): Compression {
  if (format === 'parquet') return named ?? 'snappy';
  if (named === 'snappy') throw badArgument('compression snappy is only for Parquet', "Use 'gzip' or 'zstd'.");
  if (named) return named;
  if (/\.(bz2|zip)$/i.test(path))
    throw badArgument(`${path} names a compression that cannot be written`, 'End the path in .gz or .zst.');
  return /\.gz(ip)?$/i.test(path) ? 'gzip' : /\.zstd?$/i.test(path) ? 'zstd' : 'none';
}

/** NULL stands for an option's default. */
export function parseUnloadOptions(path: string, all: Record<string, unknown>): UnloadOptions {
  const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null && value !== undefined));
  const options = check(given);
  const { key } = parsePath(path);
  const isFolder = key === '' || key.endsWith('/');
  const format = formatOf(path, options.format);

  const misplaced = format !== 'csv' && CSV_ONLY.find((option) => option in given);
  if (misplaced) throw badArgument(`${misplaced} is only for CSV`);
  const splits = !isFolder && ['partition_by', 'max_file_size'].find((option) => option in given);
  if (splits) throw badArgument(`${splits} needs the path of a folder`, 'End the path with a slash.');
  const delimiter =
    options.delimiter ?? (/\.(tsv|tab)(\.\w+)?$/i.test(key) ? '\t' : /\.psv(\.\w+)?$/i.test(key) ? '|' : ',');
  if (options.null_string.includes(delimiter)) throw badArgument('null_string must not contain the delimiter');

  return {
    format,
    compression: compressionOf(path, format, options.compression),
    isFolder,
    partitionBy: options.partition_by === undefined ? [] : parseNames(options.partition_by, 'partition_by'),
    maxFileBytes: options.max_file_size ?? (isFolder ? GB : Number.POSITIVE_INFINITY),
    overwrite: options.overwrite,
    header: options.header,
    delimiter,
    nullString: options.null_string,
    escapeFormulae: options.escape_formulae,
  };
}
