// What is left unread of a Parquet file, and that the answers are the same for it.
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import * as assert from 'uvu/assert';
import { craft, double, duckFile, hex, int32 } from '../formats/parquet-files.js';
import { fails, proxy, put, rows } from '../support/index.js';
import { test } from '../support/test.js';

const ROWS = 40_000;
const GROUP = 10_240;
const FOOTER_REQUEST = 64 * 1024;
const noise = (i) => Math.imul(i + 1, 0x9e3779b1) >>> 0;

let files = 0;
async function stored(bytes, key = `${files++}.parquet`) {
  const path = await put(`parquet/skipping/${key}`, Buffer.from(bytes));
  return (more = '') => `s3file.parquet_load('${path}'${more})`;
}

/** A query's rows, and the bytes that it fetched apart from footers. */
async function measured(query) {
  proxy.reset();
  const result = await rows(query);
  const gets = proxy.gets('parquet/skipping/').filter(({ bytes }) => bytes !== FOOTER_REQUEST);
  return { result, bytes: gets.reduce((sum, { bytes }) => sum + bytes, 0) };
}

/** Asserts that a query gives the same rows of the file as of a table, and returns the bytes that it fetched. */
async function sameAsTable(query, from) {
  const { result, bytes } = await measured(query.replace('FROM t', `FROM ${from} t`));
  assert.equal(result, await rows(query), query);
  return bytes;
}

/** Columns whose pages end at different rows, with page indexes. */
function pagedFile(options) {
  const each = (value) => Array.from({ length: ROWS }, (_, i) => value(i));
  const columnData = [
    { name: 'id', type: 'INT32', data: each((i) => i) },
    { name: 'name', type: 'STRING', data: each((i) => `n${String(i).padStart(5, '0')}${'.'.repeat(i % 40)}`) },
    {
      name: 'code',
      type: 'STRING',
      data: each((i) => (i % 7 ? `c${noise(i) % 9}` : null)),
      encoding: 'RLE_DICTIONARY',
    },
    {
      name: 'late',
      type: 'INT64',
      data: each((i) => (i < 25_000 ? null : BigInt(noise(i)))),
      encoding: 'DELTA_BINARY_PACKED',
    },
    { name: 'ratio', type: 'DOUBLE', data: each((i) => (i % 5 ? noise(i) / 7 : null)) },
    { name: 'flag', type: 'BOOLEAN', data: each((i) => noise(i) % 3 === 0) },
  ].map((column) => ({ columnIndex: true, ...column }));
  return Buffer.from(
    parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED', pageSize: 6000, rowGroupSize: 30_000, ...options }),
  );
}

test('page indexes leave pages unfetched, and the columns stay in step', async () => {
  const bytes = pagedFile();
  const load = await stored(bytes);
  await rows(`CREATE TEMP TABLE t AS SELECT * FROM ${load()}`);
  const select = (condition) => `SELECT * FROM t WHERE ${condition} ORDER BY id`;
  for (const condition of ['id = 12345', "name LIKE 'n2999%'", 'id IN (0, 29999)', 'late IS NULL AND id > 24000'])
    assert.ok((await sameAsTable(select(condition), load())) < bytes.length / 4, condition);

  const id = fc.nat(ROWS);
  const simple = fc.oneof(
    fc.tuple(id, fc.nat(1500)).map(([from, length]) => `id BETWEEN ${from} AND ${from + length}`),
    id.map((value) => `name LIKE 'n${String(value).padStart(5, '0').slice(0, 4)}%'`),
    fc.array(id, { minLength: 1, maxLength: 40 }).map((values) => `id IN (${values})`),
  );
  const narrowing = fc.constantFrom('true', "code = 'c3'", 'code IS NULL', 'late IS NULL', 'flag', 'ratio < 1e7');
  const property = fc.asyncProperty(simple, simple, narrowing, async (a, b, c) => {
    await sameAsTable(select(`(${a} OR ${b}) AND ${c}`), load());
  });
  await fc.assert(property, { seed: 15, numRuns: Number(process.env.S3FILE_TEST_RUNS ?? 25) });
});

test('a column that is read only for a few rows skips the pages and lists between them', async () => {
  const query = `SELECT i AS id, (hash(i) % 5000)::int AS key, md5(i::varchar) AS note, range(i % 4) AS list,
    if(i % 9 = 0, NULL, {'a': i, 'b': ['x', NULL]}) AS nested FROM range(${ROWS}) r(i)`;
  const load = await stored((await duckFile(query, { options: `ROW_GROUP_SIZE ${GROUP}` })).bytes);
  await rows(`CREATE TEMP TABLE t AS SELECT * FROM ${load()}`);
  const whole = await sameAsTable('SELECT * FROM t WHERE key < 3 ORDER BY id', load());
  await sameAsTable('SELECT * FROM t WHERE nested IS NULL AND key < 50 ORDER BY id', load());
  const [[absent]] = await rows('SELECT min(i) FROM generate_series(100, 4900) i WHERE i NOT IN (SELECT key FROM t)');
  assert.ok((await sameAsTable(`SELECT * FROM t WHERE key = ${absent}`, load())) < whole / 4);
});

test('a dictionary with no match spares only the pages that use it, and keeps its NULLs and bad values', async () => {
  const text = { name: 'x', type: 'BYTE_ARRAY', converted: 'UTF8' };
  const dictionary = (...entries) => ({
    body: Buffer.concat(entries.flatMap((entry) => [int32(entry.length), entry])),
    entries: 0,
    header: { 1: 2, 7: { 1: entries.length } },
  });
  // The levels 1, 0 and 1, and then the codes 0 and 1, each packed into one byte.
  const codes = { body: hex('020000000305010302'), entries: 3, encoding: 8 };
  const file = (second) =>
    stored(craft([{ ...text, pages: [dictionary(hex('61'), second), codes, { values: ['c'] }] }], { rows: 4 }));
  const load = await file(hex('62'));
  for (const [condition, expected] of [
    ["x = 'c'", ['c']],
    ["x = 'b'", ['b']],
    ["x = 'd'", []],
    ['x IS NULL', [null]],
  ])
    assert.equal((await rows(`SELECT x FROM ${load()} WHERE ${condition}`)).flat(), expected, condition);
  await fails(`SELECT x FROM ${(await file(hex('ff')))()} WHERE x = 'd'`, '22021', 'row 3');
});

test('Bloom filters rule out row groups, and never one that has the value', async () => {
  // Each row group has its own 400 values, spread over the same range.
  const query = `SELECT n::int AS n, n * 5000000000 AS big, (n / 100)::decimal(9,2) AS amount, date '2000-01-01' + n::int AS day,
      make_timestamp(n * 1000000) AS at, repeat('é', n % 40) || n AS name, md5(i::varchar) AS filler
    FROM (SELECT i, i % 400 * 10 + i // ${GROUP} - 2000 AS n FROM range(${ROWS}) r(i))`;
  const load = await stored((await duckFile(query, { options: `ROW_GROUP_SIZE ${GROUP}` })).bytes);
  await rows(`CREATE TEMP TABLE t AS SELECT * FROM ${load()}`);
  for (const column of ['n', 'big', 'amount', 'day', 'at', 'name']) {
    const select = (values) => `SELECT count(*), max(filler || '') FROM t WHERE ${column} IN (${values})`;
    const some = await rows(`SELECT DISTINCT quote_literal(${column}) FROM t WHERE n IN (-1990, -9, 12, 23, 39, 33)`);
    for (const [value] of some) await sameAsTable(select(value), load());
  }
  for (const condition of ['n = 15', 'amount IN (0.15, -0.05)', "day = '2000-01-16'", "name = 'éé25'"]) {
    const { bytes } = await measured(`SELECT filler FROM ${load()} WHERE ${condition}`);
    assert.ok(bytes < 10_000, `${condition} fetched ${bytes} bytes`);
  }
});

/** Four row groups, in which `id` and `name` ascend. */
async function sortedFile(key) {
  const query = `SELECT i AS id, 'n' || (100000 + i) AS name, (hash(i) % 100000 / 100)::decimal(9,2) AS price,
    if(i % 1000 = 7, NULL, date '2020-01-01' + (hash(i) % 999)::int) AS day, md5(i::varchar) AS filler FROM range(${ROWS}) r(i)`;
  const { bytes } = await duckFile(query, { options: `ROW_GROUP_SIZE ${GROUP}, COMPRESSION uncompressed` });
  const load = await stored(bytes, key);
  await rows(`CREATE TEMP TABLE t AS SELECT * FROM ${load()}`);
  return { load, groupBytes: (bytes.length * GROUP) / ROWS };
}

test('a long IN list skips the row groups that hold none of its values', async () => {
  const { load, groupBytes } = await sortedFile();
  const outside = Array.from({ length: 3000 }, (_, i) => (i % 2 ? ROWS + i : -i - 1));
  const ids = [...outside, 2 * GROUP];
  for (const condition of [`id IN (${ids})`, `name IN (${ids.map((id) => `'n${100000 + id}'`)})`])
    assert.ok(
      (await sameAsTable(`SELECT * FROM t WHERE ${condition}`, load())) < 1.5 * groupBytes,
      condition.slice(0, 20),
    );
});

test('count, min and max come from the footer where whole row groups pass', async () => {
  const { load, groupBytes } = await sortedFile('year=2024/a.parquet');
  const calls = 'count(*), count(day), min(price), max(price), min(day), max(day), max(name COLLATE "C")';
  assert.is(await sameAsTable(`SELECT ${calls} FROM t`, load()), 0);
  assert.is(await sameAsTable(`SELECT ${calls} FROM t WHERE id >= ${GROUP}`, load()), 0);
  const partly = await sameAsTable(`SELECT ${calls} FROM t WHERE id > ${GROUP}`, load());
  assert.ok(partly > 0 && partly < groupBytes);
  const folder = "s3file.parquet_load('s3://mybucket/parquet/skipping/year=*/*')";
  assert.equal(await measured(`SELECT year, count(*), max(id) FROM ${folder} GROUP BY 1`), {
    result: [['2024', `${ROWS}`, `${ROWS - 1}`]],
    bytes: 0,
  });
});

test('statistics that may not be values of the rows answer nothing', async () => {
  const text = { type: 'BYTE_ARRAY', converted: 'UTF8' };
  const numbers = { type: 'INT32', values: [15, 24].map(int32) };
  const range = (min, max, more) => ({ 3: 0n, 6: min, 5: max, ...more });
  const cases = [
    [{ type: 'DOUBLE', values: [1, Number.NaN].map(double) }, range(double(1), double(1)), ['1', 'NaN']],
    [{ type: 'DOUBLE', values: [0, 2].map(double) }, range(double(-0), double(2), { 9: 0n }), ['0', '2']],
    [{ ...text, values: ['abc', 'xyz'] }, range('ab', 'xz'), ['abc', 'xyz']],
    [{ ...text, values: ['abc', 'xyz'] }, range('ab', 'xyz', { 7: true }), ['abc', 'xyz']],
    [{ ...text, values: ['a', 'é'] }, { 3: 0n, 2: 'é', 1: 'a', 7: true, 8: true }, ['a', 'é']],
    [numbers, range(int32(0), int32(99), { 7: false, 8: false }), ['15', '24']],
    [numbers, range(int32(24), int32(15)), ['15', '24']],
    [numbers, range(int32(15), int32(24), { 3: -1n }), ['15', '24']],
    [
      { ...numbers, converted: 'UINT_32', values: [1, -1].map(int32) },
      { 3: 0n, 2: int32(-1), 1: int32(1) },
      ['1', '4294967295'],
    ],
    [{ type: 'INT32', values: [9, 10].map(int32) }, range(int32(9), int32(10)), ['10', '9'], 'text'],
    [
      { ...numbers, converted: 'DECIMAL', precision: 4, scale: 1 },
      range(int32(15), int32(24)),
      ['2', '2'],
      'numeric(4,0)',
    ],
  ];
  for (const [index, [column, statistics, extremes, listed]] of cases.entries()) {
    const load = await stored(craft([{ name: 'x', ...column, statistics }]));
    const x = column.converted === 'UTF8' || listed === 'text' ? 'x COLLATE "C"' : 'x';
    const from = load(listed ? `, columns => 'x ${listed}'` : '');
    assert.equal(
      await rows(`SELECT min(${x}), max(${x}), count(x) FROM ${from}`),
      [[...extremes, '2']],
      `case ${index}`,
    );
  }
});

test('a top-N leaves out the row groups that cannot take part', async () => {
  const { load, groupBytes } = await sortedFile();
  for (const order of ['id DESC LIMIT 10', 'id LIMIT 10', 'name COLLATE "C" DESC LIMIT 3'])
    assert.ok((await sameAsTable(`SELECT * FROM t ORDER BY ${order}`, load())) < 1.5 * groupBytes, order);
  const orders = [`id LIMIT ${GROUP + 1}`, 'price DESC, id LIMIT 3', 'price, id LIMIT 1', 'day DESC, id LIMIT 50'];
  for (const order of [...orders, 'day DESC NULLS LAST, id LIMIT 2', 'day NULLS FIRST, id DESC LIMIT 41'])
    await sameAsTable(`SELECT * FROM t ORDER BY ${order}`, load());
  const latest = (pattern) =>
    sameAsTable(`SELECT * FROM t WHERE filler LIKE '${pattern}' ORDER BY id DESC LIMIT 10`, load());
  assert.ok((await latest('%ab%')) < 1.5 * groupBytes);
  await latest('%abcd%');

  const shard = load(", shard => '1/2'");
  const all = await rows(`SELECT id FROM ${shard}`);
  assert.equal(await rows(`SELECT id FROM ${shard} ORDER BY id DESC LIMIT 2`), all.slice(-2).reverse());
});

test('a top-N does not skip a row group that has a NULL in a NOT NULL key', async () => {
  const columnData = [{ name: 'id', type: 'INT32', data: [1, 2, 3, null] }];
  const path = await put(
    'parquet/skipping/not-null.parquet',
    Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 2 })),
  );
  await rows(`BEGIN; CREATE SERVER skipping FOREIGN DATA WRAPPER s3file OPTIONS (scope '${path}');
    CREATE USER MAPPING FOR PUBLIC SERVER skipping;
    CREATE FOREIGN TABLE t (id int NOT NULL) SERVER skipping OPTIONS (path '${path}')`);
  await fails('SELECT id FROM t ORDER BY id LIMIT 1', '23502');
});

test.run();
