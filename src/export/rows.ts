/** What an export is fed with. */
import { S3FileError, SQLSTATE } from '../errors.js';
import { LENGTH_BYTES, type Rows } from '../formats/writing/rows.js';
import { KB, LIMITS, MB } from '../limits.js';

/**
 * A batch up to this size is copied as soon as it is taken, so the feed may reuse its buffer. The size fits a slot of
 * the engine's arena, and holds two of the batches that PostgreSQL sends.
 */
export const COPIED_BATCH_BYTES = 280 * KB;

/** Rows, or the values of the partition columns for the rows that follow. A partition's rows come together. */
export type Feed = Rows | { folder: (string | null)[] };

export function rowTooLarge(): S3FileError {
  return new S3FileError(SQLSTATE.limitExceeded, `a row is larger than the limit of ${LIMITS.recordBytes / MB} MB`);
}

/** The values of a row whose fields are all text. */
export function textsOf(fields: Buffer): (string | null)[] {
  const texts: (string | null)[] = [];
  for (let at = 0; at < fields.length; ) {
    const length = fields.readInt32BE(at);
    at += LENGTH_BYTES;
    texts.push(length < 0 ? null : fields.toString('utf8', at, at + length));
    at += Math.max(length, 0);
  }
  return texts;
}
