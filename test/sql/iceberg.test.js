// Finding an Iceberg table's metadata, choosing a snapshot, and finding its files.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { IcebergWriter } from '../support/iceberg.js';
import { connect, fails, get, keys, proxy, put, remove, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const load = (path, more = '') => `s3file.iceberg_load('${path}'${more && `, ${more}`})`;
const idsOf = (path, more) => `SELECT string_agg(id::text, ' ' ORDER BY id) FROM ${load(path, more)}`;
const ids = (path, more) => value(idsOf(path, more));

/** A table whose commit number `n` adds the id `n`, on 1 January 2024 plus `n` days. */
async function counting(name, commits, options) {
  const table = new IcebergWriter(`iceberg-finding/${name}`, { columns: { id: 'int' }, ...options });
  for (let id = 1; id <= commits; id++) await table.append([{ id }]);
  return table;
}

test('a table is read by its folder, its metadata folder or one metadata file, in each format version', async () => {
  for (const version of [1, 2, 3]) {
    const { path } = await counting(`version-${version}`, 2, { version });
    for (const each of [path, path.slice(0, -1), `${path}metadata/`]) assert.is(await ids(each), '1 2');
    assert.is(await ids(`${path}metadata/v1.metadata.json`), '1');
  }
});

test('a table with no snapshot has its columns and no rows', async () => {
  const table = await counting('empty', 0);
  await table.save();
  assert.equal(await rows(`SELECT name, type FROM s3file.iceberg_describe('${table.path}')`), [['id', 'integer']]);
  assert.is(await value(`SELECT count(*) FROM ${load(table.path)}`), '0');
  await fails(idsOf(table.path, `as_of => '2030-01-01'`), '22023', 'no snapshots');
});

test('the version hint decides, as a number or a name, and a notice tells of a later version', async () => {
  const { path } = await counting('hint', 3);
  const hinted = async (hint) => {
    await put(`${path}metadata/version-hint.text`, hint);
    return ids(path);
  };
  for (const hint of ['2', '\ufeff2\r\n', 'v2', 'v2.metadata.json']) assert.is(await hinted(hint), '1 2', hint);
  assert.is(await hinted(''), '1 2 3');

  const session = await connect();
  await hinted('3');
  await session.rows(idsOf(path));
  assert.equal(session.notices, []);
  await hinted('2');
  await session.rows(idsOf(path));
  assert.match(session.notices[0].message, 'although v3.metadata.json exists');
  await session.end();

  await put(`${path}metadata/version-hint.text`, '9');
  await fails(idsOf(path), '58P01', 'version-hint.text', '"9"');
});

test('a table with a version hint is read without permission to list', async () => {
  const { path } = await counting('no-listing', 2);
  proxy.rule(({ key }) => !keys(key).includes(key) && { status: 403, code: 'AccessDenied' });
  assert.is(await ids(path), '1 2');
});

test('without a hint the highest version is read, by number and not by name', async () => {
  const table = await counting('newest', 2);
  const { path } = table;
  remove(`${path}metadata/version-hint.text`);
  await table.append([{ id: 3 }]);
  remove(`${path}metadata/version-hint.text`);
  await put(`${path}metadata/v10.metadata.json`, await get(table.metadataPath));
  remove(table.metadataPath);
  await put(`${path}metadata/0f0e8c1a-1111-4222-8333-444455556666.metadata.json`, 'left by a commit that failed');
  assert.is(await ids(path), '1 2 3');
  assert.is(await ids((await counting('catalog-names', 2, { hint: false })).path), '1 2');
});

test('an ambiguous newest file is refused, with the names of the rivals', async () => {
  for (const [index, rival] of ['00002-other', 'v1', 'final'].entries()) {
    const table = await counting(`ambiguous-${index}`, 2, { hint: false });
    await put(`${table.path}metadata/${rival}.metadata.json`, table.metadataText());
    await fails(idsOf(table.path), '55000', 'ambiguous', `${rival}.metadata.json`);
    assert.is(await ids(table.metadataPath), '1 2');
  }
});

test('a table that was made again over a longer-lived one is not mistaken for it', async () => {
  const table = await counting('made-again', 3, { hint: false });
  const rival = `${table.path}metadata/00001-again.metadata.json`;
  await put(rival, '');
  assert.is(await ids(table.path), '1 2 3');
  table.metadata['last-updated-ms'] -= 1;
  await put(rival, table.metadataText());
  assert.is(await ids(table.path), '1 2 3');
  table.metadata['last-updated-ms'] += 2;
  await put(rival, table.metadataText());
  await fails(idsOf(table.path), '55000', 'ambiguous', '00001-again');
});

test('metadata may be gzipped under either name, start with a byte-order mark, or be large', async () => {
  const table = await counting('gzip', 1);
  remove(table.metadataPath);
  for (const name of ['v1.gz.metadata.json', 'v1.metadata.json.gz']) {
    const path = await put(`${table.path}metadata/${name}`, gzipSync(`\ufeff${table.metadataText()}`));
    assert.equal([await ids(table.path), await ids(path)], ['1', '1']);
    remove(path);
  }
  table.metadata.properties.comment = '"1234567890123456789\\'.repeat(50_000);
  await table.save();
  assert.is(await ids(table.path), '1');
  const cut = await put(`${table.path}metadata/cut.metadata.json`, table.metadataText().slice(0, -1));
  await fails(idsOf(cut), '22P04', 'cut.metadata.json', 'not JSON');
});

test('snapshot_id tells apart ids that are one double', async () => {
  const { path, snapshotIds } = await counting('by-id', 3);
  assert.is(new Set(snapshotIds.map(Number)).size, 1);
  assert.is(await ids(path, `snapshot_id => ${snapshotIds[0]}`), '1');
  assert.is(await ids(path, `snapshot_id => ${snapshotIds[1]}`), '1 2');
  await fails(idsOf(path, `snapshot_id => ${snapshotIds[2] + 1n}`), '22023', `no snapshot ${snapshotIds[2] + 1n}`);
});

test('as_of follows the snapshot log, through a rollback and an expiry', async () => {
  const table = await counting('as-of', 3);
  const { path, metadata, snapshotIds } = table;
  metadata['current-snapshot-id'] = snapshotIds[0];
  metadata['snapshot-log'].push({ 'snapshot-id': snapshotIds[0], 'timestamp-ms': Date.UTC(2024, 1, 1) });
  await table.save();
  const asOf = (time) => `as_of => '${time}+00'`;
  assert.is(await ids(path), '1');
  assert.is(await ids(path, asOf('2024-01-02 23:59:59.999')), '1');
  assert.is(await ids(path, asOf('2024-01-03 00:00')), '1 2');
  assert.is(await ids(path, asOf('2024-01-31 00:00')), '1 2 3');
  assert.is(await ids(path, asOf('2024-02-02 00:00')), '1');
  await fails(idsOf(path, asOf('2024-01-01 00:00')), '22023', 'history starts at 2024-01-02');

  metadata.snapshots.splice(1, 1);
  await table.save();
  await fails(idsOf(path, asOf('2024-01-03 12:00')), '22023', String(snapshotIds[1]), 'expired');
});

test('early version 1 metadata has one schema, one spec, no log, and manifests in place of a list', async () => {
  const table = await counting('inline', 2, { version: 1, partitionBy: [['id', 'identity']] });
  const { schemas, snapshots, location, 'partition-specs': specs } = table.metadata;
  for (const [index, snapshot] of snapshots.entries()) {
    snapshot.manifests = table.manifests.slice(0, index + 1).map(({ manifest_path }) => manifest_path);
    snapshot['manifest-list'] = undefined;
  }
  const early = { schema: { fields: schemas[0].fields }, 'partition-spec': specs[0].fields, location, snapshots };
  table.metadata = { 'format-version': 1, 'current-snapshot-id': table.snapshotIds[1], ...early };
  await table.save();
  assert.is(await ids(table.path), '1 2');
  assert.is(await ids(table.path, `as_of => '2024-01-02 12:00+00'`), '1');
  assert.is(await value(`${idsOf(table.path)} WHERE id = 2`), '2');
});

test('a copied table is read where it now is, with its position deletes', async () => {
  const places = [
    's3://elsewhere/t',
    's3a://mybucket/iceberg-finding/gone/',
    'file:///tmp/w/t',
    'hdfs://node:8020/t',
    './t',
  ];
  for (const [index, location] of places.entries()) {
    const table = await counting(`copy-${index}`, 0, { location });
    const [file] = await table.append([{ id: 1 }, { id: 2 }]);
    await table.commit({ deletes: [await table.positionDeletes([[file, [0]]])] });
    assert.is(await ids(table.path), '2', location);
  }
  const table = await counting('copy-corrected', 1, { location: 'file:/tmp/w/t' });
  table.metadata.location = table.path;
  await table.save();
  assert.is(await ids(table.path), '1');
});

test('files outside the table, and metadata that is kept apart from it, are not rebased', async () => {
  const other = await counting('imported from %41+', 0);
  const imported = await other.dataFile([{ id: 7 }]);
  const copy = await counting('importing', 1, { location: 's3://mybucket/iceberg-finding/import' });
  await copy.commit({ data: [{ ...imported, path: imported.path.replace('s3:', 's3a:') }] });
  assert.is(await ids(copy.path), '1 7');

  const table = await counting('apart', 1, {
    properties: { 'write.metadata.path': 's3://mybucket/iceberg-finding/kept/metadata' },
  });
  await put('iceberg-finding/kept/metadata/v1.metadata.json', table.metadataText());
  assert.is(await ids('s3://mybucket/iceberg-finding/kept/'), '1');
});

test('metadata may lie further down than metadata/, in the original and in a copy', async () => {
  for (const [name, location] of [
    ['deep', 's3://mybucket/iceberg-finding/deep'],
    ['deep-copy', 's3://elsewhere/t'],
  ]) {
    const table = await counting(`${name}/_iceberg`, 0, { location: `${location}/_iceberg` });
    const file = await (await counting(name, 0, { location })).dataFile([{ id: 5 }]);
    await table.commit({ data: [file] });
    table.metadata.location = location;
    await table.save();
    assert.is(await ids(table.path), '5', name);
  }
});

test('recorded sizes may be wrong, and entries that were deleted are not read', async () => {
  const table = await counting('sizes', 1);
  table.manifests[0].manifest_length += 100;
  const [kept, gone] = [await table.dataFile([{ id: 2 }]), await table.dataFile([{ id: 3 }])];
  remove(gone.key);
  await table.commit({
    data: [
      { ...kept, size: 20 },
      { ...gone, status: 2 },
    ],
  });
  assert.is(await ids(table.path), '1 2');
});

test('every file that the metadata names must be inside the scope', async () => {
  const outside = await counting('outside', 1, { version: 3 });
  const changes = {
    data: async (table) => table.commit({ data: [await outside.dataFile([{ id: 9 }])] }),
    dots: async (table, file) =>
      table.commit({ data: [{ ...file, path: `${table.path}../../outside/data/00001.parquet` }] }),
    positions: async (table, file) => table.commit({ deletes: [await outside.positionDeletes([[file, [0]]])] }),
    vector: async (table, file) => table.commit({ deletes: [await outside.deletionVector(file, [0])] }),
    equality: async (table) => table.commit({ deletes: [await outside.equalityDeletes([{ id: 1 }])] }),
    manifest: (table) => table.commit({ data: table.manifests.push(...outside.manifests) && [] }),
    list(table) {
      table.metadata.snapshots[0]['manifest-list'] = outside.metadata.snapshots[0]['manifest-list'];
      return table.save();
    },
  };
  const admin = await ownDatabase();
  const reader = await admin.login('iceberg_reader');
  await admin.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/iceberg-finding/scoped/');
    GRANT USAGE ON FOREIGN SERVER lake TO iceberg_reader`);
  for (const [name, change] of Object.entries(changes)) {
    const table = await counting(`scoped/${name}`, 0, { version: 3 });
    const [file] = await table.append([{ id: 1 }]);
    assert.is(await reader.value(idsOf(table.path)), '1');
    await change(table, file);
    await reader.fails(idsOf(table.path), '42501', 'outside/');
  }
  assert.not(proxy.requests.some(({ key }) => key?.includes('outside')));
  await admin.close();
});

test.run();
