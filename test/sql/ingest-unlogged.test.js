// A table's history and rejects last exactly as long as its rows do, and never halt a subscriber.

import * as assert from 'uvu/assert';
import { connect, createDatabase, put, startPostgres, until } from '../support/index.js';
import { test } from '../support/test.js';
import { crash, dumpInto } from './history-support.js';

const call = (table) =>
  `SELECT rows FROM s3file.ingest('${table}', 's3://mybucket/unlogged/', on_error => 'skip_rows')`;
const loads = async (session, table) => (await session.rows(call(table))).length;
const parent = (name, ...kinds) =>
  `CREATE TABLE ${name} (id int) PARTITION BY LIST (id);
   ${kinds.map((kind, n) => `CREATE ${kind} TABLE ${name}_${n} PARTITION OF ${name} FOR VALUES IN (${n + 1});`).join('')}`;

test.before(() => put('unlogged/a.csv', 'id\n1\nx\n'));

test('after a crash, the tables that lost their rows load them again, and no others do', async () => {
  const server = await startPostgres({ mayCrash: true });
  const before = await server.connect();
  await before.query(`CREATE UNLOGGED TABLE plain (id int); CREATE TABLE kept (id int);
    CREATE TABLE demoted (id int); CREATE UNLOGGED TABLE promoted (id int); CREATE UNLOGGED TABLE restored (id int);
    ${parent('light', 'UNLOGGED', 'UNLOGGED')} ${parent('lightened', '')} ${parent('settled', 'UNLOGGED')}`);
  const lost = ['plain', 'demoted', 'light', 'lightened', 'restored'];
  const kept = ['kept', 'promoted', 'settled'];
  for (const table of [...lost.slice(0, -1), ...kept]) assert.is(await loads(before, table), 1);
  await before.query(`ALTER TABLE demoted SET UNLOGGED; ALTER TABLE promoted SET LOGGED;
    ALTER TABLE lightened_0 SET UNLOGGED; ALTER TABLE settled_0 SET LOGGED;
    -- As a dump made by 0.1.0 does.
    INSERT INTO s3file_private.history (target, path, version, rows, loaded_at, loaded_by, temporary)
      SELECT 'restored', path, version, rows, loaded_at, loaded_by, false FROM s3file.ingested WHERE target = 'kept'::regclass;
    INSERT INTO restored VALUES (1)`);
  assert.is(await before.value('SELECT count(*) FROM s3file.ingested'), '8');
  assert.is(await loads(before, 'plain'), 0);

  const after = await crash(server, before);
  assert.is(await after.value('SELECT count(*) FROM s3file.ingested'), '3');
  assert.equal((await after.rows('SELECT target::text FROM s3file.rejected ORDER BY 1')).flat(), kept);
  await after.query('ALTER TABLE demoted SET LOGGED');
  for (const table of [...lost, ...kept])
    assert.equal(
      [await loads(after, table), await after.rows(`TABLE ${table}`)],
      [+lost.includes(table), [['1']]],
      table,
    );
  await server.stop();
});

test('a table with both logged and unlogged partitions is refused', async () => {
  const session = await connect({ database: await createDatabase() });
  await session.query(parent('mixed', 'UNLOGGED', ''));
  await session.fails(call('mixed'), '55000', 'both logged and unlogged');
  assert.is(await loads(session, 'mixed_0'), 1);
});

test("an unlogged table's history can be deleted, is dumped, and is dropped with it", async () => {
  const [from, to] = [await createDatabase(), await createDatabase({ extension: false })];
  const session = await connect({ database: from });
  await session.query(`CREATE UNLOGGED TABLE t (id int); ${call('t')}`);
  assert.equal(await session.rows('DELETE FROM s3file.ingested RETURNING target'), [['t']]);
  assert.is(await loads(session, 't'), 1);

  await dumpInto(from, to);
  const restored = await connect({ database: to });
  assert.equal(
    [await restored.value('SELECT count(*) FROM s3file_private.logged_history'), await loads(restored, 't')],
    ['0', 0],
  );
  assert.equal(await restored.rows('SELECT target, line FROM s3file.rejected'), [['t', '3']]);
  await restored.query('DROP TABLE t');
  assert.is(await restored.value('SELECT count(*) FROM s3file_private.unlogged_history'), '0');
});

test('logical replication of all tables goes on, and carries the history of logged ones', async () => {
  const server = await startPostgres({ settings: { wal_level: 'logical' } });
  const [publisher, subscriber] = [
    await server.connect(),
    await server.connect({ database: await server.createDatabase() }),
  ];
  for (const side of [publisher, subscriber]) await side.query('CREATE TABLE t (id int); CREATE TABLE u (id int)');
  await publisher.query('CREATE PUBLICATION everything FOR ALL TABLES');
  await publisher.query("SELECT pg_create_logical_replication_slot('copy', 'pgoutput')");
  await subscriber.query(`CREATE SUBSCRIPTION copy CONNECTION 'host=${server.host} port=${server.port} dbname=postgres user=postgres'
    PUBLICATION everything WITH (create_slot = false, copy_data = false)`);
  for (const sql of [
    `CREATE TEMP TABLE passing (id int); ${call('passing')}`,
    `CREATE UNLOGGED TABLE staging (id int); ${call('staging')}`,
    call('u'),
    'DELETE FROM s3file.ingested; DELETE FROM s3file.rejected',
    call('t'),
    'DROP TABLE t; CREATE TABLE t (id int)',
    call('t'),
  ])
    await publisher.query(sql);
  await until(async () => server.log().includes('ERROR') || (await subscriber.value('SELECT count(*) FROM t')) === '2');
  assert.not.match(server.log(), 'ERROR');
  for (const view of ['ingested', 'rejected'])
    assert.equal(await subscriber.rows(`SELECT target FROM s3file.${view}`), [['t']]);
  await server.stop();
});

test.run();
