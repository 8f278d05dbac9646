// The event triggers see every way in which a column changes, lend no rights, and leave other commands alone.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { connect, psql, put, runProgram, sharedPostgres } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/events/';
const on = (path, more = '') => `SERVER lake OPTIONS (path '${ROOT}${path}' ${more})`;
const BARE = on('bare/', ", header 'false'");
const PEOPLE = on('people.jsonl');
const IDS = on('ids.csv');

let db;
let user;
test.before(async () => {
  db = await ownDatabase();
  user = await db.login('ev_user');
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}')`);
  await put('events/bare/k=7/a.csv', 'a,,c,d\n');
  await put('events/people.jsonl', '{"id":1,"login":"fig"}\n');
  await put('events/ids.csv', 'id\n1\n');
});
test.after(() => db.close());

test('a column that a command leaves as it was must still be in every file', async () => {
  await db.query(`BEGIN;
    CREATE FOREIGN TABLE skipped (id int, n int DEFAULT 7) ${IDS};
    ALTER TABLE skipped ADD IF NOT EXISTS n int DEFAULT 7;
    COMMIT;
    CREATE TABLE merging (id int);
    CREATE FOREIGN TABLE merged (n int) INHERITS (merging) ${IDS};
    ALTER TABLE merging ADD n int DEFAULT 7`);
  for (const name of ['skipped', 'merged']) await db.fails(`TABLE ${name}`, '42703', 'has no column "n"');
});

test('an added column takes the constant that it was added with', async () => {
  await db.query(`CREATE FOREIGN TABLE grown (id int) ${IDS};
    ALTER TABLE grown ADD a int, ALTER a SET DEFAULT 5, ADD b int DEFAULT 1, ALTER b SET DEFAULT 2,
      ADD c money NOT NULL DEFAULT 3, ADD d timestamptz DEFAULT DATE '2024-01-02', ADD e int DEFAULT NULL,
      ADD f int OPTIONS (missing_value '8') DEFAULT 9`);
  assert.equal(await db.rows('SELECT a, b, c::numeric, d::date, e, f FROM grown'), [
    [null, '1', '3.00', '2024-01-02', null, '8'],
  ]);
});

test('columns are kept by commands in a DO block, a function and a savepoint', async () => {
  await db.query(`CREATE FOREIGN TABLE nested (one text, two text, k int, three text) ${BARE};
    CREATE FUNCTION migrate() RETURNS void LANGUAGE sql AS
      'ALTER TABLE nested RENAME k TO shop; ALTER TABLE nested DROP shop; ALTER TABLE nested ADD four text'`);
  await db.query(`DO $$ BEGIN
    PERFORM migrate();
    COMMIT;
    BEGIN ALTER TABLE nested DROP one; RAISE 'undone'; EXCEPTION WHEN raise_exception THEN END;
    ALTER TABLE nested ALTER two SET DEFAULT 'x', ALTER two SET NOT NULL;
    ALTER TABLE nested DROP two;
    ALTER TABLE nested ADD five int DEFAULT 5;
  END $$`);
  assert.equal(await db.rows('TABLE nested'), [['a', 'c', 'd', '5']]);
});

test("a transaction's old snapshot does not hide a column's latest name", async () => {
  await db.query(`CREATE FOREIGN TABLE stale (k int, one text) ${BARE}`);
  const other = await connect({ database: db.database });
  await other.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
  await db.query('ALTER TABLE stale RENAME k TO shop');
  await other.query('ALTER TABLE stale DROP shop; COMMIT').finally(() => other.end());
  assert.equal(await db.rows('TABLE stale'), [['a']]);
});

test('ALTER TYPE keeps the fields of a table, and of the partitions of a table of that type', async () => {
  await db.query(`CREATE FOREIGN TABLE people (id int, login text) ${PEOPLE};
    ALTER TYPE people RENAME ATTRIBUTE login TO nick`);
  assert.equal(await db.rows('TABLE people'), [['1', 'fig']]);

  await db.query(`CREATE TYPE shape AS (one text, two text, k int, three text);
    CREATE TABLE shaped OF shape PARTITION BY LIST (one);
    CREATE FOREIGN TABLE part PARTITION OF shaped DEFAULT ${BARE};
    ALTER TYPE shape RENAME ATTRIBUTE k TO shop CASCADE;
    ALTER TYPE shape DROP ATTRIBUTE two CASCADE, ADD ATTRIBUTE four text CASCADE, ADD ATTRIBUTE five text CASCADE`);
  assert.equal(await db.rows('TABLE shaped'), [['a', '7', 'c', 'd', null]]);
});

test("a column that goes with another table's row type counts as dropped", async () => {
  await db.query(`CREATE TABLE pair (x int); CREATE FOREIGN TABLE holder (one text, two pair, three text) ${BARE};
    DROP TABLE pair CASCADE`);
  assert.equal(await db.rows('TABLE holder'), [['a', 'c']]);
});

test('a partition is kept even if the role may not name it', async () => {
  await db.query(`CREATE SCHEMA hidden; CREATE TABLE whole (id int, login text) PARTITION BY LIST (id);
    CREATE FOREIGN TABLE hidden.piece PARTITION OF whole DEFAULT ${PEOPLE};
    ALTER TABLE whole OWNER TO ev_user; ALTER TABLE hidden.piece OWNER TO ev_user`);
  await user.query('ALTER TABLE whole RENAME login TO nick; ALTER TABLE whole ADD n int DEFAULT 2');
  assert.equal(await db.rows('TABLE whole'), [['1', 'fig', '2']]);
});

test("dropping a type runs nothing with the rights of a table's owner", async () => {
  await user.query('CREATE DOMAIN word AS text');
  await db.query(`CREATE FOREIGN TABLE worded (one text, two word, three text) ${BARE};
    CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'as %', current_user; END $$;
    CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit()`);
  await user.query('DROP DOMAIN word CASCADE').finally(() => db.query('DROP EVENT TRIGGER audit'));
  const audited = user.notices.map(({ message }) => message).filter((message) => message.startsWith('as '));
  assert.equal(audited, ['as ev_user']);
  assert.equal(await db.rows('TABLE worded'), [['a', 'c']]);
});

test("ANALYZE of a parent does not quote another role's file to the parent's owner", async () => {
  await put('events/bad.csv', 'id,n\nSECRET,1\n');
  await db.query(`CREATE TABLE sampled (id int) PARTITION BY LIST (id); ALTER TABLE sampled OWNER TO ev_user;
    CREATE FOREIGN TABLE bad PARTITION OF sampled DEFAULT ${on('bad.csv', ", header 'true'")}`);
  await db.fails('ANALYZE bad', '22P02', 'SECRET');
  assert.not.match(JSON.stringify(await user.fails('ANALYZE sampled', '22P02', "server's log")), 'SECRET');
});

test("GRANT completes no signature of another schema's function, and does not need our schema", async () => {
  await user.query('CREATE FUNCTION list(text, jsonb, boolean) RETURNS int RETURN 1');
  await user.fails('GRANT EXECUTE ON FUNCTION list(text, jsonb) TO postgres', '42883');
  await db.query(`BEGIN; ALTER SCHEMA s3file RENAME TO elsewhere;
    GRANT EXECUTE ON FUNCTION list(text, jsonb, boolean) TO postgres; ROLLBACK`);
});

test("one GRANT completes many of 0.1.0's signatures, also from a cached plan", async () => {
  const many = Array(300).fill('s3file.list(text, jsonb)').join(', ');
  await db.query(`DO $$ BEGIN FOR i IN 1..3 LOOP GRANT EXECUTE ON FUNCTION ${many} TO ev_user; END LOOP; END $$`);
  assert.match(await db.value("SELECT proacl FROM pg_proc WHERE oid = 's3file.list'::regproc"), 'ev_user=X');
});

test('dropping an ordinary table does not load the library', async () => {
  const other = await connect({ database: db.database });
  await other.query('CREATE TEMP TABLE scratch (); DROP TABLE scratch');
  const loaded = other.value("SELECT count(*) FROM pg_settings WHERE name = 's3file.timeout'");
  assert.is(await loaded.finally(() => other.end()), '0');
});

test("a restore that disables triggers still leaves an unlogged table's history unlogged", async () => {
  await db.query(`CREATE UNLOGGED TABLE fleeting (id int); SELECT FROM s3file.ingest('fleeting', '${ROOT}ids.csv')`);
  const { env } = await sharedPostgres();
  const only = ['-t', 'fleeting', '-t', 's3file_private.history'];
  const dump = await runProgram(['pg_dump', '--data-only', '--disable-triggers', ...only, db.database], { env });
  await db.query('TRUNCATE fleeting; DELETE FROM s3file.ingested');
  const { status, stderr } = await psql(dump.stdout, { env: { PGDATABASE: db.database } });
  assert.is(status, 0, stderr);
  assert.is(await db.value('SELECT target FROM s3file_private.unlogged_history'), 'fleeting');
});

test('an ordinary role runs ordinary DDL, whatever its search path holds', async () => {
  await user.query(`SET search_path = public, pg_catalog;
    CREATE FUNCTION trap(text, text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'trapped'; END $$;
    CREATE OPERATOR = (LEFTARG = text, RIGHTARG = text, FUNCTION = trap);
    CREATE TEMP TABLE pg_class (x int);
    CREATE TYPE mine AS (x int); ALTER TYPE mine ADD ATTRIBUTE y int; ALTER TYPE mine RENAME ATTRIBUTE y TO z;
    CREATE TYPE mood AS ENUM ('low'); ALTER TYPE mood ADD VALUE 'high';
    CREATE TABLE plain (id int, n int) PARTITION BY LIST (id); CREATE TABLE plain_1 PARTITION OF plain FOR VALUES IN (1);
    ALTER TABLE plain ADD m int DEFAULT 1, DROP n; ALTER TABLE plain RENAME m TO n; ALTER TABLE IF EXISTS absent ADD n int;
    CREATE VIEW seen AS SELECT * FROM plain, generate_series(1, 2) g; ALTER VIEW seen RENAME g TO h;
    GRANT SELECT ON seen TO PUBLIC; GRANT EXECUTE ON FUNCTION trap TO PUBLIC`);
  await user.query('ALTER TABLE plain DETACH PARTITION plain_1 CONCURRENTLY');
  await user.query('CREATE INDEX plain_index ON plain_1 (id)');
  await user.query('DROP INDEX CONCURRENTLY plain_index');
  await user.query('DROP TABLE plain CASCADE; DROP FUNCTION trap CASCADE; DISCARD TEMP; RESET search_path');
});

test.run();
