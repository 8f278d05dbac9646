/** A bundle is a zip or a tar archive that is read as a folder. Its files are its members. */
import { z } from 'zod';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { GB, LIMITS } from '../../limits.js';
import type { ZipEntry } from '../compression/zip.js';

/** Where a member's bytes are. In a compressed tar, `offset` counts unpacked bytes. */
export type Place = { kind: 'zip'; entry: ZipEntry } | { kind: 'tar' | 'compressed tar'; offset: number };

const count = z.number().nonnegative();
const zipEntry = z.object({
  name: z.string(),
  size: count,
  packedSize: count,
  method: count,
  crc: count,
  start: count,
  end: count,
  encrypted: z.boolean(),
  link: z.boolean(),
});

/** For a place that has travelled as JSON. */
export const memberPlace: z.ZodType<Place> = z.union([
  z.object({ kind: z.literal('zip'), entry: zipEntry }),
  z.object({ kind: z.enum(['tar', 'compressed tar']), offset: count }),
]);

export interface Member {
  /** As `plainName` gives it. */
  name: string;
  /** Unpacked. */
  size: number;
  place: Place;
  /** What it is, such as "a symbolic link", if it is not a file that can be read. */
  unreadable?: string;
}

/**
 * The name that extracting gives a file: without the `/`, `./` and `../` that archivers keep from their arguments, which
 * would make it hidden. A NUL could be in no text of PostgreSQL's.
 */
export const plainName = (name: string): string =>
  name
    .split('/')
    .filter((part, index, parts) => index === parts.length - 1 || !['', '.', '..'].includes(part))
    .join('/')
    .replaceAll('\0', '\uFFFD');

/** A zip that macOS makes of one file also has a folder for that file's attributes. */
export const withoutMacFolder = <T extends { name: string }>(files: T[]): T[] =>
  files.filter(({ name }) => !name.startsWith('__MACOSX/'));

/** What an object turns out to be. A compressed tar must be unpacked to be listed. */
export type Contents =
  | { kind: 'zip' | 'tar'; members: Member[] }
  | { kind: 'compressed tar' }
  /** A zip that is one file of this format, such as a workbook. */
  | { kind: 'document'; format: string }
  | { kind: 'other' };

export function tooLargeToUnpack(path: string): S3FileError {
  return new S3FileError(
    SQLSTATE.limitExceeded,
    `${path} unpacks to more than the limit of ${LIMITS.temporaryBytes / GB} GB for a temporary file`,
    { hint: 'Store the files in a folder, or in a tar archive that is not compressed.' },
  );
}
