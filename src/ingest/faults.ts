import { S3FileError, SQLSTATE } from '../errors.js';

const OTHER_FAULTS: string[] = [
  SQLSTATE.undefinedColumn,
  SQLSTATE.featureNotSupported,
  SQLSTATE.limitExceeded,
  SQLSTATE.tooManyColumns,
];

/**
 * Whether an error in reading a file is the file's own fault, so that on_error may set it aside. The arguments must
 * have been checked before, since a workbook that lacks the sheet counts. is_fault_of_file in fdw/ingest_faults.c agrees.
 */
export function isFaultOfFile(error: unknown): error is S3FileError {
  return error instanceof S3FileError && (error.sqlstate.startsWith('22') || OTHER_FAULTS.includes(error.sqlstate));
}
