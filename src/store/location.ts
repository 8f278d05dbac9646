import { badArgument, type ErrorReport, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { LIMITS } from '../limits.js';

export interface Location {
  bucket: string;
  key: string;
}

/** One version of an object. Every read of it names `versionId` if there is one, and `etag` otherwise. */
export interface StoredObject extends Location {
  size: number;
  etag: string;
  versionId?: string;
  lastModified?: Date;
  /** What a report's manifest says of its fields. See src/formats/reports/schema.ts. */
  schema?: string;
  /** If this is a member of an archive: the archive, whose key begins its own and whose version it shares. */
  bundle?: StoredObject;
  /** If this is an archive whose members could not be listed: why not. Any read of it fails in this way. */
  failure?: ErrorReport;
}

/** The object to ask the store for. */
export const storedOf = (object: StoredObject): StoredObject => object.bundle ?? object;

/** An ETag without its quotes and its `W/` prefix, since listings, headers and proxies differ in those. */
export const bareEtag = (etag: string): string => etag.replace(/^W\/|"/g, '');

/** S3 Express One Zone's buckets, which are recognised by their names. */
export const isDirectoryBucket = (bucket: string): boolean => bucket.endsWith('--x-s3');

/** S3's order, which is that of the keys' UTF-8 bytes. JavaScript's `<` differs from it beyond U+D7FF. */
export function compareKeys(a: string, b: string): number {
  const shorter = Math.min(a.length, b.length);
  let at = 0;
  while (at < shorter && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** Percent-encodes as AWS signatures require, which is stricter than encodeURIComponent. */
export function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** Splits `s3://bucket/key`. The key is literal: nothing is URL-decoded. */
export function parsePath(path: string): Location {
  if (Buffer.byteLength(path) > LIMITS.pathBytes) {
    throw new S3FileError(SQLSTATE.limitExceeded, `the path is longer than the limit of ${LIMITS.pathBytes} bytes`);
  }
  const [, bucket, key = ''] = /^s3:\/\/([A-Za-z0-9][\w.-]*)(?:\/(.*))?$/s.exec(path) ?? [];
  if (!bucket) throw badArgument(`path ${quoted(path)} is not an S3 path`, 'Write it as s3://bucket/key.');
  return { bucket, key };
}

export function pathOf({ bucket, key }: Location): string {
  return `s3://${bucket}/${key}`;
}

export class OutOfScope extends S3FileError {}

/**
 * A scope is a folder, or one key. `.` and `..` are refused under any scope, because a
 * proxy or a store on a file system may resolve them and so leave it.
 */
export function requireInScope(location: Location, scope: string | undefined): void {
  if (scope === undefined) return;
  const path = pathOf(location);
  const inside = path === scope || path.startsWith(scope.endsWith('/') ? scope : `${scope}/`);
  if (!inside || /(^|[/\\])\.\.?([/\\]|$)/.test(location.key)) {
    throw new OutOfScope(SQLSTATE.insufficientPrivilege, `permission denied for ${path}`, {
      detail: `It is outside the server's scope, ${scope}.`,
    });
  }
}

/**
 * The metadata key that marks an export's objects. Its value is the export's id, so after a write whose answer was lost,
 * the export can see whether the object is its own.
 */
export const WRITER = 's3file-writer';
