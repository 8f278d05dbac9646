import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import * as assert from 'uvu/assert';
import { S3FileError } from '../../dist/errors.js';
import { parseOptions } from '../../dist/formats/arguments.js';
import { parquet } from '../../dist/formats/parquet/index.js';
import { NO_CONSTANTS } from '../../dist/rows/copy.js';
import { test } from '../support/test.js';
import { craft, double, duckFile, hex, int32, int64, varint } from './parquet-files.js';

const PATH = 's3://mybucket/file.parquet';
const MB = 2 ** 20;
const options = parseOptions('parquet', {});

/** Reads every column, as text unless `column` says otherwise for all, or `typed` for one by its name. */
async function scan(bytes, { column, typed, filter, capture = false, onBatch } = {}) {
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
    ...typed?.(name),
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

/** The values of a file's only column, which is of 32-bit integers and has no NULLs. */
async function integersOf(bytes) {
  const values = [];
  const onBatch = (batch) => {
    const rows = Buffer.from(batch.bytes);
    for (let row = 0; row < batch.rows; row++) values.push(rows.readInt32BE(10 * row + 6));
  };
  await scan(bytes, { column: { type: 'int4' }, onBatch });
  return values;
}

/** A required INT32 column of one page, whose body is given as it is stored. */
const rawPage = (body, { entries, size = body.length, encoding = 0, codec = 0 }) =>
  craft(
    [
      {
        name: 'n',
        type: 'INT32',
        repetition: 'required',
        chunk: { 4: codec },
        pages: [{ body, entries, size, encoding }],
      },
    ],
    { rows: entries },
  );

test('deltas of every width unpack, wherever a miniblock ends', async () => {
  const DELTA_BINARY_PACKED = 5;
  for (let width = 0; width <= 32; width++) {
    for (const count of [15, 16, 41, 128]) {
      const deltas = Array.from({ length: count }, (_, i) => (Math.imul(i + width, 0x9e3779b1) >>> 0) % 2 ** width);
      const bits = deltas.reduce((all, delta, i) => all | (BigInt(delta) << BigInt(i * width)), 0n);
      const packed = hex(bits.toString(16).padStart(32 * width, '0')).reverse();
      // Blocks of 128 in one miniblock, the count, a first value of 0, a least delta of 0, and the width.
      const body = Buffer.from([...varint(128), 1, ...varint(count + 1), 0, 0, width, ...packed]);
      const sums = [0];
      for (const delta of deltas) sums.push((sums.at(-1) + delta) | 0);
      assert.equal(await integersOf(rawPage(body, { entries: count + 1, encoding: DELTA_BINARY_PACKED })), sums);
    }
  }
});

test('Snappy and LZ4 give what their elements say, and refuse those that reach outside the page', async () => {
  const [SNAPPY, HADOOP_LZ4, LZ4] = [1, 5, 7];
  const bigEndian = (value) => int32(value).reverse();
  const step = fc.tuple(fc.uint8Array({ minLength: 1, maxLength: 300, size: 'max' }), fc.nat(), fc.nat(), fc.nat(2));
  const lz4Length = (length) =>
    length < 15 ? [] : [...Array(Math.floor((length - 15) / 255)).fill(255), (length - 15) % 255];
  const property = fc.asyncProperty(fc.array(step, { minLength: 1 }), async (steps) => {
    const [page, snappy, lz4] = [[], [], []];
    const addLiteral = (bytes, copied) => {
      page.push(...bytes);
      const last = bytes.length - 1;
      snappy.push(...(last < 60 ? [last << 2] : [61 << 2, last & 255, last >> 8]), ...bytes);
      lz4.push((Math.min(bytes.length, 15) << 4) | Math.min(copied - 4, 15), ...lz4Length(bytes.length), ...bytes);
    };
    for (const [bytes, far, long, kind] of steps) {
      const length = 4 + (long % (kind === 0 ? 8 : 61));
      const distance = 1 + (far % Math.min(page.length + bytes.length, far % 2 ? 20 : 2047));
      addLiteral(bytes, length);
      for (let i = 0; i < length; i++) page.push(page.at(-distance));
      if (kind === 0) snappy.push(1 | ((length - 4) << 2) | ((distance >> 8) << 5), distance & 255);
      else snappy.push((1 + kind) | ((length - 1) << 2), ...int32(distance).subarray(0, 2 * kind));
      lz4.push(distance & 255, distance >> 8, ...lz4Length(length - 4));
    }
    addLiteral(Array(4 - (page.length % 4)).fill(7), 4);
    const size = page.length;
    const expected = [...new Int32Array(new Uint8Array(page).buffer)];
    const framed = [...bigEndian(size), ...bigEndian(lz4.length), ...lz4];
    for (const [codec, body] of [
      [SNAPPY, [...varint(size), ...snappy]],
      [LZ4, lz4],
      [HADOOP_LZ4, lz4],
      [HADOOP_LZ4, framed],
    ]) {
      const file = (bytes) => rawPage(Buffer.from(bytes), { entries: size / 4, size, codec });
      assert.equal(await integersOf(file(body)), expected);
      await refuses(file(body.slice(0, -1)), '22P04', /not valid/);
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });

  const refusesBody = (codec, digits) =>
    refuses(rawPage(hex(digits), { entries: 2, size: 8, codec }), '22P04', /not valid/);
  // A copy from before the page, one from no distance, one past the end, and a literal of 4 GB.
  for (const digits of ['080c616263640105', '080c616263640100', '080c616263640504', '08fcffffffff61'])
    await refusesBody(SNAPPY, digits);
  for (const digits of ['4061626364050000', '4061626364000000', '4161626364040000']) await refusesBody(LZ4, digits);
});

test('a damaged page index is ignored or refused, and never puts columns out of step', async () => {
  const data = Array.from({ length: 40_000 }, (_, index) => index);
  const columnData = ['INT32', 'DOUBLE'].map((type) => ({ name: type, type, data, columnIndex: true }));
  const good = Buffer.from(
    parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED', pageSize: 30_000, rowGroupSize: 40_000 }),
  );
  const footerStart = good.length - 8 - good.readUInt32LE(good.length - 8);
  const filter = { op: 'in', column: 0, values: ['7', '20000', '39999'] };
  const typed = (name) => ({ type: name === 'INT32' ? 'int4' : 'float8' });
  const onBatch = (batch) => {
    const rows = Buffer.from(batch.bytes);
    for (let row = 0; row < batch.rows; row++)
      assert.is(rows.readInt32BE(22 * row + 6), rows.readDoubleBE(22 * row + 14));
  };
  const outcomes = { read: 0, refused: 0 };
  for (let at = footerStart - 250; at < footerStart; at++) {
    const bytes = Buffer.from(good);
    bytes[at] ^= 2;
    const result = await scan(bytes, { typed, filter, onBatch }).catch((error) => error);
    if (result instanceof Error) assert.is(result.sqlstate, '22P04', result.stack);
    outcomes[result instanceof Error ? 'refused' : 'read']++;
  }
  assert.ok(outcomes.read > 0 && outcomes.refused > 0, JSON.stringify(outcomes));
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
  // As text, most values are spelled by TypeScript. In their own types, the kernels convert them.
  const types = { i: 'int8', b: 'bool', d: 'int4', f: 'float8', n: 'numeric', t: 'timestamp' };
  const typing = fc.constantFrom(undefined, (name) => ({ type: types[name] ?? 'text' }));
  const property = fc.asyncProperty(fc.nat(files.length - 1), splats, typing, async (which, changes, typed) => {
    const bytes = Buffer.from(files[which]);
    for (const [at, length, value] of changes)
      bytes.subarray(at % bytes.length).fill(value, 0, Math.min(length, bytes.length - (at % bytes.length)));
    const result = await scan(bytes, { typed, capture: true }).catch((error) => error);
    if (!(result instanceof Error)) return assert.is(result.rows, 40);
    assert.instance(result, S3FileError, result.stack);
    assert.match(result.message, PATH);
  });
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.S3FILE_TEST_RUNS ?? 1500) });
});

test.run();
