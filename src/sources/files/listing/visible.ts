import { S3FileError, SQLSTATE } from '../../../errors.js';

/** For a request about an object beside the path. Gives `undefined` if the scope or the store's policy refuses it. */
export async function ifVisible<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof S3FileError && error.sqlstate === SQLSTATE.insufficientPrivilege) return undefined;
    throw error;
  }
}
