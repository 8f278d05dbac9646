// The sidecar on TCP, with PostgreSQL as its client.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { makeCertificate } from '../support/certificate.js';
import {
  cli,
  fails,
  freePort,
  proxy,
  rows,
  sharedPostgres,
  startSidecar,
  tempFolder,
  value,
} from '../support/index.js';
import { test } from '../support/test.js';

const COUNT = "SELECT count(*) FROM s3file.csv_load('s3://mybucket/data.csv')";
const folder = await tempFolder();

function file(name, text) {
  writeFileSync(join(folder, name), text, { mode: 0o644 });
  return join(folder, name);
}

const token = file('token', 'the-right-token\n');

test('it refuses to start without a token, or with half of TLS', async () => {
  const port = ['--port', String(await freePort())];
  for (const [args, words] of [
    [port, 'without a token'],
    [[...port, '--token-file', file('blank', '\n')], 'without a token'],
    [[...port, '--token-file', file('lines', 'one\ntwo\n')], 'one line'],
    [[...port, '--token-file', join(folder, 'absent')], 'absent'],
    [[...port, '--token-file', token, '--tls-cert', token], '--tls-key'],
    [[...port, '--token-file', token, '--tls-cert', '', '--tls-key', ''], 'ENOENT'],
    [['--socket', join(folder, 'socket'), '--tls-cert', token, '--tls-key', token], '--port'],
  ]) {
    const { status, stderr } = await cli(['serve', ...args]);
    assert.is(status, 1, stderr);
    assert.match(stderr, words);
  }
});

test('only the right token is served, and no token is logged', async () => {
  const sidecar = await startSidecar({ args: ['--port', await freePort(), '--token-file', token] });
  try {
    await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
    await fails(COUNT, '28000', 's3file.token_file');
    await rows(`SET s3file.token_file = '${file('wrong', 'the-wrong-token')}'`);
    await fails(COUNT, '28000', 'refused the token');
    await rows(`SET s3file.token_file = '${folder}/absent'`);
    await fails(COUNT, '08001', 's3file.token_file');
    assert.is((await fetch(`${sidecar.url}/metrics`)).status, 401);
    assert.equal(proxy.requests, []);
    await rows(`SET s3file.token_file = '${token}'`);
    assert.is(await value(COUNT), '3');
    assert.not.match(sidecar.log() + (await sharedPostgres()).log(), /the-(right|wrong)-token/);
  } finally {
    await sidecar.stop();
  }
});

test('TLS is checked against s3file.ca_file, and against the name of the host', async () => {
  const [{ certFile: cert, keyFile: key }, other] = [await makeCertificate(), await makeCertificate()];
  const args = ['--port', await freePort(), '--token-file', token, '--tls-cert', cert, '--tls-key', key];
  const sidecar = await startSidecar({ args });
  const use = (url, ca) =>
    rows(`SET s3file.token_file = '${token}'; SET s3file.sidecar_url = '${url}'; SET s3file.ca_file = '${ca}'`);
  try {
    for (const [url, ca] of [
      [sidecar.url, ''],
      [sidecar.url, other.certFile],
      [sidecar.url.replace('127.0.0.1', 'localhost'), cert],
    ]) {
      await use(url, ca);
      await fails(COUNT, '08001', 'certificate', 's3file.ca_file');
    }
    assert.equal(proxy.requests, []);
    await use(sidecar.url, cert);
    assert.is(await value(COUNT), '3');
  } finally {
    await sidecar.stop();
  }
});

test.run();
