import * as assert from 'uvu/assert';
import { craft, duckFile, hex, int32, int64 } from '../formats/parquet-files.js';
import { connect, fails, put, rows, table, value } from '../support/index.js';
import { test } from '../support/test.js';

let files = 0;
const store = (bytes, key = `${files++}.parquet`) => put(`parquet/columns/${key}`, bytes);
const written = async (query, key, options) => store((await duckFile(query, { options })).bytes, key);
const load = (path, more = '') => `s3file.parquet_load('${path}'${more && `, ${more}`})`;
const CAPTURE = `invalid_row_column => 'raw', invalid_reason_column => 'why'`;

/** A query for one value of DuckDB's, read as `type`. */
const listed = async (expression, type) =>
  `SELECT x FROM ${load(await written(`SELECT ${expression} AS x`), `columns => 'x ${type}'`)}`;

test('a listed type converts as its input function would', async () => {
  await rows("CREATE DOMAIN parquet_price AS numeric(5,1) CHECK (VALUE > 0); SET TimeZone = 'Asia/Tokyo'");
  for (const [expression, type, expected] of [
    ['7::bigint', 'smallint', '7'],
    ['-7', 'numeric(9,3)', '-7.000'],
    ['7', 'double precision', '7'],
    ['7', 'text', '7'],
    ['1.25', 'numeric(9,1)', '1.3'],
    ['1.25', 'parquet_price', '1.3'],
    ['1.25', 'numeric', '1.25'],
    ['pow(2, 60)', 'bigint', '1152921504606846976'],
    ['0.1::float', 'numeric', '0.1'],
    ["'42'", 'integer', '42'],
    ["'éé'", 'varchar(2)', 'éé'],
    ["'é'", 'bytea', '\\xc3a9'],
    ["'é'.encode()", 'text', 'é'],
    [`'{"a": 1}'`, 'jsonb', '{"a": 1}'],
    ["date '2024-03-04'", 'timestamp', '2024-03-04 00:00:00'],
    ["timestamp '2024-03-04'", 'date', '2024-03-04'],
    ["timestamp '2024-03-04 05:06:07.89'", 'timestamp(1)', '2024-03-04 05:06:07.9'],
    ["timestamp '2024-03-04 05:06:07'", 'timestamptz', '2024-03-04 05:06:07+09'],
    ["timestamptz '2024-03-04 05:06:07+00'", 'text', '2024-03-04 05:06:07+00'],
    ['[1, NULL]', 'jsonb', '[1, null]'],
    ['[1, NULL]', 'numeric(3,1)[]', '{1.0,NULL}'],
    ["[{'a': 1}]", 'jsonb[]', '{"{\\"a\\": 1}"}'],
    [
      "{'t': timestamp '2024-03-04 05:06:07', 'f': 'nan'::double, 'b': 'a'::blob}",
      'text',
      '{"t":"2024-03-04T05:06:07","f":"NaN","b":"\\\\x61"}',
    ],
  ]) {
    assert.is(await value(await listed(expression, type)), expected, `${expression} as ${type}`);
  }
  await fails(await listed('-1.25', 'parquet_price'), '23514', 'row 1');
});

test('a value that does not fit, or would be guessed at, is an error', async () => {
  for (const [expression, type, sqlstate] of [
    ['40000', 'smallint', '22003'],
    ['18446744073709551615::ubigint', 'bigint', '22003'],
    ['1000.25', 'numeric(5,2)', '22003'],
    ['1.5', 'integer', '22P02'],
    ["'abc'", 'varchar(2)', '22001'],
    ["'03/04/2024'", 'date', '22007'],
    ["['now']", 'timestamp[]', '22007'],
    ["timestamp '2024-03-04 05:06:07'", 'date', '22007'],
    ["timestamptz '2024-03-04 05:06:07+00'", 'timestamp', '22007'],
  ]) {
    await fails(await listed(expression, type), sqlstate, 'parquet/columns/', 'row 1');
  }
});

test('integers at the edges of each type read as their text would', async () => {
  const edges = [0n, 10n ** 4n, 10n ** 9n, 10n ** 16n, 10n ** 18n, 86_400_000n, 86_400_000_000n];
  edges.push(...[15n, 31n, 32n, 63n, 64n, 100n].map((bits) => 2n ** bits));
  // The first day that PostgreSQL has, and the days after its last timestamp and its last date, from 1970.
  for (const days of [2_440_588n, 106_762_940n, 2_145_042_906n])
    edges.push(days, days * 86_400_000n, days * 86_400_000_000n);
  const integers = edges.flatMap((edge) => [edge - 1n, edge, edge + 1n, 1n - edge, -edge, -1n - edge]);
  const bigEndian = (width) => (integer) =>
    hex(
      BigInt.asUintN(8 * width, integer)
        .toString(16)
        .padStart(2 * width, '0'),
    );
  const small = { type: 'INT32', encode: (integer) => int64(integer).subarray(0, 4) };
  const large = { type: 'INT64', encode: int64 };
  const wide = (width) => ({ type: 'FIXED_LEN_BYTE_ARRAY', width, encode: bigEndian(width) });
  const decimal = { converted: 'DECIMAL', precision: 38, scale: 2 };
  const numerics = ['numeric', 'numeric(6,2)', 'numeric(18,4)', 'numeric(30,5)'];
  const numbers = ['int2', 'int4', 'int8', 'float8', ...numerics];
  await rows(`CREATE FUNCTION pg_temp.parsed(given text, type text) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE result text;
    BEGIN EXECUTE format('SELECT %L::%s::text', given, type) INTO result; RETURN result;
    EXCEPTION WHEN data_exception THEN RETURN NULL; END $$`);
  for (const [stored, types] of [
    [small, numbers],
    [large, numbers],
    [{ ...small, converted: 'UINT_32' }, numbers],
    [{ ...large, converted: 'UINT_64' }, numbers],
    ...[large, wide(5), wide(8), wide(13), wide(17)].map((physical) => [{ ...physical, ...decimal }, numerics]),
    [{ ...small, converted: 'DATE' }, ['date', 'timestamp']],
    [{ ...large, converted: 'TIMESTAMP_MILLIS' }, ['timestamp']],
    [{ ...large, converted: 'TIMESTAMP_MICROS' }, ['timestamp']],
    [{ ...small, converted: 'TIME_MILLIS' }, ['time']],
    [{ ...large, converted: 'TIME_MICROS' }, ['time']],
  ]) {
    const path = await store(craft([{ name: 'x', ...stored, values: [null, ...integers.map(stored.encode)] }]));
    const read = (type) => load(path, `columns => 'x ${type}', invalid_row_column => 'raw'`);
    for (const type of types) {
      assert.equal(
        await rows(`SELECT x::text FROM ${read(type)}`),
        await rows(`SELECT pg_temp.parsed(x, '${type}') FROM ${read('text')}`),
        `${stored.converted ?? ''} ${stored.type} as ${type}`,
      );
    }
  }
});

test('nanoseconds are cut off with a notice, and kept in text', async () => {
  const nanos = { name: 't', type: 'INT64', logical: { 8: { 1: false, 2: { 3: {} } } } };
  const path = await store(craft([{ ...nanos, values: [-1n, 1999n, 2n ** 63n - 1n].map(int64) }]));
  const client = await connect();
  const notices = [];
  client.on('notice', ({ message }) => notices.push(message));
  const read = await client.query(`SELECT t::text FROM ${load(path)}`).finally(() => client.end());
  assert.equal(
    read.rows.map(({ t }) => t),
    ['1969-12-31 23:59:59.999999', '1970-01-01 00:00:00.000001', '2262-04-11 23:47:16.854775'],
  );
  assert.is(notices.length, 1);
  assert.match(notices[0], /"t" has nanoseconds/);
  assert.is(await value(`SELECT t FROM ${load(path, `columns => 't text'`)} LIMIT 1`), '1969-12-31 23:59:59.999999999');
});

test('bad strings and impossible dates make their own rows invalid', async () => {
  const path = await store(
    craft([
      { name: 's', type: 'BYTE_ARRAY', converted: 'UTF8', values: ['a', hex('61ff'), 'a\0b', 'd', null] },
      { name: 'd', type: 'INT32', converted: 'DATE', values: [0, 1, 2, -3000000, 4].map(int32) },
    ]),
  );
  await fails(`SELECT s FROM ${load(path)}`, '22021', path, 'row 2', 'UTF-8', 'bytea', 'invalid_row_column');
  await fails(`SELECT d FROM ${load(path)}`, '22008', path, 'row 4');
  const found = await rows(`SELECT s, d, raw, substring(why FROM 'row \\d+') FROM ${load(path, CAPTURE)}`);
  assert.equal(found, [
    ['a', '1970-01-01', null, null],
    [null, null, '{"s":"\\\\x61ff","d":"1970-01-02"}', 'row 2'],
    [null, null, '{"s":"a\\u0000b","d":"1970-01-03"}', 'row 3'],
    [null, null, '{"s":"d","d":"6245-04-12 BC"}', 'row 4'],
    [null, '1970-01-05', null, null],
  ]);
  assert.is(await value(`SELECT count(raw) FROM ${load(path, CAPTURE)}`), '3');
});

test('invalid rows are numbered across row groups, and nested ones are captured whole', async () => {
  const query = `SELECT i, ['a', if(i IN (5, 69999), chr(0), 'b')] AS l FROM range(70000) t(i)`;
  const path = await written(query, undefined, 'ROW_GROUP_SIZE 40960');
  assert.equal(await rows(`SELECT raw, substring(why FROM 'row \\d+') FROM ${load(path, CAPTURE)} WHERE i IS NULL`), [
    ['{"i":5,"l":["a","\\u0000"]}', 'row 6'],
    ['{"i":69999,"l":["a","\\u0000"]}', 'row 70000'],
  ]);
  await fails(`SELECT l FROM ${load(path)} WHERE i > 50000`, '22021', 'row 70000', 'NUL');
});

test('files unite by name, and their types widen', async () => {
  await written(`SELECT 1::smallint AS "Id", 1.5 AS n, date '2024-03-04' AS t, [1] AS l`, 'union/day=1/a.parquet');
  await written(
    `SELECT [5000000000] AS l, 5000000000 AS "Id", 10.125 AS n, timestamp '2024-03-04 05:06' AS t, true AS b`,
    'union/day=2/b.parquet',
  );
  assert.equal(await table(`SELECT * FROM ${load('s3://mybucket/parquet/columns/union/')}`), {
    columns: ['id', 'n', 't', 'l', 'b', 'day'],
    types: ['bigint', 'numeric(5,3)', 'timestamp without time zone', 'bigint[]', 'boolean', 'bigint'],
    rows: [
      ['1', '1.500', '2024-03-04 00:00:00', '{1}', null, '1'],
      ['5000000000', '10.125', '2024-03-04 05:06:00', '{5000000000}', 't', '2'],
    ],
  });
});

test('a value that an inferred type would round or reshape is invalid', async () => {
  // The sample takes the first, the middle and the last of five files.
  const unseen = async (seen, other) => {
    const folder = `unseen-${files++}/`;
    const usual = (await duckFile(`SELECT ${seen} AS x`)).bytes;
    for (const name of 'acde') await store(usual, `${folder}${name}.parquet`);
    await written(`SELECT ${other} AS x`, `${folder}b.parquet`);
    return `SELECT x FROM ${load(`s3://mybucket/parquet/columns/${folder}`, "sample_size => '1'")} OFFSET 1 LIMIT 1`;
  };
  for (const [seen, other] of [
    ['1.25', '1.125'],
    ['[1.25]', '[1.125]'],
    ['1::float', '0.123456789::double'],
    ['1::double', '9007199254740993'],
    ['1', "'007'"],
    ['true', '1'],
    ["timestamptz '2024-03-04'", "timestamp '2024-03-04'"],
    ["{'a': 1}", "'1'"],
    ['[1]', '[[1]]'],
  ]) {
    await fails(await unseen(seen, other), '22P02', 'b.parquet, row 1', 'inferred type', 'sample_size');
  }
  assert.is(await value(await unseen('1.25', '1.500')), '1.50');
  assert.is(await value(await unseen('1::float', '0.5::double')), '0.5');
  assert.is(await value(await unseen('1', '7::bigint')), '7');
});

test('a listed column that the file lacks is an error, or NULL on request', async () => {
  const path = await written('SELECT 1 AS a');
  await fails(`SELECT * FROM ${load(path, `columns => 'b int'`)}`, '42703', '"a"', 'allow_missing_columns');
  assert.equal(await rows(`SELECT * FROM ${load(path, `columns => 'b int, a int', allow_missing_columns => true`)}`), [
    [null, '1'],
  ]);
});

test('parquet_describe and a foreign table see the same columns', async () => {
  const path = await written(`SELECT 1.50 AS "Total", 'é' AS city`);
  assert.equal(await rows(`SELECT name, type, source_name, example FROM s3file.parquet_describe('${path}')`), [
    ['total', 'numeric(3,2)', 'Total', '1.50'],
    ['city', 'text', 'city', 'é'],
  ]);
  const found = await rows(`BEGIN;
    CREATE SERVER parquet_lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/parquet/');
    CREATE FOREIGN TABLE parquet_totals () SERVER parquet_lake OPTIONS (path '${path}');
    SELECT total, city FROM parquet_totals`);
  assert.equal(found, [['1.50', 'é']]);
});

test.run();
