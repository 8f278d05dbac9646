// The scan that Iceberg and Delta share: deletes under every shortcut of the Parquet reader, sizes, shards and limits.
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import * as assert from 'uvu/assert';
import { deletedAmong, KeySetBuilder } from '../../dist/formats/parquet/key-set.js';
import { DeletedRows } from '../../dist/rows/deleted.js';
import { duckFile } from '../formats/parquet-files.js';
import { scansOf } from '../support/database.js';
import { IcebergWriter } from '../support/iceberg.js';
import { fails, proxy, put, remove, rows, sharedSession, startSidecar, value } from '../support/index.js';
import { test } from '../support/test.js';

const load = (table, more = '') => `s3file.iceberg_load('${table.path}'${more})`;
const range = (count, make = (index) => index) => Array.from({ length: count }, (_, index) => make(index));
const dataRequests = (table) => proxy.requests.filter(({ key }) => key?.startsWith(`${table.folder}/data/`));

async function existing(table, name, bytes, more) {
  return { path: await put(`${table.folder}/data/${name}`, bytes), size: bytes.length, ...more };
}

/** Each query reads `t`, which is a local table with the rows that are expected. */
async function sameAsLocal(from, queries) {
  for (const query of queries)
    assert.equal(await rows(query.replace('FROM t', `FROM ${from} t`)), await rows(query), query);
}

const LARGE_ROWS = 150_000;
const ROWS_IN_GROUP = 10_240;
const LARGE = `SELECT i::int AS id, (i / 4)::int % 1000 * 3 AS code, CASE WHEN i % 9 > 0 THEN 'n' || i % 7 END AS name
  FROM generate_series(0, ${LARGE_ROWS - 1}) g(i)`;

let largeTable;
/** Its one file has statistics, dictionaries and Bloom filters, and is read in several parts. `code` has been promoted. */
function large() {
  largeTable ??= (async () => {
    const columns = { id: 'int', code: 'int', name: 'string', region: 'string' };
    const table = new IcebergWriter('lake/scan/large', { columns, partitionBy: [['region', 'identity']] });
    const options = `ROW_GROUP_SIZE ${ROWS_IN_GROUP}, FIELD_IDS {id: 1, code: 2, name: 3}`;
    const { bytes } = await duckFile(LARGE.replace('i / 4', 'i // 4'), { options });
    const file = await existing(table, 'large.parquet', bytes, { rows: LARGE_ROWS, partition: ['north'] });
    await table.commit({ data: [file] });
    await table.alter((fields) => {
      fields[1].type = 'long';
    });
    // Both ends, and so the least and the greatest id, and one whole row group.
    const positions = [0, 1, 7, 8, ...range(ROWS_IN_GROUP, (at) => 3 * ROWS_IN_GROUP + at), LARGE_ROWS - 1];
    await table.commit({ deletes: [await table.positionDeletes([[file, positions]])] });
    const byKey = await table.equalityDeletes([
      { code: 2997n, region: 'north' },
      { code: 6n, region: 'north' },
    ]);
    await table.commit({ deletes: [byKey] });
    return table;
  })();
  return largeTable;
}

const POSITIONS_KEPT = `id NOT IN (0, 1, 7, 8, ${LARGE_ROWS - 1}) AND id / ${ROWS_IN_GROUP} <> 3`;
const createExpected = (kept) =>
  rows(`CREATE TEMP TABLE t AS SELECT id, code::bigint, name, text 'north' AS region FROM (${LARGE}) l WHERE ${kept}`);

const SHORTCUTS = [
  'SELECT count(*) FROM t',
  'SELECT count(name), min(id), max(id), max(code) FROM t',
  'SELECT region, count(*), min(region) FROM t GROUP BY 1',
  'SELECT name, sum(code) FROM t GROUP BY 1 ORDER BY 1',
  'SELECT * FROM t ORDER BY id LIMIT 3',
  'SELECT id FROM t ORDER BY id DESC LIMIT 1',
  'SELECT id FROM t WHERE id >= 30719 ORDER BY id LIMIT 3',
  'SELECT id FROM t WHERE code = 0 ORDER BY id',
  'SELECT count(*) FROM t WHERE code IN (6, 9, 10, 5000000000)',
  "SELECT count(*) FROM t WHERE name = 'n1' AND region = 'north'",
  "SELECT count(*) FROM t WHERE region <> 'north' OR id = 9",
  'SELECT id FROM t JOIN (VALUES (7), (9), (31000), (149998)) k(id) USING (id) ORDER BY 1',
];

test('counts, extremes, top-N and filters leave out rows that are deleted by position', async () => {
  const table = await large();
  await createExpected(POSITIONS_KEPT);
  await sameAsLocal(load(table, `, snapshot_id => ${table.snapshotIds[1]}`), SHORTCUTS);
});

test('they also leave out rows that are deleted by a key that the query does not read', async () => {
  await createExpected(`${POSITIONS_KEPT} AND code NOT IN (6, 2997)`);
  await sameAsLocal(load(await large()), SHORTCUTS);
});

test('deletes stay in step with row groups of odd sizes, and with pages that an index rules out', async () => {
  const properties = {
    'schema.name-mapping.default': '[{"field-id":1,"names":["id"]},{"field-id":2,"names":["key"]}]',
  };
  const table = new IcebergWriter('lake/scan/paged', { columns: { id: 'int', key: 'string' }, properties });
  const keyOf = (id) => (id % 101 ? `${'k'.repeat(id % 3 ? 1 : 200)}${id % 53}` : null);
  const columnData = [
    { name: 'id', type: 'INT32', data: range(9000) },
    { name: 'key', type: 'STRING', data: range(9000, keyOf), encoding: 'PLAIN' },
  ].map((column) => ({ ...column, columnIndex: true }));
  const bytes = parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED', pageSize: 2000, rowGroupSize: 4003 });
  const file = await existing(table, 'paged.parquet', Buffer.from(bytes), { rows: 9000 });
  await table.commit({ data: [file] });
  const positions = range(9000).filter((id) => (id * id) % 11 === 3);
  const keys = [null, keyOf(3), keyOf(4)];
  const byPosition = await table.positionDeletes([[file, positions]], { rowGroupSize: 500 });
  await table.commit({ deletes: [byPosition, await table.equalityDeletes(keys.map((key) => ({ key })))] });

  const kept = range(9000).filter((id) => (id * id) % 11 !== 3 && !keys.includes(keyOf(id)));
  for (const [from, to] of [
    [0, 9000],
    [3990, 4020],
    [4003, 8200],
    [7000, 7100],
  ]) {
    const found = await rows(`SELECT id, key FROM ${load(table)} WHERE id >= ${from} AND id < ${to}`);
    assert.equal(
      found,
      kept.filter((id) => id >= from && id < to).map((id) => [String(id), keyOf(id)]),
    );
  }
});

async function smallFiles(name, count, change = (file) => file) {
  const table = new IcebergWriter(`lake/scan/${name}`, { columns: { id: 'int' } });
  table.files = [];
  for (const id of range(count)) table.files.push(change(await table.dataFile([{ id }]), id));
  await table.commit({ data: table.files });
  return table;
}

test('a data file costs one GET if its recorded size is right, and is still read if that is wrong', async () => {
  const right = await smallFiles('right', 3);
  proxy.reset();
  assert.is(await value(`SELECT sum(id) FROM ${load(right)}`), '3');
  assert.equal(
    dataRequests(right).map(({ method }) => method),
    ['GET', 'GET', 'GET'],
  );

  const wrong = await smallFiles('wrong', 40, (file, id) => ({ ...file, size: [file.size, 9, 0, 5e6][id % 4] }));
  assert.equal((await rows(`SELECT id FROM ${load(wrong)}`)).flat(), range(40, String));
  assert.is(await value(`SELECT count(*) FROM ${load(wrong)} a JOIN ${load(wrong)} b USING (id)`), '40');
  remove(wrong.files[20].key);
  await fails(`SELECT count(*) FROM ${load(wrong)}`, '58P01', wrong.files[20].path, 'metadata names it');
});

test('a file with another number of rows than the metadata says is refused', async () => {
  const table = await smallFiles('miscounted', 1, (file) => ({ ...file, rows: 2 }));
  await fails(`SELECT count(*) FROM ${load(table)}`, '22P04', table.files[0].path, 'has 1 rows', 'says 2');
});

test('a LIMIT fetches no more files than it needs, and EXPLAIN shows the snapshot and the files kept', async () => {
  const table = await smallFiles('limit', 6);
  proxy.reset();
  assert.equal(await rows(`SELECT id FROM ${load(table)} LIMIT 2`), [['0'], ['1']]);
  assert.is(dataRequests(table).length, 2);
  const [scan] = await scansOf(await sharedSession(), `SELECT * FROM ${load(table)} WHERE id > 3`, 'ANALYZE');
  assert.equal([scan.Snapshot, scan['Data Files']], [`${table.snapshotIds[0]} of 2024-01-02T00:00:00.000Z`, '2 of 6']);
});

test('shards give every row once, even if their filters differ', async () => {
  const table = await smallFiles('shards', 12);
  const shard = (index, where = 'true') =>
    rows(`SELECT id FROM ${load(table, `, shard => '${index}/3'`)} WHERE ${where}`);
  const shards = [await shard(1), await shard(2), await shard(3)];
  assert.equal(
    shards.flat(2).sort((a, b) => a - b),
    range(12, String),
  );
  assert.ok(shards.every(({ length }) => length < 12));
  assert.equal(
    await shard(2, 'id >= 5'),
    shards[1].filter(([id]) => id >= 5),
  );
});

test('shards divide a large file among them, each with its deletes', async () => {
  const sidecar = await startSidecar({ args: ['--split-bytes', 16_384] });
  await createExpected(`${POSITIONS_KEPT} AND code NOT IN (6, 2997)`);
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  const table = await large();
  const shards = [1, 2].map((index) => `SELECT count(*), sum(id) FROM ${load(table, `, shard => '${index}/2'`)}`);
  assert.equal(
    await rows(`SELECT sum(count), sum(sum), bool_and(count > 0) FROM (${shards.join(' UNION ALL ')}) s`),
    await rows('SELECT count(*), sum(id), true FROM t'),
  );
  await sidecar.stop();
});

test('deleted positions give the same bitmap in any order, whether they are few or many', () => {
  const positions = fc
    .integer({ min: 1, max: 200_000 })
    .chain((most) => fc.array(fc.nat(most), { maxLength: 2000, size: 'max' }));
  const property = fc.property(positions, fc.option(fc.nat(200_000), { nil: undefined }), (all, count) => {
    let charged = 0;
    const deleted = new DeletedRows('file', count, (bytes) => {
      charged += bytes;
    });
    const within = all.filter((position) => count === undefined || position < count);
    const expected = new Uint8Array((Math.max(-8, ...within) >> 3) + 1);
    for (const position of within) expected[position >> 3] |= 1 << (position & 7);
    for (const position of all) deleted.add(position);
    assert.ok(Buffer.from(expected).equals(deleted.bits));
    assert.is(charged, deleted.heldBytes);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a bigint key is found in plain pages, in a dictionary and among NULLs, however its delete file stores it', async () => {
  const table = new IcebergWriter('lake/scan/long-keys', { columns: { n: 'int', key: 'long' } });
  const keys = ['i * 3000000000', 'i % 50 * 3000000000', 'CASE WHEN i % 5 > 0 THEN -i END'];
  const queries = keys.map((key) => `SELECT i::int AS n, (${key})::bigint AS key FROM generate_series(1, 9000) g(i)`);
  const data = [];
  for (const [at, query] of queries.entries()) {
    const { bytes } = await duckFile(query, { options: 'ROW_GROUP_SIZE 4096, FIELD_IDS {n: 1, key: 2}' });
    data.push(await existing(table, `${at}.parquet`, bytes, { rows: 9000 }));
  }
  await table.commit({ data });
  const [plain, repeated] = [[6_000_000_000n, 26_997_000_000_000n, -4099n], Array(40).fill(21_000_000_000n)];
  const deletes = [];
  for (const some of [plain, repeated, [null, -1n]])
    deletes.push(await table.equalityDeletes(some.map((key) => ({ key }))));
  await table.commit({ deletes });
  await rows(
    `CREATE TEMP TABLE t AS SELECT * FROM (${queries.join(' UNION ALL ')}) u WHERE key NOT IN (${plain}, ${repeated[0]}, -1)`,
  );
  await sameAsLocal(load(table), ['SELECT count(*), sum(n), sum(key) FROM t']);
});

test('a key counts only for the delete files that have it, and keys past the limit are refused', async () => {
  /** Rows of one field, whose hashes often clash. */
  const keysOf = (numbers) => ({
    hashes: Int32Array.from(numbers, (number) => number % 1000),
    key: Buffer.of(4 + 1, 0, 0, 0, 0),
    keyOf(row) {
      return this.key.writeInt32LE(numbers[row], 1);
    },
  });
  const builder = new KeySetBuilder(1, 300, 200_000, () => {});
  const inFile = (file) => range(20, (at) => (file * 20 + at) % 1500);
  for (const file of range(300)) builder.add(keysOf(inFile(file)), 20, file);
  const set = await builder.finish(() => {});
  assert.equal(
    deletedAmong(keysOf(range(2000)), 2000, set, [255, 257]).sort((a, b) => a - b),
    [...inFile(255), ...inFile(256)],
  );
  assert.throws(
    () => builder.add(keysOf(range(5000)), 5000, 0),
    ({ sqlstate }) => sqlstate === '54000',
  );
});

test.run();
