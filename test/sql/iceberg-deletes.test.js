// Which rows an Iceberg table's delete files remove.
import * as assert from 'uvu/assert';
import { IcebergWriter } from '../support/iceberg.js';
import { fails, get, proxy, put, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const create = (name, options) =>
  new IcebergWriter(`iceberg-deletes/${name}`, { columns: { id: 'int', part: 'string' }, ...options });
const idsOf = ({ path }) => `SELECT string_agg(id::text, ' ' ORDER BY id) FROM s3file.iceberg_load('${path}')`;
const ids = (table, where = 'true') => value(`${idsOf(table)} WHERE ${where}`);
const rowsOf = (part, ...numbers) => numbers.map((id) => ({ id, part }));
const BY_PART = { partitionBy: [['part', 'identity']] };

test('position deletes apply to the files that they name, in their own commit too', async () => {
  const table = create('positions');
  const [first, second] = [await table.dataFile(rowsOf('a', 1, 2, 3)), await table.dataFile(rowsOf('a', 4, 5, 6))];
  const ofBoth = await table.positionDeletes(
    [
      [first, [0]],
      [second, [1]],
    ],
    { boundLength: 16 },
  );
  await table.commit({ data: [first, second], deletes: [ofBoth] });
  assert.is(await ids(table), '2 3 4 6');
  await table.commit({ deletes: [{ ...(await table.positionDeletes([[first, [0, 2]]])), statistics: [] }] });
  assert.is(await ids(table), '2 4 6');
  assert.is(await value(`SELECT count(*) FROM s3file.iceberg_load('${table.path}')`), '3');

  // The same file, added again, has all its rows.
  await table.commit({ data: [first], deletes: [{ ...ofBoth, status: 0, sequenceNumber: 1 }], replace: true });
  assert.is(await ids(table), '1 2 3');
});

test('a delete file is fetched only for the data files that its partition and its bounds allow', async () => {
  const table = create('scoped', BY_PART);
  const files = [];
  for (const some of [rowsOf('a', 1, 2), rowsOf('a', 3, 4), rowsOf('a', 5, 6), rowsOf('b', 7, 8)])
    files.push(...(await table.append(some)));
  const deletes = [
    await table.positionDeletes([
      [files[0], [0]],
      [files[1], [0]],
    ]),
    await table.positionDeletes([[files[2], [0]]]),
    { ...(await table.positionDeletes([[files[3], [0]]])), statistics: [] },
    await table.equalityDeletes(rowsOf('a', 2), ['id']),
  ];
  await table.commit({ deletes });
  for (const [where, expected, fetched] of [
    ['true', '4 6 8', [1, 1, 1, 1]],
    ['id IN (3, 4)', '4', [1, 0, 0, 0]],
    ['id IN (5, 6)', '6', [0, 1, 0, 0]],
    ["part = 'b'", '8', [0, 0, 1, 0]],
  ]) {
    proxy.reset();
    assert.is(await ids(table, where), expected);
    assert.equal(
      deletes.map(({ key }) => proxy.gets(key).length),
      fetched,
      where,
    );
  }
});

test('an equality delete spares its own commit and later ones, even after the manifests are rewritten', async () => {
  const table = create('upsert');
  const [first] = await table.append(rowsOf('old', 1, 2));
  const [second, deleted] = [await table.dataFile(rowsOf('new', 1)), await table.equalityDeletes([{ id: 1 }])];
  await table.commit({ data: [second], deletes: [deleted] });
  const [third] = await table.append(rowsOf('newer', 1));
  const parts = `SELECT string_agg(id || part, ' ' ORDER BY id, part) FROM s3file.iceberg_load('${table.path}')`;
  assert.is(await value(parts), '1new 1newer 2old');

  const existing = (file, sequenceNumber) => ({ ...file, status: 0, sequenceNumber });
  const data = [existing(first, 1), existing(second, 2), existing(third, 3)];
  await table.commit({ data, deletes: [existing(deleted, 2)], replace: true });
  assert.is(await value(parts), '1new 1newer 2old');
  await table.commit({ data: [existing(first, null)], deletes: [existing(deleted, 2)], replace: true });
  await fails(parts, '22P04', '-m0.avro', 'no sequence number');
});

test('each data file takes the deletes that are newer than it, in whatever order the manifests list them', async () => {
  const table = create('ages');
  const aged = (file, sequenceNumber) => ({ ...file, status: 0, sequenceNumber });
  const data = [];
  for (const age of [2, 4, 6]) data.push(aged(await table.dataFile(rowsOf(`${age}:`, 0, 1, 2, 3, 4, 5, 6, 7)), age));
  const deletes = [];
  for (const age of [4, 7, 1]) deletes.push(aged(await table.equalityDeletes([{ id: age }]), age));
  for (const age of [3, 6, 5]) deletes.push(aged(await table.positionDeletes(data.map((file) => [file, [age]])), age));
  await table.commit({ data, deletes });
  const left = `SELECT string_agg(part || id, ' ' ORDER BY part, id) FROM s3file.iceberg_load('${table.path}')`;
  assert.is(await value(left), '2:0 2:1 2:2 4:0 4:1 4:2 4:3 4:4 6:0 6:1 6:2 6:3 6:4 6:5');
});

test('thousands of data files may each have thousands of delete files', async () => {
  const table = create('many');
  const file = await table.dataFile(rowsOf('a', 1, 2));
  const copies = (count, one) =>
    Array.from({ length: count }, (_, at) => ({ ...one, path: one.path + at, statistics: [] }));
  await table.commit({ data: copies(9000, file) });
  const [byPosition, byKey] = [await table.positionDeletes([[file, [0]]]), await table.equalityDeletes([{ id: 1 }])];
  await table.commit({ deletes: [...copies(4000, byPosition), ...copies(4000, byKey)] });
  assert.match(String(await rows(`EXPLAIN ${idsOf(table)}`)), '9000 of 9000, 9000 with deletes');
});

test('files from version 1 are older than every delete', async () => {
  const table = create('upgraded', { version: 1 });
  await table.append(rowsOf('a', 1, 2));
  table.metadata['format-version'] = 2;
  await table.commit({ deletes: [await table.equalityDeletes([{ id: 1 }])] });
  assert.is(await ids(table), '2');
});

test('an equality delete keeps to its partition and its spec, unless the spec has no partitions', async () => {
  const table = create('partitions', BY_PART);
  await table.append([...rowsOf('a', 1, 2, 3, 4), ...rowsOf(null, 1, 2, 3, 4)]);
  await table.commit({ deletes: [await table.equalityDeletes(rowsOf(null, 1), ['id'])] });
  assert.is(await ids(table), '1 2 2 3 3 4 4');
  table.partitionBy([['part', 'truncate[1]']]);
  await table.commit({ deletes: [await table.equalityDeletes(rowsOf('a', 2), ['id'])] });
  assert.is(await ids(table), '1 2 2 3 3 4 4');
  table.partitionBy([]);
  await table.commit({ deletes: [await table.equalityDeletes([{ id: 3 }])] });
  table.partitionBy([['part', 'void']]);
  await table.commit({ deletes: [await table.equalityDeletes([{ id: 4 }])] });
  assert.is(await ids(table), '1 2 2');
  assert.is(await ids(table, "part = 'a'"), '1 2');
});

test('an equality delete matches NULL, and keys that have since been added, promoted or dropped', async () => {
  const table = create('keys');
  await table.append([...rowsOf('a', 1, 2), ...rowsOf(null, 3), ...rowsOf('b', 4, 5)]);
  await table.commit({
    deletes: [await table.equalityDeletes([{ part: null }]), await table.equalityDeletes(rowsOf('a', 1, 4))],
  });
  assert.is(await ids(table), '2 4 5');
  await table.alter((fields) => {
    fields[0].type = 'long';
    fields[1] = table.field('part', 'string');
  });
  assert.is(await ids(table), '2 4 5');
  await table.commit({
    deletes: [
      await table.equalityDeletes([
        { id: 2n, part: null },
        { id: 4n, part: 'b' },
      ]),
    ],
  });
  assert.is(await ids(table), '4 5');
});

test('an equality delete of NaN applies although the bounds, which leave NaN out, do not overlap', async () => {
  const table = create('nan', { columns: { id: 'int', size: 'double' } });
  await table.append([
    { id: 1, size: 1 },
    { id: 2, size: Number.NaN },
  ]);
  await table.commit({ deletes: [await table.equalityDeletes([{ size: 9 }, { size: Number.NaN }])] });
  assert.is(await ids(table), '1');
});

test('an equality delete may have a key inside a struct', async () => {
  const table = create('nested-key', { columns: { id: 'int', key: { code: 'string' } } });
  await table.append([{ id: 1, key: { code: 'x' } }, { id: 2, key: { code: 'y' } }, { id: 3 }]);
  const code = table.fields[1].type.fields[0].id;
  await table.commit({ deletes: [await table.equalityDeletes([{ key: { code: 'y' } }], [code])] });
  assert.is(await ids(table), '1 3');
});

test('a deletion vector takes the place of position deletes, but not of equality deletes', async () => {
  const table = create('vector', { version: 3 });
  const [first] = await table.append(rowsOf('a', 1, 2, 3, 4));
  const [second] = await table.append(rowsOf('a', 5, 6));
  const positions = await table.positionDeletes([
    [first, [0]],
    [second, [0]],
  ]);
  await table.commit({ deletes: [positions, await table.equalityDeletes([{ id: 4 }])] });
  const vector = await table.deletionVector(first, [1]);
  await table.commit({ deletes: [vector] });
  assert.is(await ids(table), '1 3 6');

  const bytes = await get(vector.key);
  await put(vector.key, Buffer.from(bytes).fill(0xff, 20, 21));
  await fails(idsOf(table), '22P04', 'deletion vector', first.path, 'checksum');
  await put(vector.key, bytes);
  await table.commit({ deletes: [await table.deletionVector(first, [2])] });
  await fails(idsOf(table), '22P04', first.path, 'more than one deletion vector');
});

test.run();
