import type { FormatName } from '../options.js';
import type { Format } from './format.js';
import { streamFormat } from './stream/format.js';
import { formatOfNamedFields } from './stream/unmatched.js';

/** Loaded on first use, so that a thread holds only the libraries that it needs. */
const FORMATS: Record<FormatName, () => Promise<Format>> = {
  csv: async () => (await import('./csv/index.js')).csv,
  json: async () => formatOfNamedFields((await import('./json/index.js')).jsonGrammar),
  xml: async () => formatOfNamedFields((await import('./xml/index.js')).xmlGrammar),
  txt: async () => streamFormat((await import('./txt/index.js')).textGrammar),
  parquet: async () => (await import('./parquet/index.js')).parquet,
};

const loaded = new Map<FormatName, Promise<Format>>();

export function formatNamed(name: FormatName): Promise<Format> {
  const format = loaded.get(name) ?? FORMATS[name]();
  loaded.set(name, format);
  return format;
}

const EXTENSIONS: [RegExp, FormatName][] = [
  [/\.(csv|tsv|psv|tab)$/i, 'csv'],
  [/\.(json|jsonl|ndjson|geojson)$/i, 'json'],
  [/\.(xml|rss|atom)$/i, 'xml'],
  [/\.(txt|log)$/i, 'txt'],
  [/\.(parquet|parq|pq)$/i, 'parquet'],
];

export const COMPRESSED_EXTENSION = /\.(gz|gzip|zst|zstd|bz2|zip)$/i;

export function formatByExtension(key: string): FormatName | undefined {
  const name = key.replace(COMPRESSED_EXTENSION, '');
  return EXTENSIONS.find(([extension]) => extension.test(name))?.[1];
}
