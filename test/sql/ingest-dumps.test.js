// A dump has all the history or fails, and a restore gives no role more than the history of its own tables.
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { connect, createDatabase, psql, put, rows } from '../support/index.js';
import { workspace } from '../support/lifecycle.js';
import { test } from '../support/test.js';
import { dumpInto, runTool } from './history-support.js';

const FOLDER = 's3://mybucket/dumps/';
const WITHOUT_HISTORY = '--exclude-table-data=s3file_private.history';
const call = (table) =>
  `SELECT rows FROM s3file.ingest('${table}', '${FOLDER}', on_error => 'skip_rows', encoding => 'UTF-8')`;
const historyOf = (session) =>
  session.rows(
    'SELECT * FROM s3file.ingested JOIN s3file.rejected USING (target, path, version) ORDER BY target::text',
  );

test.before(async () => {
  await put(`${FOLDER}a.csv`, Buffer.from('id\n1\nnot \xff UTF-8\n', 'latin1'));
  await rows(`CREATE ROLE du_member; CREATE ROLE du_owner LOGIN IN ROLE du_member; CREATE ROLE du_other LOGIN;
    CREATE ROLE du_backup LOGIN IN ROLE pg_read_all_data; CREATE ROLE du_writer LOGIN IN ROLE pg_write_all_data`);
});

/** A superuser creates the extension, and the database is given to du_owner afterwards. */
async function ownedDatabase() {
  const database = await createDatabase();
  const admin = await connect({ database });
  await admin.query(`ALTER DATABASE ${database} OWNER TO du_owner`);
  return { database, admin, owner: await connect({ database, user: 'du_owner' }) };
}

/** As ownedDatabase, with a table for each definition, which its owner has loaded. */
async function loadedDatabase(owners) {
  const made = await ownedDatabase();
  await made.admin.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${FOLDER}');
    GRANT USAGE ON FOREIGN SERVER lake TO PUBLIC`);
  for (const [table, role] of Object.entries(owners)) {
    await made.admin.query(`CREATE ${table === 'light' ? 'UNLOGGED' : ''} TABLE ${table} (id int);
      ALTER TABLE ${table} OWNER TO ${role}; GRANT SELECT ON ${table} TO PUBLIC; SET ROLE ${role}; ${call(table)}; RESET ROLE`);
  }
  await made.admin.query(`DROP SERVER lake; CREATE TEMP TABLE passing (id int); ${call('passing')}`);
  return made;
}

test("a superuser's dump has the history, but for that of temporary tables", async () => {
  const [from, to] = [await createDatabase(), await createDatabase({ extension: false })];
  await (await connect({ database: from })).query(`CREATE SCHEMA "S"; CREATE TABLE "S".t (id int); ${call('"S".t')};
    CREATE TEMP TABLE passing (id int); ${call('passing')}`);
  await dumpInto(from, to);
  const restored = await connect({ database: to });
  assert.equal(
    [await restored.rows('SELECT target FROM s3file.ingested'), await restored.rows(call('"S".t'))],
    [[['"S".t']], []],
  );
});

test("the database's owner dumps and restores it, in each of pg_dump's ways", async () => {
  const from = await loadedDatabase({ mine: 'du_owner', light: 'du_owner', shared: 'du_member' });
  const expected = await historyOf(from.owner);
  assert.is(expected.length, 3);
  const as = ['-U', 'du_owner'];
  const folder = join((await workspace()).folder('dumps'), 'parallel');
  const to = await ownedDatabase();

  async function assertRestored(dump, restore) {
    assert.equal([dump.status, dump.stderr, restore.status, restore.stderr], [0, '', 0, '']);
    assert.equal(await historyOf(to.owner), expected);
    assert.equal(await to.admin.rows('SELECT DISTINCT target FROM s3file_private.unlogged_history'), [['light']]);
    assert.equal(await to.admin.rows(`${call('mine')} UNION ALL ${call('light')}`), []);
    await to.owner.query('DROP TABLE mine, light, shared');
  }

  await to.admin.query('GRANT CREATE ON SCHEMA public TO du_member');
  for (const flags of [[], ['--inserts']]) {
    const dump = await runTool('pg_dump', ...as, ...flags, from.database);
    // As with any extension, only its owner may restore its comment.
    const input = dump.stdout.replace(/^COMMENT ON EXTENSION.*/m, '');
    await assertRestored(dump, await psql([...as, '-q', '-v', 'ON_ERROR_STOP=1', to.database], { input }));
  }
  await assertRestored(
    await runTool('pg_dump', ...as, '-Fd', '-j2', '-f', folder, from.database),
    await runTool('pg_restore', ...as, '-j2', '--no-comments', '-d', to.database, folder),
  );
});

test('a dump fails, and shows nothing, if the role may not see some of the history', async () => {
  const { database, admin, owner } = await loadedDatabase({ mine: 'du_owner', light: 'du_other' });
  const dumpAs = (role, ...flags) => runTool('pg_dump', '-U', role, ...flags, database);
  async function assertDumps(role, flags, hasHistory) {
    const { status, stdout, stderr } = await dumpAs(role, ...flags);
    assert.equal([status, stderr, stdout.includes(FOLDER)], [0, '', hasHistory], role);
  }

  for (const kind of ['UNLOGGED', 'LOGGED']) {
    await admin.query(`ALTER TABLE light SET ${kind}`);
    await owner.fails('SELECT FROM s3file_private.dumped_entries()', '42501', 'table public.light', 'du_other');
    assert.equal(await owner.rows('TABLE s3file_private.history UNION TABLE s3file_private.history'), []);
  }
  const refused = await dumpAs('du_owner');
  assert.equal([refused.status, refused.stdout.includes(FOLDER)], [1, false]);
  assert.match(refused.stderr, WITHOUT_HISTORY);
  await assertDumps('du_backup', [], true);
  for (const role of ['du_owner', 'du_other']) await assertDumps(role, [WITHOUT_HISTORY], false);

  await admin.query(`ALTER DATABASE ${database} OWNER TO du_other; ALTER TABLE mine OWNER TO du_other`);
  await assertDumps('du_other', [], true);
  await owner.fails('TABLE s3file_private.history', '42501');
});

test("a restore writes only the history of the role's own tables, and in its own name", async () => {
  const { admin, owner } = await ownedDatabase();
  await admin.query('CREATE TABLE theirs (); GRANT ALL ON theirs TO PUBLIC');
  await owner.query('CREATE TABLE mine (); CREATE VIEW shown AS SELECT');
  const restore = (target) => `INSERT INTO s3file_private.history (target, path, version, rows, loaded_by, temporary)
    SELECT '${target}', role, 'v', 1, role, false FROM unnest('{du_member,postgres,gone}'::text[]) role`;
  for (const target of ['theirs', 'shown', '4000000000']) await owner.fails(restore(target), '42501', 'must be owner');
  await owner.query(restore('mine'));
  assert.equal(await admin.rows('SELECT path, loaded_by FROM s3file.ingested ORDER BY path'), [
    ['du_member', 'du_member'],
    ['gone', 'du_owner'],
    ['postgres', 'du_owner'],
  ]);
  assert.is(owner.notices.length, 1);
  assert.match(owner.notices[0].message, 'such as postgres, is restored as loaded by du_owner');
});

test("the private schema gives the database's owner nothing else, whatever the default privileges", async () => {
  const database = await createDatabase({ extension: false });
  const admin = await connect({ database });
  await admin.query(`ALTER DATABASE ${database} OWNER TO du_owner; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO du_owner;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO du_owner; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO du_owner;
    CREATE EXTENSION s3file;
    CREATE UNLOGGED TABLE theirs (id int); ${call('theirs')}`);
  const owner = await connect({ database, user: 'du_owner' });
  assert.equal(
    await owner.rows(`SELECT relname, privilege FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE,TRIGGER}'::text[]) privilege
      WHERE relnamespace = 's3file_private'::regnamespace AND has_table_privilege(oid, privilege) ORDER BY 1, 2`),
    [
      ['history', 'INSERT'],
      ['history', 'SELECT'],
    ],
  );
  await owner.fails(
    'CREATE FUNCTION s3file_private.is_logged(text) RETURNS boolean RETURN true',
    '42501',
    'for schema',
  );
  const callable = await owner.rows(`SELECT proname, pronargs, prosecdef FROM pg_proc
    WHERE pronamespace = 's3file_private'::regnamespace AND has_function_privilege(oid, 'EXECUTE')`);
  assert.ok(callable.length > 0);
  for (const [name, count, isDefiner] of callable) {
    assert.is(isDefiner, 'f', name);
    for (const argument of ['NULL', "'1'"]) {
      // Any error will do, so long as the server lives.
      const sql = `SELECT s3file_private.${name}(${Array(Number(count)).fill(argument)})`;
      assert.not.match(JSON.stringify(await owner.rows(sql).catch(({ message }) => message)), FOLDER, sql);
    }
  }
  const writer = await connect({ database, user: 'du_writer' });
  assert.equal(await writer.rows('SELECT FROM s3file_private.unlogged_entries()'), []);
  assert.is((await admin.rows('SELECT FROM s3file_private.unlogged_entries()')).length, 2);
});

test.run();
