import { quoted, S3FileError } from '../errors.js';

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
