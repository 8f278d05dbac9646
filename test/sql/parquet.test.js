import { parquetWriteBuffer } from 'hyparquet-writer';
import * as assert from 'uvu/assert';
import { craft, duckFile, hex, int32, int64 } from '../formats/parquet-files.js';
import { put, rows, table } from '../support/index.js';
import { test } from '../support/test.js';

let files = 0;
const load = async (bytes) => `s3file.parquet_load('${await put(`parquet/values/${files++}.parquet`, bytes)}')`;

/** Spread over all 64 bits, and with the given extremes in the first rows. */
const mixed = (type, expression, ...extremes) =>
  `CASE i ${extremes.map((value, row) => `WHEN ${row} THEN '${value}'::${type}`).join(' ')} WHEN -1 THEN NULL
   ELSE (${expression})::${type} END`;
const signed = '(hash(i)::hugeint - 9223372036854775808)';
const decimal = (precision, scale) => {
  const digits = `left(hash(i)::varchar || hash(-i)::varchar, i % ${precision - scale} + 1)`;
  const most = `${'9'.repeat(precision - scale)}.${'9'.repeat(scale)}`;
  const value = `if(i % 2 = 0, '-', '') || ${digits} || '.' || left(hash(i + 1)::varchar, ${scale})`;
  return [`numeric(${precision},${scale})`, mixed(`decimal(${precision},${scale})`, value, most, `-${most}`, '0')];
};
const FAR = ['infinity', '-infinity', '0044-03-15 (BC)', '0001-01-01', '9999-12-31', '200000-02-29'];
const AS_JSON = 'to_json(#)::varchar';
const asArray = `'{' || array_to_string(list_transform(#, lambda x: coalesce(to_json(x::varchar)::varchar, 'NULL')), ',') || '}'`;

/** PostgreSQL's type, DuckDB's expression, and how DuckDB spells a value for PostgreSQL. */
const COLUMNS = [
  ['boolean', 'i % 3 = 0'],
  ['smallint', mixed('tinyint', 'i % 100', -128, 127)],
  ['smallint', mixed('utinyint', 'i % 256')],
  ['smallint', mixed('smallint', '-i', -32768, 32767)],
  ['integer', mixed('usmallint', 'hash(i) % 65536', 65535)],
  ['integer', mixed('integer', `${signed} % 2147483648`, -2147483648, 2147483647)],
  ['bigint', mixed('uinteger', 'hash(i) % 4294967296', 4294967295)],
  ['bigint', mixed('bigint', signed, -(2n ** 63n), 2n ** 63n - 1n)],
  ['numeric(20,0)', mixed('ubigint', 'hash(i) >> (i % 64)', 2n ** 64n - 1n, 0)],
  ...[
    [4, 1],
    [9, 2],
    [12, 7],
    [18, 0],
    [18, 4],
    [38, 10],
  ].map(([precision, scale]) => decimal(precision, scale)),
  ['real', mixed('float', 'i / 7', 'nan', 'inf', '-inf', '-0', '1e-45')],
  ['double precision', mixed('double', `${signed} / 3`, 'nan', 'inf', '-inf', '-0', '5e-324')],
  ['date', mixed('date', `date '1900-01-01' + (i * 31)::int`, ...FAR)],
  ['time without time zone', mixed('time', `time '00:00' + to_microseconds(i * 17000003)`, '24:00:00')],
  ['time with time zone', `(time '00:00' + to_seconds(i))::timetz`],
  ['timestamp without time zone', mixed('timestamp', `make_timestamp((${signed} // 1500)::bigint)`, ...FAR)],
  ['timestamp without time zone', `make_timestamp((i - 99) * 987654321000)::timestamp_ms`],
  ['timestamp without time zone', `make_timestamp((${signed} // 1001)::bigint)::timestamp_ns`],
  ['timestamp with time zone', mixed('timestamptz', 'make_timestamp((i - 99) * 987654321987)', 'infinity')],
  ['interval', 'to_months((i % 40)::int) + to_days(i::int) + to_milliseconds(i * 100003)'],
  ['uuid', 'md5(i::varchar)::uuid'],
  ['text', `['', 'Zürich', '東京 🚀', 'a "b" \\ c', 'NULL'][i % 5 + 1]`],
  ['text', `repeat(if(i % 2 = 0, 'é', 'e'), i % 300) || i`],
  ['text', `['new', 'paid'][i % 2 + 1]::enum('new', 'paid')`],
  ['bytea', 'unhex(repeat(md5(i::varchar), i % 7))', `'\\x' || hex(#)`],
  ['jsonb', `('{"n": 0.12345678901234567890' || i || '}')::json`],
  ['bigint[]', 'list_transform(range(i % 5), lambda x: nullif(x, 2) * 9007199254740993)', asArray],
  ['text[]', `['', NULL, 'NULL', 'a,"b"\\', '{é}', ' ' || i][:i % 7]`, asArray],
  ['numeric(30,3)[]', '[(i / 8)::decimal(30,3), -123456789012345678901234567.891]', asArray],
  ['timestamp without time zone[]', '[make_timestamp(i * 987654321987)]', asArray],
  [
    'jsonb',
    `{'id': hash(i), 'a "b"': nullif(i % 3, 0), 'inner': if(i % 4 = 0, NULL, {'s': 'é' || i, 'l': range(i % 3)})}`,
    AS_JSON,
  ],
  ['jsonb', `if(i % 4 = 0, map {}, map {'a': [i], 'b': NULL, 'c': []})`, AS_JSON],
  ['jsonb', `map {i: true}`, AS_JSON],
  ['jsonb', '[[i, NULL], [], NULL, range(i % 4)][:i % 5]', AS_JSON],
  ['jsonb', `list_transform(range(i % 3), lambda x: if(x = 1, NULL, {'x': x, 'y': [x / 4 + 0.125::double]}))`, AS_JSON],
];

const values = COLUMNS.map(([, value], index) => `if(i % 13 = 12, NULL, ${value}) AS c${index}`);
const spelled = COLUMNS.map(
  ([, , spell = `replace(#::varchar, ' (BC)', '') || if(#::varchar LIKE '%(BC)%', ' BC', '')`], index) =>
    `if(c${index} IS NULL, NULL, ${spell.replaceAll('#', `c${index}`)})`,
);

for (const [count, options] of [
  [5000, 'ROW_GROUP_SIZE 2048'],
  [2500, 'PARQUET_VERSION v2, COMPRESSION zstd'],
  [300, 'COMPRESSION gzip, DICTIONARY_SIZE_LIMIT 1000'],
  [30, 'COMPRESSION brotli'],
  [30, 'COMPRESSION lz4'],
  [0, 'COMPRESSION uncompressed'],
]) {
  test(`every type equals DuckDB's reading, in ${count} rows with ${options}`, async () => {
    const query = `SELECT ${values} FROM range(${count}) t(i)`;
    const duck = await duckFile(query, { options, readBack: `SELECT ${spelled} FROM file` });
    const ours = await table(`SELECT * FROM ${await load(duck.bytes)}`);
    assert.equal(
      ours.types,
      COLUMNS.map(([type]) => type),
    );
    const casts = COLUMNS.map(([type], index) => `(value ->> ${index})::${type}`);
    const theirs = await rows(`SELECT ${casts} FROM json_array_elements($1)`, [JSON.stringify(duck.rows)]);
    assert.is(ours.rows.length, count);
    for (const [index, row] of theirs.entries()) assert.equal(ours.rows[index], row);
  });
}

test('every encoding reads, over many small pages', async () => {
  const each = (value) => Array.from({ length: 3000 }, (_, i) => (i % 11 === 0 ? null : value(i)));
  const strings = each((i) => `é${i >> 3}-${i}`);
  const longs = each((i) => BigInt.asIntN(64, BigInt(i) ** 9n));
  const columnData = [
    ...['PLAIN', 'RLE_DICTIONARY', 'DELTA_BYTE_ARRAY', 'DELTA_LENGTH_BYTE_ARRAY'].map((encoding) => ({
      type: 'STRING',
      data: strings,
      encoding,
    })),
    ...['DELTA_BINARY_PACKED', 'BYTE_STREAM_SPLIT'].map((encoding) => ({ type: 'INT64', data: longs, encoding })),
    { type: 'INT32', data: each((i) => Math.imul(i, i * 7919)), encoding: 'DELTA_BINARY_PACKED' },
    { type: 'DOUBLE', data: each((i) => i / 3), encoding: 'BYTE_STREAM_SPLIT' },
    { type: 'BOOLEAN', data: each((i) => i % 50 < 20), encoding: 'RLE' },
    { type: 'FLOAT16', data: each((i) => ((i % 2000) - 1000) / 4) },
  ].map((column, index) => ({ name: `c${index}`, ...column }));
  const bytes = new Uint8Array(parquetWriteBuffer({ columnData, pageSize: 700, rowGroupSize: 2600 }));
  const text = (value) => (value === null ? null : typeof value === 'boolean' ? 'ft'[Number(value)] : String(value));
  assert.equal(
    await rows(`SELECT * FROM ${await load(bytes)}`),
    strings.map((_, row) => columnData.map(({ data }) => text(data[row]))),
  );
});

test('decimals of any width are exact, inside JSON too', async () => {
  const wide = { name: 'n', type: 'BYTE_ARRAY', converted: 'DECIMAL', precision: 76, scale: 5 };
  const stored = [
    hex('ff'),
    hex('00'),
    hex((10n ** 75n + 1n).toString(16).padStart(64, '0')),
    hex(`80${'00'.repeat(16)}`),
  ];
  const expected = ['-0.00001', '0.00000', `1${'0'.repeat(70)}.00001`, '-435561429658801233233119497512663310.66368'];
  assert.equal((await rows(`SELECT * FROM ${await load(craft([{ ...wide, values: stored }]))}`)).flat(), expected);
  const schema = [{ name: 's', children: 1, repetition: 'required' }, wide];
  const nested = await load(craft([{ ...wide, values: stored }], { schema }));
  assert.equal((await rows(`SELECT s ->> 'n' FROM ${nested}`)).flat(), expected);
});

test('INT96 is a timestamp, and UTC when listed as timestamptz', async () => {
  const int96 = (day, nanos) => Buffer.concat([int64(nanos), int32(day)]);
  const stored = [int96(2451545, 1000), int96(2440587, 86399999999000), int96(1721426, 0), int96(5373484, 3600e9)];
  const source = await load(craft([{ name: 't', type: 'INT96', values: stored }]));
  const expected = [
    '2000-01-01 00:00:00.000001',
    '1969-12-31 23:59:59.999999',
    '0001-01-01 00:00:00',
    '9999-12-31 01:00:00',
  ];
  assert.equal((await rows(`SELECT * FROM ${source}`)).flat(), expected);
  const listed = source.replace(')', `, columns => 't timestamptz')`);
  assert.equal(
    (await rows(`SET TimeZone = 'Asia/Tokyo'; SELECT t AT TIME ZONE 'UTC' FROM ${listed}`)).flat(),
    expected,
  );
});

test("older writers' lists read, with a row that spans pages", async () => {
  const item = { name: 'array', type: 'INT32', repetition: 'repeated' };
  const pages = [
    { values: [1, 2].map(int32), repetitions: [0, 1], definitions: [1, 1] },
    { values: [3].map(int32), repetitions: [1], definitions: [1] },
    { values: [4, 5].map(int32), repetitions: [1, 0, 0], definitions: [1, 0, 1] },
  ];
  const list = { name: 'l', children: 1, converted: 'LIST', repetition: 'required' };
  const read = async (schema) =>
    (await rows(`SELECT * FROM ${await load(craft([{ ...item, pages }], { schema, rows: 3 }))}`)).flat();
  assert.equal(await read([item]), ['{1,2,3,4}', '{}', '{5}']);
  assert.equal(await read([list, item]), ['{1,2,3,4}', '{}', '{5}']);
  const tuple = [
    list,
    { name: 'l_tuple', children: 1, repetition: 'repeated' },
    { ...item, name: 'n', repetition: 'required' },
  ];
  assert.equal(await read(tuple), ['[{"n": 1}, {"n": 2}, {"n": 3}, {"n": 4}]', '[]', '[{"n": 5}]']);
});

test.run();
