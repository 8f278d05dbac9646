/** Divides the options of a COPY between PostgreSQL and the sidecar. Each goes to one of them, or is refused here. */
import { badArgument, S3FileError, SQLSTATE } from '../errors.js';
import { takesArgument } from '../formats/arguments.js';
import { copyOutputType } from '../formats/csv/copy-output.js';
import { formatNames } from '../formats/index.js';
import { flag, type OptionName } from '../options.js';
import { isFolderKey } from '../store/keys.js';
import { parsePath } from '../store/location.js';
import type { Dialect } from './exported.js';
import { type CopyFormat, FILE_OPTIONS, isPostgresFormat, only } from './format.js';

/** A statement's options, apart from FORMAT. */
export type Given = Record<string, string>;

/** fdw/copy_plan.c reads this. */
export interface CopyPlan {
  /** PostgreSQL parses or writes the bytes. */
  byPostgres: boolean;
  /** The names of the statement's options that PostgreSQL is to check and obey, and more options for it. */
  kept: string[];
  added: { name: string; value: string }[];
  /** For the next request. A role needs the loader of this format to read. */
  format: string;
  options: Record<string, unknown>;
  /** If PostgreSQL writes the bytes: the type of the one column in which it is to send them. */
  outputType?: string;
}

/** PostgreSQL's options that say how its own formats are spelled. */
const DIALECT_OPTIONS = ['quote', 'escape', 'force_quote', 'force_null', 'force_not_null', 'default'];
/** Those that say nothing about the file. */
const LOADING_OPTIONS = ['freeze', 'log_verbosity'];
const EXPORT_OPTIONS = ['compression', 'overwrite', 'append', 'overwrite_partitions', 'partition_by', 'max_file_size'];

/** What a loader would otherwise detect. A header is matched by name, so a row that is taken for one is an error. */
const UNGUESSED: Partial<Record<OptionName, unknown>> = {
  header: true,
  skip_rows: 0,
  skip_after_header: 0,
  skip_footer: 0,
};

const unsupported = (message: string, hint?: string): S3FileError =>
  new S3FileError(SQLSTATE.featureNotSupported, message, { hint });

function refuseAny(given: Given, names: string[], where: string, hint?: string): void {
  const name = names.find((each) => each in given);
  if (name) throw unsupported(`COPY ${name.toUpperCase()} cannot be used ${where}`, hint);
}

const without = (given: Given, names: string[]): Given =>
  only(
    given,
    Object.keys(given).filter((name) => !names.includes(name)),
  );

/** COPY's NULL is the functions' null_string. */
function withNullString({ null: spelled, ...rest }: Given): Given {
  if (spelled === undefined) return rest;
  if ('null_string' in rest) throw badArgument('NULL and NULL_STRING are one option, so give only one of them');
  return { ...rest, null_string: spelled };
}

function byPostgres({ name, delimiter }: CopyFormat, given: Given, ours: string[]): CopyPlan {
  const added = [{ name: 'format', value: name }];
  if (delimiter && !('delimiter' in given)) added.push({ name: 'delimiter', value: delimiter });
  const kept = Object.keys(without(given, ours));
  return { byPostgres: true, kept, added, format: 'csv', options: only(given, ours) };
}

/** PostgreSQL refuses a HEADER that is neither a boolean nor MATCH. */
const hasHeader = ({ header }: Given): boolean => header !== undefined && (flag.safeParse(header).data ?? true);

const dialectOf = (format: CopyFormat, given: Given): Dialect => ({
  header: hasHeader(given),
  delimiter: given.delimiter ?? format.delimiter ?? ',',
  null_string: given.null ?? '',
  namesEncoding: 'encoding' in given,
});

export function planFrom(format: CopyFormat, given: Given): CopyPlan {
  if (isPostgresFormat(format)) {
    const plan = byPostgres(format, given, FILE_OPTIONS);
    return format.name === 'csv' ? { ...plan, options: { ...plan.options, dialect: dialectOf(format, given) } } : plan;
  }
  const { name } = format;
  const where = `with format ${name}`;
  const stops = given.on_error?.toLowerCase() === 'stop';
  refuseAny(given, ['delimiter', ...DIALECT_OPTIONS], where);
  refuseAny(given, ['columns', 'additional_columns'], where, 'List the columns after the name of the table.');
  refuseAny(
    given,
    stops ? ['reject_limit'] : ['on_error', 'reject_limit'],
    where,
    'To keep bad rows in a column of the table, use INVALID_ROW_COLUMN. s3file.ingest can also set them aside.',
  );
  const unguessed = Object.entries(UNGUESSED).filter(
    ([option]) => formatNames().includes(name) && takesArgument(name, option),
  );
  return {
    byPostgres: false,
    kept: Object.keys(only(given, LOADING_OPTIONS)),
    added: [],
    format: name,
    options: { ...Object.fromEntries(unguessed), ...withNullString(without(given, [...LOADING_OPTIONS, 'on_error'])) },
  };
}

/** A folder is an export with a manifest, which only the sidecar's writers make. */
function planExport(format: CopyFormat, given: Given, defaults: Given): CopyPlan {
  const { name, delimiter } = format;
  if (name !== 'csv' && isPostgresFormat(format))
    throw unsupported(`COPY cannot write format ${name} to a folder`, 'Name one object, or use FORMAT csv.');
  const isUtf8 = /^utf-?8$/i.test(given.encoding ?? 'utf8');
  refuseAny(
    given,
    isUtf8 ? DIALECT_OPTIONS : [...DIALECT_OPTIONS, 'encoding'],
    name === 'csv' ? 'with a folder' : `with format ${name}`,
    name === 'csv' ? 'Name one object, which takes all the options of COPY.' : undefined,
  );
  refuseAny(given, [...LOADING_OPTIONS, 'on_error', 'reject_limit'], 'with COPY TO');
  const implied = name === 'csv' ? { header: false, delimiter } : {};
  const options = { ...defaults, ...implied, ...withNullString(without(given, ['encoding'])), format: name };
  return { byPostgres: false, kept: [], added: [], format: name, options };
}

/** As in any COPY, a file that is there is replaced. A folder's export is replaced only on request. */
export function planTo(path: string, format: CopyFormat | undefined, given: Given): CopyPlan {
  if (!format) throw badArgument(`cannot tell from ${path} which format to write`, 'Set FORMAT, such as to parquet.');
  if (isFolderKey(parsePath(path).key)) return planExport(format, given, {});
  if (!isPostgresFormat(format)) return planExport(format, given, { overwrite: 'true' });
  const plan = byPostgres(format, given, EXPORT_OPTIONS);
  return {
    ...plan,
    options: { overwrite: true, ...plan.options, format: 'csv', header: hasHeader(given) },
    outputType: copyOutputType(format.name, { delimiter: format.delimiter, ...given }),
  };
}
