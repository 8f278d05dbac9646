import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { Bucket, Upload } from './bucket.js';
import type { Entry } from './folder.js';
import { type Exchange, matchesEtag, readItems, S3Error, sendXml } from './protocol.js';
import { commit, saveBody, storedHeaders } from './write.js';

const SMALLEST_PART = 5 << 20;
const MOST_PARTS = 10_000;

function findUpload(bucket: Bucket, { key, query }: Exchange): Upload {
  const upload = bucket.uploads.get(query.get('uploadId') ?? '');
  if (upload?.key !== key) throw new S3Error('NoSuchUpload');
  return upload;
}

function endUpload(bucket: Bucket, exchange: Exchange): void {
  for (const part of findUpload(bucket, exchange).parts.values()) bucket.discard(part);
  bucket.uploads.delete(exchange.query.get('uploadId') ?? '');
}

export function createUpload(bucket: Bucket, { request, response, key }: Exchange): void {
  const id = randomUUID();
  bucket.uploads.set(id, { key, started: new Date(), headers: storedHeaders(request), parts: new Map() });
  sendXml(response, 'InitiateMultipartUploadResult', { Bucket: bucket.name, Key: key, UploadId: id });
}

export async function uploadPart(bucket: Bucket, exchange: Exchange): Promise<void> {
  const number = Number(exchange.query.get('partNumber'));
  if (!Number.isInteger(number) || number < 1 || number > MOST_PARTS) throw new S3Error('InvalidArgument');
  const part = await saveBody(bucket, exchange.request);
  try {
    const { parts } = findUpload(bucket, exchange);
    bucket.discard(parts.get(number));
    parts.set(number, part);
  } catch (error) {
    bucket.discard(part);
    throw error;
  }
  exchange.response.writeHead(200, { etag: part.etag, 'content-length': 0 }).end();
}

async function* joined(parts: Entry[]): AsyncGenerator<Buffer> {
  for (const { file } of parts) yield* createReadStream(file, { highWaterMark: 1 << 20 });
}

export async function completeUpload(bucket: Bucket, exchange: Exchange): Promise<void> {
  const { items } = await readItems(exchange.request, 'CompleteMultipartUpload', 'Part');
  const upload = findUpload(bucket, exchange);
  const parts = items.map(({ PartNumber, ETag = '' }, index) => {
    if (Number(PartNumber) <= Number(items[index - 1]?.PartNumber)) throw new S3Error('InvalidPartOrder');
    const part = upload.parts.get(Number(PartNumber));
    if (!part || !matchesEtag(ETag, part.etag)) throw new S3Error('InvalidPart');
    return part;
  });
  if (parts.slice(0, -1).some(({ size }) => size < SMALLEST_PART)) throw new S3Error('EntityTooSmall');

  const digests = parts.map((part) => part.etag.slice(1, -1)).join('');
  const etag = `"${createHash('md5').update(digests, 'hex').digest('hex')}-${parts.length}"`;
  commit(bucket, exchange, { ...(await bucket.save(joined(parts), upload.headers)), etag });
  endUpload(bucket, exchange);
  sendXml(exchange.response, 'CompleteMultipartUploadResult', { Bucket: bucket.name, Key: upload.key, ETag: etag });
}

export function abortUpload(bucket: Bucket, exchange: Exchange): void {
  endUpload(bucket, exchange);
  exchange.response.writeHead(204).end();
}

export function listParts(bucket: Bucket, exchange: Exchange): void {
  const parts = [...findUpload(bucket, exchange).parts].sort(([a], [b]) => a - b);
  sendXml(exchange.response, 'ListPartsResult', {
    Bucket: bucket.name,
    Key: exchange.key,
    IsTruncated: false,
    Part: parts.map(([PartNumber, { etag, size }]) => ({ PartNumber, ETag: etag, Size: size })),
  });
}

export function listUploads(bucket: Bucket, { response, query }: Exchange): void {
  const uploads = [...bucket.uploads].filter(([, { key }]) => key.startsWith(query.get('prefix') ?? ''));
  sendXml(response, 'ListMultipartUploadsResult', {
    Bucket: bucket.name,
    IsTruncated: false,
    Upload: uploads.map(([UploadId, { key, started }]) => ({ Key: key, UploadId, Initiated: started.toISOString() })),
  });
}
