/** Learns an object's size and version. */
import { GetObjectCommand, HeadObjectCommand, type HeadObjectOutput, type S3Client } from '@aws-sdk/client-s3';
import { S3FileError, SQLSTATE } from '../errors.js';
import { failureOf } from './failures.js';
import { type Location, pathOf, type StoredObject } from './location.js';

interface Target {
  Bucket: string;
  Key: string;
  VersionId?: string;
}

/** Learns what a HEAD left out, by a GET of the first byte. */
async function probe(client: S3Client, target: Target, abortSignal?: AbortSignal): Promise<HeadObjectOutput> {
  const command = new GetObjectCommand({ ...target, Range: 'bytes=0-0' });
  // This header keeps Google Cloud Storage from decompressing the object. It is added after signing, because Google's
  // front end rewrites it.
  command.middlewareStack.add(
    (next) => (args) => {
      (args.request as { headers: Record<string, string> }).headers['accept-encoding'] = 'gzip';
      return next(args);
    },
    { step: 'deserialize' },
  );
  const { Body, ContentRange, ...described } = await client.send(command, { abortSignal });
  (Body as { destroy(): void } | undefined)?.destroy();
  if (described.$metadata.httpStatusCode !== 206) return described;
  const total = /\/(\d+)$/.exec(ContentRange ?? '')?.[1];
  return { ...described, ContentLength: total === undefined ? undefined : Number(total) };
}

/**
 * Google Cloud Storage gives a HEAD no size or ETag if the object is stored with `Content-Encoding: gzip`, and R2 may
 * give no size for text. A ranged GET has both.
 */
export async function headObject(
  client: S3Client,
  { bucket, key }: Location,
  versionId?: string,
  signal?: AbortSignal,
): Promise<StoredObject> {
  const target = { Bucket: bucket, Key: key, VersionId: versionId };
  const head = await client.send(new HeadObjectCommand(target), { abortSignal: signal });
  const ifEmpty = (error: unknown): HeadObjectOutput => {
    // Only an empty object has no first byte. It is never read, so it can do without an ETag.
    if (failureOf(error).status !== 416) throw error;
    return { ...head, ContentLength: 0, ETag: head.ETag ?? '' };
  };
  const isComplete = head.ContentLength !== undefined && head.ETag;
  const described = isComplete ? head : await probe(client, target, signal).catch(ifEmpty);
  const { ContentLength: size, ETag: etag, VersionId: current, LastModified: lastModified } = described;
  if (size === undefined || etag === undefined) {
    throw new S3FileError(SQLSTATE.ioError, `the store gave no size or ETag for ${pathOf({ bucket, key })}`);
  }
  // An object written without versioning has the version id "null". That can be overwritten, so only its ETag pins it.
  return { bucket, key, size, etag, versionId: versionId ?? (current === 'null' ? undefined : current), lastModified };
}
