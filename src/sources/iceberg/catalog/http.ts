/** One exchange with a catalog or its token service. It follows no redirect, since requests carry secrets. */
import type { Readable } from 'node:stream';
import { memory } from '../../../engine/budget.js';
import { deadline } from '../../../engine/deadline.js';
import { badArgument, S3FileError, SQLSTATE } from '../../../errors.js';
import { exceeds } from '../../../formats/json/untrusted.js';
import { LIMITS, MB } from '../../../limits.js';
import { ATTEMPTS, backOff, explainUnreachable, failureOf, isTransient, TIMEOUT_MS } from '../../../store/failures.js';
import { RequestHandler } from '../../../store/handler.js';
import { VERSION } from '../../../version.js';
import { parseJson } from '../json.js';

export interface HttpRequest {
  method: 'GET' | 'POST';
  protocol: string;
  hostname: string;
  port?: number;
  /** Already percent-encoded. */
  path: string;
  query: Record<string, string>;
  headers: Record<string, string>;
  body?: string;
}

export interface Answer {
  status: number;
  body: Buffer;
}

/** Silence has the store's time limit. This one ends an answer that trickles. */
const WHOLE_ANSWER_MS = 8 * TIMEOUT_MS;

const MOST = { containers: LIMITS.requestContainers, keys: LIMITS.requestKeys };

const handler = new RequestHandler();

/** A GET of `path` below the URL. */
export function requestTo(url: string, path = '', query: Record<string, string> = {}): HttpRequest {
  if (!URL.canParse(url)) throw badArgument(`${url} is not a valid URL`);
  const { protocol, host, hostname, port, pathname } = new URL(url);
  return {
    method: 'GET',
    protocol,
    hostname,
    port: Number(port) || undefined,
    path: path ? pathname.replace(/\/+$/, '') + path : pathname,
    query,
    headers: { host, accept: 'application/json', 'user-agent': `s3file/${VERSION}` },
  };
}

async function readBody(body: Readable, service: string): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    for await (const piece of body as AsyncIterable<Buffer>) {
      pieces.push(piece);
      size += piece.length;
      memory.charge(piece.length);
      if (size <= LIMITS.catalogAnswerBytes) continue;
      const message = `an answer of ${service} is past the limit of ${LIMITS.catalogAnswerBytes / MB} MB`;
      throw new S3FileError(SQLSTATE.limitExceeded, message);
    }
    return Buffer.concat(pieces);
  } finally {
    memory.charge(-size);
  }
}

async function attempt(request: HttpRequest, service: string, outer: AbortSignal): Promise<Answer> {
  const { signal, stop } = deadline(outer, WHOLE_ANSWER_MS);
  try {
    const sent = request as Parameters<RequestHandler['handle']>[0];
    const { response } = await handler.handle(sent, { abortSignal: signal });
    return { status: response.statusCode, body: await readBody(response.body, service) };
  } catch (error) {
    throw signal.aborted && !outer.aborted ? new Error('its answer took too long') : error;
  } finally {
    stop();
  }
}

/**
 * Sends a request until it gets an answer that is not a passing failure. `service` is what errors call the other side.
 * `prepare` is called for each attempt, since a signature or a token may have become too old.
 */
export async function exchange(
  prepare: () => Promise<HttpRequest>,
  service: string,
  signal: AbortSignal,
): Promise<Answer> {
  for (let count = 1; ; count++) {
    const request = await prepare();
    try {
      const answer = await attempt(request, service, signal);
      if (count === ATTEMPTS || !isTransient(answer)) return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof S3FileError) throw error;
      const failure = failureOf(error);
      if (count === ATTEMPTS || !isTransient(failure))
        throw new S3FileError(SQLSTATE.ioError, `could not reach ${service}`, explainUnreachable(failure));
    }
    await backOff(count, signal);
  }
}

/** The answer's JSON, or undefined. The parser's own error would quote the text, which may hold a secret. */
export function jsonOf({ body }: Answer): unknown {
  // It is parsed on the main thread, where two bytes of brackets can take sixty of memory.
  if (exceeds(body, MOST)) {
    const limit = `${MOST.containers} objects and arrays, or of ${MOST.keys} keys in one`;
    throw new S3FileError(SQLSTATE.limitExceeded, `an answer of the catalog is past the limit of ${limit}`);
  }
  try {
    return parseJson(body.toString());
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
