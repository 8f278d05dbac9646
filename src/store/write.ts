import { createHash, getFips } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import {
  DeleteObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  type PutObjectCommandInput,
  type S3Client,
} from '@aws-sdk/client-s3';
import { KB } from '../limits.js';
import { type Failure, failureOf, storeError } from './failures.js';
import { bareEtag, type Location, pathOf } from './location.js';
import type { Store } from './store.js';

/** What must be there for a write to go ahead: nothing, or the version with this ETag. */
export type Precondition = { absent: true } | { etag: string };

export function conditionsOf(precondition?: Precondition): { IfNoneMatch?: string; IfMatch?: string } {
  if (!precondition) return {};
  return 'etag' in precondition ? { IfMatch: precondition.etag } : { IfNoneMatch: '*' };
}

/** Hashing this much takes about half a millisecond. A whole part at once would keep an export's query waiting. */
const HASHED_AT_ONCE = 256 * KB;

/**
 * A body with its checksum, which lets the store refuse a damaged upload, and which a bucket with Object Lock requires.
 * Others are cheaper to compute, but Content-MD5 is the only one that R2, Google Cloud Storage and older stores all
 * take. Node has no MD5 in FIPS mode.
 */
export async function withChecksum(
  body: Uint8Array = new Uint8Array(),
): Promise<{ Body: Uint8Array; ContentMD5?: string }> {
  if (getFips()) return { Body: body };
  const hash = createHash('md5');
  for (let at = 0; at < body.length; at += HASHED_AT_ONCE) {
    if (at > 0) await setImmediate();
    hash.update(body.subarray(at, at + HASHED_AT_ONCE));
  }
  return { Body: body, ContentMD5: hash.digest('base64') };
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
export async function putObject(
  store: Store,
  location: Location,
  body: Uint8Array,
  precondition?: Precondition,
): Promise<string | undefined> {
  const input = {
    Bucket: location.bucket,
    Key: location.key,
    ...(await withChecksum(body)),
    ...conditionsOf(precondition),
  };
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
