// CloudTrail's logs, as they lie in the bucket.

import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { cli, fails, keys, proxy, put, rows, s3, table, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

const SAMPLE = 's3://mybucket/aws/cloudtrail/';
const ACCOUNT = '012345678901';
const log = (...Records) => gzipSync(JSON.stringify({ Records }));
const names = async (path, where = 'true') =>
  (await rows(`SELECT eventName FROM ${call('cloudtrail_load', path)} WHERE ${where} ORDER BY 1`)).flat().join();

test('the columns are the same whatever the files hold, and finding them takes no request', async () => {
  await rows(`CREATE TEMP VIEW trail AS SELECT * FROM ${call('read', SAMPLE, { format: 'cloudtrail' })}`);
  assert.equal(proxy.gets('aws/'), []);
  const found = await table(
    `SELECT eventTime AT TIME ZONE 'UTC', readOnly, sessionCredentialFromConsole, responseElements, tlsDetails,
            recipientAccountId, account, region, day FROM trail WHERE eventName = 'ConsoleLogin'`,
  );
  assert.equal(found.types, [
    'timestamp without time zone',
    'boolean',
    'boolean',
    'jsonb',
    'jsonb',
    'text',
    'text',
    'text',
    'date',
  ]);
  assert.equal(found.rows, [
    ['2024-06-01 10:02:00', 'f', 't', '{"ConsoleLogin": "Success"}', null, ACCOUNT, ACCOUNT, 'eu-west-1', '2024-06-01'],
  ]);
});

test('read recognises the logs, and json_load still reads a digest', async () => {
  assert.is(await value(`SELECT count(*) FROM ${call('read', SAMPLE)} WHERE day = '2024-06-01'`), '3');
  const [digest] = keys(`${SAMPLE}AWSLogs/${ACCOUNT}/CloudTrail-Digest/`);
  assert.is(await value(`SELECT awsAccountId FROM ${call('json_load', `s3://mybucket/${digest}`)}`), ACCOUNT);
});

test('any folder down to a day will do as the path, and so will a glob or one file', async () => {
  const home = `${SAMPLE}AWSLogs/${ACCOUNT}/CloudTrail/`;
  for (const path of [SAMPLE, `${SAMPLE}AWSLogs/`, `${SAMPLE}AWSLogs/${ACCOUNT}/`, home, `${SAMPLE}**/*.json.gz`]) {
    assert.is(await names(path), 'ConsoleLogin,DeleteBucket,ListBuckets,StopInstances', path);
    assert.is(await names(path, "day = '2024-06-02'"), 'StopInstances', path);
  }
  const file = `2024/06/02/${ACCOUNT}_CloudTrail_eu-west-1_20240602T1005Z_example.json.gz`;
  for (const below of ['', '2024/', '2024/06/', '2024/06/02/', '2024/06/0*/*', file]) {
    const path = `${home}eu-west-1/${below}`;
    assert.is(await names(path, "day >= '2024-06-02' AND region = 'eu-west-1'"), 'StopInstances', path);
    assert.is(await names(path, "day < '2024-06-01' OR region = 'us-east-1'"), '', path);
    assert.is(await names(path, "day = '2023-06-02'"), '', path);
  }
});

test("a filter on one day lists that day, in each of an organization's accounts", async () => {
  const root = 'trail/AWSLogs/o-abc123/';
  const homes = ['111111111111', '222222222222'].map((account) => `${root}${account}/CloudTrail/eu-west-1/`);
  for (const home of homes) {
    for (const day of ['01', '02', '03']) await put(`${home}2024/06/${day}/a.json.gz`, log({ eventName: day, new: 1 }));
    await put(`${home.replace('CloudTrail', 'Config')}2024/6/2/a.json.gz`, 'not a trail');
  }
  assert.is(await names('s3://mybucket/trail/', "day = '2024-06-02'"), '02,02');
  const long = proxy.requests.filter(({ query }) => query.prefix && !query.delimiter && !query['max-keys']);
  assert.equal(
    long.map(({ query }) => query.prefix).sort(),
    homes.map((home) => `${home}2024/06/02/`),
  );
  assert.ok(proxy.gets('trail/').every(({ key }) => key.includes('/06/02/')));
});

test('logs that were copied elsewhere have no folders unless folders names them, and digests stay out', async () => {
  await put('trail-copy/2024-06-01/a.json.gz', log({ eventName: 'a', novel: 1 }));
  await put('trail-copy/2024-06-01/empty.json.gz', log());
  await put(`trail-copy/2024-06-01/${ACCOUNT}_CloudTrail-Digest_x.json.gz`, gzipSync('{"logFiles": []}'));
  const from = (more) => call('cloudtrail_load', 's3://mybucket/trail-copy/', more);
  assert.equal(await rows(`SELECT eventName, day FROM ${from()} WHERE account IS NULL`), [['a', null]]);
  assert.is(await value(`SELECT day FROM ${from({ folders: '{day:YYYY-MM-DD}' })}`), '2024-06-01');
  assert.is(await value(`SELECT more FROM ${from({ extra_column: 'more' })}`), '{"novel": 1}');
  assert.equal((await table(`SELECT * FROM ${from({ columns: 'eventName text' })}`)).columns, ['eventname']);
});

test('JSON that is no trail is an error, not an empty result', async () => {
  await fails(
    `SELECT count(*) FROM ${call('cloudtrail_load', await put('trail-not.json', '{"a": [1]}'))}`,
    '22P04',
    'no array',
  );
});

test('a listed column may be absent from every record, but may not be misspelled', async () => {
  const count = (name) => `SELECT count(${name}) FROM ${call('cloudtrail_load', SAMPLE, { columns: `${name} text` })}`;
  assert.equal([await value(count('errorCode')), await value(count('newField'))], ['1', '0']);
  await fails(count('event_name'), '42703', '"eventName"');
});

test('ingest and s3file load read the logs and their folders', async () => {
  await rows('CREATE TABLE trail_fed (eventTime timestamptz, eventName text, region text, day date)');
  const ingest = `SELECT sum(rows) FROM s3file.ingest('trail_fed', '${SAMPLE}', 'cloudtrail', ignore_extra_columns => true)`;
  assert.equal([await value(ingest), await value(ingest)], ['4', null]);
  const { status, stderr } = await cli([
    'load',
    SAMPLE,
    '--format',
    'cloudtrail',
    '--into',
    'trail_created',
    '--create',
  ]);
  assert.is(status, 0, stderr);
  for (const name of ['trail_fed', 'trail_created'])
    assert.equal(await rows(`SELECT eventName, region FROM ${name} WHERE day = '2024-06-02'`), [
      ['StopInstances', 'eu-west-1'],
    ]);
});

test('read takes few requests for one day out of three years', async () => {
  const content = await s3.bucket.save([log({ eventName: 'a' })]);
  for (const region of ['eu-west-1', 'us-east-1']) {
    for (let day = 0; day < 3 * 365; day++) {
      const folder = new Date(Date.UTC(2022, 0, 1 + day)).toISOString().slice(0, 10).replaceAll('-', '/');
      s3.bucket.set(
        `trail-years/AWSLogs/${ACCOUNT}/CloudTrail/${region}/${folder}/${ACCOUNT}_CloudTrail_x.json.gz`,
        content,
      );
    }
  }
  assert.is(
    await value(`SELECT count(*) FROM ${call('read', 's3://mybucket/trail-years/')} WHERE day = '2023-06-01'`),
    '2',
  );
  assert.ok(proxy.requests.length <= 20, `${proxy.requests.length} requests`);
});

test('all the trails below the path are read, whatever their prefixes', async () => {
  const prefixes = ['', 'a/', 'b/deep/'];
  for (const prefix of prefixes)
    for (const day of ['01', '02'])
      await put(
        `trails/${prefix}AWSLogs/${ACCOUNT}/CloudTrail/eu-west-1/2024/06/${day}/a.json.gz`,
        log({ eventName: `${prefix}${day}` }),
      );
  const root = 's3://mybucket/trails/';
  assert.is(await names(root, "day = '2024-06-02'"), '02,a/02,b/deep/02');
  const long = proxy.requests.filter(({ query }) => query.prefix && !query.delimiter && !query['max-keys']);
  assert.equal(long.map(({ query }) => query.prefix.replace(/AWSLogs.*(?=2024)/, '')).sort(), [
    'trails/2024/06/02/',
    'trails/a/2024/06/02/',
    'trails/b/',
  ]);
  assert.is(await names(`${root}**/01/*`), '01,a/01,b/deep/01');
  assert.is(await names(`${root}*/AWSLogs/**`), 'a/01,a/02');
  await put('trails/loose.json.gz', log({ eventName: 'loose' }));
  assert.is(await names(root, "day IS DISTINCT FROM '2024-06-01'"), '02,a/02,b/deep/02,loose');
});

test('Insights events are read only from their own folder, which has days too', async () => {
  const account = `trail-kinds/AWSLogs/${ACCOUNT}/`;
  for (const kind of ['CloudTrail', 'CloudTrail-Insight'])
    await put(`${account}${kind}/eu-west-1/2024/06/01/${ACCOUNT}_${kind}_x.json.gz`, log({ eventName: kind }));
  for (const [below, expected] of [
    ['', 'CloudTrail'],
    ['CloudTrail-Insight/', 'CloudTrail-Insight'],
  ]) {
    const from = call('read', `s3://mybucket/${account}${below}`);
    assert.is(await value(`SELECT eventName FROM ${from} WHERE day = '2024-06-01' AND region = 'eu-west-1'`), expected);
  }
});

test('ingest with no format names the one that leaves the digests out', async () => {
  await rows('CREATE TEMP TABLE unfed (eventName text)');
  await fails(`SELECT s3file.ingest('unfed', '${SAMPLE}')`, '22023', 'Set format to cloudtrail');
});

test.run();
