import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { MB } from '../../limits.js';

/** What a Parquet file may not exceed. docs/parquet.md states each; keep the two alike. */
export const PARQUET_LIMITS = {
  footerBytes: 64 * MB,
  /** One page, stored, decompressed or decoded. */
  pageBytes: 256 * MB,
  /** What one read holds of the file and its pages. Addresses in the kernels' memory must stay below 2 GB. */
  workspaceBytes: 1536 * MB,
  depth: 200,
  /** Values in the lists and maps of one column of one row. */
  rowValues: 8_000_000,
} as const;

/** Why a file cannot be read. `explain` adds which file and column. */
export class Unreadable extends S3FileError {}

export function damaged(cause: string): Unreadable {
  return new Unreadable(SQLSTATE.badFileFormat, `it is damaged (${cause})`, { hint: 'Write or upload it again.' });
}

export function unsupported(what: string, hint = 'Write the file again without it.'): Unreadable {
  return new Unreadable(SQLSTATE.featureNotSupported, `${what} is not supported`, { hint });
}

export function pastLimit(what: string, limit: string, hint?: string): Unreadable {
  return new Unreadable(SQLSTATE.limitExceeded, `${what} is past the limit of ${limit}`, { hint });
}

export function requirePageSize(bytes: number): void {
  if (bytes <= PARQUET_LIMITS.pageBytes) return;
  throw pastLimit('a page', `${PARQUET_LIMITS.pageBytes / MB} MB`, 'Write the file with smaller pages or row groups.');
}

/** The readers of metadata leave it to DataView and Buffer to notice a read past the end, hence RangeError. */
export function explain(error: unknown, path: string, column?: string): unknown {
  const fault = error instanceof RangeError ? damaged('data ends too soon') : error;
  if (!(fault instanceof Unreadable)) return error;
  const subject = column === undefined ? `${path} as Parquet` : `column ${quoted(column)} of ${path}`;
  return new S3FileError(fault.sqlstate, `cannot read ${subject}: ${fault.message}`, fault);
}
