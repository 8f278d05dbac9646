import { quoted, S3FileError, SQLSTATE } from '../../errors.js';

/** Something is wrong with the metadata that is being read. `naming` adds which file that is. */
export class Damage extends Error {}

export function damaged(path: string, cause: string): S3FileError {
  return new S3FileError(SQLSTATE.badFileFormat, `${path} is not valid Iceberg metadata: ${cause}`, {
    hint: 'Check the table with the engine that wrote it, or read an earlier snapshot or metadata file.',
  });
}

export const naming = (path: string, error: unknown): unknown =>
  error instanceof Damage ? damaged(path, error.message) : error;

export const unsupported = (message: string, hint?: string): S3FileError =>
  new S3FileError(SQLSTATE.featureNotSupported, message, { hint });

export const encrypted = (path: string): S3FileError =>
  unsupported(`${path} uses Iceberg's table encryption, which is not supported`);

/** Only a query that needs such a file fails. */
export function requireReadable(
  path: string,
  { format, isEncrypted }: { format: string; isEncrypted: boolean },
  expected = 'PARQUET',
): void {
  if (isEncrypted) throw encrypted(path);
  if (format === expected) return;
  throw unsupported(
    `${path} has the format ${quoted(format)}, which is not supported in an Iceberg table`,
    "Set the table's write.format.default to parquet, and rewrite its files.",
  );
}
