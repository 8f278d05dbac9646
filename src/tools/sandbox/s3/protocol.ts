/** S3's wire format: its errors, its XML and its request bodies. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { XMLParser } from 'fast-xml-parser';

const ERRORS = {
  AccessDenied: [403, 'Access denied.'],
  BadDigest: [400, 'The body does not match its Content-MD5.'],
  EntityTooSmall: [400, 'Every part but the last must hold 5 MiB or more.'],
  IncompleteBody: [400, 'The body is shorter than announced.'],
  InternalError: [500, 'The request failed.'],
  InvalidAccessKeyId: [403, "The key is not the sandbox's own, which is in AWS_ACCESS_KEY_ID."],
  InvalidArgument: [400, 'An argument is not valid.'],
  InvalidPart: [400, 'A part is missing, or its ETag differs.'],
  InvalidPartOrder: [400, 'The parts are not in ascending order.'],
  InvalidRange: [416, 'The range starts past the end of the object.'],
  InvalidURI: [400, 'The path is not valid percent-encoded UTF-8.'],
  KeyTooLongError: [400, 'A key holds at most 1,024 bytes.'],
  MalformedXML: [400, 'The body is not the XML that this request takes.'],
  NoSuchBucket: [404, 'The bucket does not exist.'],
  NoSuchKey: [404, 'The key does not exist.'],
  NoSuchUpload: [404, 'The upload does not exist.'],
  NoSuchVersion: [404, 'The sandbox keeps no versions.'],
  NotImplemented: [501, 'The sandbox does not support this request.'],
  PreconditionFailed: [412, 'A precondition does not hold.'],
  RequestTimeTooSkewed: [403, 'The time of the request is more than 15 minutes off.'],
  SignatureDoesNotMatch: [403, 'The signature is not valid.'],
} as const;

export class S3Error extends Error {
  readonly status: number;

  constructor(readonly code: keyof typeof ERRORS) {
    super(ERRORS[code][1]);
    this.status = ERRORS[code][0];
  }
}

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  key: string;
  query: URLSearchParams;
}

/** Child elements by name. An array repeats the element, and `undefined` leaves it out. */
export interface Elements {
  [name: string]: string | number | boolean | undefined | Elements[];
}

function toXml(elements: Elements): string {
  let xml = '';
  for (const [name, value] of Object.entries(elements)) {
    if (Array.isArray(value)) xml += value.map((child) => `<${name}>${toXml(child)}</${name}>`).join('');
    else if (value !== undefined) xml += `<${name}>${`${value}`.replace(/[<>&\p{Cc}]/gu, entity)}</${name}>`;
  }
  return xml;
}

const entity = (character: string): string => `&#${character.charCodeAt(0)};`;

export function sendXml(response: ServerResponse, root: string, elements: Elements, status = 200): void {
  const namespace = root === 'Error' ? '' : ' xmlns="http://s3.amazonaws.com/doc/2006-03-01/"';
  const body = `<?xml version="1.0" encoding="UTF-8"?>\n<${root}${namespace}>${toXml(elements)}</${root}>`;
  response.writeHead(status, { 'content-type': 'application/xml', 'content-length': Buffer.byteLength(body) });
  response.end(body);
}

/** The elements named `item` below the body's root, each as the text of its children. */
export async function readItems(request: IncomingMessage, root: string, item: string): Promise<ItemList> {
  const options = { parseTagValue: false, trimValues: false, htmlEntities: true };
  const parser = new XMLParser({ ...options, isArray: (name) => name === item });
  const { [item]: items, Quiet } = parser.parse(await text(request))[root] ?? {};
  if (!items) throw new S3Error('MalformedXML');
  return { items, quiet: Quiet === 'true' };
}

interface ItemList {
  items: Record<string, string | undefined>[];
  quiet: boolean;
}

/** Splits `/bucket/key`. No URL parser sees it, since that would resolve `..`, which a key may hold. */
export function parseTarget(path: string): { bucket: string; key: string } {
  try {
    const [bucket = '', ...segments] = decodeURIComponent(path).replace(/^\//, '').split('/');
    return { bucket, key: segments.join('/') };
  } catch {
    throw new S3Error('InvalidURI');
  }
}

/** Strips the `size[;signature]\r\n…\r\n` frames in which the AWS clients stream an upload. */
async function* unframed(request: IncomingMessage): AsyncGenerator<Buffer> {
  let line = '';
  let remaining = 0;
  let complete = false;
  for await (let chunk of request as AsyncIterable<Buffer>) {
    while (chunk.length > 0 && !complete) {
      const isData = remaining > 0;
      const taken = chunk.subarray(0, isData ? remaining : chunk.indexOf('\n') + 1 || chunk.length);
      chunk = chunk.subarray(taken.length);
      if (isData) {
        remaining -= taken.length;
        yield taken;
        continue;
      }
      line = (line + taken.toString('latin1')).trimStart();
      if (!line.endsWith('\n')) continue;
      remaining = Number.parseInt(line, 16);
      if (!(remaining >= 0)) throw new S3Error('IncompleteBody');
      complete = remaining === 0;
      line = '';
    }
  }
  if (!complete) throw new S3Error('IncompleteBody');
}

export function payloadOf(request: IncomingMessage): AsyncIterable<Buffer> {
  return request.headers['x-amz-decoded-content-length'] ? unframed(request) : request;
}

export function matchesEtag(condition: string, etag: string): boolean {
  const bare = (tag: string): string => tag.trim().replaceAll('"', '');
  return condition.split(',').some((tag) => bare(tag) === '*' || bare(tag) === bare(etag));
}
