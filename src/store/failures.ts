import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, S3FileError, SQLSTATE } from '../errors.js';

/** What a store answered, or what broke before it could. */
export interface Failure {
  /** Absent when no response came. */
  status?: number;
  /** S3's error code, or the system's. */
  code?: string;
  /** What broke, in words, if the error had no code. It is only ever shown. */
  reason?: string;
  /** The bucket's real region, if the answer named one. */
  region?: string;
  /** The refused request named a version id. */
  versioned?: boolean;
  /** The refused request was part of an upload. */
  writes?: boolean;
  /** How far the store's clock is ahead of ours, by the Date of its answer. */
  clockOffsetMs?: number;
  /** If a request through a proxy got no response: the variable that names the proxy, and its own status, if it sent one. */
  proxy?: string;
  proxyStatus?: number;
}

export const ATTEMPTS = 8;

/** How long a connection may stay silent while we wait on it. */
export const TIMEOUT_MS = Number(process.env.S3FILE_STORE_TIMEOUT_MS ?? 15_000);

const BACKOFF_MS = Number(process.env.S3FILE_STORE_BACKOFF_MS ?? 50);
const BAD_CREDENTIALS =
  /^(InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|InvalidTokenId|ExpiredToken|TokenRefreshRequired)$/;
/** OpenSSL's and Node's codes for a certificate that is not accepted. */
const BAD_CERTIFICATE = /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE$|^INVALID_(CA|PURPOSE)$|^UND_ERR_PRX_TLS$/;

export function isTransient({ code = '', proxyStatus, status = proxyStatus }: Failure): boolean {
  if (status === undefined) return code !== 'ENOTFOUND' && !BAD_CERTIFICATE.test(code);
  return (status >= 500 && status !== 501) || status === 429 || code === 'RequestTimeout';
}

/** Waits before attempt number `attempt` + 1: exponentially, with jitter. */
export function backOff(attempt: number, signal?: AbortSignal): Promise<void> {
  return sleep(BACKOFF_MS * 2 ** (attempt - 1) * (0.5 + Math.random() / 2), undefined, { signal });
}

export function changedError(path: string): S3FileError {
  return new S3FileError(SQLSTATE.serializationFailure, `${path} was changed or deleted while it was being read`, {
    hint: 'Run the query again.',
  });
}

/** A failure of the store or of the way to it, as opposed to one of our own checks, such as that of the scope. */
export class StoreError extends S3FileError {}

/** The request went to another region than the bucket's, or was signed for one. */
export const isRedirect = ({ status, code }: Failure): boolean =>
  status === 301 || code === 'AuthorizationHeaderMalformed';

export const refusesCredentials = ({ status, code = '' }: Failure): boolean =>
  status === 401 || BAD_CREDENTIALS.test(code);

/** The store took the credentials, but their policy forbids the request. */
export const isDeniedByStore = (error: unknown): boolean =>
  error instanceof StoreError && error.sqlstate === SQLSTATE.insufficientPrivilege;

const TRY_CHECK = ' To try each step, run s3file.check(path), or s3file check in a shell.';

export const suggestingCheck = (hint: string): string => hint + TRY_CHECK;

/** For the check's own rows. */
export const withoutSuggestion = (hint: string): string => hint.replace(TRY_CHECK, '');

function remedyFor({ code = '', proxy, proxyStatus }: Failure): string {
  if (proxyStatus === 407) return `Check the user and the password in ${proxy}.`;
  if (/ALTNAME|PRX_TLS/.test(code)) return 'The certificate is for another host. Check the endpoint, and path_style.';
  if (/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/.test(code)) return "Check the certificate's dates and this machine's clock.";
  if (BAD_CERTIFICATE.test(code)) {
    return "To trust a private authority, start s3file with NODE_EXTRA_CA_CERTS naming its certificate's PEM file.";
  }
  if (proxy) return `Check ${proxy}. To reach this host without the proxy, add it to NO_PROXY.`;
  return 'Check the endpoint and the network.';
}

/** The detail and the hint for a failure with no response. */
export function explainUnreachable(failure: Failure): { detail: string; hint: string } {
  const { code, reason, proxy, proxyStatus } = failure;
  const detail = proxyStatus
    ? `The proxy in ${proxy} answered ${proxyStatus}.`
    : `The connection${proxy ? ` through the proxy in ${proxy}` : ''} failed: ${code ?? reason}.`;
  return { detail, hint: suggestingCheck(remedyFor(failure)) };
}

const DENIED_READ =
  'Check the credentials and their policy. Without s3:ListBucket, a missing key is reported this way too. ' +
  'An object under a KMS key needs kms:Decrypt, and a Requester Pays bucket needs the server option ' +
  'requester_pays, or S3FILE_REQUESTER_PAYS=true.';
const DENIED_WRITE =
  'Check the credentials and their policy. A write needs s3:PutObject, and under a KMS key also ' +
  'kms:GenerateDataKey and kms:Decrypt.';

/** Only the code is passed on: the text of an S3 error can quote the key id and the session token. */
export function storeError(failure: Failure, path: string): S3FileError {
  const { status, code } = failure;
  if (!status) {
    return new StoreError(SQLSTATE.ioError, `could not reach the store for ${path}`, explainUnreachable(failure));
  }
  const detail = `The store answered ${status}${code ? ` ${code}` : ''}.`;
  const error = (sqlstate: string, message: string, hint?: string): S3FileError =>
    new StoreError(sqlstate, message, { detail, hint });

  if (code === 'NoSuchBucket') return error(SQLSTATE.undefinedFile, `the bucket of ${path} does not exist`);
  if (code === 'NoSuchVersion' || status === 405) {
    return error(SQLSTATE.undefinedFile, `that version of ${path} does not exist`, 'Check version_id.');
  }
  if (status === 404) return error(SQLSTATE.undefinedFile, `${path} does not exist`);
  if (status === 412) return changedError(path);
  if (code === 'InvalidObjectState') {
    return error(SQLSTATE.objectNotReady, `${path} is archived`, 'Restore the object, then read it again.');
  }
  if (refusesCredentials(failure)) {
    const hint = suggestingCheck("Check the user mapping, or the sidecar's AWS settings.");
    return error(SQLSTATE.invalidAuthorization, `the store refused the credentials for ${path}`, hint);
  }
  if (code === 'RequestTimeTooSkewed') {
    return error(
      SQLSTATE.ioError,
      `the store refused the time of the request for ${path}`,
      "Set this machine's clock.",
    );
  }
  if (status === 403) {
    const hint = failure.writes ? DENIED_WRITE : suggestingCheck(DENIED_READ);
    return error(SQLSTATE.insufficientPrivilege, `access denied by the store for ${path}`, hint);
  }
  const hint = code?.startsWith('KMS.') ? 'Check that the KMS key exists and is enabled.' : undefined;
  return error(SQLSTATE.ioError, `the store failed to serve ${path}`, hint);
}

/** An error of the SDK, or of a connection. */
interface RequestError extends Error, Pick<Failure, 'code' | 'proxy' | 'proxyStatus'> {
  $metadata?: { httpStatusCode?: number };
  $response?: { headers?: Record<string, string> };
}

/** `header` gives the response's headers by their lower-case names. */
export function failureFrom(
  status: number,
  code: string | undefined,
  header: (name: string) => string | undefined,
): Failure {
  const time = Date.parse(header('date') ?? '');
  const clockOffsetMs = Number.isNaN(time) ? undefined : time - Date.now();
  return { status, code, region: header('x-amz-bucket-region'), clockOffsetMs };
}

/** The SDK quotes an endpoint that it cannot use, and that may hold a password. */
const reasonOf = (error: unknown): string =>
  (error as Error).name === 'EndpointError' ? messageOf(error).replace(/`.*`/s, 'setting') : messageOf(error);

export function failureOf(error: unknown): Failure {
  const { name, code, proxy, proxyStatus, $metadata, $response } = error as RequestError;
  const status = $metadata?.httpStatusCode;
  // A response that began with 200 and then broke off counts as none.
  if (status === undefined || status === 200)
    return { code, reason: code ? undefined : reasonOf(error), proxy, proxyStatus };
  const named = /^[A-Za-z.]{1,64}$/.test(name) && !/^(Unknown|UnknownError|Error)$/.test(name);
  return failureFrom(status, named ? name : undefined, (header) => $response?.headers?.[header]);
}
