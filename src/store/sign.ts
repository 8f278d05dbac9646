import { GetObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import type { StoredObject } from './location.js';
import type { SignedRequest } from './range.js';

/** Where a bucket's objects are: the scheme, the host, and the path up to the key. */
type BucketAddress = Omit<SignedRequest, 'headers'>;

/** Store keeps one client for each bucket. */
const addresses = new WeakMap<S3Client, Promise<BucketAddress>>();

/** Lets the SDK build one request, to learn the endpoint that its rules choose. Nothing is sent. */
function addressOf(client: S3Client, bucket: string): Promise<BucketAddress> {
  return new Promise((resolve, reject) => {
    const command = new GetObjectCommand({ Bucket: bucket, Key: 'k' });
    command.middlewareStack.add(
      () => async (args) => {
        const { protocol, hostname, port, path } = args.request as BucketAddress;
        resolve({ protocol, hostname, port, path: path.slice(0, -1) });
        throw new Error('not sent');
      },
      { step: 'build' },
    );
    client.send(command).catch(reject);
  });
}

function escapeSegment(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** Calls the SDK's signer directly: its whole pipeline costs more than a small object takes to parse. */
export async function signGet(client: S3Client, object: StoredObject): Promise<SignedRequest> {
  const address = addresses.get(client) ?? addressOf(client, object.bucket);
  addresses.set(client, address);
  address.catch(() => addresses.delete(client));
  const { protocol, hostname, port, path: base } = await address;

  const { versionId } = object;
  const path = base + object.key.split('/').map(escapeSegment).join('/');
  const signer = await client.config.signer();
  const { headers } = await signer.sign({
    method: 'GET',
    protocol,
    hostname,
    port,
    path,
    query: versionId ? { versionId } : {},
    headers: { host: port ? `${hostname}:${port}` : hostname, ...(versionId ? {} : { 'if-match': object.etag }) },
  });
  return {
    protocol,
    hostname: hostname.replace(/^\[|\]$/g, ''),
    port,
    path: versionId ? `${path}?versionId=${escapeSegment(versionId)}` : path,
    headers,
  };
}
