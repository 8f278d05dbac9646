// Skipping an Iceberg table's manifests and files.
import * as assert from 'uvu/assert';
import { transformOf } from '../../dist/sources/iceberg/transforms.js';
import { avroFile } from '../support/avro.js';
import { IcebergWriter } from '../support/iceberg.js';
import { proxy, put, rows, value } from '../support/index.js';
import { runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const create = (name, columns, options) => new IcebergWriter(`iceberg-skipping/${name}`, { columns, ...options });
const load = ({ path }) => `s3file.iceberg_load('${path}')`;
const fetched = (table, ending) =>
  new Set(proxy.gets(table.folder).flatMap(({ key }) => (key.endsWith(ending) ? [key] : []))).size;

const HOUR = 3_600_000_000n;
const DAY = 24n * HOUR;

test("buckets agree with the hashes in Iceberg's specification", () => {
  const examples = [
    [{ kind: 'integer', bits: 32 }, 34n, 2017239379],
    [{ kind: 'decimal', precision: 4, scale: 2 }, 1420n, -500754589],
    [{ kind: 'date' }, 17486n, -653330422],
    [{ kind: 'time' }, 81_068_000_000n, -662762989],
    [{ kind: 'timestamp', digits: 6 }, 1_510_871_468_000_000n, -2047944441],
    [{ kind: 'text' }, 'iceberg', 1210000089],
    [{ kind: 'uuid' }, Buffer.from('f79c3e09677c4bbda4793f349cb785e7', 'hex'), 1488055340],
    [{ kind: 'bytes' }, Buffer.from([0, 1, 2, 3]), -188683207],
  ];
  for (const [type, example, hash] of examples) {
    const { invert } = transformOf('bucket[2147483647]', type);
    const isIn = (bucket) => invert(BigInt(bucket), BigInt(bucket)).mayEqual(example);
    assert.equal([isIn(hash & 0x7fffffff), isIn((hash & 0x7fffffff) + 1)], [true, false], type.kind);
  }
});

test('each transform lets a filter fetch one manifest of two and one file of three, with no column bounds', async () => {
  const cases = [
    ['identity', 'string', ['a', 'b', 'c'], "= 'b'"],
    ['identity', 'int', [1, null, 3], 'IS NULL'],
    ['bucket[64]', 'long', [1n, 34n, 3n], '= 34'],
    ['bucket[64]', 'string', ['a', 'iceberg', 'c'], "IN ('iceberg', 'absent')"],
    ['bucket[64]', 'decimal(9,2)', [1n, 1420n, -129n], '= 14.2'],
    ['bucket[64]', 'date', [1, 17486, 3], "= '2017-11-16'"],
    ['truncate[10]', 'int', [-11, -1, 0], 'BETWEEN -10 AND -1'],
    ['truncate[50]', 'decimal(9,2)', [1049n, 1065n, 1100n], '= 10.65'],
    ['truncate[2]', 'string', ['abc', 'icy', 'idle'], "LIKE 'icy%'"],
    ['year', 'date', [729, 730, 1096], "= '1972-01-01'"],
    [
      'month',
      'timestamptz',
      [58n * DAY, 59n * DAY, 90n * DAY],
      "BETWEEN '1970-03-01 00:00+00' AND '1970-03-31 23:59+00'",
    ],
    ['day', 'timestamp_ns', [DAY * 1000n, DAY * 2000n, DAY * 4000n], "= '1970-01-03'"],
    ['hour', 'timestamp', [2n * HOUR - 1n, 2n * HOUR, 3n * HOUR], "= '1970-01-01 02:00'"],
  ];
  for (const [index, [transform, type, values, condition]] of cases.entries()) {
    const table = create(
      `transform-${index}/t`,
      { id: 'int', x: type },
      { version: 3, partitionBy: [['x', transform]] },
    );
    const files = [];
    for (const [id, x] of values.entries()) files.push({ ...(await table.dataFile([{ id, x }])), statistics: [] });
    await table.commit({ data: files.slice(0, 1) });
    await table.commit({ data: files.slice(1) });
    proxy.reset();
    assert.is(await value(`SELECT sum(id) FROM ${load(table)} WHERE x ${condition}`), '1', `${transform} ${type}`);
    assert.equal([fetched(table, '-m0.avro'), fetched(table, '.parquet')], [1, 1], `${transform} ${type}`);
  }
});

test('column bounds and counts of NULL and NaN decide which files are fetched', async () => {
  const table = create('bounds', { id: 'int', name: 'string', size: 'double' }, { boundLength: 3 });
  await table.append([
    { id: 1, name: 'apple', size: 1 },
    { id: 2, name: 'apricot', size: Number.NaN },
  ]);
  await table.append([
    { id: 4, name: 'banana', size: 2 },
    { id: 8, name: null, size: 3 },
  ]);
  await table.append([{ id: 16, name: null, size: 50 }]);
  for (const [where, sum, files] of [
    ['id > 2 AND id < 16', '12', 1],
    ["name = 'apricot'", '2', 1],
    ['name IS NULL', '24', 2],
    ['name IS NOT NULL', '7', 2],
    ['size > 100', '2', 1],
    ['id = 1 OR size = 50', '17', 2],
    ['id = 3', null, 0],
  ]) {
    proxy.reset();
    assert.equal(
      [await value(`SELECT sum(id) FROM ${load(table)} WHERE ${where}`), fetched(table, '.parquet')],
      [sum, files],
      where,
    );
  }
});

test("early writers' partitions before 1970 and NaN bounds, and an unknown transform, lose no rows", async () => {
  const table = create(
    'quirks',
    { day: 'date', size: 'float' },
    {
      partitionBy: [
        ['day', 'month'],
        ['size', 'zorder'],
      ],
    },
  );
  const file = await table.dataFile([
    { day: -10, size: 5 },
    { day: -10, size: Number.NaN },
  ]);
  await table.commit({
    data: [{ ...file, partition: [0, 7], statistics: [{ id: 2, type: 'float', range: [Number.NaN, 1] }] }],
  });
  assert.is(await value(`SELECT count(*) FROM ${load(table)} WHERE day < '1970-01-01' AND size = 5`), '1');
});

test('bounds that are the wrong way round, malformed, or cut to milliseconds lose no rows', async () => {
  const table = create('bad-bounds', { id: 'int', size: 'long', at: 'timestamp' });
  const file = await table.dataFile([{ id: 5, size: 12_345_678n, at: 1500n }]);
  const statistics = [
    { id: 1, type: 'int', range: [9, 1] },
    { id: 2, type: 'string', range: ['12345678', '123456789'] },
    { id: 3, type: 'timestamp', range: [1000n, 1000n] },
  ];
  await table.commit({ data: [{ ...file, statistics }] });
  const where = "id = 5 AND size = 12345678 AND at = '1970-01-01 00:00:00.0015'";
  assert.is(await value(`SELECT count(*) FROM ${load(table)} WHERE ${where}`), '1');
});

test('a manifest may lack field ids and optional fields, and have every field nullable', async () => {
  const table = create('sparse', { id: 'int' });
  const files = [await table.dataFile([{ id: 1 }]), await table.dataFile([{ id: 2 }])];
  await table.commit({ data: files });
  const record = (name, fields) => ({
    type: 'record',
    name,
    fields: Object.entries(fields).map(([field, type]) => ({ name: field, type: [type, 'null'] })),
  });
  const lower_bounds = { type: 'array', items: record('pair', { key: 'int', value: 'bytes' }) };
  const data_file = record('file', { file_path: 'string', file_format: 'string', lower_bounds });
  const entries = files.map(({ path }, at) => ({
    status: 0,
    data_file: {
      file_path: path,
      file_format: 'parquet',
      lower_bounds: [{ key: 1, value: Buffer.of(at + 1, 0, 0, 0) }],
    },
  }));
  await put(table.manifests[0].key, avroFile(record('entry', { status: 'int', data_file }), entries));
  assert.is(await value(`SELECT sum(id) FROM ${load(table)} WHERE id < 2`), '1');
  assert.is(fetched(table, '.parquet'), 1);
  assert.is(await value(`SELECT sum(id) FROM ${load(table)}`), '3');
});

const around = (...centres) => centres.flatMap((centre) => [centre - 1n, centre, centre + 1n]);
const TIMES = around(-365n * DAY, -HOUR, 0n, 31n * DAY, 11_016n * DAY);
const OF_NUMBERS = ['identity', 'bucket[3]', 'truncate[10]'];
const OF_TIMES = ['identity', 'bucket[3]', 'year', 'month', 'day', 'hour'];

/** For each column: its type, its transforms, and values at the edges of those. */
const COLUMNS = {
  i: ['int', OF_NUMBERS, [-(2 ** 31), -11, -10, -1, 0, 9, 10, 2 ** 31 - 1]],
  l: ['long', OF_NUMBERS, [-(2n ** 63n), ...around(-10n, 2n ** 53n), 2n ** 63n - 1n]],
  n: ['decimal(30,2)', OF_NUMBERS, around(-(10n ** 25n), -129n, 0n, 128n)],
  f: ['float', ['identity'], [Number.NEGATIVE_INFINITY, -0, 0, Math.fround(0.1), 3, Number.NaN]],
  s: [
    'string',
    ['identity', 'bucket[3]', 'truncate[2]'],
    ['', 'a', 'ab', 'abc', 'abd', 'ac', 'é', '\uff21', '😀', '😀😀x'],
  ],
  b: ['boolean', ['identity'], [false, true]],
  d: ['date', OF_TIMES.slice(0, -1), [-366, -365, -1, 0, 30, 31, 11_016, 11_017]],
  t: ['timestamp', OF_TIMES, TIMES],
  z: ['timestamptz_ns', OF_TIMES, TIMES.flatMap((time) => [time * 1000n, time * 1000n + 999n])],
};

/** A table whose partitioning changes at each commit, with deletes of every kind. */
async function randomTable(seed, random) {
  const names = Object.keys(COLUMNS);
  const columns = Object.fromEntries(names.map((name) => [name, COLUMNS[name][0]]));
  const table = create(`random-${seed}/t`, { id: 'int', ...columns }, { version: 3, boundLength: 2 });
  const live = new Map();
  for (const [commit, name] of names.entries()) {
    table.partitionBy([[name, random.pick(COLUMNS[name][1])]]);
    const anyOf = (column) => (random(8) === 0 ? null : random.pick(COLUMNS[column][2]));
    const added = Array.from({ length: 3 }, (_, at) => ({
      id: 10 * commit + at,
      ...Object.fromEntries(names.map((column) => [column, anyOf(column)])),
    }));
    const [file] = await table.append(added);
    for (const row of added) live.set(row.id, row);
    if (random(3) > 0) continue;
    table.partitionBy([]);
    const key = random.pick(['i', 'l', 'n', 's', 'd', 't']);
    const doomed = anyOf(key);
    const first = await (random(2) ? table.deletionVector(file, [0]) : table.positionDeletes([[file, [0]]]));
    await table.commit({ deletes: [first, await table.equalityDeletes([{ [key]: doomed }])] });
    for (const row of live.values()) if (row === added[0] || row[key] === doomed) live.delete(row.id);
  }
  return { table, ids: [...live.keys()] };
}

test('skipping never changes an answer', async () => {
  let [kept, total] = [0, 0];
  for (let seed = 0; seed < runs(1); seed++) {
    const random = seeded(seed);
    const { table, ids } = await randomTable(seed, random);
    await rows(`DROP TABLE IF EXISTS whole; CREATE TEMP TABLE whole AS SELECT * FROM ${load(table)}`);
    const files = fetched(table, '.parquet');
    const texts = await rows(
      `SELECT id, ${Object.keys(COLUMNS).map((name) => `quote_nullable(${name})`)} FROM whole ORDER BY id`,
    );
    assert.equal(
      texts.map(([id]) => Number(id)),
      ids,
      `seed ${seed}`,
    );
    const condition = () => {
      const at = random(Object.keys(COLUMNS).length);
      const [name, literal] = [Object.keys(COLUMNS)[at], () => random.pick(texts)[at + 1]];
      const compared = ['=', '=', '=', '<', '<=', '>', '>=', '<>'].map(
        (op) => `${op} ${literal()} ${name === 's' ? 'COLLATE "C"' : ''}`,
      );
      const like = name === 's' ? [`LIKE ${literal()} || '%'`, `NOT LIKE ${literal()} || '%'`] : [];
      return `${name} ${random.pick([...compared, ...like, `IN (${literal()}, ${literal()})`, 'IS NULL', 'IS NOT NULL'])}`;
    };
    for (let query = 0; query < 20; query++) {
      const where = random(3) > 0 ? condition() : `${condition()} ${random.pick(['AND', 'OR'])} ${condition()}`;
      const from = (source) => rows(`SELECT id FROM ${source} WHERE ${where} ORDER BY id`);
      proxy.reset();
      assert.equal(await from(load(table)), await from('whole'), `seed ${seed}: ${where}`);
      kept += fetched(table, '.parquet');
      total += files;
    }
  }
  assert.ok(kept < 0.7 * total, `${kept} of ${total} files were fetched, so little was skipped`);
});

test.run();
