// What real stores do and the sandbox's does not, played by the proxy.
import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { createClient } from '../../dist/store/clients.js';
import { isDeniedByStore, isTransient, storeError } from '../../dist/store/failures.js';
import { parsePath } from '../../dist/store/location.js';
import { signGet } from '../../dist/store/sign.js';
import { Store } from '../../dist/store/store.js';
import { putObject } from '../../dist/store/write.js';
import { cli, fails, get, proxy, put, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const unload = (count, key) =>
  `SELECT * FROM s3file.unload('SELECT repeat(md5(n::text), 32) FROM generate_series(1, ${count}) n', 's3://mybucket/${key}')`;
const thrown = (promise) => promise.then(assert.unreachable, (error) => error);

test('every write has a Content-MD5, and no x-amz-checksum header or chunked encoding', async () => {
  await rows(unload(1, 'locked/small.csv'));
  await rows(unload(9000, 'locked/large.csv'));
  await putObject(Store.open(), parsePath('s3://mybucket/locked/empty'), Buffer.alloc(0));
  const writes = proxy.requests.filter(({ method }) => method === 'PUT');
  assert.ok(writes.length === 4 && writes.every(({ headers }) => headers['content-md5']));
  const first = (await get('locked/large.csv')).subarray(0, 8 << 20);
  const { headers } = writes.find(({ query }) => query.partNumber === '1');
  assert.is(headers['content-md5'], createHash('md5').update(first).digest('base64'));
  assert.not.match(JSON.stringify(proxy.requests), /x-amz-(sdk-)?checksum|aws-chunked/);
});

test('a refusal names the permissions that a write or a read may lack', async () => {
  const path = await put('kms/a.csv', 'a\n1\n');
  proxy.rule(({ method }) => method !== 'HEAD' && { status: 403, code: 'AccessDenied' });
  await fails(unload(1, 'kms/small.csv'), '42501', 'kms:GenerateDataKey');
  await fails(unload(9000, 'kms/large.csv'), '42501', 'kms:GenerateDataKey');
  await fails(`SELECT * FROM s3file.csv_load('${path}')`, '42501', 'needs kms:Decrypt', 'requester_pays');
  proxy.rule(({ method }) => method !== 'HEAD' && { status: 400, code: 'KMS.DisabledException' });
  await fails(unload(1, 'kms/small.csv'), '58030', 'KMS.DisabledException');
  await fails(`SELECT * FROM s3file.csv_load('${path}')`, '58030', 'KMS.DisabledException');
});

test("the store's refusal is told from the scope's", async () => {
  proxy.rule(() => ({ status: 403, code: 'AccessDenied' }));
  const store = Store.open({ scope: 's3://mybucket/in/' });
  const errors = [];
  for (const key of ['in/a', 'out/a']) errors.push(await thrown(store.pin({ bucket: 'mybucket', key })));
  assert.equal(
    errors.map((error) => `${error.sqlstate} ${isDeniedByStore(error)}`),
    ['42501 true', '42501 false'],
  );
});

test('a HEAD with no size or ETag is made up for by a GET of one byte', async () => {
  const packed = await put('headless/a.csv.gz', gzipSync('n\n1\n2\n'));
  const empty = await put('headless/empty.txt', '');
  for (const headers of [{ etag: null }, { 'content-length': null }, { etag: null, 'content-length': null }]) {
    for (const dropRange of [false, true]) {
      proxy.reset();
      proxy.rule(({ method }) => (method === 'HEAD' ? { headers } : { dropRange }));
      assert.is(await value(`SELECT sum(n::int) FROM s3file.csv_load('${packed}')`), '3');
      const { range, headers: sent } = proxy.gets()[0];
      assert.equal([range, sent['accept-encoding']], ['bytes=0-0', 'gzip']);
      assert.not.match(sent.authorization, 'accept-encoding');
      assert.is(await value(`SELECT count(*) FROM s3file.txt_load('${empty}')`), '0');
    }
  }
  proxy.rule(() => ({ headers: { etag: null } }));
  await fails(`SELECT * FROM s3file.csv_load('${packed}')`, '58030', 'no size or ETag');
});

test('Requester Pays is agreed to, and signed, on every request, but only when asked for', async () => {
  const pays = ({ headers }) =>
    headers['x-amz-request-payer'] === 'requester' && headers.authorization.includes('x-amz-request-payer');
  proxy.rule((request) => !pays(request) && { status: 403, code: 'AccessDenied' });
  const location = parsePath('s3://mybucket/payer/a');
  const store = Store.open({ requester_pays: true });
  await putObject(store, location, Buffer.from('paid'));
  assert.is((await store.list(location).next()).value.objects.length, 1);
  assert.is(String(await store.read(await store.pin(location))), 'paid');
  assert.is((await thrown(Store.open().pin(location))).sqlstate, '42501');

  const command = ['unload', 'SELECT 1 AS n', 's3://mybucket/payer/b.csv'];
  assert.match((await cli(command)).stderr, 'access denied');
  assert.is((await cli(command, { env: { S3FILE_REQUESTER_PAYS: 'true' } })).status, 0);

  process.env.S3FILE_REQUESTER_PAYS = 'true';
  try {
    for (const settings of [{ requester_pays: false }, { access_key_id: 'other', secret_access_key: 'account' }]) {
      assert.is((await thrown(Store.open(settings).pin(location))).sqlstate, '42501');
    }
  } finally {
    delete process.env.S3FILE_REQUESTER_PAYS;
  }
});

test("a request that is refused for its time is signed again by the store's clock", async () => {
  const location = parsePath(await put('skew/a', 'on time'));
  const object = await Store.open().pin(location);
  const storeTime = () => Date.now() + 3_600_000;
  proxy.rule((request) => {
    const signed = Date.parse(request.headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
    const headers = { date: new Date(storeTime()).toUTCString() };
    if (Math.abs(signed - storeTime()) > 900_000) return { status: 403, code: 'RequestTimeTooSkewed', headers };
    return request.key === 'skew/denied' ? { status: 403, code: 'AccessDenied', headers } : { headers };
  });
  const statuses = () => proxy.requests.splice(0).map(({ method, status }) => `${method} ${status}`);
  const fresh = (name) => Store.open({ access_key_id: `skew-${name}`, secret_access_key: 'dummy' });
  statuses();

  const store = fresh('head');
  assert.is(String(await store.read(await store.pin(location))), 'on time');
  assert.equal(statuses(), ['HEAD 403', 'HEAD 200', 'GET 206']);
  assert.is(String(await fresh('get').read(object)), 'on time');
  assert.equal(statuses(), ['GET 403', 'GET 206']);
  assert.is(
    (await thrown(putObject(fresh('put'), { ...location, key: 'skew/denied' }, Buffer.alloc(1)))).sqlstate,
    '42501',
  );
  assert.equal(statuses(), ['PUT 403', 'PUT 403']);
});

test('a condition is sent without quotes only to a store that refuses the right ETag', async () => {
  const location = parsePath('s3://mybucket/quotes/a');
  const write = (text, etag) => putObject(Store.open(), location, Buffer.from(text), etag && { etag });
  const etag = await write('first');
  proxy.rule(({ headers }) => headers['if-match']?.includes('"') && { status: 412, code: 'PreconditionFailed' });
  assert.ok(await write('second', etag));
  proxy.requests.length = 0;
  assert.is(await write('third', etag), undefined);
  assert.equal(
    [String(await get('quotes/a')), proxy.requests.map(({ method }) => method)],
    ['second', ['PUT', 'HEAD']],
  );
});

test('an untrusted certificate is final, whichever code it has', () => {
  for (const code of [
    'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
    'SELF_SIGNED_CERT_IN_CHAIN',
    'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
  ]) {
    assert.not.ok(isTransient({ code }));
    assert.match(storeError({ code }, 's3://b/k').hint, 'NODE_EXTRA_CA_CERTS');
  }
  assert.ok(isTransient({ code: 'ECONNRESET' }));
});

test("a directory bucket's GETs are signed for its own service", async () => {
  const object = { bucket: 'logs--use1-az4--x-s3', key: 'a', etag: '"e"' };
  const client = await createClient({ endpoint: proxy.endpoint });
  assert.match((await signGet(client, object)).headers.authorization, '/us-east-1/s3express/');
});

test.run();
