import { quoted, S3FileError } from '../errors.js';
import type { Columns, ImportedTable } from './source.js';

/** A table whose columns were inferred with these options. */
export function importedTable(
  name: string,
  options: Record<string, string>,
  { columns, settled }: Columns,
): ImportedTable {
  return { name, columns, options: { ...options, ...(settled && { settled }), inferred: 'true' } };
}

/**
 * Waits for the work on one table of IMPORT FOREIGN SCHEMA. If it fails, the error says how to go on without that
 * table.
 */
export function importing<T>(table: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (!(error instanceof S3FileError)) throw error;
    const hint = `${error.hint ?? ''} EXCEPT can leave out table ${quoted(table)}.`.trimStart();
    throw new S3FileError(error.sqlstate, error.message, { detail: error.detail, hint });
  });
}
