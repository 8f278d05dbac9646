/** Finds the writers in the registry of formats. */
import type { FormatDeclaration } from '../formats/declaration.js';
import { declarationOf, FORMATS } from '../formats/index.js';
import type { Writer } from '../formats/writing/writer.js';
import type { FormatName } from '../options.js';

export const writableFormats = (): FormatName[] => FORMATS.filter(({ writing }) => writing).map(({ name }) => name);

function writingOf(format: FormatName): NonNullable<FormatDeclaration['writing']> {
  const { writing } = declarationOf(format);
  if (!writing) throw new Error(`format ${format} has no writer`);
  return writing;
}

/** The extension of the files that an export to a folder writes, without its dot. */
export const extensionOf = (format: FormatName): string => writingOf(format).extension;

export const writerOf = async (format: FormatName): Promise<Writer> => (await writingOf(format).load()).writer;

/** Loads every writer, so it is only for explaining a mistake. */
export const allWriters = (): Promise<Writer[]> => Promise.all(writableFormats().map(writerOf));
