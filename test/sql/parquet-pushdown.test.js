import * as assert from 'uvu/assert';
import { duckFile } from '../formats/parquet-files.js';
import { proxy, put, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const KEY = 'parquet/pushdown/orders.parquet';
const load = (more = '') => `s3file.parquet_load('s3://mybucket/${KEY}'${more})`;
const GROUP = 10_240;
const ROWS = 6 * GROUP;

/** Each column's chunk in each row group: `[column, group, start, end]`. */
let chunks;
let size;

test.before(async () => {
  const query = `SELECT i AS id, md5(i::varchar) || md5((-i)::varchar) AS filler,
      (i::ubigint * 300000000000000) AS unsigned, ((i - 30000) / 100)::decimal(30,2) AS amount,
      if(i = 7, 'nan'::double, i / 10) AS ratio, (i / 10)::float AS single, date '2000-01-01' + (i // 10 - 3000)::int AS day,
      make_timestamp(i * 1000001)::timestamptz AS at, chr((97 + i // ${GROUP} * 40)::int) || i AS name,
      if(i // ${GROUP} IN (1, 2) AND i <> 25000, NULL, i) AS sparse, i >= 45000 AS late, md5(i::varchar) AS last
    FROM range(${ROWS}) t(i)`;
  const readBack = `SELECT path_in_schema, row_group_id::int, coalesce(dictionary_page_offset, data_page_offset)::int AS start,
    (start + total_compressed_size)::int FROM chunks`;
  const file = await duckFile(query, { options: `ROW_GROUP_SIZE ${GROUP}, COMPRESSION uncompressed`, readBack });
  await put(KEY, file.bytes);
  [chunks, size] = [file.rows, file.bytes.length];
});

/** The ranges that a query fetched, apart from the footer's. */
async function fetchedBy(query) {
  proxy.reset();
  const result = await rows(query);
  const ranges = proxy.gets(KEY).map(({ range }) => range.match(/\d+/g).map(Number));
  const data = ranges.map(([first, last]) => [first, last + 1]).filter(([, end]) => end < size);
  return { result, ranges: data.sort(([a], [b]) => a - b) };
}

const extents = (names, groups) =>
  chunks.filter(([name, group]) => names.includes(name) && groups.includes(group)).map(([, , ...range]) => range);

test('only the needed chunks of the needed row groups are fetched', async () => {
  const { result, ranges } = await fetchedBy(`SELECT count(last) FROM ${load()} WHERE id BETWEEN 20000 AND 21000`);
  assert.equal(result, [['1001']]);
  // The first column of a row group follows the last of the one before, but each group is read on its own.
  assert.equal(ranges, extents(['id', 'last'], [1, 2]));
});

test('neighbouring chunks come in one request', async () => {
  const { ranges } = await fetchedBy(`SELECT max(filler) FROM ${load()} WHERE id < 5`);
  const [[start], [, end]] = extents(['id', 'filler'], [0]);
  assert.equal(ranges, [[start, end]]);
});

test('count(*), and a filter that nothing passes, fetch only the footer', async () => {
  assert.equal(await fetchedBy(`SELECT count(*) FROM ${load()}`), { result: [[`${ROWS}`]], ranges: [] });
  assert.equal(await fetchedBy(`SELECT filler FROM ${load()} WHERE id < 0`), { result: [], ranges: [] });
});

test('a filter gives the same rows whether or not it is pushed down', async () => {
  // Each condition, and the row groups that must be read for it, where statistics decide that.
  const conditions = [
    ['id = 10240', 1],
    ['id < 10240', 1],
    ['id <= 10240', 2],
    ['id > 51199', 1],
    ['id IN (3, 61439, 99999)', 2],
    ['id <> 5', 6],
    ['id < 5 OR id > 61000', 2],
    ['id < 5 OR id % 10000 = 1', 6],
    ['unsigned > 18000000000000000000', 1],
    ['unsigned < 5', 1],
    ['amount < -197.60', 1],
    ['amount <= -197.595', 2],
    ["amount < 'NaN'", 6],
    ['ratio > 6000'],
    ["ratio = 'NaN'"],
    ['ratio < 3'],
    ['single = 1023.9::real'],
    ['single >= 1023.9'],
    ["day = '1992-01-01'", 1],
    ["day < 'infinity'", 6],
    ["day < timestamp '1994-08-04 12:00'"],
    ["at < '1970-01-01 02:50:40.010240+00'", 1],
    ["at <= '1970-01-01 02:50:40.010240+00'", 2],
    ["name = 'a17'", 1],
    [`name > 'é' COLLATE "C"`],
    ["name < 'B'"],
    ["name LIKE 'Ù3%'"],
    ['sparse IS NULL', 2],
    ['sparse IS NOT NULL', 5],
    ['sparse = 25000', 1],
    ['late', 2],
    ['NOT late', 5],
  ];
  await rows(`CREATE TEMP TABLE everything AS SELECT * FROM ${load()}`);
  for (const [condition, groups] of conditions) {
    const query = (from) => `SELECT count(*), sum(id) FROM ${from} WHERE ${condition}`;
    const { result, ranges } = await fetchedBy(query(load()));
    assert.equal(result, await rows(query('everything')), condition);
    const read = extents(['id'], [0, 1, 2, 3, 4, 5]).filter(([start]) => ranges.some(([first]) => first === start));
    if (groups !== undefined) assert.is(read.length, groups, condition);
  }
});

test('statistics of another type skip nothing', async () => {
  assert.is(await value(`SELECT count(*) FROM ${load(`, columns => 'id text'`)} WHERE id = '9'`), '1');
  assert.is(
    await value(`SELECT count(*) FROM ${load(`, columns => 'amount numeric(9,0)'`)} WHERE amount = -198`),
    '100',
  );
});

test('a store that ignores ranges gives the same rows', async () => {
  const query = `SELECT count(last), sum(id), max(name) FROM ${load()}`;
  const expected = await rows(query);
  proxy.rule(() => ({ dropRange: true }));
  assert.equal(await rows(query), expected);
});

test('shards divide the row groups', async () => {
  const ids = [];
  for (const shard of [1, 2, 3, 4]) {
    const found = await rows(`SELECT id FROM ${load(`, shard => '${shard}/4'`)}`);
    assert.ok(found.length > 0 && found.length < ROWS);
    ids.push(...found.map(Number));
  }
  assert.equal(
    ids.sort((a, b) => a - b),
    Array.from({ length: ROWS }, (_, id) => id),
  );
});

test.run();
