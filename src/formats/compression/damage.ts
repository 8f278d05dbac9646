import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';

export const CUT_SHORT = 'it is truncated';
export const TRAILING_BYTES = 'other bytes follow the compressed data';
export const WRONG_SIZE = 'it is not of the size that it records';
export const BAD_CHECKSUM = 'its checksum does not match';
/** For a library whose errors have no code that tells these two apart. */
export const DAMAGED_OR_BAD_CHECKSUM = 'it is damaged, or its checksum does not match';

export const OPEN_BUNDLE = "To read its files as a folder, pass member => '**'. A bundle inside another is not opened.";

/** A fault in compressed bytes, as distinct from a failure to fetch them. */
export class DamagedArchive extends Error {
  constructor(
    cause: string,
    readonly hint = 'Upload the file again. If it is not compressed in this way, correct the compression argument.',
  ) {
    super(cause);
  }
}

export function damagedError(
  path: string,
  kind: string,
  { message, hint }: DamagedArchive,
  detail?: string,
): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `cannot read ${path} as ${kind}: ${message}`, { detail, hint });
}

export function tooManyMembers(path: string, passed: 'count' | 'names' = 'count'): S3FileError {
  const message =
    passed === 'count'
      ? `${path} has more members than the limit of ${LIMITS.members}`
      : `the names of the members of ${path} together pass the limit of ${LIMITS.memberNameBytes / MB} MB`;
  return new S3FileError(SQLSTATE.limitExceeded, message, { hint: 'Pack the files in several smaller archives.' });
}
