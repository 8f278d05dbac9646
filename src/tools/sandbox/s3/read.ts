import { closeSync, fstatSync, openSync, read } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { promisify } from 'node:util';
import type { Bucket } from './bucket.js';
import { type Entry, etagOf } from './folder.js';
import { justAfter, toSortKey } from './order.js';
import { type Exchange, matchesEtag, S3Error, sendXml } from './protocol.js';

const CHUNK_BYTES = 1 << 20;
const PAGE_KEYS = 1000;

const readAt = promisify(read);

/** As in S3, a header that is not one well-formed range is ignored. */
function parseRange(header: string | undefined, size: number): [start: number, end: number] | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? '') ?? [];
  if ((!first && !last) || (first && last && Number(last) < Number(first))) return undefined;
  const start = first ? Number(first) : Math.max(size - Number(last), 0);
  if (start >= size) throw new S3Error('InvalidRange');
  return [start, first && last ? Math.min(Number(last) + 1, size) : size];
}

/** Resolves once the socket is done with `bytes`, or has closed. */
function flush(response: ServerResponse, bytes: Buffer): Promise<void> {
  return new Promise((resolve) => {
    response.once('close', resolve).write(bytes, () => {
      response.off('close', resolve);
      resolve();
    });
  });
}

/** One buffer serves the whole body: a stream's fresh buffers cost more than the copying does. */
async function sendBytes(response: ServerResponse, fd: number, entry: Entry, start: number, end: number) {
  const buffer = Buffer.allocUnsafe(Math.min(end - start, CHUNK_BYTES));
  for (let position = start; position < end && !response.destroyed; ) {
    const { bytesRead } = await readAt(fd, buffer, 0, Math.min(end - position, buffer.length), position);
    // S3 never mixes two versions in one body. Cut short, the client asks again and learns of the change.
    if (bytesRead === 0 || (entry.live && etagOf(fstatSync(fd, { bigint: true })) !== entry.etag)) {
      response.destroy();
      return;
    }
    position += bytesRead;
    await flush(response, buffer.subarray(0, bytesRead));
  }
  response.end();
}

export async function getObject(bucket: Bucket, { request, response, key, query }: Exchange): Promise<void> {
  if ((query.get('versionId') ?? 'null') !== 'null') throw new S3Error('NoSuchVersion');
  const entry = bucket.find(key);
  if (!entry) throw new S3Error('NoSuchKey');
  const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch } = request.headers;
  if (ifMatch && !matchesEtag(ifMatch, entry.etag)) throw new S3Error('PreconditionFailed');
  if (ifNoneMatch && matchesEtag(ifNoneMatch, entry.etag)) {
    response.writeHead(304, { etag: entry.etag }).end();
    return;
  }

  const range = parseRange(request.headers.range, entry.size);
  const [start, end] = range ?? [0, entry.size];
  // Opened before anything is awaited, so that an overwrite cannot remove the file first.
  const fd = openSync(entry.file, 'r');
  try {
    response.writeHead(range ? 206 : 200, {
      'content-type': 'application/octet-stream',
      ...entry.headers,
      ...(range && { 'content-range': `bytes ${start}-${end - 1}/${entry.size}` }),
      'content-length': end - start,
      'accept-ranges': 'bytes',
      'last-modified': entry.modified.toUTCString(),
      etag: entry.etag,
    });
    await sendBytes(response, fd, entry, start, request.method === 'HEAD' ? start : end);
  } finally {
    closeSync(fd);
  }
}

/** ListObjectsV2, and the older ListObjects. */
export function listObjects(bucket: Bucket, { response, query }: Exchange): void {
  const { prefix = '', delimiter, 'encoding-type': encoding, ...rest } = Object.fromEntries(query);
  const { 'continuation-token': token, 'start-after': startAfter, marker, 'max-keys': maxKeys } = rest;
  if (maxKeys !== undefined && !/^\d+$/.test(maxKeys)) throw new S3Error('InvalidArgument');
  const limit = Math.min(Number(maxKeys ?? PAGE_KEYS), PAGE_KEYS);
  const after = startAfter ?? marker;
  const from = token ? Buffer.from(token, 'base64url').toString('latin1') : after && justAfter(toSortKey(after));
  const { objects, prefixes, last, next } = bucket.list({ prefix, delimiter, from, limit });

  const encode = (text?: string): string | undefined =>
    text && encoding === 'url' ? encodeURIComponent(text).replaceAll('%2F', '/').replaceAll('%20', '+') : text;
  const paging =
    query.get('list-type') === '2'
      ? {
          KeyCount: objects.length + prefixes.length,
          StartAfter: encode(startAfter),
          ContinuationToken: token,
          NextContinuationToken: next && Buffer.from(next, 'latin1').toString('base64url'),
        }
      : { Marker: encode(marker ?? ''), NextMarker: next && encode(last) };
  sendXml(response, 'ListBucketResult', {
    Name: bucket.name,
    Prefix: encode(prefix),
    Delimiter: encode(delimiter),
    EncodingType: encoding,
    MaxKeys: limit,
    IsTruncated: next !== undefined,
    ...paging,
    Contents: objects.map(({ key, modified, etag, size }) => ({
      Key: encode(key),
      // Whole seconds, as in the Last-Modified header.
      LastModified: modified.toISOString().replace(/\d{3}Z$/, '000Z'),
      ETag: etag,
      Size: size,
      StorageClass: 'STANDARD',
    })),
    CommonPrefixes: prefixes.map((common) => ({ Prefix: encode(common) })),
  });
}
