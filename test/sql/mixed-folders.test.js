// Folders and feeds whose files differ: in having a header, in what they prove, or in being data at all.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { connect, fails, proxy, put, rows, value } from '../support/index.js';
import { call, lines, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

let folders = 0;

async function folderOf(files) {
  const folder = `s3://mybucket/mixed/${++folders}/`;
  for (const [key, content] of Object.entries(files)) await put(folder + key, content);
  return folder;
}

const all = (loader, path, args) => `SELECT * FROM ${call(loader, path, args)}`;
const requests = (test) => proxy.requests.filter(test).length;

/** Makes the table `fed`, and gives the query that ingests into it. */
async function feedOf(columns, path) {
  await rows(`DROP TABLE IF EXISTS pg_temp.fed; CREATE TEMP TABLE fed (${columns})`);
  return `SELECT count(*) FROM s3file.ingest('fed', '${path}')`;
}

test("with no header, a folder's column does not shift what the fields prove", async () => {
  const proved = await folderOf({ 'day=1/a.csv': '03/04/2024,04/03/2024\n13/04/2024,04/13/2024\n' });
  await rows(await feedOf('day int, a date, b date', proved));
  assert.equal((await rows('TABLE fed')).map(String), ['1,2024-04-03,2024-04-03', '1,2024-04-13,2024-04-13']);

  const unproved = await folderOf({ 'day=1/a.csv': '03/04/2024,04/03/2024\n03/04/2024,04/13/2024\n' });
  await fails(await feedOf('day int, a date, b date', unproved), '22007', 'column "a"', 'date_format');
});

test('files with a header and files without one settle a spelling for each other', async () => {
  for (const [withHeader, without] of [
    ['03', '13'],
    ['13', '03'],
  ]) {
    const path = await folderOf({ 'a.csv': `id,d\n1,${withHeader}/04/2024\n`, 'b.csv': `2,${without}/04/2024\n` });
    const expected = [`1,2024-04-${withHeader}`, `2,2024-04-${without}`];
    assert.equal((await rows(all('csv_load', path, { columns: 'id int, d date' }))).map(String), expected);
    await rows(await feedOf('id int, d date', path));
    assert.equal((await rows('TABLE fed')).map(String), expected);
  }
});

test('files that prove opposite spellings stop an ingest, though they fill different columns', async () => {
  const path = await folderOf({
    'a.csv': 'd\n13/04/2024\n03/04/2024\n',
    'b.csv': 'd,x\n04/13/2024,1\n03/04/2024,1\n',
  });
  await fails(await feedOf('d date, x int', path), '22007', 'date_format');
  assert.is(await value(await feedOf('d text, x int', path)), '2');
});

test('a README stops a feed when it is the only new file, too', async () => {
  const path = await folderOf({ 'a.log': 'up\n' });
  const ingest = await feedOf('line text', path);
  await rows(ingest);
  await put(`${path}README.txt`, 'The logs\n');
  await fails(ingest, '22P04', 'README.txt', 'glob');
});

test('a page that the filter skips is not sampled for spellings', async () => {
  const path = await folderOf({ 'k=1/a.csv': 'd\n03/04/2024\n13/04/2024\n', 'k=2/index.html': '<html></html>' });
  const from = call('csv_load', path, { columns: 'd date, k int' });
  assert.is(await value(`SELECT min(d) FROM ${from} WHERE k = 1`), '2024-04-03');
});

test('ingest fetches each of many small files once', async () => {
  const files = Object.fromEntries(Array.from({ length: 500 }, (_, id) => [`${id}.json`, `{"id":${id}}`]));
  const path = await folderOf(files);
  await rows(await feedOf('id int', path));
  assert.is(await value('SELECT sum(id) FROM fed'), '124750');
  assert.ok(requests(({ key }) => key) < 510);
});

test('a renamed key is found across a file that has neither name', async () => {
  const path = await folderOf({ 1: '{"id":1,"amount":10}', 2: '{"id":2}', 3: '{"id":3,"amount_eur":10}' });
  await fails(all('json_load', path), '42703', `${path}3 has column "amount_eur" and lacks "amount"`);
});

test('a view of records stops at a later file with a renamed key, but not at a sparse one', async () => {
  for (const [loader, file] of [
    ['json_load', (key) => `{"id":1,"${key}":10}`],
    ['xml_load', (key) => `<r><row><id>1</id><${key}>10</${key}></row></r>`],
  ]) {
    const path = await folderOf({ 1: file('amount') });
    await rows(`CREATE OR REPLACE TEMP VIEW ${loader}ed AS ${all(loader, path)}`);
    await put(`${path}2`, file('note'));
    assert.is(await value(`SELECT sum(amount) FROM ${loader}ed`), '10');
    await put(`${path}3`, file('amount_eur'));
    await fails(`SELECT sum(amount) FROM ${loader}ed`, '42703', `${path}3`, 'amount_eur', 'allow_missing_columns');
    assert.is(await value(`SELECT sum(id) FROM ${loader}ed`), '3');
  }
});

test("a warehouse's parts are a table, though the first has one row or none", async () => {
  for (const [first, count] of [
    [gzipSync(''), '2'],
    [gzipSync('7|yam|1.5\n'), '3'],
  ]) {
    const path = await folderOf({ '0000_part_00.gz': first, '0001_part_00.gz': gzipSync('1|fig|2.5\n2|oat|3.5\n') });
    assert.is(await value(`SELECT count(column_3) FROM ${call('read', path)}`), count);
  }
});

test("Athena's and Redshift's own files are named as not being data", async () => {
  for (const name of ['q.csv.metadata', 'venue_manifest', '0b1c2d3e-aaaa-bbbb-cccc-0123456789ab-manifest.csv']) {
    const path = await folderOf({ 'q.csv': 'n\n1\n', [name]: 'x\n' });
    await fails(all('read', path), '22P04', name, 'does not seem to be data');
  }
  const ships = await folderOf({ 'a.csv': 'n\n1\n', 'cargo-manifest.csv': 'n\n2\n' });
  assert.is(await value(`SELECT sum(n) FROM ${call('read', ships)}`), '3');
});

test('a log is text though its lines have as many semicolons or commas each', async () => {
  for (const [line, column] of [
    ['10.0.0.1 - - [10/Oct/2024:13:55:10 +0000] "GET / HTTP/1.1" 200 5 "Mozilla/5.0 (Windows; Win64; x64)"', 'line'],
    ['Jan  1 10:00:10 host kernel: IN=eth0 MAC=a,b', 'line'],
    ['2024-01-01 10:00:10 +0000 UTC,5', 'column_2'],
  ]) {
    const path = await folderOf({ 'a.log': lines(5, () => line) });
    assert.is(await value(`SELECT count(${column}) FROM ${call('read', path)}`), '5');
  }
});

test('list shows a hidden name of one level if the pattern spells it', async () => {
  const path = await folderOf({ 'a.csv': '', _SUCCESS: '' });
  const level = async (name) =>
    String(await rows(`SELECT path FROM s3file.list('${path}${name}', recursive => false)`));
  assert.equal([await level('_*'), await level('*')], [`${path}_SUCCESS`, `${path}a.csv`]);
});

test('read names a lake table rather than its several formats, and looks for it twice at most', async () => {
  const lake = await folderOf({ 'data/a.csv': 'n\n1\n', '.hoodie/commit.json': '{}', 'data/b.json': '{}' });
  await fails(all('read', lake), '0A000', 'Hudi');
  const plain = await folderOf({ 'a.csv': 'n\n1\n' });
  await rows(all('read', plain));
  assert.is(
    requests(({ query }) => `s3://mybucket/${query.prefix}` === `${plain}_delta_log/`),
    2,
  );
});

const unload = (path, i) =>
  `SELECT FROM s3file.unload('SELECT ${i} AS i', '${path}', format => 'csv', overwrite => true)`;

test('an export for each day costs no request for each, and one that is replaced meanwhile is seen once', async () => {
  const path = await folderOf({});
  const writer = await connect();
  for (let day = 1; day <= 12; day++) await writer.query(unload(`${path}day=${day}/`, 1));
  const count = `SELECT count(*) FROM s3file.list('${path}')`;
  proxy.requests.length = 0;
  assert.is(await value(count), '12');
  assert.ok(requests(({ method }) => method === 'HEAD') <= 2);

  for (let step = 1; step <= 3; step++) {
    let pages = 0;
    proxy.rule(({ key }) => !key && ++pages === step && { before: () => writer.query(unload(`${path}day=5/`, step)) });
    assert.is(await value(count), '12');
  }
});

test('an export that is replaced while its columns are inferred is inferred again', async () => {
  const path = await folderOf({});
  const writer = await connect();
  await writer.query(unload(path, 1));
  let reads = 0;
  proxy.rule(
    ({ method, key }) =>
      method === 'GET' && key.includes('/part-') && ++reads === 1 && { before: () => writer.query(unload(path, 2)) },
  );
  assert.equal(await rows(all('csv_load', path)), [['2']]);
});

test('an export that is replaced between two of its partitions is not seen as half of each', async () => {
  const path = await folderOf({});
  const writer = await connect();
  const parts = `SELECT FROM s3file.unload('SELECT k, 1 AS i FROM unnest(ARRAY[1, 3]) k', '${path}',
                                           format => 'csv', partition_by => 'k', overwrite => true)`;
  await writer.query(parts);
  let looks = 0;
  proxy.rule(({ query }) => query.prefix?.endsWith('k=3/') && ++looks === 1 && { before: () => writer.query(parts) });
  const seen = await rows(`SELECT right(path, 16) FROM s3file.list('${path}k={1,2,3}/')`);
  assert.equal([seen.length, new Set(seen.flat()).size], [2, 1]);
});

test('a read that settles a spelling midway sends each row once, with filters, limits and invalid rows', async () => {
  const day = (n) => (n % 37 === 5 ? 'bad' : n < 150 ? '2024-04-03' : n < 299 ? '03/04/2024' : '13/04/2024');
  const csv = lines(300, (n) => `${n},"a\nb",${day(n)}${n % 50 ? '' : '\n,,'}`, 'n,t,d\n');
  const json = `[${Array.from({ length: 300 }, (_, n) => `{"n":${n},"d":"${day(n)}"}`).join(',\n')}]`;
  const good = Array.from({ length: 300 }, (_, n) => n).filter((n) => day(n) !== 'bad');
  for (const split of [undefined, 700]) {
    if (split) await splitEvery(split);
    for (const [format, content] of [
      ['csv', csv],
      ['json', json],
    ]) {
      const path = await folderOf({ a: content, 'b.gz': gzipSync(content) });
      const from = `s3file.${format}_load('${path}'::text, invalid_row_column => 'bad') AS t(n int, d date, bad text)`;
      const kept = good.filter((n) => n > 100 && n !== 160);
      const read = async (rest) => (await rows(`SELECT n, d FROM ${from} ${rest}`)).map(([n]) => Number(n));
      assert.equal(await read('WHERE n > 100 AND n <> 160'), [...kept, ...kept]);
      assert.equal(await read('WHERE d IS NOT NULL LIMIT 200'), good.slice(0, 200));
      assert.equal(await rows(`SELECT count(d), count(bad) FROM ${from}`), [['584', '16']]);
    }
  }
});

test.run();
