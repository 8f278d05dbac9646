import { S3FileError, SQLSTATE } from '../../errors.js';

const ATTEMPTS = 4;

/** For work that has handed nothing on yet, and so can start afresh if its files are replaced under it. */
export async function againIfChanged<T>(work: () => Promise<T>, attempts = ATTEMPTS): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      const changed = error instanceof S3FileError && error.sqlstate === SQLSTATE.serializationFailure;
      if (!changed || attempt === attempts) throw error;
    }
  }
}
