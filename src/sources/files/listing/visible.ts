import { S3FileError, SQLSTATE } from '../../../errors.js';

/** For a look beside the path: what the role's scope or the store's policy hides is `undefined`. */
export async function ifVisible<T>(look: Promise<T>): Promise<T | undefined> {
  try {
    return await look;
  } catch (error) {
    if (error instanceof S3FileError && error.sqlstate === SQLSTATE.insufficientPrivilege) return undefined;
    throw error;
  }
}
