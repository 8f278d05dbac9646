/**
 * Names the folders and files of an export. src/formats/exported.ts recognises the files, and
 * src/sources/files/listing/folders.ts reads the folders' values back.
 */
import type { Codec } from '../formats/compression/compress.js';
import { APPENDED, REPLACING } from '../formats/exported.js';
import type { FormatName } from '../options.js';
import { NULL_FOLDER } from '../sources/files/listing/folders.js';
import type { ExportPlan } from './plan.js';
import { extensionOf } from './writers.js';

const COMPRESSED_EXTENSIONS: Partial<Record<Codec, string>> = { gzip: '.gz', zstd: '.zst' };

const percent = (text: string): string => Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
const escaped = (text: string): string => text.replace(/[^\p{L}\p{N}._-]/gu, percent);

/** Such as `day=2024-01-01/region=EU/`. A leading `_` or `.` is escaped, since it would hide the folder from readers. */
export function folderOf({ folders }: ExportPlan, values: (string | null)[]): string {
  return folders
    .map(({ column, position }) => {
      const value = values[position] ?? null;
      const spelled =
        value === null ? NULL_FOLDER : value === NULL_FOLDER ? value.replace('_', percent) : escaped(value);
      return `${escaped(column.name).replace(/^[_.]/, percent)}=${spelled}/`;
    })
    .join('');
}

/** A name has room for six digits. An export that is written to for long enough starts again from 0. */
export const FILE_NUMBERS = 1_000_000;

/** Readers need to know these modes without the manifest. */
const TAGS: Partial<Record<ExportPlan['mode'], string>> = { append: APPENDED, overwrite_partitions: REPLACING };

/** The number keeps the files in the order in which they were written, and the id keeps two writes apart. */
export const fileName = ({ extension, mode }: ExportPlan, number: number, id: string): string =>
  `part-${String(number % FILE_NUMBERS).padStart(6, '0')}-${id}${TAGS[mode] ?? ''}${extension}`;

export const fileExtension = (format: FormatName, compression: Codec): string =>
  `.${extensionOf(format)}${COMPRESSED_EXTENSIONS[compression] ?? ''}`;
