/**
 * Every loader argument, declared once with its type and default. The command line's flags
 * are made from this table; the SQL signatures, which the table-option validator reads, are
 * tested against it.
 */
import { closest, distance } from 'fastest-levenshtein';
import iconv from 'iconv-lite';
import { z } from 'zod';
import { badArgument, quoted } from './errors.js';
import { KB, MB } from './limits.js';

export const FORMATS = ['csv', 'json', 'xml', 'txt', 'parquet'] as const;
export type FormatName = (typeof FORMATS)[number];

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '\\': '\\' };
const UNITS: Record<string, number> = { '': 1, b: 1, kb: KB, mb: MB, gb: KB * MB, tb: MB * MB };

/** `'32MB'` as bytes, or NaN. */
export function parseSize(size: string): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/i.exec(size.trim()) ?? [];
  return Math.floor(Number(number) * (UNITS[unit.toLowerCase()] ?? Number.NaN));
}

// Table options and flags arrive as text, whatever their type.
export const text = z.union([z.string(), z.number().transform(String)], 'must be text');
const spelled = z.stringbool({
  truthy: ['true', 't', 'on', 'yes', 'y', '1'],
  falsy: ['false', 'f', 'off', 'no', 'n', '0'],
});
export const flag = z.union([z.boolean(), spelled], 'must be true or false');
const count = text.pipe(z.string().regex(/^\d{1,9}$/, 'must be a whole number, 0 or more')).transform(Number);
export const escaped = text.transform((value) =>
  value.replace(/\\(?:([nrt\\])|x(0[1-9a-fA-F]|[1-7][\da-fA-F]))/g, (_, letter: string, hex?: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[letter] ?? letter),
  ),
);
const character = text.refine((value) => /^[ -~]?$/.test(value), "must be one ASCII character, or ''");
const name = text.refine((value) => Buffer.byteLength(value) <= 63, 'must be at most 63 bytes');
export const choice = <T extends string>(...values: [T, ...T[]]): z.ZodType<T> =>
  text.transform((value) => value.toLowerCase()).pipe(z.enum(values, `must be one of ${values.join(', ')}`));

const SHAPE = {
  delimiter: escaped
    .refine((value) => /^[^\r\n]{1,16}$/.test(value), 'must be 1 to 16 characters, with no line break')
    .optional(),
  header: flag.default(true),
  quote: character.default('"'),
  escape: character.optional(),
  null_string: text.optional(),
  comment: text.default(''),
  skip_rows: count.optional(),
  skip_after_header: count.optional(),
  skip_footer: count.optional(),
  row_names: flag.optional(),
  skip_empty_rows: flag.default(true),
  pad_short_rows: flag.default(false),
  trim_spaces: flag.default(false),
  infer_types: flag.default(true),
  date_format: text.optional(),
  timestamp_format: text.optional(),
  decimal_separator: text.refine((value) => /^[^\d+-]$/u.test(value), 'must be one character').default('.'),
  thousands_separator: text.refine((value) => /^[^\d+-]?$/u.test(value), 'must be one character').default(''),

  additional_columns: text.default(''),
  records: text.default(''),
  extra_column: name.default(''),

  row_element: text.refine((value) => /^[^\s<>/]+$/.test(value), 'must be the name of an element').default('row'),
  include_text: flag.default(false),
  empty_as_null: flag.default(false),
  nested: choice('invalid', 'json').default('invalid'),

  line_break: escaped.refine((value) => value !== '', 'must not be empty').optional(),

  columns: text.optional(),
  encoding: text
    .refine((value) => iconv.encodingExists(value), 'must name an encoding, such as UTF-8, windows-1252 or UTF-16')
    .optional(),
  compression: choice('auto', 'gzip', 'zstd', 'bzip2', 'zip', 'none').default('auto'),
  keep_case: flag.default(false),
  invalid_row_column: name.optional(),
  invalid_reason_column: name.default(''),
  file_column: name.default(''),
  sample_size: text
    .transform((value) => (value.toLowerCase() === 'all' ? Number.MAX_SAFE_INTEGER : parseSize(value)))
    .refine((bytes) => bytes > 0, "must be a size such as '32MB', or 'all'")
    .default(32 * MB),
  version_id: text.optional(),
  allow_empty: flag.default(false),
  allow_missing_columns: flag.default(false),
  manifest: flag.default(false),
  shard: text
    .transform((value) => {
      const [, index, of] = /^\s*(\d{1,6})\s*\/\s*(\d{1,6})\s*$/.exec(value) ?? [];
      return { index: Number(index), of: Number(of) };
    })
    .refine(({ index, of }) => index >= 1 && index <= of, "must be 'k/n', with k from 1 to n")
    .default({ index: 1, of: 1 }),
  fingerprint: text.optional(),
};

const schema = z.object(SHAPE);
export type OptionName = keyof typeof SHAPE;

export interface Options extends z.infer<typeof schema> {
  /** Those that the caller passed. They are obeyed, where a default gives way to what a file proves. */
  given: OptionName[];
  /** For a format with a `recordOption` that was not given: its value, once settled for the whole input. */
  recordPath?: string;
  /** In a scan: what to look for in the files, for each column that they fill. */
  wanted?: string[];
  /** The columns of `wanted` were listed by the caller, rather than inferred. */
  listed?: boolean;
}

const CONVERSION = ['date_format', 'timestamp_format', 'decimal_separator', 'thousands_separator'] as const;
const COMMON = [
  'columns',
  'keep_case',
  'invalid_row_column',
  'invalid_reason_column',
  'file_column',
  'sample_size',
  'version_id',
  'allow_empty',
  'allow_missing_columns',
  'manifest',
  'shard',
  'fingerprint',
  'infer_types',
] as const;

const loader = (...own: OptionName[]): OptionName[] => [...new Set([...own, ...COMMON])];

/** Each loader's arguments between `path` and `options`, in the order of its signature. */
export const ARGUMENTS: Record<FormatName, OptionName[]> = {
  csv: loader(
    'delimiter',
    'header',
    'encoding',
    'quote',
    'escape',
    'null_string',
    'comment',
    'skip_rows',
    'skip_empty_rows',
    'pad_short_rows',
    'trim_spaces',
    'infer_types',
    ...CONVERSION,
    'compression',
    'skip_after_header',
    'skip_footer',
    'row_names',
  ),
  json: loader(
    'encoding',
    'additional_columns',
    'records',
    'extra_column',
    ...CONVERSION,
    'compression',
    'null_string',
  ),
  xml: loader(
    'row_element',
    'include_text',
    'empty_as_null',
    'invalid_row_column',
    'encoding',
    'nested',
    ...CONVERSION,
    'compression',
    'null_string',
  ),
  txt: loader('line_break', 'encoding', 'compression'),
  parquet: loader(),
};

export function sqlTypeOf(option: OptionName): 'boolean' | 'integer' | 'text' {
  if (option.startsWith('skip_') && option !== 'skip_empty_rows') return 'integer';
  return option === 'row_names' || typeof SHAPE[option].parse(undefined) === 'boolean' ? 'boolean' : 'text';
}

export function nearestSpelling(word: string, known: readonly string[]): string | undefined {
  const nearest = closest(word, known);
  return distance(word, nearest) <= Math.max(2, word.length / 3) ? nearest : undefined;
}

function requireKnown(option: string, format: FormatName): void {
  const known: readonly string[] = ARGUMENTS[format];
  if (known.includes(option)) return;
  const nearest = option in SHAPE ? undefined : nearestSpelling(option, known);
  throw badArgument(
    `${quoted(option)} is not an option for ${format} files`,
    nearest ? `Perhaps you meant "${nearest}".` : `The options are ${known.join(', ')}.`,
  );
}

function requireConsistent(options: Options): void {
  const { delimiter, quote, decimal_separator, thousands_separator } = options;
  if (quote && delimiter?.includes(quote)) throw badArgument('delimiter must not contain the quote');
  if (options.escape && delimiter?.includes(options.escape)) throw badArgument('delimiter must not contain the escape');
  if (decimal_separator === thousands_separator) {
    throw badArgument(
      'decimal_separator and thousands_separator must differ',
      "For 1.234,5, also pass decimal_separator => ','.",
    );
  }
  const added = [options.invalid_row_column, options.invalid_reason_column, options.file_column, options.extra_column];
  const repeated = added.find((column, index) => column && added.indexOf(column) !== index);
  if (repeated) throw badArgument(`two arguments both add a column named ${quoted(repeated)}`);
}

/** Checks a call's arguments and fills in the defaults. NULL stands for the default. */
export function parseOptions(format: FormatName, given: Record<string, unknown>): Options {
  const present = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null && value !== undefined),
  );
  for (const option of Object.keys(present)) requireKnown(option, format);
  const parsed = schema.safeParse(present);
  if (!parsed.success) {
    const option = String(parsed.error.issues[0]?.path[0]);
    throw badArgument(`${option} ${parsed.error.issues[0]?.message}, not ${quoted(String(present[option]))}`);
  }
  const options = { ...parsed.data, given: Object.keys(present).sort() as OptionName[] };
  requireConsistent(options);
  return options;
}
