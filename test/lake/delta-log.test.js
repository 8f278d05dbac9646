// Which files a version of a Delta table has: commits, checkpoints, time travel, and logs that cannot be read.
import * as assert from 'uvu/assert';
import { LIMITS } from '../../dist/limits.js';
import { ownDatabase } from '../support/database.js';
import { createDelta } from '../support/delta.js';
import { parquetOf, struct } from '../support/delta-types.js';
import { fails, get, proxy, put, remove, rows, s3, startSidecar, value } from '../support/index.js';
import { test } from '../support/test.js';

const create = (name, options) => createDelta(put, `delta-log/${name}`, { id: 'long' }, options);
const records = (...all) => all.map((id) => ({ id }));
const query = ({ path }, more = '') =>
  `SELECT string_agg(id::text, ' ' ORDER BY id) FROM s3file.delta_load('${path}'${more && `, ${more}`})`;
const ids = (table, more) => value(query(table, more));
const removeCommits = (table, ...versions) => versions.map((version) => remove(table.logKey(version)));
const storedAt = (table, version, time) =>
  Object.assign(s3.bucket.find(table.logKey(version)), { modified: new Date(time) });

test('every version has the files that were added and not removed by then', async () => {
  const table = await create('versions');
  const first = await table.append(records(1, 2));
  await table.append(records(3));
  await table.commit(table.remove(first));
  await table.commit(first);
  await table.commit(first, { txn: { appId: 'a', version: 1 } }, { cdc: { path: 'none' } }, { novelty: {} });
  await table.commit(table.remove(first), first);
  const seen = [];
  for (let version = 0; version <= table.version; version++) seen.push(await ids(table, `version => ${version}`));
  assert.equal(seen, [null, '1 2', '1 2 3', '3', '1 2 3', '1 2 3', '1 2 3']);
  assert.is(await ids({ path: table.path.slice(0, -1) }), '1 2 3');
  await fails(query(table, 'version => 7'), '22023', 'no version 7', 'latest version is 6');
  await fails(query(table, 'version => -1'), '22023', '0 or more');
});

test('a path is decoded once, and names one file however it is spelled', async () => {
  const table = await create('paths');
  await table.append(records(1), 'a b+c/%41 é#.parquet');
  const { add } = await table.append(records(2), 'x y.parquet');
  assert.is(await ids(table), '1 2');
  await table.commit({ remove: { path: `${table.path.replace('s3:', 's3a:')}%78%20y.parquet` } });
  assert.is(await ids(table), '1');
  await table.commit({ add: { ...add, path: `/${table.folder}/${add.path}`, size: 7 } });
  assert.is(await ids(table), '1 2');
});

const CHECKPOINTS = {
  classic: {},
  'multi-part': { parts: 3 },
  'classic-with-sidecars': { sidecars: 2 },
  json: { uuid: 'json' },
  'json-with-sidecars': { uuid: 'json', sidecars: 2 },
  parquet: { uuid: 'parquet' },
  'parquet-with-sidecars': { uuid: 'parquet', sidecars: 3, statsAsStruct: true },
};

for (const [kind, options] of Object.entries(CHECKPOINTS)) {
  test(`a checkpoint stands for the commits before it: ${kind}`, async () => {
    const table = await create(kind);
    const adds = [];
    for (const id of [10, 20, 30, 40]) adds.push(await table.write(records(id, id + 1)));
    await table.commit(adds);
    const [removal, thinned] = await table.deleteRows(adds[1], [0]);
    await table.commit(table.remove(adds[0]), removal, thinned);
    const [key] = await table.checkpoint(options);
    removeCommits(table, 0, 1, 2);
    const bytes = await get(key);
    await table.commit({ commitInfo: {} });
    remove(key);
    await fails(query(table), '58P01', options.sidecars ? key : 'version 0 is missing');
    await put(key, bytes);
    assert.is(await ids(table), '21 30 31 40 41');
    await table.commit(table.remove(thinned), await table.deleteRows(adds[2], [1]), await table.write(records(50)));
    assert.is(await ids(table), '30 40 41 50');
    await fails(query(table, 'version => 1'), '58P01', 'version 0 is missing');
  });
}

test('_last_checkpoint shortens the listing, and one that is wrong changes nothing', async () => {
  const table = await create('hint');
  await table.append(records(1));
  await table.checkpoint();
  await table.append(records(2));
  assert.is(await ids(table), '1 2');
  const listings = proxy.requests.filter(({ query }) => query.prefix?.endsWith('_delta_log/'));
  assert.ok(listings.some(({ query }) => query['start-after']?.endsWith('01')));

  const [part] = await table.checkpoint({ parts: 2 });
  remove(part);
  await put(table.logKey(2, 'checkpoint.parquet'), '');
  await put(table.logKey(3, '6a1f.json'), 'not a commit');
  await put(`${table.folder}/_delta_log/_staged_commits/00000000000000000003.json`, 'not a commit');
  for (const hint of ['', '{"vers', 'null', '{"version":2,"parts":2}', '{"version":99}', '{"version":"1"}']) {
    await table.put('_delta_log/_last_checkpoint', hint);
    assert.is(await ids(table), '1 2', hint);
  }
});

test('a compaction takes the place of its commits, for the versions that include them all', async () => {
  const table = await create('compacted');
  const [first, second] = [await table.append(records(1)), await table.append(records(2))];
  const third = await table.write(records(3));
  await table.commit(table.remove(first), table.remove(second), third);
  const actions = [third, table.remove(second), table.remove(first)].map((action) => JSON.stringify(action));
  await put(table.logKey(2, '00000000000000000003.compacted.json'), actions.join('\n'));
  assert.is(await ids(table), '3');
  assert.equal([...proxy.gets(table.logKey(2)), ...proxy.gets(table.logKey(3))], []);
  assert.is(await ids(table, 'version => 2'), '1 2');
});

test('a gap, a missing file or a damaged commit is an error that names it', async () => {
  const table = await create('gap');
  const { add } = await table.append(records(1));
  await table.append(records(2));
  await table.append(records(3));
  const commit = String(await get(table.logKey(2)));
  removeCommits(table, 2);
  await fails(query(table), '58P01', 'version 2 is missing', table.logKey(2));
  assert.is(await ids(table, 'version => 1'), '1');

  const damage = {
    'line 2 of': commit.slice(0, -20),
    'add.path': '{"add":{"path":7}}',
    'it is empty': '',
    'not an action': '[]',
    'more than once': [{ add }, (await table.deleteRows({ add }, [0]))[1]]
      .map((each) => JSON.stringify(each))
      .join('\n'),
    'both adds and removes': `${JSON.stringify({ add })}\n${JSON.stringify(table.remove({ add }))}`,
  };
  for (const [words, text] of Object.entries(damage)) {
    await put(table.logKey(2), text);
    await fails(query(table), '22P04', table.logKey(2), words);
  }
  await put(table.logKey(2), `\ufeff${commit.replaceAll('\n', '\r\n\r\n')}`);
  assert.is(await ids(table), '1 2 3');
  remove(`${table.folder}/${add.path}`);
  await fails(query(table), '58P01', add.path);
  await fails(query({ path: 's3://mybucket/delta-log/nothing/' }), '58P01', 'not a Delta table', '_delta_log');
});

test('a table may have had no schema at first, and a checkpoint may have structs of NULLs', async () => {
  const table = await create('late-schema');
  await table.commit({ metaData: { ...table.metaData().metaData, schemaString: undefined } });
  await fails(query(table), '55000', 'no schema');
  const { add } = await table.write(records(1));
  await table.commit(table.metaData(), { add });
  assert.is(await ids(table), '1');
  const columns = struct({
    add: struct({ path: 'string' }),
    metaData: struct({ schemaString: 'string' }),
    protocol: struct({ minReaderVersion: 'integer' }),
  });
  const actions = [{ add }, table.metaData(), { protocol: { minReaderVersion: 1 } }];
  const padded = actions.map((action) => ({ add: {}, metaData: {}, protocol: {}, ...action }));
  await put(table.logKey(2, 'checkpoint.parquet'), parquetOf(columns.fields, padded));
  assert.is(await ids(table), '1');
});

test('a commit is read in ranges, whatever lines they cut', async () => {
  const table = await create('long');
  const adds = [await table.write(records(1)), await table.write(records(2)), await table.write(records(3))];
  await table.commit(adds.map(({ add }) => ({ add: { ...add, tags: { note: 'é'.repeat(1_500_000) } } })));
  assert.is(await ids(table), '1 2 3');
});

test('what a reader must know and we do not is refused by name, from the version that brings it', async () => {
  const table = await create('protocol');
  await table.append(records(1));
  const metaData = (more) => ({ metaData: { ...table.metaData().metaData, ...more } });
  const needing = (...readerFeatures) => ({ protocol: { minReaderVersion: 3, readerFeatures } });
  const refusals = {
    'reader version 4': [{ protocol: { minReaderVersion: 4 } }],
    '"teleportation"': [needing('deletionVectors', 'teleportation')],
    'catalog-managed commits ("catalogManaged")': [needing('catalogManaged')],
    'catalog-managed commits': [
      needing(),
      metaData({ configuration: { 'delta.coordinatedCommits.commitCoordinator-preview': 'dynamodb' } }),
    ],
    '"orc"': [metaData({ format: { provider: 'orc' } })],
  };
  for (const [words, actions] of Object.entries(refusals)) {
    await table.commit(actions);
    await fails(query(table), '0A000', words);
  }
  assert.is(await ids(table, 'version => 1'), '1');
  await table.commit({ protocol: { minReaderVersion: 1, writerFeatures: ['teleportation'] } }, metaData());
  assert.is(await ids(table), '1');
});

test('as_of goes by when the commits were stored, which the history shows', async () => {
  const table = await create('stored');
  for (const id of [1, 2, 3, 4]) await table.append(records(id));
  for (const [version, day] of [1, 2, 4, 3, 6].entries()) storedAt(table, version, `2024-01-0${day}`);
  const asOf = (time) => `as_of => '2024-01-${time}+00'`;
  assert.is(await ids(table, asOf('02 00:00')), '1');
  assert.is(await ids(table, asOf('03 12:00')), '1');
  assert.is(await ids(table, asOf('04 00:00:00.001')), '1 2 3');
  assert.is(await ids(table, asOf('31 00:00')), '1 2 3 4');
  await fails(query(table, "as_of => '2023-01-01'"), '22023', 'no version as of', 'version 0, of 2024-01-01');
  const history = await rows(`SET TimeZone = 'UTC'; SELECT * FROM s3file.snapshots('${table.path}')`);
  assert.equal(
    history.map((row) => row.slice(0, 5)),
    [
      ['0', null, '2024-01-01 00:00:00+00', 'CREATE TABLE', 'f'],
      ['1', '0', '2024-01-02 00:00:00+00', 'WRITE', 'f'],
      ['2', '1', '2024-01-04 00:00:00+00', 'WRITE', 'f'],
      ['3', '2', '2024-01-04 00:00:00.001+00', 'WRITE', 'f'],
      ['4', '3', '2024-01-06 00:00:00+00', 'WRITE', 't'],
    ],
  );
  await table.checkpoint();
  removeCommits(table, 2);
  await fails(query(table, asOf('03 12:00')), '58P01', 'version 2 is missing');
});

test('as_of goes by in-commit timestamps from the version that turns them on', async () => {
  const table = await create('stated');
  await table.append(records(1));
  storedAt(table, 0, '2020-01-01');
  storedAt(table, 1, '2020-01-02');
  const stating = (year) => ({ commitInfo: { inCommitTimestamp: Date.UTC(year, 0) } });
  table.configuration = { 'delta.enableInCommitTimestamps': 'true', 'delta.inCommitTimestampEnablementVersion': '2' };
  const protocol = { minReaderVersion: 1, minWriterVersion: 7, writerFeatures: ['inCommitTimestamp'] };
  await table.commit(stating(2022), { protocol }, table.metaData());
  for (const id of [3, 4, 5]) await table.commit(stating(2020 + id), await table.write(records(id)));
  const inJuly = (year) => ids(table, `as_of => '${year}-07-01'`);
  assert.equal([await inJuly(2020), await inJuly(2023), await inJuly(2024)], ['1', '1 3', '1 3 4']);
  // In a copy, every file is newer than the times that the commits state.
  for (const version of [0, 1]) storedAt(table, version, '2030-01-01');
  assert.equal([await inJuly(2022), await inJuly(2023)], ['1', '1 3']);
});

test("a shallow clone reads its source's files and vectors, but only within the scope", async () => {
  const source = await create('source');
  const { add } = await source.append(records(1, 2, 3));
  const [, thinned] = await source.deleteRows({ add }, [1], 'p');
  const clone = await create('clones/a');
  await clone.commit({ add: { ...thinned.add, path: source.path + add.path } });
  assert.is(await ids(clone), '1 3');

  const own = await clone.write(records(1, 2, 3));
  await clone.commit(clone.remove({ add: { ...thinned.add, path: source.path + add.path } }), {
    add: { ...thinned.add, ...own.add },
  });
  await clone.commit({ add: { ...own.add, path: '%2E%2E/%2E%2E/source/part-0.parquet' } }, own);
  const db = await ownDatabase();
  await db.query(`CREATE SERVER clones FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/delta-log/clones/')`);
  proxy.reset();
  for (const version of [1, 2, 3]) await db.fails(query(clone, `version => ${version}`), '42501', 'scope');
  assert.equal(
    proxy.requests.filter(({ key }) => key?.includes('source')),
    [],
  );
  await db.close();

  await clone.commit({ add: { ...own.add, path: 'abfss://container@account/part.parquet' } });
  await fails(query(clone), '0A000', 'abfss://', 'not in S3');
});

test('a line of the log with too many objects is refused before it is parsed', async () => {
  const table = await create('objects');
  await table.commit({ commitInfo: { parts: Array(LIMITS.requestContainers).fill({}) } });
  await fails(query(table), '54000', `line 1 of ${table.path}`, 'objects and arrays');
});

test('more changes since the checkpoint than fit in half of the memory are refused', async () => {
  const table = await create('many');
  await table.commit(Array.from({ length: 9000 }, (_, n) => ({ remove: { path: `${'x'.repeat(2000)}${n}` } })));
  const sidecar = await startSidecar({ args: ['--memory-bytes', String(32 * 2 ** 20)] });
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  await fails(query(table), '54000', 'since its checkpoint', '16 MB');
  await table.checkpoint({ uuid: 'json' });
  assert.is(await ids(table), null);
  await sidecar.stop();
});

test.run();
