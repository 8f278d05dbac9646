// Iceberg tables that are damaged, or that use what we do not implement.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { memory } from '../../dist/engine/budget.js';
import { Held } from '../../dist/sources/iceberg/held.js';
import { parseMetadata } from '../../dist/sources/iceberg/metadata.js';
import { SYNC } from '../support/avro.js';
import { IcebergWriter } from '../support/iceberg.js';
import { fails, get, proxy, put, remove, rows, value } from '../support/index.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const sumOf = ({ path }) => `SELECT sum(id) FROM s3file.iceberg_load('${path}')`;

async function create(name, options) {
  const table = new IcebergWriter(`iceberg-damage/${name}`, { columns: { id: 'int' }, version: 3, ...options });
  const [file] = await table.append([{ id: 1 }, { id: 2 }]);
  return { table, file };
}

test('a folder that holds no table, and a missing metadata file, are named', async () => {
  await put('iceberg-damage/plain/a.csv', 'id\n1\n');
  await fails(
    sumOf({ path: 's3://mybucket/iceberg-damage/plain' }),
    '58P01',
    'no Iceberg table at s3://mybucket/iceberg-damage/plain/',
  );
  await fails(sumOf({ path: 's3://mybucket/iceberg-damage/v1.metadata.json' }), '58P01', 'v1.metadata.json');
});

test('a missing file of any kind is an error that names it', async () => {
  const { table, file } = await create('missing');
  const [other] = await table.append([{ id: 4 }, { id: 8 }, { id: 16 }]);
  const deletes = [
    await table.positionDeletes([[file, [0]]]),
    await table.deletionVector(other, [0]),
    await table.equalityDeletes([{ id: 8 }]),
  ];
  await table.commit({ deletes });
  for (const key of [table.listKey, ...[...table.manifests, file, ...deletes].map((each) => each.key)]) {
    const bytes = await get(key);
    remove(key);
    await fails(sumOf(table), '58P01', key);
    await put(key, bytes);
  }
  assert.is(await value(sumOf(table)), '18');
});

test('a manifest or a list that ends after a whole block is not taken to be complete', async () => {
  const { table, file } = await create('cut');
  await table.commit({
    data: Array.from({ length: 150 }, (_, at) => ({ ...file, path: `${file.path}${at}` })),
    replace: true,
  });
  const cut = async (key, blocks) => {
    const bytes = await get(key);
    let end = 0;
    for (let left = blocks; left >= 0; left--) end = bytes.indexOf(SYNC, end) + SYNC.length;
    await put(key, bytes.subarray(0, end));
  };
  await cut(table.manifests[0].key, 1);
  await fails(`${sumOf(table)} WHERE id > 5`, '22P04', table.manifests[0].key, '100 of its 150 files');
  await cut(table.listKey, 0);
  await fails(sumOf(table), '22P04', table.listKey, 'lists no manifests');
});

test('Avro, ORC, encrypted and foreign files fail the queries that need them, by name', async () => {
  const changes = [
    [{ format: 'avro' }, '"AVRO"'],
    [{ format: 'ORC' }, '"ORC"'],
    [{ entry: { key_metadata: Buffer.from('key') } }, 'encryption'],
    [{ path: 'gs://bucket/a.parquet' }, 'not in S3'],
  ];
  for (const [index, [change, words]] of changes.entries()) {
    for (const kind of ['data', 'deletes']) {
      const { table } = await create(`unreadable-${kind}-${index}`);
      const [other] = await table.append([{ id: 4 }]);
      const file = {
        ...(await (kind === 'data' ? table.dataFile([{ id: 8 }]) : table.positionDeletes([[other, [0]]]))),
        ...change,
      };
      await table.commit({ [kind]: [file] });
      await fails(sumOf(table), '0A000', file.path, words);
      assert.is(await value(`${sumOf(table)} WHERE id < 3`), '3');
    }
  }
});

test('what is wrong with a metadata file is named', async () => {
  const changes = [
    [(json) => Object.assign(json, { 'format-version': 4 }), '0A000', 'format version 4'],
    [(json) => Object.assign(json, { 'view-uuid': 'a' }), '0A000', 'Iceberg view'],
    [(json) => Object.assign(json.snapshots[0], { 'key-id': 'k' }), '0A000', 'encryption'],
    [(json) => Object.assign(json, { 'current-snapshot-id': 5 }), '22P04', 'current snapshot, 5'],
    [(json) => Object.assign(json, { 'current-schema-id': 5 }), '22P04', 'current schema, 5'],
    [(json) => Object.assign(json.snapshots[0], { 'manifest-list': null }), '22P04', 'no manifest list'],
    [(json) => Object.assign(json.snapshots[0], { 'timestamp-ms': 'x' }), '22P04', 'snapshots.0.timestamp-ms'],
    [(json) => json.schemas[0].fields.push({ id: 1, name: 'b', type: 'int' }), '22P04', 'have the id 1'],
    [(json) => Object.assign(json.properties, { 'schema.name-mapping.default': '[' }), '22P04', 'name mapping'],
  ];
  for (const [index, [change, sqlstate, words]] of changes.entries()) {
    const { table } = await create(`metadata-${index}`);
    change(table.metadata);
    await table.save();
    await fails(sumOf(table), sqlstate, table.metadataPath, words);
  }
});

test('metadata that decompresses past the limit is refused', async () => {
  const member = gzipSync(Buffer.alloc(2 ** 20, ' '));
  const path = await put('iceberg-damage/large/v1.gz.metadata.json', Buffer.concat(Array(129).fill(member)));
  await fails(sumOf({ path }), '54000', path, '128 MB');
});

test('metadata with too many JSON values is refused', () => {
  assert.throws(
    () => parseMetadata(`[${'0,'.repeat(10_000_000)}0]`, 's3://lake/v1.metadata.json'),
    ({ sqlstate, message }) => sqlstate === '54000' && /v1.metadata.json .* 10000000 JSON values/.test(message),
  );
});

test('a manifest past the limit is refused before it is fetched', async () => {
  const { table } = await create('large-manifest');
  const [{ key }] = table.manifests;
  table.manifests[0].manifest_length = 2 ** 28;
  await table.commit({});
  proxy.rule((request) => request.key === key && { headers: { 'content-length': String(2 ** 28) } });
  await fails(sumOf(table), '54000', key, '128 MB');
  assert.equal(proxy.gets(key), []);
});

test('decoded manifests count against the memory budget, up to their limit', () => {
  const [held, free] = [new Held('s3://lake/v1.metadata.json'), memory.free];
  held.add(512 * 2 ** 20);
  assert.is(free - memory.free, 512 * 2 ** 20);
  assert.throws(
    () => held.add(1),
    ({ sqlstate, message }) => sqlstate === '54000' && /v1.metadata.json .* 512 MB/.test(message),
  );
  held.release();
  assert.is(memory.free, free);
});

test('metadata that nests very deep is refused, whichever thread parses it', async () => {
  const { table } = await create('deep');
  for (const [depth, sqlstate] of [
    [200, '22P04'],
    [20_000, '54000'],
  ]) {
    const type = `${'{"type":"list","element-id":0,"element":'.repeat(depth)}"int"${'}'.repeat(depth)}`;
    let id = 1;
    const numbered = type.replaceAll(':0,', () => `:${++id},`);
    await put(table.metadataPath, table.metadataText().replace('"int"', numbered));
    await fails(sumOf(table), sqlstate, /nest(ed|ing)/);
  }
});

/** Each value in the JSON, as its container and its key. */
const placesIn = (json) =>
  json instanceof Object ? Object.keys(json).flatMap((key) => [[json, key], ...placesIn(json[key])]) : [];
const JSON_VALUES = [
  undefined,
  null,
  -1,
  0,
  2,
  1e300,
  2n ** 64n,
  '',
  'x',
  'long',
  'bucket[0]',
  'hour',
  [],
  [null],
  {},
  true,
];
const AVRO_TOKENS = ['\0', '\x01', '\x02', '\x04', Buffer.alloc(9, 0xff), 'long', 'null'];

test('damaged metadata gives rows or a clear error, and never an internal one', async () => {
  const columns = { id: 'int', day: 'date', name: 'string', tags: [{ size: 'decimal(5,1)' }] };
  const partitionBy = [
    ['day', 'month'],
    ['name', 'identity'],
    ['id', 'truncate[100]'],
  ];
  const { table, file } = await create('fuzz', { columns, partitionBy, codec: 'null' });
  const [other] = await table.append([{ id: 3, day: 5, name: 'a', tags: [{}] }]);
  const deletes = [
    await table.deletionVector(file, [0]),
    await table.positionDeletes([[other, [5]]]),
    await table.equalityDeletes([{ id: 2 }]),
  ];
  await table.commit({ deletes });
  const { metadata } = table;
  const query = `SELECT * FROM s3file.iceberg_load('${table.path}') WHERE id > 0 OR name = 'a' OR day > '2000-01-01'`;
  assert.is((await rows(query)).length, 1);

  let refused = 0;
  for (let seed = 0; seed < runs(30); seed++) {
    const random = seeded(seed);
    const key = random.pick([
      table.metadataPath,
      table.metadataPath,
      table.listKey,
      ...table.manifests.map((each) => each.key),
    ]);
    const bytes = await get(key);
    if (key === table.metadataPath) {
      table.metadata = structuredClone(metadata);
      const [container, name] = random.pick(placesIn(table.metadata));
      container[name] = random.pick(JSON_VALUES);
      await put(key, table.metadataText());
    } else {
      // Most of a small Avro file is its schema, so the records get changes of their own.
      const start = random(3) > 0 ? bytes.indexOf(SYNC) + SYNC.length : 0;
      const changed = mutate(bytes.subarray(start), random, AVRO_TOKENS, { keepLength: random(4) > 0 });
      await put(key, Buffer.concat([bytes.subarray(0, start), changed]));
    }
    await rows(query).catch(({ code, message }) => {
      refused++;
      assert.match(code, /^(22...|0A000|42703|42883|54000|58P01)$/, `seed ${seed}: ${code} ${message}`);
    });
    await put(key, bytes);
  }
  assert.ok(refused > runs(30) / 5, `only ${refused} of the changes were noticed`);
});

test.run();
