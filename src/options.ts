/**
 * The loaders' settings that several formats share. A format declares its own in its folder. The named argument, the
 * key in `options`, the table option and the command's flag are all made from a setting's one declaration.
 */
import { closest, distance } from 'fastest-levenshtein';
import iconv from 'iconv-lite';
import { z } from 'zod';
import { KB, MB } from './limits.js';

/** The name of a format in src/formats/index.ts. */
export type FormatName = string;

export const RELEASES = ['0.1.0', '0.2.0'] as const;
export type Release = (typeof RELEASES)[number];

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
export const count = text.pipe(z.string().regex(/^\d{1,9}$/, 'must be a whole number, 0 or more')).transform(Number);
export const escaped = text.transform((value) =>
  value.replace(/\\(?:([nrt\\])|x(0[1-9a-fA-F]|[1-7][\da-fA-F]))/g, (_, letter: string, hex?: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[letter] ?? letter),
  ),
);
export const name = text.refine((value) => Buffer.byteLength(value) <= 63, 'must be at most 63 bytes');
export const choice = <T extends string>(...values: [T, ...T[]]): z.ZodType<T> =>
  text.transform((value) => value.toLowerCase()).pipe(z.enum(values, `must be one of ${values.join(', ')}`));

export interface Setting<Schema extends z.ZodType = z.ZodType> {
  sqlType: 'boolean' | 'integer' | 'bigint' | 'text' | 'timestamptz';
  schema: Schema;
}

export function setting<Schema extends z.ZodType>(sqlType: Setting['sqlType'], schema: Schema): Setting<Schema> {
  return { sqlType, schema };
}

export type ValuesOf<Table extends Record<string, Setting>> = {
  [Name in keyof Table]: z.output<Table[Name]['schema']>;
};

export const SHARED_SETTINGS = {
  header: setting('boolean', flag.default(true)),
  null_string: setting('text', text.optional()),
  infer_types: setting('boolean', flag.default(true)),
  date_format: setting('text', text.optional()),
  timestamp_format: setting('text', text.optional()),
  decimal_separator: setting(
    'text',
    text.refine((value) => /^[^\d+-]$/u.test(value), 'must be one character').default('.'),
  ),
  thousands_separator: setting(
    'text',
    text.refine((value) => /^[^\d+-]?$/u.test(value), 'must be one character').default(''),
  ),
  additional_columns: setting('text', text.default('')),
  records: setting('text', text.default('')),
  extra_column: setting('text', name.default('')),
  encoding: setting(
    'text',
    text
      .refine((value) => iconv.encodingExists(value), 'must name an encoding, such as UTF-8, windows-1252 or UTF-16')
      .optional(),
  ),
  compression: setting(
    'text',
    choice('auto', 'gzip', 'zstd', 'bzip2', 'xz', 'lz4', 'snappy', 'zip', 'none').default('auto'),
  ),
  columns: setting('text', text.optional()),
  keep_case: setting('boolean', flag.default(false)),
  invalid_row_column: setting('text', name.optional()),
  invalid_reason_column: setting('text', name.default('')),
  file_column: setting('text', name.default('')),
  sample_size: setting(
    'text',
    text
      .transform((value) => (value.toLowerCase() === 'all' ? Number.MAX_SAFE_INTEGER : parseSize(value)))
      .refine((bytes) => bytes > 0, "must be a size such as '32MB', or 'all'")
      .default(32 * MB),
  ),
  version_id: setting('text', text.optional()),
  allow_empty: setting('boolean', flag.default(false)),
  allow_missing_columns: setting('boolean', flag.default(false)),
  manifest: setting('boolean', flag.default(false)),
  shard: setting(
    'text',
    text
      .transform((value) => {
        const [, index, of] = /^\s*(\d{1,6})\s*\/\s*(\d{1,6})\s*$/.exec(value) ?? [];
        return { index: Number(index), of: Number(of) };
      })
      .refine(({ index, of }) => index >= 1 && index <= of, "must be 'k/n', with k from 1 to n")
      .default({ index: 1, of: 1 }),
  ),
  fingerprint: setting('text', text.optional()),
  member: setting('text', text.optional()),
  folders: setting('text', text.optional()),
};

/** The value of every setting. A format's declaration adds its own settings to this interface. */
export interface Settings extends ValuesOf<typeof SHARED_SETTINGS> {}
export type OptionName = keyof Settings;

export interface Options extends Settings {
  /** The settings that the caller passed. They are always obeyed, whereas a default gives way to what a file proves. */
  given: OptionName[];
  /** For a format with a `recordOption` that was not given: its value, once settled for the whole input. */
  recordPath?: string;
  /** In a scan: what to look for in the files, for each column that they fill. */
  wanted?: string[];
  /** The columns of `wanted` were listed by the caller, rather than inferred. */
  listed?: boolean;
  /** In a load into a table: all its columns. A field may then differ from its column in its separators too. */
  tableColumns?: string[];
  /** From the format's declaration. */
  awsService?: string;
}

export function nearestSpelling(word: string, known: readonly string[]): string | undefined {
  const nearest = closest(word, known);
  return distance(word, nearest) <= Math.max(2, word.length / 3) ? nearest : undefined;
}
