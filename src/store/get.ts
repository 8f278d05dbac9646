/**
 * A minimal HTTP/1.1 client for GET, over a Connection. It is written by hand because a scan takes less CPU with it
 * than with undici. test/store/clients/compare.js measures the two.
 */
import { validateHeaderValue } from 'node:http';
import { KB } from '../limits.js';
import { type Address, Connection } from './connection.js';
import { proxyFor } from './proxy.js';

export interface GetRequest extends Address {
  path: string;
  headers: Record<string, string>;
}

export interface Response {
  status: number;
  headers: Map<string, string>;
  /** The body's next bytes, which are overwritten after the next call; `undefined` at its end. */
  read(): Promise<Buffer | undefined>;
  close(): Promise<void>;
}

const MAX_HEAD_BYTES = 64 * KB;
const MAX_TRAILERS = 100;
/** If no more than this is left of a body, it is read and dropped, which is cheaper than opening a new connection. */
const DRAINED_BYTES = 128 * KB;

const malformed = (): Error => new Error('the answer was not valid HTTP');

/** The text up to `ending`, without it. */
async function readUntil(connection: Connection, ending: string): Promise<string> {
  let text = '';
  while (text.length < MAX_HEAD_BYTES) {
    const bytes = await connection.take(2 * KB);
    text += bytes.toString('latin1');
    const at = text.indexOf(ending);
    if (at < 0) continue;
    connection.putBack(bytes.subarray(bytes.length - (text.length - at - ending.length)));
    return text.slice(0, at);
  }
  throw malformed();
}

class DirectResponse implements Response {
  readonly #connection: Connection;
  readonly #chunked: boolean;
  readonly #reusable: boolean;
  /** The bytes left in the body, or in its current chunk. */
  #left: number;
  #inChunks = false;
  #complete = false;

  constructor(
    connection: Connection,
    readonly status: number,
    readonly headers: Map<string, string>,
    keepsAlive: boolean,
    readonly done: () => void,
  ) {
    const length = headers.get('content-length');
    this.#connection = connection;
    this.#chunked = /chunked/i.test(headers.get('transfer-encoding') ?? '');
    this.#left = this.#chunked ? 0 : length === undefined ? Number.POSITIVE_INFINITY : Number(length);
    this.#reusable = keepsAlive && !/close/i.test(headers.get('connection') ?? '');
    if (!(this.#left >= 0)) throw malformed();
  }

  async #nextChunk(): Promise<number> {
    if (this.#inChunks && (await readUntil(this.#connection, '\r\n')) !== '') throw malformed();
    this.#inChunks = true;
    const size = /^[\da-f]{1,12}(?=$|[; ])/i.exec(await readUntil(this.#connection, '\r\n'))?.[0];
    if (size === undefined) throw malformed();
    const length = Number.parseInt(size, 16);
    for (let trailers = 0; length === 0 && (await readUntil(this.#connection, '\r\n')) !== ''; trailers++) {
      if (trailers > MAX_TRAILERS) throw malformed();
    }
    return length;
  }

  async read(): Promise<Buffer | undefined> {
    if (this.#left === 0 && this.#chunked && !this.#complete) this.#left = await this.#nextChunk();
    this.#complete = this.#left === 0;
    if (this.#complete) return undefined;
    const bytes = await this.#connection.take(this.#left);
    this.#left -= bytes.length;
    return bytes;
  }

  async close(): Promise<void> {
    try {
      for (let allowed = DRAINED_BYTES; this.#reusable && !this.#complete && this.#left <= allowed; ) {
        allowed -= (await this.read())?.length ?? 0;
      }
    } catch {
      // The connection is closed below.
    }
    this.done();
    if (this.#reusable && this.#complete) this.#connection.release();
    else this.#connection.close();
  }
}

/** The caller must close the response. */
export async function get(request: GetRequest, signal: AbortSignal): Promise<Response> {
  signal.throwIfAborted();
  const proxy = proxyFor(request);
  if (proxy) return (await import('./proxied.js')).getThrough(proxy, request, signal);
  const headers = Object.entries(request.headers);
  for (const [name, value] of headers) validateHeaderValue(name, value);
  const connection = Connection.to(request);
  const abort = (): void => connection.close();
  const done = (): void => signal.removeEventListener('abort', abort);
  signal.addEventListener('abort', abort);
  try {
    connection.write(
      `GET ${request.path} HTTP/1.1\r\n${headers.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`,
    );
    const [first = '', ...lines] = (await readUntil(connection, '\r\n\r\n')).split('\r\n');
    const [, minor, status] = /^HTTP\/1\.([01]) ([2-5]\d\d)/.exec(first) ?? [];
    if (!status) throw malformed();
    const received = lines.map((line): [string, string] => [
      line.slice(0, line.indexOf(':')).toLowerCase(),
      line.slice(line.indexOf(':') + 1).trim(),
    ]);
    return new DirectResponse(connection, Number(status), new Map(received), minor === '1', done);
  } catch (error) {
    done();
    connection.close();
    throw error;
  }
}
