// HTTPS_PROXY and NO_PROXY. The stand-in is https://github.test, behind TLS, and everything stays on loopback.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import tls from 'node:tls';
import * as assert from 'uvu/assert';
import { makeCertificate } from '../support/certificate.js';
import { freePort } from '../support/index.js';
import { test } from '../support/test.js';
import { setUp, smallRepository } from './support.js';

const PASSWORD = 'pa/ss@secret';
const LOGIN = `Basic ${btoa(`user:${PASSWORD}`)}`;
/** Makes every name resolve to loopback in the command's process. */
const LOOPBACK_DNS = `import dns from 'node:dns'; const { lookup } = dns; dns.lookup = (_, ...rest) => lookup('127.0.0.1', ...rest);`;

const servers = [];
test.after.each(() => {
  for (const server of servers.splice(0)) server.close();
});

async function listen(server) {
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

async function setUpProxy() {
  const { github, command, ...rest } = await setUp(smallRepository());
  const certificate = await makeCertificate('DNS:github.test');
  const forwardTo = (port) => (socket) => {
    const onward = net.connect(port, '127.0.0.1');
    for (const end of [socket, onward]) end.on('error', () => {});
    socket.pipe(onward).pipe(socket);
  };
  const tlsPort = await listen(tls.createServer(certificate, forwardTo(Number(new URL(github.url).port))));
  github.url = `https://github.test:${tlsPort}`;

  const tunnels = [];
  const proxy = http.createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push({ url, token: headers.authorization });
    if (headers['proxy-authorization'] !== LOGIN)
      return socket.on('error', () => {}).end('HTTP/1.1 407 Log in\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    forwardTo(tlsPort)(socket);
  });
  const proxyPort = await listen(proxy);
  const proxyUrl = (password = PASSWORD, port = proxyPort) =>
    `http://user:${encodeURIComponent(password)}@127.0.0.1:${port}`;
  const inherited = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  const base = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    NODE_EXTRA_CA_CERTS: certificate.certFile,
    NODE_OPTIONS: `--import data:text/javascript,${encodeURIComponent(LOOPBACK_DNS)}`,
    S3FILE_STORE_BACKOFF_MS: '1',
  };
  return { ...rest, github, tunnels, proxyUrl, syncWith: (env) => command({ env: { ...base, ...env } }) };
}

test('a sync goes through HTTPS_PROXY, and neither server sees the secret of the other', async () => {
  const { github, repository, tunnels, proxyUrl, syncWith, assertMirrored } = await setUpProxy();
  // Every request is redirected, as after a rename.
  repository.formerNames = [repository.name];
  const { status, stderr } = await syncWith({ HTTPS_PROXY: proxyUrl(), NO_PROXY: 'hub.test' });
  assert.is(status, 0, stderr);
  await assertMirrored();
  assert.equal(tunnels[0], { url: new URL(github.url).host, token: undefined });
  assert.not(github.requests.some(({ headers }) => 'proxy-authorization' in headers));
});

test('NO_PROXY goes around it', async () => {
  const { tunnels, proxyUrl, syncWith, assertMirrored } = await setUpProxy();
  const { status, stderr } = await syncWith({ HTTPS_PROXY: proxyUrl(), NO_PROXY: 'other.test,github.test' });
  assert.equal([status, tunnels], [0, []], stderr);
  await assertMirrored();
});

test('a failing proxy is named without its password, and is not gone around', async () => {
  const { github, proxyUrl, syncWith } = await setUpProxy();
  for (const [env, message] of [
    [{ HTTPS_PROXY: proxyUrl('wrong-secret') }, /HTTPS_PROXY answered 407.*Check the user and the password/s],
    [{ https_proxy: proxyUrl(PASSWORD, await freePort()) }, /through the proxy in https_proxy failed: ECONNREFUSED/],
    [{ HTTPS_PROXY: `http://user:${PASSWORD}@127.0.0.1:1` }, /HTTPS_PROXY is not the URL of an HTTP proxy/],
    [{ HTTPS_PROXY: proxyUrl(), NODE_EXTRA_CA_CERTS: undefined }, /SELF_SIGNED.*NODE_EXTRA_CA_CERTS/s],
  ]) {
    const { status, stdout, stderr } = await syncWith(env);
    assert.is(status, 1);
    assert.match(stderr, message);
    assert.not.match(stdout + stderr, 'secret');
  }
  assert.equal(github.requests, []);
});

test.run();
