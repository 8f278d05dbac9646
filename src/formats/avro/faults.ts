import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';

/** What an Avro file may not exceed. docs/avro.md states each; keep the two alike. */
export const AVRO_LIMITS = {
  headerBytes: 16 * MB,
  headerEntries: 1000,
  /** One block, stored or decompressed. */
  blockBytes: 256 * MB,
  schemaDepth: 200,
  /** Values in the arrays, maps and records of one row. */
  rowValues: 8_000_000,
  /** A null takes no bytes, so a tiny block could claim any number. It may hold so many values, and more for each byte. */
  blockValues: 1_000_000,
  valuesPerByte: 16,
} as const;

/** Why a file cannot be read. `explain` adds which file. */
export class Unreadable extends S3FileError {}

export function damaged(cause: string): Unreadable {
  return new Unreadable(SQLSTATE.badFileFormat, `it is damaged (${cause})`, { hint: 'Write or upload it again.' });
}

export function unknownCodec(name: string, known: string[]): Unreadable {
  return new Unreadable(SQLSTATE.featureNotSupported, `the codec ${quoted(name)} is not supported`, {
    hint: `Write the file with one of these: ${known.join(', ')}.`,
  });
}

export function pastLimit(what: string, limit: string, hint?: string): Unreadable {
  return new Unreadable(SQLSTATE.limitExceeded, `${what} is past the limit of ${limit}`, { hint });
}

export const rowTooLarge = (): Unreadable => pastLimit('a row', `${LIMITS.recordBytes / MB} MB`);

export function requireBlockSize(bytes: number): void {
  if (bytes <= AVRO_LIMITS.blockBytes) return;
  throw pastLimit('a block', `${AVRO_LIMITS.blockBytes / MB} MB`, 'Write the file with a smaller sync interval.');
}

/** `block` is the offset of the block that was being read. */
export function explain(error: unknown, path: string, block?: number): unknown {
  if (!(error instanceof Unreadable)) return error;
  const detail = block === undefined ? undefined : `The block starts at byte ${block}.`;
  return new S3FileError(error.sqlstate, `cannot read ${path} as Avro: ${error.message}`, { detail, hint: error.hint });
}
