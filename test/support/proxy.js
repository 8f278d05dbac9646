// An HTTP proxy in front of an S3 endpoint, which records requests and injects faults.
import { once } from 'node:events';
import http from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseTarget } from '../../dist/tools/sandbox/s3/protocol.js';
import { onTestEnd, reportProblem, workspace } from './lifecycle.js';

/**
 * @typedef {object} Fault What to do with one request. The steps happen in this order.
 * @property {() => unknown} [before] Awaited first.
 * @property {number} [delay] Milliseconds to wait.
 * @property {boolean} [reset] Resets the connection with no answer.
 * @property {number} [status] Answers with this status, `code` as the S3 error (or `body`), and `headers`.
 * @property {string} [code]
 * @property {string} [body]
 * @property {boolean} [dropRange] Passes the request on without its Range header.
 * @property {boolean} [loseAnswer] Passes it on, then resets the connection in place of the answer.
 * @property {Record<string, string | null>} [headers] Set on the answer; null removes one.
 * @property {number} [cutAfter] Closes the connection after this many bytes of the body.
 * @property {number} [stallAfter] Goes silent after this many bytes of the body, until `resume` settles.
 * @property {Promise<unknown>} [resume]
 */

/** Holds each request for up to this many milliseconds, which shows up a test that depends on the order of requests. */
const JITTER_MS = Number(process.env.S3FILE_TEST_JITTER ?? 0);

function describe({ method, url, headers }) {
  const [path, search] = url.split('?');
  const query = Object.fromEntries(new URLSearchParams(search));
  const { range } = headers;
  const start = Number(/^bytes=(\d+)/.exec(range ?? '')?.[1]);
  return { method, ...parseTarget(path), query, range, start, headers, status: 0, bytes: 0, open: true };
}

function answerWith(response, { status, code = 'InternalError', body, headers }) {
  response.writeHead(status, { 'content-type': 'application/xml', ...headers });
  response.end(body ?? `<Error><Code>${code}</Code><Message>Injected by the test.</Message></Error>`);
}

async function* faultyBody(answer, response, record, { cutAfter, stallAfter, resume }) {
  let limit = cutAfter ?? stallAfter ?? Number.POSITIVE_INFINITY;
  for await (let chunk of answer) {
    if (record.bytes + chunk.length > limit) {
      const head = chunk.subarray(0, limit - record.bytes);
      record.bytes = limit;
      await new Promise((resolve) => response.write(head, resolve));
      if (cutAfter !== undefined) throw new Error('cut');
      if (record.open) await Promise.race([once(response, 'close'), ...(resume ? [resume] : [])]);
      chunk = chunk.subarray(head.length);
      limit = Number.POSITIVE_INFINITY;
    }
    if (!record.open) return;
    record.bytes += chunk.length;
    yield chunk;
  }
}

async function forward(target, agent, request, response, record, fault) {
  const { range: _, ...withoutRange } = request.headers;
  const headers = fault.dropRange ? withoutRange : request.headers;
  const outgoing = http.request(target, { method: request.method, path: request.url, headers, agent });
  outgoing.on('error', () => response.destroy());
  response.on('close', () => response.writableFinished || outgoing.destroy());
  request.pipe(outgoing);
  const [answer] = await once(outgoing, 'response');
  if (fault.loseAnswer) {
    request.socket.resetAndDestroy();
    return;
  }
  record.status = answer.statusCode;
  const merged = Object.entries({ ...answer.headers, ...fault.headers }).filter(([, value]) => value !== null);
  response.writeHead(answer.statusCode, Object.fromEntries(merged)).flushHeaders();
  await pipeline(faultyBody(answer, response, record, fault), response);
}

/** What a socket gives in one read. Of a longer body, only `forward` counts how much was sent before the reader left. */
const SHORT_BODY_BYTES = 65_536;

function needsForwarding(local, { method, key, range }, fault) {
  if (['dropRange', 'loseAnswer', 'headers', 'cutAfter', 'stallAfter'].some((name) => name in fault)) return true;
  if (method !== 'GET' || !key) return false;
  const [, first = 0, last = Number.POSITIVE_INFINITY] = /^bytes=(\d+)-(\d+)$/.exec(range ?? '') ?? [];
  return Math.min(last - first + 1, local.bucket.find(key)?.size ?? Number.POSITIVE_INFINITY) > SHORT_BODY_BYTES;
}

/** Lets a server in this process answer by itself, at less than half the cost of a second HTTP request. */
function handOver(local, request, response, record) {
  for (const name of ['write', 'end']) {
    const send = response[name].bind(response);
    response[name] = (chunk, ...rest) => {
      record.status = response.statusCode;
      if (chunk && request.method !== 'HEAD') record.bytes += Buffer.byteLength(chunk);
      return send(chunk, ...rest);
    };
  }
  local.listener(request, response);
}

/**
 * Starts a proxy to `target`. `local` is the S3 server there, if it runs in this process. The proxy's rule and its
 * record are cleared after each test.
 */
export async function startProxy(target, local) {
  const agent = new http.Agent({ keepAlive: true, timeout: 4000 });
  let rule;

  async function chooseFault(record) {
    try {
      const fault = (await rule?.(record)) || {};
      await fault.before?.();
      return fault;
    } catch (error) {
      reportProblem(`a proxy rule failed\n${error.stack}`);
      throw error;
    }
  }

  async function handle(request, response) {
    const record = describe(request);
    proxy.requests.push(record);
    response.on('close', () => {
      record.open = false;
    });
    const fault = await chooseFault(record);
    if (fault.delay) await sleep(fault.delay);
    if (JITTER_MS) await sleep(JITTER_MS * Math.random() ** 4);
    if (!record.open) return;
    record.status = fault.status ?? 0;
    if (fault.reset) request.socket.resetAndDestroy();
    else if (fault.status) answerWith(response, fault);
    else if (local && !needsForwarding(local, record, fault)) handOver(local, request, response, record);
    else await forward(target, agent, request, response, record, fault);
  }

  const server = http.createServer({ keepAliveTimeout: 60_000, requestTimeout: 0 }, (request, response) =>
    handle(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const proxy = {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    /** `{method, bucket, key, query, range, start, headers, status, bytes, open}`, in order of arrival. */
    requests: [],
    /** @param {(request: object) => Fault | undefined | Promise<Fault | undefined>} [next] Asked about each request. */
    rule(next) {
      rule = next;
    },
    /** The GETs of objects whose keys start with `prefix`. */
    gets: (prefix = '') =>
      proxy.requests.filter(({ method, key }) => method === 'GET' && key && key.startsWith(prefix)),
    bytesSent: (prefix = '') => proxy.gets(prefix).reduce((sum, { bytes }) => sum + bytes, 0),
    reset() {
      rule = undefined;
      proxy.requests.length = 0;
    },
  };
  onTestEnd(proxy.reset);
  (await workspace()).defer(async () => {
    server.close().closeAllConnections();
    agent.destroy();
  });
  return proxy;
}
