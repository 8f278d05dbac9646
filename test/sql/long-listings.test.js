// Folders of more files than one page of a listing holds.

import * as assert from 'uvu/assert';
import { fails, proxy, put, rows, s3, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/long/';
const [DAYS, SHOPS, FILES] = [12, 2, 600];
const two = (number) => String(number).padStart(2, '0');
const pages = () => proxy.requests.filter(({ key, query }) => !key && !query['max-keys']).length;

/** Many keys for one stored file. */
async function putAll(keys, content) {
  const entry = await s3.bucket.save([Buffer.from(content)]);
  for (const key of keys) s3.bucket.set(key, entry);
}

test.before(async () => {
  for (let day = 1; day <= DAYS; day++) {
    for (let shop = 1; shop <= SHOPS; shop++) {
      const keys = Array.from({ length: FILES }, (_, file) => `long/day=${two(day)}/shop=${shop}/${file}.csv`);
      await putAll(keys, day === DAYS && shop === SHOPS ? 'n,late\n1,x\n' : 'n\n1\n');
    }
  }
});

const listed = call('csv_load', ROOT, { columns: 'n int, day int, shop int' });

test('LIMIT lists only a few pages', async () => {
  assert.equal(await rows(`SELECT * FROM ${listed} LIMIT 1`), [['1', '1', '1']]);
  assert.ok(pages() <= 6, `${pages()} pages`);
});

test('a filter lists only the folders that it allows, and gives all their files', async () => {
  for (const [filter, folders, most] of [
    ['day = 7', 2, 8],
    ['day = 12 AND shop = 2', 1, 8],
    ['day IN (1, 11) AND shop = 1', 2, 10],
    ['day > 100', 0, 4],
  ]) {
    proxy.requests.length = 0;
    assert.is(await value(`SELECT count(*) FROM ${listed} WHERE ${filter}`), String(folders * FILES), filter);
    assert.ok(pages() <= most, `${pages()} pages for ${filter}`);
  }
});

test('a glob skips the folders that it cannot match, and list gives every file once, in order', async () => {
  const count = (pattern) =>
    rows(`SELECT count(*), count(DISTINCT path), array_agg(path) = array_agg(path ORDER BY path COLLATE "C")
          FROM s3file.list('${ROOT}${pattern}')`);
  assert.equal(await count('day=?9/shop=*/*.csv'), [['1200', '1200', 't']]);
  assert.ok(pages() <= 6, `${pages()} pages`);
  assert.equal(await count('{day=0[23],day=0,day=03}/**'), [['2400', '2400', 't']]);
  assert.equal(await count('*/shop=2/'), [['7200', '7200', 't']]);
  assert.equal(await count(''), [['14400', '14400', 't']]);
});

test('files between unwanted folders are not jumped over', async () => {
  await putAll(
    Array.from({ length: 1200 }, (_, file) => `jumps/a/${file}.txt`),
    'x\n',
  );
  for (const key of ['a0.csv', 'b/x.txt', 'b0/x.csv', 'c.csv']) await put(`jumps/${key}`, 'n\n1\n');
  assert.equal((await rows("SELECT path FROM s3file.list('s3://mybucket/jumps/{*.csv,b0/*}')")).flat(), [
    's3://mybucket/jumps/a0.csv',
    's3://mybucket/jumps/b0/x.csv',
    's3://mybucket/jumps/c.csv',
  ]);
});

test('columns are inferred from the start of a long listing and from its last folder', async () => {
  const columns = await rows(`SELECT name, type FROM ${call('csv_describe', ROOT)}`);
  assert.equal(columns.map(String), ['n,bigint', 'late,text', 'day,bigint', 'shop,bigint']);
  assert.ok(proxy.gets('long/').length < 300);
});

test('a table whose log comes pages after its files is refused before any row', async () => {
  await putAll(
    Array.from({ length: 1100 }, (_, file) => `late-log/t/data/${file}.csv`),
    'n\n1\n',
  );
  await put('late-log/t/metadata/v1.metadata.json', '{}');
  await fails(
    `SELECT * FROM ${call('csv_load', 's3://mybucket/late-log/', { columns: 'n int' })} LIMIT 1`,
    '0A000',
    'Iceberg',
  );
});

test('a listed column whose folders begin after the first page is not read as NULL', async () => {
  await putAll(
    Array.from({ length: 1000 }, (_, file) => `late-folder/a${file}.json`),
    '{"n":1}',
  );
  await put('late-folder/k=1/a.json', '{"n":1}');
  const late = call('json_load', 's3://mybucket/late-folder/', { columns: 'n int, k int' });
  await fails(`SELECT sum(k), sum(n) FROM ${late}`, '42703', 'k=1/a.json');
});

test('a failure on a later page fails the query', async () => {
  proxy.rule(({ query }) => query['continuation-token'] && { status: 403, code: 'AccessDenied' });
  await fails(`SELECT count(*) FROM ${call('csv_load', `${ROOT}day=01/`, { columns: 'n int' })}`, '42501');
});

test('too many keys across files are refused after a few of them', async () => {
  for (let file = 0; file < 200; file++) {
    const record = Object.fromEntries(Array.from({ length: 1500 }, (_, key) => [`k${file}_${key}`, 1]));
    await put(`wide-keys/${file}.json`, JSON.stringify(record));
  }
  await fails(`SELECT * FROM ${call('json_load', 's3://mybucket/wide-keys/')}`, '54011', 'limit of 1600');
  assert.ok(proxy.gets('wide-keys/').length < 50, `${proxy.gets('wide-keys/').length} files`);
});

test.run();
