// One scan sees one version of an object, whatever happens to the object meanwhile.
import { GetObjectCommand } from '@aws-sdk/client-s3';
import * as assert from 'uvu/assert';
import { fails, rows, startProxy, startSidecar } from '../support/index.js';
import { lines } from '../support/load.js';
import { startMoto } from '../support/moto.js';
import { test } from '../support/test.js';

const version = (mark) => lines(300, (n) => `${n},${mark}`, 'n,mark\n');
const TALLY = (path = 'a.csv', args = '') =>
  `SELECT mark, count(*) FROM s3file.csv_load('s3://mybucket/${path}'${args}) GROUP BY 1`;
const isLater = ({ method, range }) => method === 'GET' && /^bytes=[1-9]/.test(range ?? '');

async function through(moto, env = {}) {
  const proxy = await startProxy(moto.endpoint);
  const sidecar = await startSidecar({
    args: ['--split-bytes', 400],
    env: { ...moto.env, ...env, AWS_ENDPOINT_URL: proxy.endpoint, AWS_ENDPOINT_URL_S3: proxy.endpoint },
  });
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  return {
    proxy,
    stop: () => Promise.all([sidecar.stop(), moto.stop()]),
    /** Overwrites the key once the scan has read its first range. */
    overwriteInMidScan(key, when = isLater) {
      let done;
      proxy.rule((request) => {
        if (when(request)) done ??= moto.put(key, version('new'));
        return done && { before: () => done };
      });
    },
  };
}

test('with versioning, an overwrite leaves the scan its old rows', async () => {
  const moto = await startMoto({ versioning: true });
  const { proxy, stop, overwriteInMidScan } = await through(moto);
  await moto.put('a.csv', version('old'));
  const { VersionId: old, Body } = await moto.client.send(new GetObjectCommand({ Bucket: 'mybucket', Key: 'a.csv' }));
  Body.destroy();
  overwriteInMidScan('a.csv');
  assert.equal(await rows(TALLY()), [['old', '300']]);
  assert.ok(proxy.gets().length > 4 && proxy.gets().every(({ query }) => query.versionId === old));
  assert.equal(await rows(TALLY()), [['new', '300']]);
  assert.equal(await rows(TALLY('a.csv', `, version_id => '${old}'`)), [['old', '300']]);
  await fails(TALLY('a.csv', ", version_id => 'nonesuch'"), '58P01', 'version_id');

  await moto.put('many/a.csv', version('old'));
  overwriteInMidScan('many/a.csv');
  assert.equal(await rows(TALLY('many/')), [['old', '300']]);

  // A rescan, which the overwrite comes just before.
  await moto.put('b.csv', version('old'));
  proxy.rule();
  await rows(
    "BEGIN; DECLARE c CURSOR FOR SELECT (SELECT max(mark) FROM s3file.csv_load('s3://mybucket/b.csv') WHERE n::int > i) FROM generate_series(1, 3) i; FETCH c",
  );
  await moto.put('b.csv', version('new'));
  assert.equal(await rows('FETCH ALL c'), [['old'], ['old']]);
  await stop();
});

test('without versioning, it is an error, in a scan and in a rescan', async () => {
  const moto = await startMoto();
  const { proxy, stop, overwriteInMidScan } = await through(moto);
  await moto.put('a.csv', version('old'));
  overwriteInMidScan('a.csv');
  await fails(TALLY(), '40001', 's3://mybucket/a.csv was changed');
  assert.ok(proxy.gets().every(({ headers }) => headers['if-match']));
  assert.equal(await rows(TALLY()), [['new', '300']]);

  await rows(
    "BEGIN; DECLARE c CURSOR FOR SELECT (SELECT max(mark) FROM s3file.csv_load('s3://mybucket/a.csv') WHERE n::int > i) FROM generate_series(1, 3) i; FETCH c",
  );
  await moto.put('a.csv', version('newer'));
  await fails('FETCH ALL c', '40001');
  await stop();
});

test('where versions may not be read, the ETag pins the object', async () => {
  const moto = await startMoto({ versioning: true });
  const { proxy, stop } = await through(moto);
  await moto.put('a.csv', version('old'));
  const forbidden = ({ query }) => query.versionId && { status: 403, code: 'AccessDenied' };
  proxy.rule(forbidden);
  assert.equal(await rows(TALLY()), [['old', '300']]);
  const { versionId } = proxy.gets()[0].query;

  let done;
  proxy.rule((request) => {
    if (isLater(request)) done ??= moto.put('a.csv', version('new'));
    return forbidden(request) ?? (done && { before: () => done });
  });
  await fails(TALLY(), '40001');
  await fails(TALLY('a.csv', `, version_id => '${versionId}'`), '42501');
  await stop();
});

test.run();
