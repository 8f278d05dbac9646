/** Finds the writers in the registry of formats. */
import { WRITERS } from '../formats/writers.js';
import type { Writer } from '../formats/writing/writer.js';
import type { FormatName } from '../options.js';

export const WRITABLE_FORMATS = Object.keys(WRITERS) as FormatName[];

function entryOf(format: FormatName): NonNullable<(typeof WRITERS)[FormatName]> {
  const entry = WRITERS[format];
  if (!entry) throw new Error(`format ${format} has no writer`);
  return entry;
}

/** The extension of the files that an export to a folder writes, without its dot. */
export const extensionOf = (format: FormatName): string => entryOf(format).extension;

export const writerOf = async (format: FormatName): Promise<Writer> => (await entryOf(format).load()).writer;

/** Loads every writer, so it is only for explaining a mistake. */
export const allWriters = (): Promise<Writer[]> => Promise.all(WRITABLE_FORMATS.map(writerOf));
