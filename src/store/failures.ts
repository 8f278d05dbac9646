import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, S3FileError, SQLSTATE } from '../errors.js';

/** What a store answered, or what broke before it could. */
export interface Failure {
  /** Absent when no response came. */
  status?: number;
  /** S3's error code, or the system's. */
  code?: string;
  /** The bucket's real region, if the answer named one. */
  region?: string;
  /** The refused request named a version id. */
  versioned?: boolean;
}

export const ATTEMPTS = 8;

/** How long a connection may stay silent while we wait on it. */
export const TIMEOUT_MS = Number(process.env.S3FILE_STORE_TIMEOUT_MS ?? 15_000);

const BACKOFF_MS = Number(process.env.S3FILE_STORE_BACKOFF_MS ?? 50);
const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|InvalidToken|ExpiredToken|TokenRefreshRequired)$/;

export function isTransient({ status, code }: Failure): boolean {
  if (status === undefined) return !/CERT|ENOTFOUND/.test(code ?? '');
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

/** The store took the credentials, but their policy forbids the request. */
export const isDeniedByStore = (error: unknown): boolean =>
  error instanceof StoreError && error.sqlstate === SQLSTATE.insufficientPrivilege;

/** Only the code is passed on: the text of an S3 error can quote the key id and the session token. */
export function storeError({ status, code }: Failure, path: string): S3FileError {
  const detail = status ? `The store answered ${status}${code ? ` ${code}` : ''}.` : `The connection failed: ${code}.`;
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
  if (status === 401 || BAD_CREDENTIALS.test(code ?? '')) {
    const hint = "Check the user mapping, or the sidecar's AWS settings.";
    return error(SQLSTATE.invalidAuthorization, `the store refused the credentials for ${path}`, hint);
  }
  if (status === 403) {
    const hint =
      'Check the credentials and their policy. Without s3:ListBucket, a missing key is reported this way too.';
    return error(SQLSTATE.insufficientPrivilege, `access denied by the store for ${path}`, hint);
  }
  if (status) return error(SQLSTATE.ioError, `the store failed to serve ${path}`);
  return error(SQLSTATE.ioError, `could not reach the store for ${path}`, 'Check the endpoint and the network.');
}

interface SdkError extends Error {
  code?: string;
  $metadata?: { httpStatusCode?: number };
  $response?: { headers?: Record<string, string> };
}

export function failureOf(error: unknown): Failure {
  const { name, code, $metadata, $response } = error as SdkError;
  const status = $metadata?.httpStatusCode;
  if (status === undefined || status === 200) return { code: code ?? messageOf(error) };
  const named = /^[A-Za-z]{1,64}$/.test(name) && !/^(Unknown|UnknownError|Error)$/.test(name);
  return { status, code: named ? name : undefined, region: $response?.headers?.['x-amz-bucket-region'] };
}
