import { S3FileError, SQLSTATE } from '../../errors.js';

/** `place` is a table or a file of its log, perhaps with a line. */
export function damaged(place: string, cause: string): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `the Delta log is damaged at ${place}: ${cause}`, {
    hint: 'Check the table with the engine that wrote it, or read an earlier version.',
  });
}

export function unsupported(root: string, what: string, hint?: string): S3FileError {
  const message = `the Delta table ${root} uses ${what}, which is not supported`;
  return new S3FileError(SQLSTATE.featureNotSupported, message, { hint });
}

export const pastLimit = (what: string, limit: string, hint?: string): S3FileError =>
  new S3FileError(SQLSTATE.limitExceeded, `${what} is past the limit of ${limit}`, { hint });
