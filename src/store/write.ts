import { createHash, getFips } from 'node:crypto';
import {
  DeleteObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  type PutObjectCommandInput,
  type S3Client,
} from '@aws-sdk/client-s3';
import { type Failure, failureOf, storeError } from './failures.js';
import { bareEtag, type Location, pathOf } from './location.js';
import type { Store } from './store.js';

/** What must be there for a write to go ahead: nothing, or the version with this ETag. */
export type Precondition = { absent: true } | { etag: string };

export function conditionsOf(precondition?: Precondition): { IfNoneMatch?: string; IfMatch?: string } {
  if (!precondition) return {};
  return 'etag' in precondition ? { IfMatch: precondition.etag } : { IfNoneMatch: '*' };
}

/**
 * A body with its checksum, without which a bucket with Object Lock refuses it. Content-MD5 is the one checksum that
 * R2, Google Cloud Storage and older stores all take. Node has no MD5 in FIPS mode.
 */
export function withChecksum(body: Uint8Array = new Uint8Array()): { Body: Uint8Array; ContentMD5?: string } {
  return { Body: body, ContentMD5: getFips() ? undefined : createHash('md5').update(body).digest('base64') };
}

/**
 * Sends one PutObject, and returns the new ETag. Ceph refuses even the right ETag in If-Match if it has its quotes,
 * so a refusal is checked against the object, and if that is unchanged the condition is sent again without them.
 */
export async function sendPut(client: S3Client, input: PutObjectCommandInput): Promise<string> {
  const send = async (IfMatch?: string): Promise<string> =>
    (await client.send(new PutObjectCommand({ ...input, IfMatch }))).ETag ?? '';
  const { Bucket, Key, IfMatch: expected } = input;
  try {
    return await send(expected);
  } catch (error) {
    if (!expected || failureOf(error).status !== 412) throw error;
    const current = await client.send(new HeadObjectCommand({ Bucket, Key })).catch(() => undefined);
    if (current?.ETag !== expected) throw error;
    return send(bareEtag(expected));
  }
}

/** Returns the new ETag, or `undefined` if the precondition did not hold. */
export function putObject(
  store: Store,
  location: Location,
  body: Uint8Array,
  precondition?: Precondition,
): Promise<string | undefined> {
  const input = { Bucket: location.bucket, Key: location.key, ...withChecksum(body), ...conditionsOf(precondition) };
  const recover = async (failure: Failure): Promise<undefined> => {
    if (precondition && (failure.status === 412 || failure.status === 409)) return undefined;
    throw storeError(failure, pathOf(location));
  };
  return store.call<string | undefined>(location, (client) => sendPut(client, input), { recover, writes: true });
}

export async function deleteObject(store: Store, location: Location): Promise<void> {
  await store.call(location, (client) =>
    client.send(new DeleteObjectCommand({ Bucket: location.bucket, Key: location.key })),
  );
}
