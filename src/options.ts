/**
 * Every setting of the loaders, declared once. The named argument, the key in `options`, the table
 * option and the flag all come from this table: src/tools/install/signatures.ts writes the SQL, and the
 * validator of table options reads the signatures.
 */
import { closest, distance } from 'fastest-levenshtein';
import iconv from 'iconv-lite';
import { z } from 'zod';
import { badArgument, quoted } from './errors.js';
import { KB, MB } from './limits.js';

export const FORMATS = ['csv', 'json', 'xml', 'txt', 'parquet'] as const;
export type FormatName = (typeof FORMATS)[number];

export const RELEASES = ['0.1.0', '0.2.0'] as const;
export type Release = (typeof RELEASES)[number];

/** The release that brought each format's loader. */
export const LOADER_SINCE: Record<FormatName, Release> = {
  csv: '0.1.0',
  json: '0.1.0',
  xml: '0.1.0',
  txt: '0.1.0',
  parquet: '0.1.0',
};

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

/** The formats that take a setting, under the release from which they do. */
type Since = Partial<Record<Release, readonly FormatName[]>>;

export interface Setting<Schema extends z.ZodType = z.ZodType> {
  sqlType: 'boolean' | 'integer' | 'text';
  since: Since;
  schema: Schema;
}

const setting = <Schema extends z.ZodType>(
  sqlType: Setting['sqlType'],
  since: Since,
  schema: Schema,
): Setting<Schema> => ({
  sqlType,
  since,
  schema,
});

const CSV: Since = { '0.1.0': ['csv'] };
const JSON_FILES: Since = { '0.1.0': ['json'] };
const XML: Since = { '0.1.0': ['xml'] };
const CONVERTED: Since = { '0.1.0': ['csv', 'json', 'xml'] };
const TEXTUAL: Since = { '0.1.0': ['csv', 'json', 'xml', 'txt'] };
const ALL: Since = { '0.1.0': FORMATS };

/** A release appends its arguments to the signatures in this order, so the order of released ones must not change. */
export const SETTINGS = {
  delimiter: setting(
    'text',
    CSV,
    escaped
      .refine((value) => /^[^\r\n]{1,16}$/.test(value), 'must be 1 to 16 characters, with no line break')
      .optional(),
  ),
  header: setting('boolean', { ...CSV, '0.2.0': ['json'] }, flag.default(true)),
  quote: setting('text', CSV, character.default('"')),
  escape: setting('text', CSV, character.optional()),
  null_string: setting('text', { ...CSV, '0.2.0': ['json', 'xml'] }, text.optional()),
  comment: setting('text', CSV, text.default('')),
  skip_rows: setting('integer', CSV, count.optional()),
  skip_after_header: setting('integer', { '0.2.0': ['csv'] }, count.optional()),
  skip_footer: setting('integer', { '0.2.0': ['csv'] }, count.optional()),
  row_names: setting('boolean', { '0.2.0': ['csv'] }, flag.optional()),
  skip_empty_rows: setting('boolean', CSV, flag.default(true)),
  pad_short_rows: setting('boolean', CSV, flag.default(false)),
  trim_spaces: setting('boolean', CSV, flag.default(false)),
  infer_types: setting('boolean', { ...CSV, '0.2.0': FORMATS }, flag.default(true)),
  date_format: setting('text', CONVERTED, text.optional()),
  timestamp_format: setting('text', CONVERTED, text.optional()),
  decimal_separator: setting(
    'text',
    CONVERTED,
    text.refine((value) => /^[^\d+-]$/u.test(value), 'must be one character').default('.'),
  ),
  thousands_separator: setting(
    'text',
    CONVERTED,
    text.refine((value) => /^[^\d+-]?$/u.test(value), 'must be one character').default(''),
  ),

  additional_columns: setting('text', JSON_FILES, text.default('')),
  records: setting('text', JSON_FILES, text.default('')),
  extra_column: setting('text', JSON_FILES, name.default('')),

  row_element: setting(
    'text',
    XML,
    text.refine((value) => /^[^\s<>/]+$/.test(value), 'must be the name of an element').default('row'),
  ),
  include_text: setting('boolean', XML, flag.default(false)),
  empty_as_null: setting('boolean', XML, flag.default(false)),
  nested: setting('text', XML, choice('invalid', 'json').default('invalid')),

  line_break: setting(
    'text',
    { '0.1.0': ['txt'] },
    escaped.refine((value) => value !== '', 'must not be empty').optional(),
  ),

  encoding: setting(
    'text',
    TEXTUAL,
    text
      .refine((value) => iconv.encodingExists(value), 'must name an encoding, such as UTF-8, windows-1252 or UTF-16')
      .optional(),
  ),
  compression: setting('text', TEXTUAL, choice('auto', 'gzip', 'zstd', 'bzip2', 'zip', 'none').default('auto')),
  columns: setting('text', ALL, text.optional()),
  keep_case: setting('boolean', ALL, flag.default(false)),
  invalid_row_column: setting('text', ALL, name.optional()),
  invalid_reason_column: setting('text', ALL, name.default('')),
  file_column: setting('text', ALL, name.default('')),
  sample_size: setting(
    'text',
    ALL,
    text
      .transform((value) => (value.toLowerCase() === 'all' ? Number.MAX_SAFE_INTEGER : parseSize(value)))
      .refine((bytes) => bytes > 0, "must be a size such as '32MB', or 'all'")
      .default(32 * MB),
  ),
  version_id: setting('text', ALL, text.optional()),
  allow_empty: setting('boolean', ALL, flag.default(false)),
  allow_missing_columns: setting('boolean', ALL, flag.default(false)),
  manifest: setting('boolean', ALL, flag.default(false)),
  shard: setting(
    'text',
    ALL,
    text
      .transform((value) => {
        const [, index, of] = /^\s*(\d{1,6})\s*\/\s*(\d{1,6})\s*$/.exec(value) ?? [];
        return { index: Number(index), of: Number(of) };
      })
      .refine(({ index, of }) => index >= 1 && index <= of, "must be 'k/n', with k from 1 to n")
      .default({ index: 1, of: 1 }),
  ),
  fingerprint: setting('text', ALL, text.optional()),
};

export type OptionName = keyof typeof SETTINGS;
export const OPTION_NAMES = Object.keys(SETTINGS) as OptionName[];

const schema = z.object(
  Object.fromEntries(OPTION_NAMES.map((option) => [option, SETTINGS[option].schema])) as {
    [Name in OptionName]: (typeof SETTINGS)[Name]['schema'];
  },
);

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

/** The settings that a format's loader has in a release, or none if the loader is younger. */
export function argumentsIn(release: Release, format: FormatName): OptionName[] {
  const soFar = RELEASES.slice(0, RELEASES.indexOf(release) + 1);
  if (!soFar.includes(LOADER_SINCE[format])) return [];
  return OPTION_NAMES.filter((option) => soFar.some((each) => SETTINGS[option].since[each]?.includes(format)));
}

/** The settings that each format takes. */
export const ARGUMENTS = Object.fromEntries(
  FORMATS.map((format) => [
    format,
    OPTION_NAMES.filter((option) => Object.values(SETTINGS[option].since).flat().includes(format)),
  ]),
) as Record<FormatName, OptionName[]>;

export function nearestSpelling(word: string, known: readonly string[]): string | undefined {
  const nearest = closest(word, known);
  return distance(word, nearest) <= Math.max(2, word.length / 3) ? nearest : undefined;
}

function requireKnown(option: string, format: FormatName): void {
  const known: readonly string[] = ARGUMENTS[format];
  if (known.includes(option)) return;
  const nearest = option in SETTINGS ? undefined : nearestSpelling(option, known);
  throw badArgument(
    `${quoted(option)} is not an option for ${format} files`,
    nearest ? `Perhaps you meant "${nearest}".` : `The options are ${known.join(', ')}.`,
  );
}

function requireConsistent(options: Options): void {
  const { delimiter, quote, decimal_separator, thousands_separator } = options;
  if (quote && delimiter?.includes(quote)) throw badArgument('delimiter must not contain the quote');
  if (options.escape && delimiter?.includes(options.escape)) throw badArgument('delimiter must not contain the escape');
  if (decimal_separator === thousands_separator)
    throw badArgument('decimal_separator and thousands_separator must differ');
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
  // Where a point groups thousands, the decimal mark can only be a comma.
  if (present.thousands_separator === '.') present.decimal_separator ??= ',';
  const parsed = schema.safeParse(present);
  if (!parsed.success) {
    const option = String(parsed.error.issues[0]?.path[0]);
    throw badArgument(`${option} ${parsed.error.issues[0]?.message}, not ${quoted(String(present[option]))}`);
  }
  const options = { ...parsed.data, given: Object.keys(present).sort() as OptionName[] };
  requireConsistent(options);
  return options;
}
