// The HTTP client that workers fetch ranges with.
import { once } from 'node:events';
import net from 'node:net';
import { setImmediate as turn } from 'node:timers/promises';
import tls from 'node:tls';
import * as assert from 'uvu/assert';
import { get } from '../../dist/store/get.js';
import { makeCertificate } from '../support/certificate.js';
import { fails, put, rows, s3, startSidecar, value } from '../support/index.js';
import { lines } from '../support/load.js';
import { test } from '../support/test.js';

/** Answers each request with the next of `answers`, `step` bytes at a time. */
async function scripted(answers, step) {
  let connections = 0;
  const server = net.createServer({ noDelay: true }, (socket) => {
    connections++;
    socket.on('error', () => {});
    socket.on('data', async () => {
      const answer = answers.shift();
      for (let at = 0; at < answer.length; at += step, await turn()) socket.write(answer.slice(at, at + step));
      if (answers.length === 0) socket.end();
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const request = {
    protocol: 'http:',
    hostname: '127.0.0.1',
    port: server.address().port,
    path: '/',
    headers: { host: 'store' },
  };
  async function fetchText(headers) {
    const response = await get({ ...request, ...(headers && { headers }) }, new AbortController().signal);
    let body = '';
    try {
      for (let chunk = await response.read(); chunk; chunk = await response.read()) body += chunk;
    } finally {
      await response.close();
    }
    return [response.status, response.headers.get('etag'), body];
  }
  return { fetchText, connections: () => connections };
}

for (const step of [1, 3, 1000]) {
  test(`answers that come ${step} bytes at a time share one connection, until one closes it`, async () => {
    const { fetchText, connections } = await scripted(
      [
        'HTTP/1.1 206 Partial\r\nETag:  "a:b" \r\nContent-Length: 6\r\n\r\n\r\n\r\nab',
        'HTTP/1.1 503 Slow\r\ntransfer-encoding: chunked\r\n\r\n2;x=y\r\nab\r\nA\r\n0123456789\r\n0\r\nTrailer: t\r\n\r\n',
        'HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n',
        'HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nz',
      ],
      step,
    );
    assert.equal(await fetchText(), [206, '"a:b"', '\r\n\r\nab']);
    assert.equal(await fetchText(), [503, undefined, 'ab0123456789']);
    assert.equal([await fetchText(), connections()], [[200, undefined, ''], 1]);
    assert.equal([await fetchText(), connections()], [[200, undefined, 'z'], 2]);
  });
}

test('an answer that is cut or is not HTTP is an error, and so is a line break in a header', async () => {
  for (const [answer, expected] of [
    ['HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc', 'closed'],
    ['HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n', 'closed'],
    ['HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabcd\r\n0\r\n\r\n', 'not valid HTTP'],
    ['HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\n', 'not valid HTTP'],
    ['SSH-2.0\r\n\r\n', 'not valid HTTP'],
    ['x'.repeat(100_000), 'not valid HTTP'],
  ]) {
    const { fetchText } = await scripted([answer], 50_000);
    assert.match((await fetchText().catch((error) => error)).message, expected);
  }
  const { fetchText, connections } = await scripted([], 1);
  assert.equal(
    [(await fetchText({ token: 'a\r\nb: c' }).catch((error) => error)).code, connections()],
    ['ERR_INVALID_CHAR', 0],
  );
});

test('over TLS, a slow reader gets every byte, and a certificate must be trusted', async () => {
  const { cert, key, certFile } = await makeCertificate();
  const server = tls.createServer({ cert, key }, (socket) => {
    const store = net.connect(new URL(s3.endpoint).port, '127.0.0.1');
    socket
      .on('error', () => store.destroy())
      .pipe(store.on('error', () => socket.destroy()))
      .pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const endpoint = `https://127.0.0.1:${server.address().port}`;
  const env = { AWS_ENDPOINT_URL: endpoint, AWS_ENDPOINT_URL_S3: endpoint };
  const [trusting, wary] = [
    await startSidecar({ env: { ...env, NODE_EXTRA_CA_CERTS: certFile } }),
    await startSidecar({ env }),
  ];
  const from = `s3file.csv_load('${await put(
    'tls/a.csv',
    lines(300_000, (n) => `${n},${String(n).repeat(9)}`, 'n,v\n'),
  )}') WITH ORDINALITY`;

  await rows(`SET s3file.sidecar_url = '${trusting.url}'`);
  const slowly = "CASE WHEN ordinality % 20000 = 0 THEN pg_sleep(0.05)::text ELSE '' END";
  assert.is(
    await value(`SELECT count(*) FROM ${from} WHERE v = repeat((ordinality - 1)::text, 9) || ${slowly}`),
    '300000',
  );
  await fails(`SET s3file.sidecar_url = '${wary.url}'; SELECT * FROM ${from}`, '58030', 'NODE_EXTRA_CA_CERTS');
  await Promise.all([trusting.stop(), wary.stop()]);
});

test.run();
