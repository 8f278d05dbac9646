// What the rows of a Delta table hold: partition values, mapped and widened columns, and deletion vectors.
import * as assert from 'uvu/assert';
import { nativeVector } from '../support/deletion-vectors.js';
import { createDelta, z85 } from '../support/delta.js';
import { array, field, map, struct } from '../support/delta-types.js';
import { fails, get, put, table as result, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const create = (name, columns, options) => createDelta(put, `delta-rows/${name}`, columns, options);
const load = ({ path }, more = '') => `s3file.delta_load('${path}'${more})`;
const all = (table, more) => rows(`SET TimeZone = 'UTC'; SELECT * FROM ${load(table, more)} ORDER BY 1`);

/** For each type: what the log may say, and what PostgreSQL then shows. */
// biome-ignore format: one type a line
const PARTITION_VALUES = {
  boolean: [['true', 't'], ['False', 'f']],
  byte: [['-128', '-128'], ['__HIVE_DEFAULT_PARTITION__', null]],
  short: [['32767', '32767']],
  integer: [['0', '0'], ['1200', '1200']],
  long: [['9223372036854775807', '9223372036854775807']],
  float: [['3.4028235E38', '3.4028235e+38'], ['NaN', 'NaN'], ['-inf', '-Infinity']],
  double: [['-0.0', '-0'], ['0.1', '0.1'], ['Infinity', 'Infinity']],
  'decimal(38,2)': [['-0.05', '-0.05'], ['1E+3', '1000.00'], ['123456789012345678901234567890123456.78', '123456789012345678901234567890123456.78']],
  string: [['null', 'null'], ['a%20b/é', 'a%20b/é'], ['', null]],
  binary: [['\u0001é', '\\x01c3a9'], ['\\u0001\\u00FF', '\\x01ff']],
  date: [['0001-01-01', '0001-01-01'], ['2024-02-29', '2024-02-29'], ['+10000-01-01', '10000-01-01']],
  timestamp: [['1969-12-31 23:59:59.5', '1969-12-31 23:59:59.5+00'], ['2024-01-01T00:00:00.123456Z', '2024-01-01 00:00:00.123456+00'], ['2024-01-01T00:00:00-05:30', '2024-01-01 05:30:00+00']],
  timestamp_ntz: [['2024-01-01 12:00:00.000001', '2024-01-01 12:00:00.000001']],
};

test('partition values of every type come from the log, and one that is left out is NULL', async () => {
  const types = Object.keys(PARTITION_VALUES);
  const partitionBy = types.map((_, index) => `p${index}`);
  const columns = { id: 'integer', ...Object.fromEntries(types.map((type, index) => [`p${index}`, type])) };
  const table = await create('partitions', columns, { partitionBy });
  const expected = [];
  for (const id of [0, 1, 2]) {
    const pairs = types.map((type) => PARTITION_VALUES[type][id] ?? []);
    const { add } = await table.write([{ id }], `p0=ignored/${id}.parquet`);
    const partitionValues = Object.fromEntries(pairs.map(([text], index) => [partitionBy[index], text]));
    await table.commit({ add: { ...add, partitionValues } });
    expected.push([String(id), ...pairs.map(([, shown = null]) => shown)]);
  }
  assert.equal(await all(table), expected);
  await table.checkpoint();
  assert.equal(await all(table), expected);

  for (const [p, text] of Object.entries({ p1: '128', p3: '1.5', p7: '0.001', p10: '2023-02-29', p11: 'noon' })) {
    const { add } = await table.write([{ id: 9 }], 'bad.parquet');
    await table.commit({ add: { ...add, partitionValues: { [p]: text } } });
    await fails(`SELECT * FROM ${load(table)}`, '22P04', 'bad.parquet', `"${text}"`, `"${p}"`);
  }
});

for (const mapping of ['name', 'id']) {
  test(`columns that are mapped by ${mapping} are followed through renames, and one that is added again is new`, async () => {
    const columns = {
      id: 'long',
      part: 'string',
      note: 'string',
      s: struct({ a: 'long', l: array(struct({ b: 'long' })) }),
    };
    const table = await create(`by-${mapping}`, columns, { mapping, partitionBy: ['part'] });
    await table.append([{ id: 1, part: 'x', note: 'old', s: { a: 2, l: [{ b: 3 }] } }]);
    const [id, part, , s] = table.fields;
    const [a, l] = s.type.fields;
    [id.name, part.name, a.name, l.type.elementType.fields[0].name] = ['key', 'area', 'first', 'inner'];
    // Only in this mode may a file have other names than the physical ones.
    if (mapping === 'id') a.metadata['delta.columnMapping.physicalName'] = 'other';
    table.fields[2] = table.field('note', 'string');
    table.partitionBy = ['area'];
    await table.commit(table.metaData(), await table.write([{ key: 4, area: 'y', note: 'new' }]));
    const found = await result(`SELECT * FROM ${load(table)} ORDER BY 1`);
    assert.equal(found.columns, ['key', 'area', 'note', 's']);
    assert.equal(found.rows, [
      ['1', 'x', null, '{"l": [{"inner": 3}], "first": 2}'],
      ['4', 'y', 'new', null],
    ]);
    assert.equal(await all(table, ', version => 1'), [['1', 'x', 'old', '{"a": 2, "l": [{"b": 3}]}']]);

    await table.commit({ protocol: { minReaderVersion: 1, minWriterVersion: 2 } });
    await fails(`SELECT * FROM ${load(table)}`, '22P04', 'maps its columns');
  });
}

test('a widened column is read from older files, and their statistics do not hide it', async () => {
  // biome-ignore format: one change a line
  const changes = [
    ['byte', 'long', -5, '-5'],
    ['float', 'double', 3.4, '3.4000000953674316'],
    ['integer', 'double', 7, '7'],
    ['long', 'decimal(22,2)', 9007199254740993n, '9007199254740993.00'],
    ['decimal(5,2)', 'decimal(20,5)', 12345n, '123.45000'],
    ['date', 'timestamp_ntz', 19723, '2024-01-01 00:00:00'],
  ];
  const byColumn = (index) => Object.fromEntries(changes.map((change, column) => [`c${column}`, change[index]]));
  for (const statsAsStruct of [false, true]) {
    const table = await create(`widened-${statsAsStruct}`, { ...byColumn(0), m: map('string', 'short') });
    await table.append([{ ...byColumn(2), m: { k: 1 } }]);
    await table.checkpoint({ statsAsStruct });
    const widened = ([fromType, toType], column) =>
      field(`c${column}`, toType, { 'delta.typeChanges': [{ fromType, toType }] });
    table.fields = [...changes.map(widened), field('m', map('string', 'decimal(12,1)'))];
    await table.commit(table.metaData());
    const conditions = Object.entries(byColumn(3)).map(([name, text]) => `${name} = '${text}'`);
    const found = await rows(`SELECT * FROM ${load(table)} WHERE ${conditions.join(' AND ')}`);
    assert.equal(found, [[...Object.values(byColumn(3)), '{"k": 1.0}']]);

    table.fields[0] = widened(['byte', 'string'], 0);
    await table.commit(table.metaData());
    await fails(`SELECT * FROM ${load(table)}`, '0A000', 'from type "byte" to "string"');
  }
});

test('a variant is refused only where it is read, and a void column is NULL', async () => {
  const table = await create('variant', { id: 'long', t: 'timestamp_ntz' }, { features: ['variantType'] });
  await table.append([{ id: 1, t: 1n }]);
  table.fields.push(field('v', 'variant'), field('nothing', 'void'));
  await table.commit(table.metaData());
  assert.equal(await rows(`SELECT id, t, nothing FROM ${load(table)}`), [['1', '1970-01-01 00:00:00.000001', null]]);
  await fails(`SELECT v FROM ${load(table)}`, '0A000', 'variant');
});

const numbered = (count) => Array.from({ length: count }, (_, id) => ({ id }));

test('a deletion vector is read from a relative path, from an absolute one and from the log', async () => {
  const table = await create('vectors', { id: 'integer' });
  const whole = await table.append(numbered(70_000));
  const summary = () => rows(`SELECT count(*), min(id), max(id), sum(id) FROM ${load(table)}`);
  let current = whole;
  for (const [storageType, isDeleted] of [
    ['i', (id) => id === 0 || id === 69_999 || id === 2048],
    ['u', (id) => id % 3 === 0],
    ['p', (id) => id > 5],
  ]) {
    const ids = [...Array(70_000).keys()];
    const [removal, add] = await table.deleteRows(current, ids.filter(isDeleted), storageType);
    // Spark writes the new action before the removal of the old one.
    await table.commit(add, removal);
    current = add;
    const left = ids.filter((id) => !isDeleted(id));
    assert.equal(await summary(), [[left.length, left[0], left.at(-1), left.reduce((a, b) => a + b)].map(String)]);
  }
  await table.commit(table.remove(current), whole);
  assert.is((await summary())[0][0], '70000');
});

test('a vector that is damaged, or that disagrees with the log, is an error', async () => {
  const table = await create('bad-vectors', { id: 'integer' });
  const [, { add }] = await table.deleteRows(await table.append(numbered(5)), [1, 3], 'p');
  const count = `SELECT count(id) FROM ${load(table)}`;
  const change = (more) => table.commit({ add: { ...add, deletionVector: { ...add.deletionVector, ...more } } });
  const inline = (...positions) => {
    const bytes = nativeVector(positions);
    return { storageType: 'i', pathOrInlineDv: z85(bytes), sizeInBytes: bytes.length, cardinality: positions.length };
  };
  await change(inline(4));
  assert.is(await value(count), '4');

  const path = add.deletionVector.pathOrInlineDv;
  const flipped = await table.put('flipped.bin', (await get(path)).fill(2, 39, 40));
  for (const [more, sqlstate, words] of [
    [{ cardinality: 3 }, '22P04', 'the table records 3'],
    [{ sizeInBytes: 30 }, '22P04', 'its length'],
    [{ offset: 1000 }, '22P04', path],
    [{ pathOrInlineDv: flipped }, '22P04', 'checksum'],
    [{ pathOrInlineDv: `${path}.gone` }, '58P01', `${path}.gone`],
    [inline(5), '22P04', 'beyond the 5'],
    [{ storageType: 'i', pathOrInlineDv: 'a,b,c' }, '22P04', 'base 85'],
    [{ storageType: 'z' }, '0A000', 'storage type "z"'],
  ]) {
    await change(more);
    await fails(count, sqlstate, words);
  }
  await table.checkpoint();
  await fails(count, '22P04', 'more than once');
});

test.run();
