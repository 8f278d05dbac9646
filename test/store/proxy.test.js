// HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Only the test's own proxy knows the host store.test, so nothing can go around it.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { join } from 'node:path';
import tls from 'node:tls';
import * as assert from 'uvu/assert';
import { proxyFor } from '../../dist/store/proxy.js';
import { makeCertificate } from '../support/certificate.js';
import { fails, freePort, proxy, put, rows, startSidecar, tempFolder, until, value } from '../support/index.js';
import { lines } from '../support/load.js';
import { test } from '../support/test.js';

const PASSWORD = 'pa/ss@word';
const LOGIN = `Basic ${Buffer.from(`user:${PASSWORD}`).toString('base64')}`;
const TOKEN_ANSWER = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
  <AccessKeyId>from-sts</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
  <Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`;

const storePort = Number(new URL(proxy.endpoint).port);
/** What the forward proxy was asked for. */
const asked = [];
const sidecars = [];
let certificate;
let forwardPort;
let path;

function splice(socket, port) {
  const onward = net.connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket.on('error', () => {}).on('close', () => onward.destroy());
  socket.pipe(onward).pipe(socket);
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

test.before(async () => {
  path = await put('proxied/a b+.csv', lines(30_000, String, 'n\n'));
  certificate = await makeCertificate('DNS:store.test');
  const tlsPort = await listen(tls.createServer(certificate, (socket) => splice(socket, storePort)));
  const forward = http.createServer((request, response) => {
    const { 'proxy-authorization': login, ...headers } = request.headers;
    const [origin] = /^http:\/\/[^/]+/.exec(request.url);
    asked.push(origin);
    if (login !== LOGIN) return response.writeHead(407).end();
    const options = { method: request.method, path: request.url.slice(origin.length), headers };
    const onward = http.request(proxy.endpoint, options, (answer) =>
      answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    response.on('close', () => response.writableFinished || onward.destroy());
    request.pipe(onward.on('error', () => response.destroy()));
  });
  forward.on('connect', ({ url, headers }, socket) => {
    asked.push(url);
    if (headers['proxy-authorization'] !== LOGIN) return socket.end('HTTP/1.1 407 Log in\r\n\r\n');
    if (url === 'forbidden.test:443') return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, tlsPort);
  });
  forwardPort = await listen(forward);
});
test.after.each(() => Promise.all(sidecars.splice(0).map((sidecar) => sidecar.stop())));

const proxyUrl = (password = PASSWORD, port = forwardPort) =>
  `http://user:${encodeURIComponent(password)}@127.0.0.1:${port}`;

async function useSidecar(endpoint, env) {
  const inherited = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  const sidecar = await startSidecar({
    args: ['--split-bytes', 65_536],
    env: {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      AWS_ENDPOINT_URL: endpoint,
      NODE_EXTRA_CA_CERTS: certificate.certFile,
      S3FILE_LOG_LEVEL: 'trace',
      S3FILE_STORE_BACKOFF_MS: '1',
      ...env,
    },
  });
  sidecars.push(sidecar);
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  asked.length = 0;
  return sidecar;
}

const sum = (from = path) => `SELECT sum(n::int) FROM s3file.csv_load('${from}')`;

test('the environment chooses the proxy for each address', () => {
  const chosen = (url, env) => {
    const { protocol, hostname, port } = new URL(url);
    return proxyFor({ protocol, hostname, port: Number(port) || undefined }, env)?.origin;
  };
  const both = { HTTPS_PROXY: 'secure:1', HTTP_PROXY: 'https://plain:2/' };
  assert.equal(
    [chosen('https://s3.test', both), chosen('http://s3.test', both)],
    ['http://secure:1', 'https://plain:2'],
  );
  assert.is(chosen('https://s3.test', { ...both, https_proxy: 'lower:3' }), 'http://lower:3');
  assert.is(chosen('https://s3.test', { ...both, https_proxy: '' }), undefined);
  assert.is(chosen('https://s3.test', { HTTP_PROXY: 'plain:2' }), undefined);
  for (const [exempt, direct, proxied] of [
    ['', ['localhost', 'a.localhost:9', '127.9.0.1', '[::1]', '169.254.169.254', '[fd00:ec2::254]'], ['127.test']],
    ['*', ['s3.test', '10.0.0.1'], []],
    ['other, S3.test', ['s3.test', 'bucket.s3.test:9000'], ['as3.test', 's3.test.example']],
    ['.a.test *.b.test', ['a.test', 'x.a.test', 'x.b.test'], ['xa.test']],
    ['s3.test:443,[fd01::1]:9', ['s3.test', '[fd01::1]:9'], ['s3.test:9000', '[fd01::1]']],
    ['10.0.0.0/8,192.168.0.1,fd01::/16', ['10.1.2.3', '192.168.0.1', '[fd01::5]'], ['11.0.0.1', '192.168.0.10']],
    ['0.1,10.0.0.0/99,10.0.0.0/', [], ['10.0.0.1']],
  ]) {
    for (const name of ['NO_PROXY', 'no_proxy']) {
      const isProxied = (host) => chosen(`https://${host}`, { ...both, [name]: exempt });
      assert.equal([...direct, ...proxied].filter(isProxied), proxied, exempt);
    }
  }
  for (const HTTPS_PROXY of ['socks5://u:secret@p:1', 'http://u:secret#@p:1', 'http://u:12/secret@p:1']) {
    assert.throws(
      () => chosen('https://s3.test', { HTTPS_PROXY }),
      (error) => error.sqlstate === '22023' && !JSON.stringify([error.message, error]).includes('secret'),
    );
  }
});

for (const [variable, endpoint, target] of [
  ['HTTPS_PROXY', 'https://store.test', 'store.test:443'],
  ['http_proxy', 'http://store.test:9000', 'http://store.test:9000'],
]) {
  test(`tokens, listings, reads and exports all go through ${variable}`, async () => {
    const tokenFile = join(await tempFolder(), 'token');
    writeFileSync(tokenFile, 'token');
    await useSidecar(endpoint, {
      [variable]: proxyUrl(),
      AWS_ACCESS_KEY_ID: undefined,
      AWS_SECRET_ACCESS_KEY: undefined,
      AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile,
      AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/reader',
    });
    let cuts = 1;
    const usual = ({ bucket }) => !bucket && { status: 200, body: TOKEN_ANSWER };
    proxy.rule((request) => usual(request) || (request.range && cuts-- > 0 && { cutAfter: 1000 }));
    assert.is(await value(sum('s3://mybucket/proxied/a b*')), '449985000');
    assert.match(proxy.gets()[0].headers.authorization, 'Credential=from-sts/');

    const exported = `s3://mybucket/proxied/${variable}.csv`;
    const query = 'SELECT n, repeat(md5(n::text), 32) FROM generate_series(1, 9000) n';
    await rows(`SELECT * FROM s3file.unload('${query}', '${exported}')`);
    assert.ok(proxy.requests.some(({ query }) => query.partNumber === '2'));
    assert.is(await value(sum(exported)), '40504500');
    await fails(sum('s3://mybucket/proxied/absent.csv'), '58P01');
    assert.equal([...new Set(asked)], [target]);
    assert.not.ok(proxy.requests.some(({ headers }) => headers['proxy-authorization']));

    proxy.reset();
    proxy.rule((request) => usual(request) || (request.range && { stallAfter: 10 }));
    await fails(`SET statement_timeout = 500; ${sum()}`, '57014');
    await until(() => proxy.requests.every(({ open }) => !open), 10);
  });
}

test('a failure at the proxy names its variable, never its password, and is retried only if it may pass', async () => {
  for (const [endpoint, env, words, attempts] of [
    ['https://store.test', { HTTPS_PROXY: proxyUrl('wrong-word') }, 'the password in HTTPS_PROXY', 1],
    ['http://store.test', { HTTP_PROXY: proxyUrl('wrong-word') }, 'HTTP_PROXY answered 407', 1],
    ['https://forbidden.test', { HTTPS_PROXY: proxyUrl() }, 'HTTPS_PROXY answered 403', 1],
    ['https://other.test', { HTTPS_PROXY: proxyUrl() }, 'for another host', 1],
    ['https://store.test', { HTTPS_PROXY: proxyUrl(), NODE_EXTRA_CA_CERTS: undefined }, 'NODE_EXTRA_CA_CERTS', 1],
    ['https://store.test', { HTTPS_PROXY: proxyUrl(PASSWORD, await freePort()) }, 'failed: ECONNREFUSED', 0],
  ]) {
    const sidecar = await useSidecar(endpoint, env);
    const error = await fails(sum(), '58030', words);
    assert.is(asked.length, attempts, words);
    assert.not.match(JSON.stringify([error.message, error, sidecar.log()]), /(-|@|%40)word|Basic /);
  }
});

test('loopback is reached without the proxy', async () => {
  await useSidecar(proxy.endpoint, { HTTP_PROXY: proxyUrl() });
  assert.equal([await value(sum()), asked], ['449985000', []]);
});

test.run();
