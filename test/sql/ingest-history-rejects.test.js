// How rejects are kept. Their dumps, crashes and replication are tested with the history's.
import * as assert from 'uvu/assert';
import { connect, createDatabase, fails, put, rows, value } from '../support/index.js';
import { test } from '../support/test.js';

const FOLDER = 's3://mybucket/kept-rejects/';
const call = (table, onError = 'skip_rows', more = '') =>
  `SELECT FROM s3file.ingest('${table}', '${FOLDER}${table}/', on_error => '${onError}' ${more})`;
const of = (table) => `WHERE target = '${table}'::regclass`;
const lines = async (table) => (await rows(`SELECT line FROM s3file.rejected ${of(table)} ORDER BY line`)).flat();
const ids = async (table) => (await rows(`SELECT id FROM ${table} ORDER BY id`)).flat();

test("a row's entry names its file as the history does, and deleting it loads nothing", async () => {
  const path = await put(`${FOLDER}kr_rows/it's.csv`, 'id\n1\nx\n2\ny\n');
  await rows(`CREATE TABLE kr_rows (id int); ${call('kr_rows')}; ${call('kr_rows')}`);
  assert.equal(
    await rows(`SELECT path, line, rows, rejected, rejected_at = loaded_at
      FROM s3file.rejected JOIN s3file.ingested USING (target, path, version) ${of('kr_rows')} ORDER BY line`),
    ['3', '5'].map((line) => [path, line, '2', '2', 't']),
  );
  assert.equal(await rows(`DELETE FROM s3file.rejected ${of('kr_rows')} AND line = 3 RETURNING line`), [['3']]);
  await rows(call('kr_rows'));
  assert.equal([await lines('kr_rows'), await ids('kr_rows')], [['5'], ['1', '2']]);
  await fails("INSERT INTO s3file.rejected (target) VALUES ('kr_rows')", '42501');
});

test('a file that is forgotten and loaded again has only its new rejects', async () => {
  await put(`${FOLDER}kr_again/a.csv`, 'id\n1\n2\n3\n');
  await rows('CREATE TABLE kr_again (id int CONSTRAINT two CHECK (id <> 2) CONSTRAINT three CHECK (id <> 3))');
  const again = `DELETE FROM s3file.ingested ${of('kr_again')}; TRUNCATE kr_again; ${call('kr_again')}`;
  for (const [change, expected] of [
    ['', ['3', '4']],
    ['', ['3', '4']],
    ['ALTER TABLE kr_again DROP CONSTRAINT two', ['4']],
    ['ALTER TABLE kr_again DROP CONSTRAINT three', []],
  ]) {
    await rows(`${change}; ${again}`);
    assert.equal(await lines('kr_again'), expected, change);
  }
});

test('rows that are exactly alike are all listed, and all deleted', async () => {
  await put(`${FOLDER}kr_alike/a.json`, JSON.stringify([{ id: 1 }, ...Array(2500).fill({ id: -1 }), { id: -2 }]));
  await rows(`CREATE TABLE kr_alike (id int CHECK (id > 0)); ${call('kr_alike')}`);
  assert.is((await lines('kr_alike')).length, 2501);
  assert.is((await rows(`DELETE FROM s3file.rejected ${of('kr_alike')} RETURNING 1`)).length, 2501);
  assert.equal(await lines('kr_alike'), []);
});

test('a file that is rejected whole is tried again when its entry is deleted, or when it changes', async () => {
  const key = `${FOLDER}kr_whole/a.csv`;
  const skip = call('kr_whole', 'skip_file');
  await put(key, 'id\n1\n70000\n');
  await rows(`CREATE TABLE kr_whole (id smallint); ${skip}; ALTER TABLE kr_whole ALTER id TYPE int; ${skip}`);
  assert.equal([await lines('kr_whole'), await ids('kr_whole')], [[null], []]);
  assert.is(await value(`SELECT count(*) FROM s3file.ingested ${of('kr_whole')}`), '0');
  await rows(`DELETE FROM s3file.rejected ${of('kr_whole')}; ${skip}`);
  assert.equal([await lines('kr_whole'), await ids('kr_whole')], [[], ['1', '70000']]);

  await rows(`DELETE FROM s3file.ingested ${of('kr_whole')}; TRUNCATE kr_whole`);
  for (const content of ['id\n1\nx\n', 'id\n1\n2\n']) {
    await put(key, content);
    await rows(skip);
  }
  assert.equal([await lines('kr_whole'), await ids('kr_whole')], [[null], ['1', '2']]);
});

test("'replace' deletes the rejects of a file's old version, and of no other file", async () => {
  const replace = call('kr_replaced', 'skip_rows', ", on_change => 'replace', file_column => 'file'");
  await put(`${FOLDER}kr_replaced/a.csv`, 'id\n1\nx\n');
  await put(`${FOLDER}kr_replaced/b.csv`, 'id\n2\n3\nx\n');
  await rows(`CREATE TABLE kr_replaced (id int, file text); ${replace}`);
  await put(`${FOLDER}kr_replaced/a.csv`, 'id\n4\n5\n6\nx\n');
  await rows(replace);
  assert.equal(await lines('kr_replaced'), ['4', '5']);
  assert.is(await value(`SELECT count(*) FROM s3file.ingested ${of('kr_replaced')}`), '2');
});

test('rejects follow a rename, are undone by a rollback, and are dropped with their table', async () => {
  await put(`${FOLDER}kr_old/a.csv`, 'id\n1\nx\n');
  await rows(`CREATE TABLE kr_old (id int)`);
  await rows(`BEGIN; ${call('kr_old')}; ROLLBACK`);
  assert.equal(await lines('kr_old'), []);
  await rows(`${call('kr_old')}; ALTER TABLE kr_old RENAME TO kr_new`);
  assert.equal(await lines('kr_new'), ['3']);
  const oid = await value("SELECT 'kr_new'::regclass::oid");
  await rows('DROP TABLE kr_new');
  assert.equal(await rows(`SELECT FROM s3file_private.logged_history ${of(oid)}`), []);
});

test("only the table's owner and the role that loaded a file see and delete its rejects", async () => {
  const database = await createDatabase();
  const admin = await connect({ database });
  const roles = ['kr_owner', 'kr_feeder', 'kr_reader'];
  await admin.query(`${roles.map((role) => `CREATE ROLE ${role} LOGIN;`).join('')}
    CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${FOLDER}'); GRANT USAGE ON FOREIGN SERVER lake TO PUBLIC;
    CREATE TABLE t (id int); ALTER TABLE t OWNER TO kr_owner; GRANT INSERT ON t TO kr_feeder; GRANT ALL ON t TO kr_reader;
    ALTER DATABASE ${database} OWNER TO kr_reader`);
  const [owner, feeder, reader] = await Promise.all(roles.map((user) => connect({ database, user })));
  for (const [session, name] of [
    [owner, 'a'],
    [feeder, 'b'],
  ]) {
    await put(`${FOLDER}t/${name}.csv`, `id\n1\nsecret ${name}\n`);
    await session.query(call('t'));
  }
  const seenBy = async (session) =>
    (await session.rows("SELECT substring(source FROM 'secret (.)') FROM s3file.rejected ORDER BY 1")).flat();
  for (const kind of ['UNLOGGED', 'LOGGED']) {
    await admin.query(`ALTER TABLE t SET ${kind}`);
    // The cast's error would quote the row.
    await reader.query('DELETE FROM s3file.rejected WHERE source::int > 0');
    assert.equal([await seenBy(owner), await seenBy(feeder), await seenBy(reader)], [['a', 'b'], ['b'], []]);
    for (const column of ['source', 'reason']) {
      // The first condition holds for every entry, and the second for none.
      const countsFor = async (operator) =>
        (await reader.rows(`EXPLAIN ANALYZE SELECT FROM s3file.rejected WHERE ${column} ${operator} ''`))
          .join()
          .match(/rows=\d+|Filter: \d+/g);
      assert.equal(await countsFor('>'), await countsFor('<'));
    }
  }
  await admin.query('REVOKE INSERT ON t FROM kr_feeder');
  assert.equal(await seenBy(feeder), []);
});

test("one file's many rejects are not read by a later call, by the history's view or by DDL", async () => {
  const session = await connect({ database: await createDatabase() });
  const upsert = call('many', 'skip_rows', ", on_conflict => 'update'");
  await put(`${FOLDER}many/a.csv`, `id\n1\n${'x\n'.repeat(2000)}`);
  await session.query(`CREATE TABLE many (id int PRIMARY KEY); CREATE TABLE other (); ${upsert}; ANALYZE`);
  await put(`${FOLDER}many/b.csv`, 'id\n2\n');
  await session.query('BEGIN');
  const read = async () =>
    Number(
      await session.value(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_all_tables WHERE relname = 'logged_history'",
      ),
    );
  // A function's plan changes after five calls.
  const ddl =
    'ALTER TABLE other SET UNLOGGED; ALTER TABLE many SET LOGGED; CREATE TABLE passing (); DROP TABLE passing;'.repeat(
      7,
    );
  for (const sql of [upsert, 'TABLE s3file.ingested', ddl]) {
    const before = await read();
    await session.query(sql);
    assert.ok((await read()) - before < 1000, sql);
  }
  await session.query('ROLLBACK');
});

test.run();
