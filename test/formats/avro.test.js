// The Avro reader by itself: its values against avsc's, its ranges, its limits, and damaged files.
import { readFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { parseOptions } from '../../dist/formats/arguments.js';
import { avro } from '../../dist/formats/avro/index.js';
import { readAvro } from '../../dist/formats/avro/values.js';
import { avroBlock, avroFile, avroHeader, SYNC, sized, varint } from '../support/avro.js';
import { columnOf, readAll, refusal, sourceOf, targetOf } from '../support/in-memory.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { forEachSeed } from '../support/skips.js';
import { test } from '../support/test.js';

const archive = (name) => readFileSync(new URL(`archives/${name}`, import.meta.url));
const options = parseOptions('avro', {});
const record = (fields, name = 'row') => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const fileOf = (schema, records, ...stored) =>
  Buffer.concat([avroHeader(schema), avroBlock(records, Buffer.concat(stored))]);

const valuesOf = (file, wanted) =>
  readAvro(sourceOf(file), async ({ records }) => {
    const all = [];
    for await (const some of records(wanted)) all.push(...some.map((each) => ({ ...each })));
    return all;
  });

function textsOf(file, names, how) {
  const columns = names.map((name) => columnOf(name, { type: 'text' }));
  return readAll(avro, sourceOf(file), targetOf(options, columns), how);
}

const LONGS = [0, 7, 31, 32, 48, 49, 52, 53, 62].flatMap((bits) =>
  [-1n, 0n, 1n].flatMap((step) => [2n ** BigInt(bits) + step, -(2n ** BigInt(bits)) + step]),
);
LONGS.push(2n ** 63n - 1n, -(2n ** 63n));

test('a long keeps every bit, as a value and in a column', async () => {
  const file = avroFile(
    record({ a: 'long' }),
    LONGS.map((a) => ({ a })),
  );
  const exact = (a) => (Number.isSafeInteger(Number(a)) ? Number(a) : a);
  assert.equal(
    await valuesOf(file),
    LONGS.map((a) => ({ a: exact(a) })),
  );
  const { rows } = await readAll(avro, sourceOf(file), targetOf(options, [columnOf('a', { type: 'int8' })]));
  assert.equal(
    rows.map(({ values }) => Buffer.from(values[0], 'hex').readBigInt64BE()),
    LONGS,
  );
});

test('unwanted fields are left out of the values, and a name is only ever a name', async () => {
  const name = 'x"); throw 1; //';
  const schema = { ...record({}), fields: ['__proto__', name, 'z'].map((name) => ({ name, type: 'int' })) };
  const [value] = await valuesOf(fileOf(schema, 1, ...[1, 2, 3].map(varint)), (field) => field.name !== 'z');
  assert.equal(Object.entries(value), [
    ['__proto__', 1],
    [name, 2],
  ]);
});

test('an array may come in runs that give their size, and a record may refer to itself', async () => {
  const schema = record({ a: { type: 'array', items: 'int' }, next: ['null', 'n.row'] }, 'n.row');
  const file = fileOf(schema, 1, ...[-2, 2, 5, 6, 1, 7, 0, 1, 0, 0].map(varint));
  assert.equal((await textsOf(file, ['a', 'next'])).rows, [{ values: ['[5,6,7]', '{"a":[],"next":null}'] }]);
});

test('ranges of any size give the same rows, even if values hold the sync marker', async () => {
  const records = Array.from({ length: 30 }, (_, index) => ({ a: `${index}${SYNC}\x02\x02` }));
  const file = avroFile(record({ a: 'string' }), records, { blockRecords: 4 });
  const expected = { rows: records.map(({ a }) => ({ values: [a] })) };
  for (let split = 2; split < 300; split += 22)
    assert.equal(await textsOf(file, ['a'], { split, guess: true }), expected);
});

test('a range guesses the first block that starts in it', async () => {
  const file = avroFile(record({ a: 'int' }), [{ a: 1 }, { a: 2 }, { a: 3 }], { blockRecords: 1 });
  const starts = [3, 2, 1].map((blocks) => file.length - blocks * avroBlock(1, varint(1)).length);
  const target = targetOf(options, []);
  let detail;
  const sink = { divide: (division) => ({ detail } = division), rows: async () => {}, notice() {} };
  await avro.open(sourceOf(file), target, { end: 2, skim: true }, sink);
  for (let start = 2; start < file.length; start++) {
    const end = Math.min(start + 10, file.length);
    let guess;
    await avro.read(
      sourceOf(file, () => 3),
      target,
      { start, end, detail },
      { ...sink, guessed: (skip) => (guess = skip) },
    );
    assert.is(guess, (starts.find((at) => at >= start && at < end) ?? start - 1) - start);
  }
});

test('deflate blocks may be large, and may end in the rest of a zlib checksum', async () => {
  for (const a of ['x', 'x'.repeat(3_000_000)]) {
    const block = avroBlock(1, deflateSync(sized(a)).subarray(2, -1));
    const file = Buffer.concat([avroHeader(record({ a: 'string' }), { codec: 'deflate' }), block]);
    assert.ok((await valuesOf(file))[0].a === a);
  }
});

test('blocks may be compressed with bzip2 or xz', async () => {
  const content = archive('rows.csv');
  for (const [codec, name] of [
    ['bzip2', 'rows.csv.bz2'],
    ['xz', 'rows.csv.xz'],
  ]) {
    const schema = record({ a: { type: 'fixed', name: 'all', size: content.length } });
    const block = avroBlock(1, archive(name));
    assert.equal(await valuesOf(Buffer.concat([avroHeader(schema, { codec }), block, block])), [
      { a: content },
      { a: content },
    ]);
  }
});

test('a batch is cut short when a few bytes spell long texts, and loses no row', async () => {
  const key = 'k'.repeat(20_000);
  const records = Array.from({ length: 100 }, (_, id) => ({ id, a: { [key]: id } }));
  const { rows } = await textsOf(avroFile(record({ id: 'int', a: record({ [key]: 'int' }, 'inner') }), records), [
    'id',
    'a',
  ]);
  assert.ok(rows.every(({ values }, id) => values.join() === `${id},{"${key}":${id}}`));
  assert.is(rows.length, 100);
});

/** Each level has the one below it twice, so that a value of no bytes has 2^60 parts. */
const doubling = (level) =>
  level === 0 ? record({}, 'r0') : record({ a: doubling(level - 1), b: `r${level - 1}` }, `r${level}`);
const nested = (depth) => (depth === 0 ? 'int' : { type: 'array', items: nested(depth - 1) });
const snappyFile = avroFile(record({ a: 'int' }), [{ a: 1 }], { codec: 'snappy' });

for (const [what, file, sqlstate, words] of [
  [
    'an endless array of nulls',
    fileOf(record({ a: { type: 'array', items: 'null' } }), 1, varint(2 ** 50)),
    '22P04',
    'far more values',
  ],
  ['endless empty records', fileOf(record({}), 2 ** 50), '22P04', 'far more values'],
  ['a schema that doubles at each level', fileOf(doubling(60), 1), '22P04', 'far more values'],
  ['a record that always holds itself', fileOf(record({ a: 'row' }), 1), '54000', '1000 levels'],
  ['a very deep schema', fileOf(nested(300), 0), '54000', '200 levels'],
  ['a string longer than its block', fileOf(record({ a: 'string' }), 1, varint(2 ** 40)), '22P04', 'past the end'],
  ['a negative length', fileOf(record({ a: 'string' }), 1, varint(-1)), '22P04', 'length'],
  ['a block with too few records', fileOf(record({ a: 'int' }), 1, varint(1), varint(2)), '22P04', 'left over'],
  [
    'a block longer than the file',
    Buffer.concat([avroHeader('int'), varint(1), varint(2 ** 40), SYNC]),
    '22P04',
    'truncated',
  ],
  ['a file that is cut short', snappyFile.subarray(0, -1), '22P04', 'truncated'],
  [
    'a wrong checksum',
    Buffer.from(snappyFile).fill(0, snappyFile.length - 20, snappyFile.length - 16),
    '22P04',
    'checksum',
  ],
  ['a wrong sync marker', Buffer.from(snappyFile).fill(0, snappyFile.length - 1), '22P04', 'sync marker'],
  ['an unknown type', fileOf(record({ a: 'money' }), 0), '22P04', 'unknown type "money"'],
  ['an unknown codec', avroHeader('int', { codec: 'lzo' }), '0A000', 'codec "lzo"'],
]) {
  test(`${what} is refused, as rows and as values`, async () => {
    for (const error of [(await textsOf(file, ['a'])).error, await valuesOf(file).catch(refusal)]) {
      assert.is(error.sqlstate, sqlstate);
      assert.match(error.message, words);
    }
  });
}

const FUZZED = record({
  a: ['null', 'long'],
  b: 'string',
  c: { type: 'array', items: ['null', 'double', 'string'] },
  d: { type: 'map', values: record({ e: { type: 'enum', name: 'e', symbols: ['x', 'y'] }, f: 'boolean' }, 'inner') },
  g: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 },
  h: [{ type: 'int', logicalType: 'date' }, 'null'],
  i: 'e',
  j: 'float',
});
const FUZZED_RECORDS = Array.from({ length: 12 }, (_, n) => ({
  a: n % 3 ? n * 1e9 : null,
  b: 'é text'.repeat(n),
  c: [null, n / 3, 'x'].slice(n % 4),
  d: { k: { e: 'y', f: n > 5 } },
  g: Buffer.of(n, 200),
  h: n % 2 ? n : null,
  i: 'x',
  j: n / 7,
}));
const TYPES = [
  ...'text text text text int4 int8 numeric float8 date timestamptz bytea jsonb bool'
    .split(' ')
    .map((type) => ({ type })),
  { type: 'text', container: 'array' },
];
const TOKENS = [[0], [1], [2], [0x7f], [0xff], [0xff, 0xff, 0xff, 0xff, 0x7f], [0xc3], SYNC];
const REFUSED = 'the file is refused before its first row';

test(
  'a damaged file gives the same rows or a clear refusal, however it arrives or is split',
  async () => {
    const files = ['null', 'null', 'null', 'deflate', 'snappy', 'zstandard'].map((codec) =>
      avroFile(FUZZED, FUZZED_RECORDS, { codec, blockRecords: 3 }),
    );
    await forEachSeed(runs(200), { [REFUSED]: 0.6 }, async (seed, skip) => {
      const random = seeded(seed);
      const file = random.pick(files);
      const intact = random(5) === 0 ? 0 : file.indexOf(SYNC) + SYNC.length;
      const changed = mutate(file.subarray(intact), random, TOKENS, { keepLength: random(4) > 0 });
      const bytes = Buffer.concat([file.subarray(0, intact), changed]);
      const columns = FUZZED.fields.map(({ name }) => columnOf(name, random.pick(TYPES), { send: random(3) > 0 }));
      const target = targetOf(options, columns, { capture: random(4) > 0 });
      await avro.sample(sourceOf(bytes), options, 0).catch(refusal);
      await valuesOf(bytes).catch(refusal);
      const expected = await readAll(avro, sourceOf(bytes), target);
      const dripping = sourceOf(bytes, () => 1 + random(200));
      assert.equal(
        await readAll(avro, dripping, target, { split: 2 * (30 + random(200)), guess: true }),
        expected,
        `seed ${seed}`,
      );
      if (expected.rows.length === 0) skip(REFUSED);
    });
  },
  { seconds: 120 + runs(200) / 20 },
);

test.run();
