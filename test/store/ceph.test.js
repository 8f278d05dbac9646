// Queries and exports against Ceph's gateway. They run only with S3FILE_TEST_CEPH=1.
import { S3 } from '@aws-sdk/client-s3';
import * as assert from 'uvu/assert';
import { Store } from '../../dist/store/store.js';
import { APPEND, BY_K, isManifestPut, PARTITIONS } from '../sql/unload-support.js';
import { sharedCeph, WITH_CEPH } from '../support/ceph.js';
import { connect, fails, rows, startProxy, startSidecar, until, value } from '../support/index.js';
import { lines } from '../support/load.js';
import { test as everyTest } from '../support/test.js';

const test = (name, body) => (WITH_CEPH ? everyTest : everyTest.skip)(name, body, { seconds: 600 });
const sidecars = [];
everyTest.after(() => Promise.all(sidecars.map((sidecar) => sidecar.stop())));

const version = (mark) => lines(30_000, (n) => `${n},${mark}`, 'n,mark\n');
const tally = (path, more = '') => `SELECT mark, count(*) FROM s3file.csv_load('${path}'${more}) GROUP BY 1`;
const numbers = (count) => `SELECT n, repeat(md5(n::text), 32) AS filler FROM generate_series(1, ${count}) n`;
const unload = (count, path, more = '') => `SELECT * FROM s3file.unload($q$${numbers(count)}$q$, '${path}'${more})`;
const digest = (from) => value(`SELECT md5(string_agg(n || filler, '' ORDER BY n::int)) FROM ${from}`);

/** Makes a bucket, and points the test's session at a sidecar that reaches it through `proxy`. */
async function useBucket(Bucket, options) {
  const { endpoint, settings } = await sharedCeph();
  const { access_key_id: accessKeyId, secret_access_key: secretAccessKey } = settings;
  const client = new S3({ endpoint, forcePathStyle: true, credentials: { accessKeyId, secretAccessKey } });
  const send = (operation, input) => client[operation]({ Bucket, ...input });
  await send('createBucket', options);
  const proxy = await startProxy(endpoint);
  const sidecar = await startSidecar({
    args: ['--split-bytes', 65_536],
    env: { AWS_ENDPOINT_URL: proxy.endpoint, AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey },
  });
  sidecars.push(sidecar);
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  return { send, proxy, sidecar };
}

/** Overwrites the key once, ahead of the first request that `when` chooses. */
function overwrite({ send, proxy }, Key, when) {
  let done;
  proxy.rule((request) => {
    if (when(request)) done ??= send('putObject', { Key, Body: version('new') });
    return done && { before: () => done };
  });
}

const isLaterRange = ({ range }) => /^bytes=[1-9]/.test(range ?? '');

test('an overwrite in mid-scan is an error, until the bucket has versions', async () => {
  const bucket = await useBucket('versions');
  const path = 's3://versions/a.csv';
  await bucket.send('putObject', { Key: 'a.csv', Body: version('old') });
  overwrite(bucket, 'a.csv', isLaterRange);
  await fails(tally(path), '40001');

  await bucket.send('putBucketVersioning', { VersioningConfiguration: { Status: 'Enabled' } });
  const { VersionId } = await bucket.send('putObject', { Key: 'a.csv', Body: version('old') });
  // The scan that failed may still have requests on their way, which name no version.
  overwrite(bucket, 'a.csv', (request) => isLaterRange(request) && request.query.versionId);
  assert.equal(await rows(tally(path)), [['old', '30000']]);
  assert.equal(await rows(tally(path)), [['new', '30000']]);
  assert.equal(await rows(tally(path, `, version_id => '${VersionId}'`)), [['old', '30000']]);
  await fails(tally(path, ", version_id => 'nonesuch'"), '58P01');

  await bucket.send('putObject', { Key: 'many/a.csv', Body: version('old') });
  overwrite(bucket, 'many/a.csv', isLaterRange);
  assert.equal(await rows(tally('s3://versions/many/')), [['old', '30000']]);
  await bucket.send('deleteObject', { Key: 'a.csv' });
  await fails(tally(path), '58P01');
});

test('a multipart export reads back whole, and a failed one leaves nothing', async () => {
  const { send } = await useBucket('exports');
  const expected = await digest(`(${numbers(20_000)}) q`);
  await rows(unload(20_000, 's3://exports/a.csv'));
  assert.match((await send('headObject', { Key: 'a.csv' })).ETag, /-3"$/);
  assert.is(await digest("s3file.csv_load('s3://exports/a.csv')"), expected);
  await fails(unload(1, 's3://exports/a.csv'), '58P02');
  await rows(unload(20_000, 's3://exports/a.parquet', ", compression => 'none'"));
  assert.is(await digest("s3file.parquet_load('s3://exports/a.parquet')"), expected);

  await fails(unload(30_000, 's3://exports/failed.csv').replace('SELECT n,', 'SELECT 1 / (n - 30000),'), '22012');
  assert.is((await send('listObjectsV2', { Prefix: 'failed' })).KeyCount, 0);
  await until(async () => !(await send('listMultipartUploads')).Uploads);
});

test('an export replaces an earlier one in a folder', async () => {
  await useBucket('folders');
  await rows(unload(10, 's3://folders/a/', ", format => 'csv'"));
  await rows(unload(20, 's3://folders/a/', ", format => 'csv', overwrite => true"));
  assert.is(await value("SELECT count(*) FROM s3file.csv_load('s3://folders/a/')"), '20');
});

test('an export is added to, and a writer that is overtaken builds on the other or is refused', async () => {
  const { send, proxy, sidecar } = await useBucket('growing');
  const other = await connect();
  await other.query(`SET s3file.sidecar_url = '${sidecar.url}'`);
  const write = (i, mode) =>
    `SELECT s3file.unload('SELECT ${i % 3} AS k, ${i} AS i', 's3://growing/a/', format => 'csv' ${BY_K + mode})`;
  const read = (path) => value(`SELECT string_agg(i::text, ',' ORDER BY i) FROM s3file.csv_load(${path})`);
  // The quick writer runs once the slow one has looked at the manifest, so only Ceph's conditions keep them apart.
  for (const [slow, quick, refusal, expected] of [
    [write(1, APPEND), write(2, APPEND), undefined, '1,2'],
    [write(3, APPEND), write(4, APPEND), undefined, '1,2,3,4'],
    [write(7, PARTITIONS), write(5, APPEND), undefined, '2,3,5,7'],
    [write(8, PARTITIONS), write(11, PARTITIONS), '58P02', '3,7,11'],
  ]) {
    let overtaken;
    proxy.rule((request) => !overtaken && isManifestPut(request) && { before: () => (overtaken = other.query(quick)) });
    await (refusal ? fails(slow, refusal) : rows(slow));
    await overtaken;
    assert.is(await read("'s3://growing/a/'"), expected);
    assert.is(await read("'s3://growing/a/_manifest.json', manifest => true"), expected);
    assert.is((await send('listObjectsV2')).KeyCount, expected.split(',').length + 1);
  }
});

test('an export does not replace an object that appears meanwhile', async () => {
  const bucket = await useBucket('races');
  for (const count of [1, 9000]) {
    overwrite(bucket, `${count}.csv`, ({ method }) => method === 'PUT');
    await fails(unload(count, `s3://races/${count}.csv`), '58P02');
    assert.equal(await rows(tally(`s3://races/${count}.csv`)), [['new', '30000']]);
  }
});

test('a bucket with Object Lock takes small and multipart exports', async () => {
  const { send } = await useBucket('locked', { ObjectLockEnabledForBucket: true });
  const Rule = { DefaultRetention: { Mode: 'COMPLIANCE', Days: 1 } };
  await send('putObjectLockConfiguration', { ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled', Rule } });
  for (const count of [1, 9000]) {
    await rows(unload(count, `s3://locked/${count}.csv`));
    assert.is(await value(`SELECT count(*) FROM s3file.csv_load('s3://locked/${count}.csv')`), String(count));
  }
  assert.is((await send('headObject', { Key: '1.csv' })).ObjectLockMode, 'COMPLIANCE');
});

test("a wrong secret, another user's keys and a wrong clock", async () => {
  const { settings, createUser } = await sharedCeph();
  await (await useBucket('private')).send('putObject', { Key: 'a', Body: 'text' });
  const location = { bucket: 'private', key: 'a' };
  const refusal = (given) =>
    Store.open(given)
      .pin(location)
      .catch((error) => error.sqlstate);
  assert.is(await refusal({ ...settings, secret_access_key: 'wrong' }), '28000');
  assert.is(await refusal(await createUser()), '42501');

  const store = Store.open(settings);
  const setClockWrong = () => store.call(location, async ({ config }) => (config.systemClockOffset = 3_600_000));
  await setClockWrong();
  const object = await store.pin(location);
  await setClockWrong();
  assert.is(String(await store.read(object)), 'text');
});

everyTest.run();
