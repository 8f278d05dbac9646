import { S3Client, type S3ClientConfig } from '@aws-sdk/client-s3';
import { fromNodeProviderChain, fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { z } from 'zod';
import { S3FileError, SQLSTATE } from '../errors.js';
import { explainUnreachable, failureOf, suggestingCheck } from './failures.js';
import { RequestHandler } from './handler.js';
import { type Credentials, type Grant, Lease } from './lease.js';
import { REQUEST_PAYER } from './sign.js';

/** A server's and a user mapping's options. What they leave open comes from the standard AWS settings. */
export const storeSettings = z.object({
  scope: z.string().optional(),
  endpoint: z.string().optional(),
  region: z.string().optional(),
  path_style: z.boolean().optional(),
  anonymous: z.boolean().optional(),
  requester_pays: z.boolean().optional(),
  writable: z.boolean().optional(),
  access_key_id: z.string().optional(),
  secret_access_key: z.string().optional(),
  session_token: z.string().optional(),
  role_arn: z.string().optional(),
  /** Serves the paths that it covers, in place of the credentials above. No request can hold one. */
  lease: z.instanceof(Lease).optional(),
});
export type StoreSettings = z.infer<typeof storeSettings>;

/** The region to ask until the store names another. */
export async function firstRegion({ region }: StoreSettings): Promise<string> {
  return region ?? new S3Client({}).config.region().catch(() => 'us-east-1');
}

function credentialsFor(settings: StoreSettings, region: string): () => Promise<Credentials> {
  const { access_key_id: accessKeyId, secret_access_key: secretAccessKey = '', session_token: sessionToken } = settings;
  const requestHandler = new RequestHandler();
  // The SDK would otherwise keep a credentials file's first contents, even after they expire.
  const own = accessKeyId
    ? async () => ({ accessKeyId, secretAccessKey, sessionToken })
    : fromNodeProviderChain({ ignoreCache: true, clientConfig: { requestHandler } });
  const provider = settings.role_arn
    ? fromTemporaryCredentials({
        masterCredentials: own,
        params: { RoleArn: settings.role_arn, RoleSessionName: 's3file' },
        clientConfig: { region, endpoint: stsEndpoint(settings), requestHandler },
      })
    : own;
  return () =>
    provider().catch((error: unknown) => {
      if (error instanceof S3FileError) throw error;
      const failure = failureOf(error);
      const { status, code } = failure;
      const message = settings.role_arn
        ? `could not assume role ${settings.role_arn}`
        : 'no AWS credentials were found';
      // Only a connection's error is passed on. The message of any other may quote a credentials file.
      if (failure.proxy || (!status && (error as NodeJS.ErrnoException).code)) {
        throw new S3FileError(SQLSTATE.invalidAuthorization, message, explainUnreachable(failure));
      }
      throw new S3FileError(SQLSTATE.invalidAuthorization, message, {
        detail: status ? `The token service answered ${status} ${code ?? ''}.` : undefined,
        hint: suggestingCheck(
          settings.role_arn
            ? "Check the role's trust policy, and that the credentials that assume it are valid and have sts:AssumeRole."
            : "Give the sidecar AWS credentials, put keys in a user mapping, or set the server's anonymous option.",
        ),
      });
    });
}

/** MinIO and similar stores serve STS at their S3 endpoint. AWS has a separate one, which the SDK knows. */
function stsEndpoint({ endpoint }: StoreSettings): string | undefined {
  return endpoint && !/\.amazonaws\.com(\.cn)?$/.test(new URL(endpoint).hostname) ? endpoint : undefined;
}

/** The environment's setting applies only to the process's own credentials. It must not bill a user mapping's account. */
function paysForRequests({ requester_pays: given, anonymous, access_key_id, role_arn, lease }: StoreSettings): boolean {
  return given ?? (process.env.S3FILE_REQUESTER_PAYS === 'true' && !anonymous && !access_key_id && !role_arn && !lease);
}

/** Undefined for AWS's own S3. */
export const endpointOf = ({ endpoint }: StoreSettings): string | undefined =>
  endpoint ?? (process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL || undefined);

function identityOf(settings: StoreSettings, region: string, grant?: Grant): S3ClientConfig {
  const { lease, anonymous } = settings;
  if (lease && grant) return { credentials: () => lease.credentialsOf(grant) };
  if (!anonymous) return { credentials: credentialsFor(settings, region) };
  return { credentials: { accessKeyId: '', secretAccessKey: '' }, signer: { sign: async (request) => request } };
}

/** `grant` is one of the settings' lease. */
export async function createClient(settings: StoreSettings, bucketRegion?: string, grant?: Grant): Promise<S3Client> {
  const { env } = process;
  const region = bucketRegion ?? grant?.region ?? (await firstRegion(settings));
  const elsewhere = endpointOf(settings) !== undefined;
  const client = new S3Client({
    ...identityOf(settings, region, grant),
    region,
    endpoint: settings.endpoint,
    forcePathStyle: settings.path_style ?? (env.S3FILE_PATH_STYLE ? env.S3FILE_PATH_STYLE === 'true' : elsewhere),
    // The default checksums break R2 and others, and are checked even on partial reads.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    // A directory bucket takes ordinary signatures too, and those are what sign.ts makes.
    disableS3ExpressSessionAuth: true,
    // Store.call retries, so that a body cut short is retried too.
    maxAttempts: 1,
    requestHandler: new RequestHandler(),
  });
  if (paysForRequests(settings)) {
    client.middlewareStack.add(
      (next) => (args) => {
        (args.request as { headers: Record<string, string> }).headers[REQUEST_PAYER] = 'requester';
        return next(args);
      },
      { step: 'build' },
    );
  }
  return client;
}
