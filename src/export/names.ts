/** The keys in an export's folder. src/sources/files/listing/folders.ts reads the folders' values back. */
import { NULL_FOLDER } from '../sources/files/listing/folders.js';
import type { Plan } from './plan.js';

export const MANIFEST = '_manifest.json';

const EXPORTED = /^([^/=]+=[^/]*\/)*part-\d{6}-[\da-f]{12}\.(parquet|(csv|jsonl)(\.gz|\.zst)?)$/;

/** Whether a key, from the export's folder on, is that of a file which some export wrote. */
export const isExported = (relativeKey: string): boolean => EXPORTED.test(relativeKey);

/** The id in the name of a file that an export to a folder wrote. */
export function exportIdOf(key: string): string | undefined {
  const name = key.slice(key.lastIndexOf('/') + 1);
  return name.startsWith('part-') && isExported(name) ? firstExportIdIn(name) : undefined;
}

/** From the start of a manifest: the id of its export, '' if that has no files, or `undefined` if it is not an export's. */
export function firstExportIdIn(text: string): string | undefined {
  return /part-\d{6}-([\da-f]{12})\./.exec(text)?.[1] ?? (text.startsWith('{"entries":[]') ? '' : undefined);
}

/** An empty object that hides an export's files from readers until its manifest is there. */
export const unfinishedMark = (id: string): string => `_unfinished-${id}`;
export const isUnfinishedMark = (relativeKey: string): boolean => /^_unfinished-[\da-f]{12}$/.test(relativeKey);

const percent = (text: string): string => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
const escaped = (text: string): string => text.replace(/[^\p{L}\p{N}._-]/gu, percent);

/** Such as `day=2024-01-01/region=EU/`. A key that began with `_` or `.` would hide its folder from readers. */
export function folderOf({ folders }: Plan, values: (string | null)[]): string {
  return folders
    .map(({ key, position }) => {
      const value = values[position] ?? null;
      const spelled =
        value === null ? NULL_FOLDER : value === NULL_FOLDER ? value.replace('_', percent) : escaped(value);
      return `${escaped(key).replace(/^[_.]/, percent)}=${spelled}/`;
    })
    .join('');
}

/** The number keeps the files in the query's order, and the id keeps two exports apart. */
export function fileName({ format, compression }: Plan, number: number, id: string): string {
  const packed = { gzip: '.gz', zstd: '.zst', snappy: '', none: '' }[compression];
  const extension = { parquet: 'parquet', csv: `csv${packed}`, json: `jsonl${packed}` }[format];
  return `part-${String(number).padStart(6, '0')}-${id}.${extension}`;
}
