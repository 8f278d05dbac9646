import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import * as assert from 'uvu/assert';
import { S3FileError } from '../../dist/errors.js';
import { parseOptions } from '../../dist/formats/arguments.js';
import { parquet } from '../../dist/formats/parquet/index.js';
import { NO_CONSTANTS } from '../../dist/rows/copy.js';
import { test } from '../support/test.js';
import { craft, double, duckFile, hex, int32, int64 } from './parquet-files.js';

const PATH = 's3://mybucket/file.parquet';
const MB = 2 ** 20;
const options = parseOptions('parquet', {});

/** Reads every column, as text unless `column` says otherwise. */
async function scan(bytes, { column, filter, capture = false, onBatch } = {}) {
  const result = { rows: 0, records: 0, parts: [], requests: [] };
  const slice = async (start, end) => {
    assert.ok(start >= 0 && start < end && end <= bytes.length);
    result.requests.push(end - start);
    return Buffer.from(bytes.subarray(start, end));
  };
  async function* stream(start, end) {
    yield await slice(start, end);
  }
  const source = { path: PATH, size: bytes.length, slice, stream, sequential: () => false };
  const { fields } = await parquet.sample(source, options);
  result.requests.length = 0;
  const columns = fields.map(({ source: name }) => ({
    name,
    type: 'text',
    typmod: -1,
    binary: true,
    send: true,
    ...column,
  }));
  const target = { options, columns, constants: NO_CONSTANTS, filter, capture, allowMissing: true };
  const sink = {
    divide: ({ parts }) => result.parts.push(...structuredClone(parts)),
    notice() {},
    async rows(batch) {
      result.rows += batch.rows;
      onBatch?.(batch, result);
    },
  };
  result.records += (await parquet.open(source, target, {}, sink)).records;
  for (const part of result.parts) result.records += (await parquet.read(source, target, part, sink)).records;
  return result;
}

async function refuses(bytes, sqlstate, pattern) {
  const error = await scan(bytes).catch((thrown) => thrown);
  assert.is(error.sqlstate, sqlstate, error.stack ?? 'it was read');
  assert.match(error.message, PATH);
  assert.match(error.message, pattern);
}

const NUMBERS = { name: 'n', type: 'INT32', values: [int32(1), null, int32(3)] };

test('types widen across files without loss', () => {
  const cases = [
    [['smallint', 'bigint'], 'bigint'],
    [['integer', 'real'], 'double precision'],
    [['bigint', 'double precision'], 'numeric'],
    [['numeric(9,2)', 'numeric(6,4)'], 'numeric(11,4)'],
    [['bigint', 'numeric(9,2)'], 'numeric(21,2)'],
    [['date', 'timestamp'], 'timestamp'],
    [['timestamp', 'timestamptz'], 'text'],
    [['integer', 'text'], 'text'],
    [['null', 'uuid'], 'uuid'],
    [['null'], 'text'],
    [['integer[]', 'bigint[]', 'null[]'], 'bigint[]'],
    [['integer[]', 'jsonb'], 'jsonb'],
    [['integer[]', 'integer'], 'text'],
  ];
  for (const [kinds, type] of cases) assert.is(parquet.typeOf(new Set(kinds)), type);
});

test('statistics rule out a row group only when that is certain', async () => {
  const unsigned = { type: 'INT32', converted: 'UINT_32' };
  const text = { type: 'BYTE_ARRAY', converted: 'UTF8' };
  const decimal = { type: 'FIXED_LEN_BYTE_ARRAY', width: 2, converted: 'DECIMAL', precision: 4, scale: 2 };
  const nanos = { type: 'INT64', logical: { 8: { 1: false, 2: { 3: {} } } } };
  const range = (min, max, more) => ({ 6: min, 5: max, ...more });
  const legacy = (min, max) => ({ 2: min, 1: max });
  const SKIP = 0;
  const KEEP = 1;
  const cases = [
    [SKIP, { type: 'INT32' }, range(int32(1), int32(9)), 'int4', '>', '9'],
    [KEEP, { type: 'INT32' }, range(int32(1), int32(9)), 'int4', '>=', '9'],
    [SKIP, { type: 'INT32' }, legacy(int32(1), int32(9)), 'int8', '=', '10'],
    [SKIP, { type: 'INT32' }, range(int32(5), int32(5)), 'int4', '<>', '5'],
    [KEEP, { type: 'INT32' }, range(int32(9), int32(1)), 'int4', '=', '20'],
    [KEEP, { type: 'INT32' }, range(int32(2), int32(10)), 'text', '<', '2'],
    [KEEP, { type: 'INT32' }, range(int32(2 ** 24 + 1), int32(2 ** 24 + 1)), 'float4', '=', '16777216'],
    [KEEP, { type: 'INT32' }, range(int32(1), int32(9)), 'int4', '=', '10', { 7: [{ 9: {} }] }],
    [KEEP, unsigned, range(int32(1), int32(-1)), 'int8', '>', '4000000000'],
    [SKIP, unsigned, range(int32(-2), int32(-1)), 'int8', '<', '4000000000'],
    [KEEP, unsigned, legacy(int32(1), int32(5)), 'int8', '>', '10'],
    [KEEP, unsigned, range(int32(1), int32(5)), 'int8', '>', '10', { 7: undefined }],
    [SKIP, decimal, range(hex('ff9c'), hex('0095')), 'numeric', '>', '1.49'],
    [KEEP, decimal, range(hex('ff9c'), hex('0095')), 'numeric', '<', '-0.999'],
    [KEEP, decimal, range(hex('ff9c'), hex('0095')), 'numeric', '<', 'NaN'],
    [KEEP, decimal, range(hex('ff9c'), hex('0095')), ['numeric', (4 << 16) + 1 + 4], '>', '1.49'],
    [KEEP, decimal, legacy(hex('ff9c'), hex('0095')), 'numeric', '>', '2'],
    [KEEP, decimal, range(hex('ff9c'), hex('0095')), 'numeric', '>', '2', { 6: 'parquet-cpp version 1.5.1' }],
    [SKIP, { type: 'DOUBLE' }, range(double(1), double(2)), 'float8', '=', '3'],
    [KEEP, { type: 'DOUBLE' }, range(double(1), double(2)), 'float8', '>', '3'],
    [SKIP, { type: 'DOUBLE' }, range(double(1), double(2), { 9: 0n }), 'float8', '>', '3'],
    [KEEP, { type: 'DOUBLE' }, range(double(1), double(2)), 'float8', '=', 'NaN'],
    [KEEP, { type: 'DOUBLE' }, range(double(Number.NaN), double(2)), 'float8', '=', '3'],
    [KEEP, { type: 'DOUBLE' }, range(double(0), double(2)), 'float8', '<=', '-0'],
    [SKIP, text, range('b', 'd'), 'text', '=', 'e'],
    [KEEP, text, range('b', 'd'), 'text', '=', 'dz'],
    [SKIP, text, range('b', 'd', { 7: true }), 'text', '=', 'dz'],
    [KEEP, text, range('b', 'b'), 'text', '<>', 'b'],
    [KEEP, text, legacy('b', 'd'), 'text', '=', 'é'],
    [KEEP, text, range('bz', 'd'), 'text', 'prefix', 'b'],
    [SKIP, text, range('bz', 'd'), 'text', 'prefix', 'ba'],
    [KEEP, text, range('1', '9'), 'int4', '=', '95'],
    [KEEP, nanos, range(int64(946684800000000900n), int64(946684800000000900n)), 'timestamp', '=', '0'],
    [SKIP, nanos, range(int64(946684800000000900n), int64(946684800000000900n)), 'timestamp', '>', '0'],
    [KEEP, nanos, range(int64(0), int64(0)), 'timestamptz', '>', '0'],
    [SKIP, { type: 'INT32' }, { 3: 0n }, 'int4', 'null'],
    [KEEP, { type: 'INT32' }, range(int32(1), int32(9)), 'int4', 'null'],
    [SKIP, { type: 'INT32' }, { 3: 1n }, 'int4', 'notnull'],
  ];
  for (const [index, [parts, stored, statistics, listed, op, value, footer]] of cases.entries()) {
    const [type, typmod = -1] = [listed].flat();
    const file = craft([{ name: 'x', ...stored, values: [null], statistics }], { footer });
    const result = await scan(file, { column: { type, typmod }, filter: { op, column: 0, ...(value && { value }) } });
    assert.equal([result.parts.length, result.records], [parts, 1], `case ${index}`);
  }
});

test('a small file costs one request, and its tiny row groups share a part', async () => {
  const data = Array.from({ length: 500 }, (_, index) => index);
  const file = parquetWriteBuffer({ columnData: [{ name: 'n', type: 'INT32', data }], rowGroupSize: 5 });
  const { rows, parts, requests } = await scan(Buffer.from(file));
  assert.equal([rows, parts.length, requests.length], [500, 1, 1]);
});

test('a large row group is fetched as it is read, and sent in small batches', async () => {
  const pages = Array.from({ length: 48 }, () => ({ values: Array(1000).fill('x'.repeat(1000)) }));
  const file = craft([{ name: 's', type: 'BYTE_ARRAY', converted: 'UTF8', pages }], { rows: 48_000 });
  let sent = 0;
  const onBatch = ({ bytes }, { requests }) => {
    sent += bytes.length;
    assert.ok(bytes.length <= MB / 4 + 4096);
    assert.ok(requests.reduce((sum, size) => sum + size) - sent < 12 * MB);
  };
  assert.is((await scan(file, { onBatch })).rows, 48_000);
  assert.is(sent, 48_000 * 1006);
});

test('a file that cannot be read says why', async () => {
  const good = craft([NUMBERS]);
  await refuses(Buffer.alloc(0), '22P04', /is empty/);
  await refuses(Buffer.from('amber birch cobalt\n'), '22P04', /not a Parquet file/);
  await refuses(gzipSync(good), '22P04', /gzip archive/);
  await refuses(Buffer.concat([good.subarray(0, -4), Buffer.from('PARE')]), '0A000', /encryption/);
  await refuses(craft([{ ...NUMBERS, chunk: { 4: 3 } }]), '0A000', /column "n" .* LZO/);
  await refuses(craft([{ ...NUMBERS, header: { 4: 1234 } }]), '22P04', /checksum/);
  await refuses(craft([{ ...NUMBERS, header: { 2: 2 ** 30 } }]), '54000', /256 MB/);
  await refuses(craft([NUMBERS], { rows: 2 }), '22P04', /more values/);
  await refuses(craft([NUMBERS], { rows: 4 }), '22P04', /fewer values/);
  await refuses(craft([NUMBERS], { footer: { 3: 5n } }), '22P04', /row counts/);
  await refuses(craft([NUMBERS], { footer: { 3: 0n, 4: undefined } }), '22P04', /row groups/);
  const schema = [...Array(300).fill({ name: 'g', children: 1 }), NUMBERS];
  await refuses(craft([NUMBERS], { schema }), '54000', /200 levels/);
  await refuses((await duckFile('SELECT 1::variant AS v')).bytes, '0A000', /VARIANT/);
  for (let end = 4; end < good.length; end++) await refuses(good.subarray(0, end), '22P04', /truncated/);
});

test('a corrupt file gives all of its rows or a clear error', async () => {
  const query = `SELECT i, i % 3 = 0 AS b, nullif(i % 5, 0)::int AS d, 'name ' || i AS s, (i / 7)::double AS f,
    (i / 8)::decimal(30, 3) AS n, make_timestamp(i * 1000003) AS t, range(i % 4) AS l,
    {'k': i, 'm': map {'a': [i, NULL]}} AS o FROM range(40) t(i)`;
  const variants = ['COMPRESSION uncompressed', 'COMPRESSION uncompressed, PARQUET_VERSION v2', 'COMPRESSION snappy'];
  variants.push('COMPRESSION zstd', 'COMPRESSION lz4', 'COMPRESSION gzip', 'COMPRESSION brotli');
  const files = [];
  for (const each of variants) files.push((await duckFile(query, { options: each })).bytes);
  const data = Array.from({ length: 40 }, (_, index) => `prefix ${index}`);
  const columnData = [{ name: 's', type: 'STRING', data, encoding: 'DELTA_BYTE_ARRAY' }];
  files.push(Buffer.from(parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED' })));

  const byte = fc.oneof(fc.constantFrom(0, 0x7f, 0x80, 0xff), fc.nat(255));
  const splat = fc.tuple(fc.noBias(fc.nat()), fc.constantFrom(1, 1, 1, 4, 12), byte);
  const splats = fc.array(splat, { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.nat(files.length - 1), splats, async (which, changes) => {
    const bytes = Buffer.from(files[which]);
    for (const [at, length, value] of changes)
      bytes.subarray(at % bytes.length).fill(value, 0, Math.min(length, bytes.length - (at % bytes.length)));
    const result = await scan(bytes, { capture: true }).catch((error) => error);
    if (!(result instanceof Error)) return assert.is(result.rows, 40);
    assert.instance(result, S3FileError, result.stack);
    assert.match(result.message, PATH);
  });
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.S3FILE_FUZZ_RUNS ?? 1500) });
});

test.run();
