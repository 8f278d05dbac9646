import * as assert from 'uvu/assert';
import { connect, createDatabase, fails, proxy, put, remove, rows, until, value } from '../support/index.js';
import { test } from '../support/test.js';
import { dumpInto } from './history-support.js';

const call = (table, folder, more = '') =>
  `SELECT rows FROM s3file.ingest('${table}', 's3://mybucket/history/${folder}/' ${more})`;
const file = (key, id) => put(`history/${key}.csv`, `id\n${id}\n`);
const ids = async (table) => (await rows(`SELECT id FROM ${table} ORDER BY id`)).flat();
const recorded = (oid) =>
  value(`SELECT count(*) FROM (TABLE s3file_private.logged_history UNION ALL TABLE s3file_private.unlogged_history) h
    WHERE target = ${oid}::regclass`);

test('a rollback takes the history back with the rows', async () => {
  await file('undone/a', 1);
  await rows('CREATE TABLE hi_undone (id int)');
  const sql = call('hi_undone', 'undone');
  await rows(`BEGIN; ${sql}; ROLLBACK`);
  await rows(`BEGIN; SAVEPOINT s; ${sql}; ROLLBACK TO s`);
  assert.equal([await rows(sql), await rows(sql)], [[['1']], []]);
  await rows('COMMIT');
  assert.equal([await rows(sql), await ids('hi_undone')], [[], ['1']]);
});

for (const level of ['READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE']) {
  for (const ending of ['COMMIT', 'ROLLBACK']) {
    test(`at ${level}, a call that waits for another's ${ending} loads what is left`, async () => {
      const name = `hi_${level}_${ending}`.replace(' ', '_').toLowerCase();
      await rows(`CREATE TABLE ${name} (id int)`);
      await file(`${name}/a`, 1);
      const [first, second] = [await connect(), await connect()];
      const pid = await second.value(`BEGIN ISOLATION LEVEL ${level}; SELECT pg_backend_pid()`);
      await first.query(`BEGIN ISOLATION LEVEL ${level}; ${call(name, name)}`);
      await file(`${name}/b`, 2);
      const waiting = second.rows(call(name, name));
      await until(async () => (await value(`SELECT cardinality(pg_blocking_pids(${pid}))`)) === '1');
      await first.query(ending);
      assert.is((await waiting).length, ending === 'COMMIT' ? 1 : 2);
      await second.query('COMMIT');
      assert.equal(await ids(name), ['1', '2']);
    });
  }
}

test('many callers, with rollbacks and arriving files, load each file once', async () => {
  await rows('CREATE TABLE hi_busy (id int)');
  const levels = ['READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE'];
  let next = 0;
  await Promise.all(
    [...levels, ...levels].map(async (level, caller) => {
      const session = await connect();
      for (let turn = 0; turn < 6; turn++) {
        const id = next++;
        await file(`busy/${id}`, id);
        await session.query(
          `BEGIN ISOLATION LEVEL ${level}; ${call('hi_busy', 'busy')}; ${(caller + turn) % 3 ? 'COMMIT' : 'ROLLBACK'}`,
        );
      }
    }),
  );
  await rows(call('hi_busy', 'busy'));
  assert.equal(
    await ids('hi_busy'),
    Array.from({ length: 36 }, (_, id) => String(id)),
  );
});

test('a changed file is an error, or is skipped, or is appended once', async () => {
  await rows('CREATE TABLE hi_changed (id int)');
  await file('changed/a', 1);
  await rows(call('hi_changed', 'changed'));
  await file('changed/a', 1);
  assert.equal(await rows(call('hi_changed', 'changed')), []);
  await file('changed/a', 2);
  await file('changed/b', 3);
  await fails(call('hi_changed', 'changed'), '55000', 'changed/a.csv has changed', "on_change => 'append'");
  await rows(call('hi_changed', 'changed', ", on_change => 'skip'"));
  assert.equal(await ids('hi_changed'), ['1', '3']);
  for (const more of [", on_change => 'append'", ", on_change => 'append'", ''])
    await rows(call('hi_changed', 'changed', more));
  assert.equal(await ids('hi_changed'), ['1', '2', '3']);
});

test('a file that changes between the listing and the read is not recorded under the old version', async () => {
  await rows('CREATE TABLE hi_pinned (id int)');
  // A small file is read once. A large one is read for its columns, and again for its rows.
  for (const [read, content] of [
    [1, '1'],
    [2, '1000000\n'.repeat(300_000)],
  ]) {
    await file('pinned/a', content);
    let reads = 0;
    proxy.rule(
      ({ method, key }) =>
        method === 'GET' && key.endsWith('a.csv') && ++reads === read && { before: () => file('pinned/a', 9) },
    );
    await fails(call('hi_pinned', 'pinned'), '40001');
  }
  await rows(call('hi_pinned', 'pinned'));
  assert.equal(await ids('hi_pinned'), ['9']);
});

test('history follows a rename, and a new table of the old name has none', async () => {
  await file('named/a', 1);
  await rows(`CREATE TABLE hi_old (id int, spare int); ${call('hi_old', 'named')}`);
  const oid = await value("SELECT 'hi_old'::regclass::oid");
  await rows('CREATE SCHEMA hi_moved; ALTER TABLE hi_old RENAME TO hi_new; ALTER TABLE hi_new SET SCHEMA hi_moved');
  await rows(
    'ALTER TABLE hi_moved.hi_new DROP spare, ALTER id TYPE bigint; CREATE TABLE IF NOT EXISTS hi_moved.hi_new ()',
  );
  await rows('CREATE TABLE hi_old (id int)');
  assert.equal([await rows(call('hi_moved.hi_new', 'named')), await rows(call('hi_old', 'named'))], [[], [['1']]]);
  await rows('SET session_replication_role = replica; DROP SCHEMA hi_moved CASCADE');
  assert.is(await recorded(oid), '0');
});

test('what a temporary table leaves is not inherited with its OID, and is cleared away', async () => {
  await file('temp/a', 1);
  const session = await connect();
  const oid = await session.value(`CREATE TEMP TABLE t (id int); ${call('t', 'temp')}; SELECT 't'::regclass::oid`);
  assert.equal(await session.rows(call('t', 'temp')), []);
  await session.query('DISCARD TEMP');
  await session.query(`CREATE TEMP TABLE t (id int); ${call('t', 'temp')}`);
  assert.is(await recorded(oid), '0');

  // OIDs cannot be made to wrap around here, so history is planted for the next ones.
  const last = await value("CREATE TABLE hi_marker (); SELECT 'hi_marker'::regclass::oid");
  await rows(
    `INSERT INTO s3file_private.logged_history SELECT (${last} + i)::oid, 'p', 'v', 1, now(), '', true FROM generate_series(1, 50) i`,
  );
  const reused = await value("CREATE TABLE hi_reused (id int); SELECT 'hi_reused'::regclass::oid");
  assert.equal([await recorded(Number(reused) + 1), await recorded(reused)], ['1', '0']);
  await rows("DELETE FROM s3file_private.logged_history WHERE path = 'p'");
});

test('a feed remembers what its files settled, until its history is gone', async () => {
  const [from, to] = [await createDatabase(), await createDatabase({ extension: false })];
  const session = await connect({ database: from });
  const dated = (key, day) => put(`history/${key}.csv`, `day\n${day}\n`);
  const feed = call('t', 'feed');
  await dated('feed/a', '01/13/2024');
  await session.query('CREATE TABLE t (day date); CREATE TABLE u (day date)');
  await session.query(`BEGIN; ${feed}; ROLLBACK`);
  const proof = await dated('feed/a', '13/01/2024');
  await session.query(feed);
  await remove('history/feed/a.csv');
  await dated('feed/b', '01/02/2024');
  await session.query(feed);
  assert.equal((await session.rows('TABLE t')).flat(), ['2024-01-13', '2024-02-01']);
  assert.is(await session.value('SELECT count(*) FROM s3file.ingested'), '2');

  await dated('other-feed/a', '01/02/2024');
  for (const sql of [call('u', 'feed'), call('t', 'other-feed')]) await session.fails(sql, '22007', 'date_format');
  await put('history/other-feed/a.csv', 'day\n2024-05-05\n');
  await session.query(call('t', 'other-feed'));

  await dumpInto(from, to);
  const restored = await connect({ database: to });
  await dated('feed/c', '03/04/2024');
  await restored.query(`DELETE FROM s3file.ingested WHERE path = '${proof}'; ${feed}`);
  assert.is(await restored.value("SELECT count(*) FROM t WHERE day = '2024-04-03'"), '1');
  await restored.query("DELETE FROM s3file.ingested WHERE path LIKE '%/feed/%'");
  await restored.fails(feed, '22007', 'date_format');
});

test("an upsert's keys are in no view, are dumped, and are deleted with their file's entry", async () => {
  const [from, to] = [await createDatabase(), await createDatabase({ extension: false })];
  const [first] = [await file('keys/a', 1), await file('keys/b', 2)];
  const session = await connect({ database: from });
  await session.query(`CREATE TABLE t (id int PRIMARY KEY, n int); ${call('t', 'keys', ", on_conflict => 'update'")}`);
  const keys = 'SELECT keys FROM s3file_private.logged_history WHERE keys IS NOT NULL ORDER BY path';
  const noted = await session.rows(keys);
  assert.is(noted.length, 2);
  await dumpInto(from, to);
  const restored = await connect({ database: to });
  assert.equal([await restored.rows(keys), await restored.value('SELECT count(*) FROM s3file.ingested')], [noted, '2']);
  await restored.query(`DELETE FROM s3file.ingested WHERE path = '${first}'`);
  assert.equal(await restored.rows(keys), noted.slice(1));
});

test('a role sees and forgets only its own history, and cannot write any', async () => {
  const database = await createDatabase({ extension: false });
  const admin = await connect({ database });
  await admin.query(`CREATE ROLE hi_owner LOGIN; CREATE ROLE hi_feeder LOGIN; CREATE ROLE hi_other LOGIN;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO hi_other; CREATE EXTENSION s3file;
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/history/');
    GRANT USAGE ON FOREIGN SERVER lake TO PUBLIC;
    CREATE TABLE t (id int); ALTER TABLE t OWNER TO hi_owner; GRANT INSERT ON t TO hi_feeder`);
  const [owner, feeder, other] = await Promise.all(
    ['hi_owner', 'hi_feeder', 'hi_other'].map((user) => connect({ database, user })),
  );
  const first = await file('roles/a', 1);
  await owner.query(call('t', 'roles'));
  const second = await file('roles/b', 2);
  await feeder.query(call('t', 'roles'));
  const seenBy = async (session) => (await session.rows('SELECT path FROM s3file.ingested ORDER BY path')).flat();
  assert.equal([await seenBy(owner), await seenBy(feeder), await seenBy(other)], [[first, second], [second], []]);

  assert.equal(await other.rows('SELECT FROM s3file.ingested WHERE path::int > 0'), []);
  await other.query('DELETE FROM s3file.ingested');
  for (const session of [owner, other]) {
    await session.fails("INSERT INTO s3file.ingested VALUES ('t', 'p', 'v', 1, now(), '')", '42501');
    await session.fails("UPDATE s3file.ingested SET version = ''", '42501');
    await session.fails('TABLE s3file_private.logged_history', '42501');
  }
  await owner.query(`DELETE FROM s3file.ingested WHERE target = 't'::regclass AND path = '${second}'`);
  await owner.query(call('t', 'roles'));
  assert.equal((await owner.rows('TABLE t')).flat(), ['1', '2', '2']);
  await admin.query('DROP EXTENSION s3file CASCADE; DROP TABLE t');
});

test.run();
