// What lies in a folder must not make rows go missing, or come twice, without an error.

import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { zipOf } from '../support/bundles.js';
import { fails, proxy, put, remove, rows, s3, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

const HOUR_MS = 3_600_000;
const at = (key) => `s3://mybucket/doubled/${key}`;
const numbers = (count) => Array.from({ length: count }, (_, n) => n);

async function putMany(keys, text) {
  const content = await s3.bucket.save([Buffer.from(text)]);
  for (const key of keys) s3.bucket.set(`doubled/${key}`, content);
}

test('a filter on a date finds a folder that spells that date in another way', async () => {
  const days = numbers(500).map((n) => new Date(Date.UTC(2023, 8, 1 + n)).toISOString().slice(0, 10));
  const [one, july] = ["= '2024-06-01'", "BETWEEN '2024-06-20' AND '2024-08-10'"];
  for (const [index, [folders, spell, strays]] of [
    [
      '{region}/{day:YYYY/MM/DD}',
      (Y, M, D) => `eu/${Y}/${M}/${D}`,
      [
        ['eu/2024/6/1', one],
        ['eu/2024/06/1', one],
        ['eu/2024-06-01', one],
        ['eu/2024/Jun/01', one],
        ['eu/2024/06', one],
        ['eu/2024/7/4', july],
        ['eu/2024/08/9', july],
        ['eu/2024/1/5', ">= '2024-01-01' AND day < '2024-02-01'"],
        ['eu/2024/6/1', "< '2024-07-01'"],
      ],
    ],
    ['dt={day:YYYY-MM-DD}', (Y, M, D) => `dt=${Y}-${M}-${D}`, [['dt=2024-6-1', one]]],
    ['{day:DD.MM.YYYY}/{shop}', (Y, M, D) => `${D}.${M}.${Y}/a`, [['1.6.2024/a', `${one} AND shop = 'a'`]]],
  ].entries()) {
    await putMany(
      days.map((day) => `dates-${index}/${spell(...day.split('-'))}/a.csv`),
      'n\n1\n',
    );
    const count = (filter, glob = '') =>
      `SELECT count(*) FROM ${call('csv_load', at(`dates-${index}/${glob}`), { folders, columns: 'n int' })} WHERE day ${filter}`;
    for (const [folder, filter] of strays) {
      const stray = await put(at(`dates-${index}/${folder}/stray.csv`), 'n\n1\n');
      await fails(count(filter), '22P04', stray, 'does not fit');
      assert.is(await value(count(one, '**/a.csv')), '1');
      remove(stray);
    }
  }
});

test('numbers in folders are found with their zeros and without', async () => {
  await putMany(['ints/2024/06/01/a.csv', ...numbers(120).map((n) => `ints/2024/6/${n}/a.csv`)], 'n\n1\n');
  const from = call('csv_load', at('ints/'), { folders: '{y:int}/{m:int}/{d:int}', columns: 'n int' });
  assert.is(await value(`SELECT count(*) FROM ${from} WHERE y = 2024 AND m = 6 AND d = 1`), '2');
});

test('among thousands of hours in one folder, a few requests find one that lacks a zero', async () => {
  const hours = numbers(6000).map((n) => new Date(Date.UTC(2024, 0, 1, n)).toISOString().slice(0, 13));
  await putMany(
    hours.map((hour) => `hours/${hour}/a.csv`),
    'n\n1\n',
  );
  const from = call('csv_load', at('hours/'), { folders: '{at:YYYY-MM-DDTHH}', columns: 'n int' });
  const one = `SELECT count(*) FROM ${from} WHERE at = '2024-08-02 03:00Z'`;
  assert.is(await value(one), '1');
  assert.ok(proxy.requests.length <= 11, `${proxy.requests.length} requests`);
  for (const [folder, sql] of [
    ['2024-08-02T3', one],
    ['2024-8-2T3', `SELECT count(*) FROM ${from} WHERE at BETWEEN '2024-07-31 23:00Z' AND '2024-08-02 03:00Z'`],
  ]) {
    const stray = await put(at(`hours/${folder}/a.csv`), 'n\n1\n');
    await fails(sql, '22P04', stray, 'does not fit');
    remove(stray);
  }
});

test('a bundle and its unpacked copy are noticed however many files lie between them', async () => {
  await putMany(
    numbers(3100).map((n) => `far/m${n}.csv`),
    '',
  );
  const sum = `SELECT sum(n) FROM ${call('csv_load', at('far/'), { columns: 'n int' })}`;
  for (const [bundle, name] of [
    ['a.zip', 'z.csv'],
    ['z.zip', 'm2x.csv'],
  ]) {
    const packed = await put(at(`far/${bundle}`), zipOf({ [name]: 'n\n1\n', 'other.csv': 'n\n2\n' }));
    const copy = await put(at(`far/${name}`), 'n\n1\n');
    await fails(sum, '22P04', `${copy} seems to have been unpacked from ${packed}`);
    await put(copy, 'n\n10\n');
    assert.is(await value(sum), '13');
    for (const path of [packed, copy]) remove(path);
  }
});

test('ingest loads the file in a zip once, with member or without, whatever the two are called', async () => {
  const member = '{"member": "*.csv"}';
  for (const [index, [key, first, second]] of [
    ['x.csv.zip', member, '{}'],
    ['x.csv.zip', '{}', member],
    ['x.dat', member, '{}'],
  ].entries()) {
    const folder = at(`feed-${index}/`);
    const ingest = (options) =>
      `SELECT sum(rows) FROM s3file.ingest('once_${index}', '${folder}', 'csv', options => '${options}')`;
    await rows(`CREATE TABLE once_${index} (n int, m int)`);
    await put(folder + key, zipOf({ 'export.csv': 'n,m\n1,2\n' }));
    assert.equal([await value(ingest(first)), await value(ingest(second))], ['1', null]);
    await put(`${folder}a.csv.zip`, zipOf({ 'later.csv': 'n,m\n3,4\n' }));
    assert.equal([await value(ingest(second)), await value(ingest(first))], ['1', null]);
    await put(folder + key, zipOf({ 'export.csv': 'n,m\n5,6\n' }));
    await fails(ingest(second), '55000', 'has changed');
  }
});

test('ingest without member loads the members that were left out, and opens no zip that is loaded whole', async () => {
  const ingest = (folder, options = '{}') =>
    rows(`SELECT path FROM s3file.ingest('the_rest', '${at(folder)}', options => '${options}')`);
  await rows('CREATE TABLE the_rest (n int, m int)');
  const path = await put(at('rest/x.csv.zip'), zipOf({ 'x.csv': 'n,m\n1,2\n', 'y.csv': 'n,m\n3,4\n' }));
  assert.equal(await ingest('rest/', '{"member": "x.csv"}'), [[`${path}/x.csv`]]);
  assert.equal(await ingest('rest/'), [[`${path}/y.csv`]]);

  const whole = await put(at('whole/x.csv.zip'), zipOf({ 'y.csv': 'n,m\n1,2\n' }));
  assert.equal(await ingest('whole/'), [[whole]]);
  await put(whole, zipOf({ 'y.csv': 'n,m\n5,6\n' }));
  proxy.requests.length = 0;
  await rows(`SELECT s3file.ingest('the_rest', '${at('whole/')}', 'csv', on_change => 'skip')`);
  assert.equal(proxy.gets('doubled/whole/'), []);
});

async function putAt(hour, key, bytes) {
  s3.bucket.set(key, { ...(await s3.bucket.save([bytes])), modified: new Date(Date.UTC(2024, 5, 2) + hour * HOUR_MS) });
}

/** A cost report of two files, whose parts can be written at any hour. */
function costReport(name, data, metadata, describe) {
  const keys = [1, 2].map((part) => `doubled/${name}/${data}/${name}-${part}.csv.gz`);
  const manifest = { columns: [{ name: 'line_item_cost', type: 'BigDecimal' }], ...describe(keys) };
  return {
    keys,
    sum: `SELECT sum(line_item_cost) FROM ${call('read', at(`${name}/`), { manifest: true })}`,
    file: (hour, part, cost) => putAt(hour, keys[part], gzipSync(`line_item_cost\n${cost}\n`)),
    manifest: (hour) =>
      putAt(hour, `doubled/${name}/${metadata}/${name}-Manifest.json`, Buffer.from(JSON.stringify(manifest))),
  };
}
const JUNE = '20240601-20240701';
const legacy = (bucket) => (reportKeys) => ({ bucket, reportKeys });

test('a cost report is refused while a delivery overwrites its files', async () => {
  for (const report of [
    costReport('legacy', JUNE, JUNE, legacy('mybucket')),
    costReport('athena', 'athena/year=2024/month=6', JUNE, legacy('mybucket')),
    costReport('export', 'data/BILLING_PERIOD=2024-06', 'metadata/BILLING_PERIOD=2024-06', (keys) => ({
      dataFiles: keys.map((key) => `s3://mybucket/${key}`),
    })),
  ]) {
    await Promise.all([report.file(0, 0, 1), report.file(0, 1, 2), report.manifest(0)]);
    assert.is(await value(report.sum), '3');
    await report.file(8, 1, 20);
    await fails(report.sum, '55000', report.keys[1], 'newer than its manifest', 'again');
    // The next manifest may name a third file.
    await report.file(8, 0, 10);
    await fails(report.sum, '55000', 'newer than its manifest');
    await report.manifest(8);
    assert.is(await value(report.sum), '30');
  }
});

test('a cost report can be read although it was copied with its manifest first', async () => {
  for (const [report, hours] of [
    [costReport('elsewhere', JUNE, JUNE, legacy('billing')), 48],
    [costReport('versioned', `${JUNE}/v1`, JUNE, legacy('mybucket')), 48],
    [costReport('restored', JUNE, JUNE, legacy('mybucket')), 0.1],
  ]) {
    await Promise.all([report.file(-hours, 0, 1), report.manifest(0), report.file(hours, 1, 2)]);
    assert.is(await value(report.sum), '3');
  }
});

test.run();
