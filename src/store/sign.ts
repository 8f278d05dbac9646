import { GetObjectCommand, type S3Client } from '@aws-sdk/client-s3';
import { percentEncode, type StoredObject } from './location.js';
import type { SignedRequest } from './range.js';

export const REQUEST_PAYER = 'x-amz-request-payer';

/** What all GETs in a bucket share. `path` is the part before the key. */
interface Template extends SignedRequest {
  /** A directory bucket's requests are signed for another service than `s3`. */
  signingService?: string;
}

/** Store keeps one client for each bucket. */
const templates = new WeakMap<S3Client, Promise<Template>>();

/** Lets the SDK build one request, to learn the endpoint that its rules choose. Nothing is sent. */
function templateOf(client: S3Client, bucket: string): Promise<Template> {
  return new Promise((resolve, reject) => {
    const command = new GetObjectCommand({ Bucket: bucket, Key: 'k' });
    command.middlewareStack.add(
      (_, context) => async (args) => {
        const { protocol, hostname, port, path, headers: built } = args.request as SignedRequest;
        const payer = built[REQUEST_PAYER];
        const headers = { host: port ? `${hostname}:${port}` : hostname, ...(payer && { [REQUEST_PAYER]: payer }) };
        const signingService = context.endpointV2?.properties?.authSchemes?.[0]?.signingName;
        resolve({ protocol, hostname, port, path: path.slice(0, -1), headers, signingService });
        throw new Error('not sent');
      },
      { step: 'build', priority: 'low' },
    );
    client.send(command).catch(reject);
  });
}

/** Calls the SDK's signer directly: its whole pipeline costs more than a small object takes to parse. */
export async function signGet(client: S3Client, object: StoredObject): Promise<SignedRequest> {
  const template = templates.get(client) ?? templateOf(client, object.bucket);
  templates.set(client, template);
  template.catch(() => templates.delete(client));
  const { protocol, hostname, port, path: base, headers: common, signingService } = await template;

  const { versionId } = object;
  const path = base + object.key.split('/').map(percentEncode).join('/');
  const signer = await client.config.signer();
  const { headers } = await signer.sign(
    {
      method: 'GET',
      protocol,
      hostname,
      port,
      path,
      query: versionId ? { versionId } : {},
      headers: { ...common, ...(versionId ? {} : { 'if-match': object.etag }) },
    },
    // The SDK sets the offset from the Date of the store's answers.
    { signingService, signingDate: new Date(Date.now() + client.config.systemClockOffset) },
  );
  return {
    protocol,
    hostname: hostname.replace(/^\[|\]$/g, ''),
    port,
    path: versionId ? `${path}?versionId=${percentEncode(versionId)}` : path,
    headers,
  };
}
