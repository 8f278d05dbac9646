/** Checks a request's Signature Version 4, in its headers or in a presigned URL. A body's hash is taken on trust. */
import { createHash, createHmac, type Hash, type Hmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { SignatureV4 } from '@smithy/signature-v4';
import { S3Error } from './protocol.js';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
}

export function randomCredentials(): Credentials {
  return {
    accessKeyId: `SANDBOX${randomBytes(7).toString('hex').toUpperCase()}`,
    secretAccessKey: randomBytes(20).toString('hex'),
  };
}

const ALGORITHM = 'AWS4-HMAC-SHA256';
const EMPTY_BODY = createHash('sha256').digest('hex');
const MAX_SKEW_MS = 15 * 60_000;

/** What the client says it signed. */
interface Claim {
  credential: string;
  headerNames: string[];
  signature: string;
  /** Such as 20240601T120000Z. */
  date: string;
  payloadHash: string;
  /** Only a presigned URL has one. */
  lifeMs?: number;
}

function claimOf({ headers }: IncomingMessage, query: URLSearchParams): Claim {
  const { authorization = '' } = headers;
  const isPresigned = query.get('X-Amz-Algorithm') === ALGORITHM;
  if (!isPresigned && !authorization.startsWith(`${ALGORITHM} `)) throw new S3Error('AccessDenied');
  const field = (name: string): string =>
    (isPresigned ? query.get(`X-Amz-${name}`) : new RegExp(`${name}=([^,\\s]+)`).exec(authorization)?.[1]) ?? '';
  return {
    credential: field('Credential'),
    headerNames: field('SignedHeaders').split(';'),
    signature: field('Signature'),
    date: isPresigned ? field('Date') : `${headers['x-amz-date']}`,
    payloadHash: `${headers['x-amz-content-sha256'] ?? (isPresigned ? 'UNSIGNED-PAYLOAD' : EMPTY_BODY)}`,
    lifeMs: isPresigned ? Number(field('Expires')) * 1000 : undefined,
  };
}

/** Node's hashes, in the shape that the SDK's signer takes. */
class Sha256 {
  readonly #hash: Hash | Hmac;

  constructor(secret?: unknown) {
    this.#hash = secret ? createHmac('sha256', secret as string | Uint8Array) : createHash('sha256');
  }

  update(data: unknown): void {
    this.#hash.update(data as Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}

export class Verifier extends SignatureV4 {
  readonly #accessKeyId: string;

  constructor(credentials: Credentials) {
    super({ credentials, service: 's3', region: 'us-east-1', sha256: Sha256, uriEscapePath: false });
    this.#accessKeyId = credentials.accessKeyId;
  }

  /** Throws S3's own error unless the request was signed with the credentials. Any region will do. */
  async verify(request: IncomingMessage, path: string, query: URLSearchParams): Promise<void> {
    const { credential, headerNames, signature, date, payloadHash, lifeMs } = claimOf(request, query);
    const [accessKeyId, ...scope] = credential.split('/');
    if (accessKeyId !== this.#accessKeyId) throw new S3Error('InvalidAccessKeyId');

    const signingDate = new Date(date.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\dZ)$/, '$1-$2-$3:$4:$5'));
    const age = Date.now() - signingDate.getTime();
    const isCurrent = age >= -MAX_SKEW_MS && age <= (lifeMs ?? MAX_SKEW_MS);
    if (!isCurrent) throw new S3Error(lifeMs === undefined ? 'RequestTimeTooSkewed' : 'AccessDenied');
    const mustBeSigned = Object.keys(request.headers).filter((name) => /^(host$|x-amz-)/.test(name));
    if (mustBeSigned.some((name) => !headerNames.includes(name))) throw new S3Error('AccessDenied');

    const values = new Map(Object.entries(request.headersDistinct));
    const headers = Object.fromEntries(
      headerNames.map((name) => [name, (values.get(name) ?? []).join(',').replace(/[ \t]+/g, ' ')]),
    );
    const parameters = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
    const signed = { method: request.method ?? '', protocol: '', hostname: '', path, query: parameters, headers };
    const canonical = this.createCanonicalRequest(signed, headers, payloadHash);
    const text = await this.createStringToSign(date, scope.join('/'), canonical, ALGORITHM);
    const expected = Buffer.from(await this.sign(text, { signingDate, signingRegion: scope[1] }));
    const given = Buffer.from(signature);
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      throw new S3Error('SignatureDoesNotMatch');
    }
  }
}
