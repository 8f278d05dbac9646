/** What an earlier scan in the same statement saw, so that this one sees the same. */
import { z } from 'zod';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { fingerprintOf, type Input, listedWhole } from './input.js';

export const pin = z.object({
  /** Of all the files, if they were all listed. */
  fingerprint: z.string().optional(),
  /** The one object that the path names. */
  object: z
    .object({
      bucket: z.string(),
      key: z.string(),
      size: z.number(),
      etag: z.string(),
      versionId: z.string().optional(),
    })
    .optional(),
});
export type Pin = z.infer<typeof pin>;

/** A bundle is pinned as a whole, since two scans of it may choose different members. */
export async function pinOf(input: Input, signal: AbortSignal): Promise<Pin | undefined> {
  const { files, many, complete } = input.stored ?? input;
  if (!complete) return undefined;
  const fingerprint = await fingerprintOf(files, signal);
  const [file] = files;
  if (many || !file) return { fingerprint };
  const { bucket, key, size, etag, versionId } = file;
  return { fingerprint, object: { bucket, key, size, etag, versionId } };
}

/** The input listed whole, if it or its manifest still has that fingerprint. `since` says when it was taken. */
export async function unchanged(
  input: Input,
  path: string,
  { fingerprint, since }: { fingerprint: string; since: string },
  signal: AbortSignal,
): Promise<Input> {
  const whole = await listedWhole(input, path);
  for (const files of whole.manifest ? [[whole.manifest], whole.files] : [whole.files]) {
    if ((await fingerprintOf(files, signal)) === fingerprint) return whole;
  }
  throw new S3FileError(SQLSTATE.serializationFailure, `${path} has changed since ${since}`);
}
