/** The sandbox's S3: path-style, for one pair of keys, with no versions. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Bucket } from './bucket.js';
import { Folder } from './folder.js';
import { abortUpload, completeUpload, createUpload, listParts, listUploads, uploadPart } from './multipart.js';
import { type Exchange, parseTarget, S3Error, sendXml } from './protocol.js';
import { getObject, listObjects } from './read.js';
import { type Credentials, Verifier } from './signature.js';
import { copyObject, deleteObject, deleteObjects, putObject } from './write.js';

export interface S3Server {
  endpoint: string;
  /** `mybucket`. Clients may create others. */
  bucket: Bucket;
  /** Answers a request that another server has received. */
  listener: RequestListener;
  close(): Promise<void>;
}

export interface S3Settings {
  /** The folder to serve as `mybucket`. */
  files?: string;
  /** The folder for whatever is written. */
  overlay: string;
  /** Every request must be signed with these. Only tests go without, so that they can use made-up keys. */
  credentials: Credentials | undefined;
  host?: string;
  port?: number;
}

type Operation = (bucket: Bucket, exchange: Exchange) => void | Promise<void>;

/** Query parameters that choose an operation. One that is not served must not pass for a plain GET or PUT. */
const SUBRESOURCE =
  /^(uploads|uploadId|delete|location|acl|attributes|cors|encryption|legal-hold|lifecycle|policy|restore|retention|select|tagging|versioning|versions|website)$/;

const OPERATIONS: Record<string, Operation> = {
  'HEAD bucket': (_, { response }) => void response.end(),
  'PUT bucket': (_, { response }) => void response.end(),
  'GET bucket': listObjects,
  'GET bucket location': (_, { response }) => sendXml(response, 'LocationConstraint', {}),
  'GET bucket uploads': listUploads,
  'POST bucket delete': deleteObjects,
  'HEAD object': getObject,
  'GET object': getObject,
  'PUT object': putObject,
  'DELETE object': deleteObject,
  'POST object uploads': createUpload,
  'PUT object uploadId': uploadPart,
  'POST object uploadId': completeUpload,
  'GET object uploadId': listParts,
  'DELETE object uploadId': abortUpload,
};

function sendError(response: ServerResponse, error: unknown): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const denied = (error as NodeJS.ErrnoException).code === 'EACCES';
  const { code, message, status } =
    error instanceof S3Error ? error : new S3Error(denied ? 'AccessDenied' : 'InternalError');
  sendXml(response, 'Error', { Code: code, Message: message }, status);
}

export async function startS3(settings: S3Settings): Promise<S3Server> {
  const { files, overlay, credentials, host = '127.0.0.1', port = 0 } = settings;
  const verifier = credentials && new Verifier(credentials);
  const bucket = new Bucket('mybucket', overlay, files === undefined ? undefined : new Folder(files));
  const buckets = new Map([[bucket.name, bucket]]);

  function findBucket(name: string): Bucket {
    const found = buckets.get(name);
    if (!found) throw new S3Error('NoSuchBucket');
    return found;
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = '', ...search] = (request.url ?? '').split('?');
    const query = new URLSearchParams(search.join('?'));
    await verifier?.verify(request, path, query);
    const { bucket: name, key } = parseTarget(path);
    if (Buffer.byteLength(key) > 1024) throw new S3Error('KeyTooLongError');
    if (!name) {
      const all = [...buckets.keys()].map((Name) => ({ Name, CreationDate: new Date(0).toISOString() }));
      return sendXml(response, 'ListAllMyBucketsResult', { Buckets: [{ Bucket: all }] });
    }

    const exchange = { request, response, key, query };
    const subresources = [...query.keys()].filter((parameter) => SUBRESOURCE.test(parameter));
    const route = [request.method, key ? 'object' : 'bucket', ...subresources].join(' ');
    if (route === 'PUT bucket' && !buckets.has(name)) buckets.set(name, new Bucket(name, overlay));

    const copySource = request.headers['x-amz-copy-source'];
    if (typeof copySource === 'string' && route === 'PUT object') {
      const source = parseTarget(copySource.replace(/\?versionId=null$/, ''));
      return copyObject(findBucket(name), exchange, findBucket(source.bucket).find(source.key));
    }
    const operation = OPERATIONS[route];
    if (!operation || copySource) throw new S3Error('NotImplemented');
    return operation(findBucket(name), exchange);
  }

  const listener: RequestListener = (request, response) => {
    handle(request, response).catch((error: unknown) => sendError(response, error));
  };
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 60_000 }, listener);
  await once(server.listen(port, host), 'listening');
  return {
    endpoint: `http://${host}:${(server.address() as AddressInfo).port}`,
    bucket,
    listener,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
