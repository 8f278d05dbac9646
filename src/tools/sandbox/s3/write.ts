import { createReadStream, openSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { Bucket } from './bucket.js';
import type { Entry } from './folder.js';
import { type Exchange, matchesEtag, payloadOf, readItems, S3Error, sendXml } from './protocol.js';

/** The headers that S3 stores with an object. */
export function storedHeaders({ headers }: IncomingMessage): Record<string, string> {
  const kept = /^(content-(type|encoding|language|disposition)|cache-control|x-amz-meta-.*)$/;
  const pairs = Object.entries(headers).map(([name, value]) => [name, `${value}`.replace(/,? ?aws-chunked,?/, '')]);
  return Object.fromEntries(pairs.filter(([name = '', value]) => kept.test(name) && value));
}

/** Checks the request's conditions and stores the object in one step, so that of two racing writers one loses. */
export function commit(bucket: Bucket, { request, key }: Exchange, entry: Entry): void {
  try {
    const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch } = request.headers;
    const current = bucket.find(key);
    if (ifMatch && !current) throw new S3Error('NoSuchKey');
    if (current && (ifNoneMatch || !matchesEtag(ifMatch ?? '*', current.etag))) throw new S3Error('PreconditionFailed');
  } catch (error) {
    bucket.discard(entry);
    throw error;
  }
  bucket.set(key, entry);
}

/** Saves the request's body, and checks it against its Content-MD5 if it has one. */
export async function saveBody(bucket: Bucket, request: IncomingMessage): Promise<Entry> {
  const entry = await bucket.save(payloadOf(request), storedHeaders(request));
  const digest = request.headers['content-md5'];
  if (!digest || entry.etag === `"${Buffer.from(`${digest}`, 'base64').toString('hex')}"`) return entry;
  bucket.discard(entry);
  throw new S3Error('BadDigest');
}

export async function putObject(bucket: Bucket, exchange: Exchange): Promise<void> {
  const entry = await saveBody(bucket, exchange.request);
  commit(bucket, exchange, entry);
  exchange.response.writeHead(200, { etag: entry.etag, 'content-length': 0 }).end();
}

export async function copyObject(bucket: Bucket, exchange: Exchange, source: Entry | undefined): Promise<void> {
  const { request, response } = exchange;
  if (!source) throw new S3Error('NoSuchKey');
  if (!matchesEtag(`${request.headers['x-amz-copy-source-if-match'] ?? '*'}`, source.etag)) {
    throw new S3Error('PreconditionFailed');
  }
  const headers = request.headers['x-amz-metadata-directive'] === 'REPLACE' ? storedHeaders(request) : source.headers;
  const entry = await bucket.save(createReadStream('', { fd: openSync(source.file, 'r') }), headers);
  commit(bucket, exchange, entry);
  sendXml(response, 'CopyObjectResult', { LastModified: entry.modified.toISOString(), ETag: entry.etag });
}

export function deleteObject(bucket: Bucket, { request, response, key }: Exchange): void {
  const current = bucket.find(key);
  if (current && !matchesEtag(request.headers['if-match'] ?? '*', current.etag)) {
    throw new S3Error('PreconditionFailed');
  }
  bucket.set(key, undefined);
  response.writeHead(204).end();
}

export async function deleteObjects(bucket: Bucket, { request, response }: Exchange): Promise<void> {
  const { items, quiet } = await readItems(request, 'Delete', 'Object');
  if (items.length > 1000 || items.some(({ Key }) => !Key)) throw new S3Error('MalformedXML');
  for (const { Key = '' } of items) bucket.set(Key, undefined);
  sendXml(response, 'DeleteResult', { Deleted: quiet ? [] : items.map(({ Key }) => ({ Key })) });
}
