// `folders` names the folders below a path, and a filter on them decides what is listed.

import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { tarOf } from '../support/bundles.js';
import { cli, fails, proxy, put, rows, s3, table, value } from '../support/index.js';
import { call } from '../support/load.js';
import { test } from '../support/test.js';

const DAY_MS = 86_400_000;
const DAILY = '{region}/{day:YYYY/MM/DD}';
const REGIONS = ['ap', 'eu', 'us'];
const at = (key) => `s3://mybucket/named/${key}`;
const years = call('csv_load', at('years/'), { folders: DAILY });

const listings = () => proxy.requests.filter(({ query }) => 'list-type' in query);
const fetched = () => proxy.gets('named/').map(({ key }) => key);

/** Runs a statement that has a single value, and gives that with the number of requests that it made. */
async function counted(sql, parameters) {
  proxy.requests.length = 0;
  const [[result]] = await rows(sql, parameters);
  return { result, requests: proxy.requests.length };
}

test.before(async () => {
  const content = await s3.bucket.save([Buffer.from('n\n1\n')]);
  for (const region of REGIONS) {
    for (let day = Date.parse('2022-01-01'); day < Date.parse('2025-01-01'); day += DAY_MS) {
      const folder = new Date(day).toISOString().slice(0, 10).replaceAll('-', '/');
      s3.bucket.set(`named/years/${region}/${folder}/a.csv`, content);
    }
  }
});

test('each kind of folder gives a typed column', async () => {
  await rows("SET TimeZone = 'Asia/Tokyo'");
  let n = 0;
  for (const [folders, key, columns, types, values] of [
    [DAILY, 'eu/2024/02/29', ['region', 'day'], ['text', 'date'], ['eu', '2024-02-29']],
    ['{at:YYYY/MM/DD/HH}', '2024/06/01/23', ['at'], ['timestamp with time zone'], ['2024-06-02 08:00:00+09']],
    ['{at:YYYYMMDDTHH24MI}Z', '20240601T1005Z', ['at'], ['timestamp with time zone'], ['2024-06-01 19:05:00+09']],
    ['logs/dt={day:YYYY-MM-DD}', 'logs/dt=2024-06-01/k=1', ['day', 'k'], ['date', 'bigint'], ['2024-06-01', '1']],
    ['{day:year=YYYY/month=MM/day=DD}', 'year=2024/month=06/day=09', ['day'], ['date'], ['2024-06-09']],
    [
      '*/{Shop:int}/{month:MM.YYYY}/',
      'x/007/06.2024/deeper',
      ['shop', 'month'],
      ['bigint', 'date'],
      ['7', '2024-06-01'],
    ],
    ['{zone}-{day:YYYYMMDD}', 'us-east-1-20240601', ['zone', 'day'], ['text', 'date'], ['us-east-1', '2024-06-01']],
    ['{account}', '012345678901', ['account'], ['text'], ['012345678901']],
  ]) {
    await put(`named/kinds/${++n}/${key}/a.csv`, 'n\n1\n');
    const found = await table(`SELECT * FROM ${call('csv_load', at(`kinds/${n}/`), { folders })}`);
    assert.equal([found.columns.slice(1), found.types.slice(1), found.rows], [columns, types, [['1', ...values]]]);
  }
});

test('one day out of three years costs a few requests, inference included', async () => {
  const { result, requests } = await counted(`SELECT count(*) FROM ${years} WHERE day = '2023-06-01'`);
  assert.is(result, '3');
  // Inference makes 6 listings and reads 2 files. The scan makes 2 listings, then 4 and a read in each region.
  assert.is(requests, 6 + 2 + 2 + 3 * 5);
  const long = listings().filter(({ query }) => !query.delimiter && !query['max-keys']);
  assert.equal(
    long.map(({ query }) => query.prefix).sort(),
    REGIONS.map((region) => `named/years/${region}/2023/06/01/`),
  );
});

test('lists, ranges, parameters, the clock and the keys of a join all decide what is listed', async () => {
  const from = call('csv_load', at('years/'), { folders: DAILY, columns: 'n int' });
  await rows(`CREATE TEMP VIEW years AS SELECT * FROM ${from};
    CREATE TEMP TABLE wanted AS SELECT date '2022-03-01' + 400 * i AS day FROM generate_series(0, 1) i; ANALYZE wanted;
    SET enable_nestloop = off; SET enable_mergejoin = off; SET plan_cache_mode = force_generic_plan;
    PREPARE one(text, date) AS SELECT count(*) FROM years WHERE region = $1 AND day = $2`);
  const count = 'SELECT count(*) FROM years';
  for (const [sql, files, spans] of [
    [`${count} WHERE region = 'eu' AND day = '2024-02-29'`, 1, 1],
    [`${count} WHERE region IN ('us', 'ap', 'mars') AND day IN ('2022-01-01', '2024-12-31')`, 4, 6],
    [`${count} WHERE day BETWEEN '2022-12-30' AND '2023-01-02'`, 12, 3],
    [`${count} WHERE region LIKE 'e%' AND day > timestamp '2024-12-29 12:00'`, 2, 1],
    [`${count} WHERE region = 'eu' AND day = current_date - (current_date - date '2023-01-01') - 1`, 1, 1],
    [`${count} WHERE day < '2022-01-03' AND day > '2023-01-01'`, 0, 0],
    [`${count} JOIN wanted USING (day)`, 6, 6],
    ["EXECUTE one('us', '2023-05-05')", 1, 1],
  ]) {
    assert.is((await counted(sql)).result, String(files), sql);
    assert.is(listings().filter(({ query }) => !query.delimiter && !query['max-keys']).length, spans, sql);
    // The others are the planner's look at the first keys, the scan's, the names of the regions, and those beside the dates.
    assert.ok(listings().length <= 6 * spans + 3, sql);
    assert.ok(fetched().length <= files + 1, sql);
  }
});

test('with no filter, the folder is listed a thousand keys at a time', async () => {
  const from = call('csv_load', at('years/'), { folders: DAILY, columns: 'n int', file_column: 'file' });
  assert.is((await counted(`SELECT count(*) FROM ${from} WHERE file LIKE '%/2024/06/01/%'`)).result, '3');
  assert.ok(listings().length <= 6, `${listings().length} listings`);
});

test('LIKE on file_column skips files, with no pattern too', async () => {
  const from = call('csv_load', at('years/'), { columns: 'n int', file_column: 'file' });
  assert.is((await counted(`SELECT sum(n) FROM ${from} WHERE file LIKE '%/2024/06/01/%'`)).result, '3');
  assert.equal(
    [...new Set(fetched())].sort(),
    REGIONS.map((region) => `named/years/${region}/2024/06/01/a.csv`),
  );
});

test('a file that does not fit the pattern is an error', async () => {
  let n = 0;
  for (const stray of ['a.csv', 'eu/2024/06/a.csv', 'eu/2024/6/1/a.csv', 'eu/2023/02/29/a.csv', 'eu/old/06/01/a.csv']) {
    await put(`named/stray/${++n}/eu/2024/06/01/a.csv`, 'n\n1\n');
    await put(`named/stray/${n}/_SUCCESS`, '');
    const path = await put(`named/stray/${n}/${stray}`, 'n\n1\n');
    const from = call('csv_load', at(`stray/${n}/`), { folders: DAILY, columns: 'n int' });
    await fails(`SELECT count(*) FROM ${from}`, '22P04', path, 'does not fit', DAILY);
  }
  const from = call('csv_load', at('stray/1/*/**/*.csv'), { folders: DAILY });
  assert.equal(await rows(`SELECT * FROM ${from}`), [['1', 'eu', '2024-06-01']]);
});

test('folders that lack their leading zeros are an error with a filter too, whenever they begin', async () => {
  const content = await s3.bucket.save([Buffer.from('n\n1\n')]);
  for (let file = 0; file < 100; file++) s3.bucket.set(`named/unpadded/2023/10/15/${file}.csv`, content);
  const path = await put('named/unpadded/2024/6/1/a.csv', 'n\n1\n');
  for (const more of [{}, { columns: 'n int' }]) {
    const from = call('csv_load', at('unpadded/'), { folders: '{day:YYYY/MM/DD}', ...more });
    await fails(`SELECT count(*) FROM ${from} WHERE day = '2024-06-01'`, '22P04', path, 'does not fit');
  }
});

test('a malformed pattern is refused before anything is listed', async () => {
  for (const [folders, words] of [
    ['{day:yyyy/MM/dd}', 'not text, int or the spelling of a date'],
    ['{day:YYYY/DD}', 'not text, int'],
    ['{at:YYYYMMDDHHMM}', 'not text, int'],
    ['{a}/{A}', 'twice'],
    ['{a}{b}', 'nothing between'],
    ['{a', 'brace'],
    ['{1}', "column's name"],
    ['a//{b}', 'no name'],
    ['../{b}', 'no name'],
    ['{a}-{b}-{c}', '2 of them text'],
  ])
    await fails(`SELECT * FROM ${call('csv_load', at('years/'), { folders })}`, '22023', words);
  await fails(`SELECT * FROM ${call('csv_load', at('m'), { folders: DAILY, manifest: true })}`, '22023', 'manifest');
  assert.is(proxy.requests.length, 0);
});

test("the files' own spelling of dates does not apply to folders, and a field of the same name gives way", async () => {
  await put('named/spelled/2024/06/01/a.csv', 'day,n\n24-02-03,1\n');
  const from = call('csv_load', at('spelled/'), { folders: '{day:YYYY/MM/DD}', date_format: 'YYYY-DD-MM' });
  assert.equal(await rows(`SELECT day, n FROM ${from} WHERE day_2 IS NOT NULL`), [['2024-06-01', '1']]);
});

test('a pattern reaches into a bundle', async () => {
  const tar = await put(
    'named/bundle.tar',
    await tarOf({ '2024/06/01/a.csv': 'n\n1\n', '2024/06/02/a.csv': 'n\n2\n' }),
  );
  const from = call('csv_load', tar, { folders: '{day:YYYY/MM/DD}' });
  assert.equal(await rows(`SELECT * FROM ${from} WHERE day > '2024-06-01'`), [['2', '2024-06-02']]);
});

test('a lake table is refused although its log is never listed', async () => {
  const { bytes } = await duckFile('SELECT 1 AS n');
  await put('named/lake/t/dt=2024-06-01/a.parquet', bytes);
  await put('named/lake/t/.hoodie/hoodie.properties', 'x');
  const from = call('parquet_load', at('lake/'), { folders: '{name}/dt={day:YYYY-MM-DD}' });
  await fails(`SELECT n FROM ${from} WHERE name = 't' AND day = '2024-06-01'`, '0A000', 'Hudi');
});

test('describe, a computed path, a foreign table, ingest and s3file load have the columns', async () => {
  await put('named/ways/eu/2024/06/01/a.jsonl', '{"n": 1}\n');
  await put('named/ways/us/2024/06/02/a.jsonl', '{"n": 2}\n');
  const path = at('ways/');
  const expected = [
    ['1', 'eu', '2024-06-01'],
    ['2', 'us', '2024-06-02'],
  ];
  const described = await rows(`SELECT name || ' ' || type FROM ${call('describe', path, { folders: DAILY })}`);
  assert.equal(described.flat(), ['n bigint', 'region text', 'day date']);
  assert.equal(
    await rows(`SELECT * FROM s3file.read($1, columns => 'n int', folders => '${DAILY}')`, [path]),
    expected,
  );

  const options = `OPTIONS (path '${path}', folders '${DAILY}')`;
  await rows(`BEGIN; CREATE SERVER named FOREIGN DATA WRAPPER s3file OPTIONS (scope '${path}');
    CREATE USER MAPPING FOR PUBLIC SERVER named OPTIONS (access_key_id 'a', secret_access_key 'b');
    CREATE FOREIGN TABLE inferred () SERVER named ${options};
    CREATE FOREIGN TABLE listed (n int, region varchar(9), day text) SERVER named ${options}`);
  for (const name of ['inferred', 'listed']) {
    assert.equal(await rows(`TABLE ${name}`), expected);
    assert.is(await value(`SELECT n FROM ${name} WHERE day = '2024-06-02'`), '2');
  }
  await rows('ROLLBACK');

  await rows('CREATE TABLE named_fed (n int, region text, day date); CREATE TABLE named_loaded (LIKE named_fed)');
  await rows(`SELECT s3file.ingest('named_fed', '${path}', options => '{"folders": "${DAILY}"}')`);
  for (const into of [['named_loaded'], ['named_created', '--create']]) {
    const { status, stderr } = await cli(['load', path, '--folders', DAILY, '--into', ...into]);
    assert.is(status, 0, stderr);
  }
  for (const name of ['named_fed', 'named_loaded', 'named_created'])
    assert.equal(await rows(`TABLE ${name}`), expected);
});

test.run();
