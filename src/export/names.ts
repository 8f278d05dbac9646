/** The keys in an export's folder. src/sources/files/listing/folders.ts reads the folders' values back. */
import type { Codec } from '../formats/compression/compress.js';
import type { FormatName } from '../options.js';
import { NULL_FOLDER } from '../sources/files/listing/folders.js';
import type { ExportPlan } from './plan.js';
import { extensionOf, writableFormats } from './writers.js';

export const MANIFEST = '_manifest.json';

const COMPRESSED_EXTENSIONS: Partial<Record<Codec, string>> = { gzip: '.gz', zstd: '.zst' };

/** Any number of `key=value` folders and then a file's name. It captures the format's extension. */
const EXPORTED = /^(?:[^/=]+=[^/]*\/)*part-\d{6}-[\da-f]{12}\.(\w+)(?:\.gz|\.zst)?$/;

/** Whether some export wrote the file. Its key is given without the export's folder. */
export function isExported(relativeKey: string): boolean {
  const extension = EXPORTED.exec(relativeKey)?.[1];
  return writableFormats().some((format) => extensionOf(format) === extension);
}

/** The id of the export that wrote this file to a folder, or `undefined` if none did. */
export function exportIdOf(key: string): string | undefined {
  const name = key.slice(key.lastIndexOf('/') + 1);
  return name.startsWith('part-') && isExported(name) ? firstExportIdIn(name) : undefined;
}

/**
 * The id of the export whose manifest starts with this text. It is '' if the export has no files, and `undefined` if
 * the manifest is not an export's.
 */
export function firstExportIdIn(text: string): string | undefined {
  return /part-\d{6}-([\da-f]{12})\./.exec(text)?.[1] ?? (text.startsWith('{"entries":[]') ? '' : undefined);
}

/** An empty object that hides an export's files from readers until its manifest is there. */
export const unfinishedMark = (id: string): string => `_unfinished-${id}`;
export const isUnfinishedMark = (relativeKey: string): boolean => /^_unfinished-[\da-f]{12}$/.test(relativeKey);

const percent = (text: string): string => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
const escaped = (text: string): string => text.replace(/[^\p{L}\p{N}._-]/gu, percent);

/** Such as `day=2024-01-01/region=EU/`. A leading `_` or `.` is escaped, since it would hide the folder from readers. */
export function folderOf({ folders }: ExportPlan, values: (string | null)[]): string {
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
export const fileName = ({ extension }: ExportPlan, number: number, id: string): string =>
  `part-${String(number).padStart(6, '0')}-${id}${extension}`;

export const fileExtension = (format: FormatName, compression: Codec): string =>
  `.${extensionOf(format)}${COMPRESSED_EXTENSIONS[compression] ?? ''}`;
