import { DeleteObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { type Failure, storeError } from './failures.js';
import { type Location, pathOf } from './location.js';
import type { Store } from './store.js';

/** What must be there for a write to go ahead: nothing, or the version with this ETag. */
export type Precondition = { absent: true } | { etag: string };

export function conditionsOf(precondition?: Precondition): { IfNoneMatch?: string; IfMatch?: string } {
  if (!precondition) return {};
  return 'etag' in precondition ? { IfMatch: precondition.etag } : { IfNoneMatch: '*' };
}

/** Returns the new ETag, or `undefined` if the precondition did not hold. */
export function putObject(
  store: Store,
  location: Location,
  body: Uint8Array,
  precondition?: Precondition,
): Promise<string | undefined> {
  const command = new PutObjectCommand({
    Bucket: location.bucket,
    Key: location.key,
    Body: body,
    ...conditionsOf(precondition),
  });
  const recover = async (failure: Failure): Promise<undefined> => {
    if (precondition && (failure.status === 412 || failure.status === 409)) return undefined;
    throw storeError(failure, pathOf(location));
  };
  return store.call<string | undefined>(location, async (client) => (await client.send(command)).ETag ?? '', {
    recover,
  });
}

export async function deleteObject(store: Store, location: Location): Promise<void> {
  await store.call(location, (client) =>
    client.send(new DeleteObjectCommand({ Bucket: location.bucket, Key: location.key })),
  );
}
