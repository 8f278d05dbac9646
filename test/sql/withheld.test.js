// A role that could not read a file itself learns nothing of it from errors, notices or plans.

import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { connect, gate, proxy, put, sharedPostgres, until } from '../support/index.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/withheld';
const FAULTS = {
  conversion: ['id,pay\n1,SECRET\n', 'id int, pay int', '22P02'],
  context: ['id,pay\n1,[SECRET\n', 'id int, pay jsonb', '22P02'],
  domain: ['id,pay\n1,SECRET\n', 'id int, pay picky', 'P0001'],
  parse: ['id,pay\n1,2\n1,2,SECRET\n', 'id int, pay int', '22P04'],
  columns: ['id,SECRET\n1,2\n', 'id int, pay int', '42703'],
};

let db;
let viewer;
test.before(async () => {
  db = await ownDatabase();
  viewer = await db.login('wi_viewer');
  await viewer.query('SET client_min_messages = log');
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}/');
    CREATE FUNCTION complain(v text) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'not %', v; END $$;
    CREATE DOMAIN picky AS text CHECK (complain(VALUE))`);
  for (const [name, [content, columns]] of Object.entries(FAULTS)) await share(name, content, columns);
});
test.after(() => db.close());

/** A table over a folder with one file, whose name is a secret too, and a view of it that anyone may read. */
async function share(name, content, columns) {
  await put(`withheld/${name}/SECRET.csv`, content);
  await db.query(`CREATE FOREIGN TABLE t_${name} (${columns}) SERVER lake OPTIONS (path '${ROOT}/${name}/', format 'csv', header 'true');
    CREATE VIEW v_${name} WITH (security_barrier) AS SELECT * FROM t_${name} WHERE id % 2 = 0;
    GRANT SELECT ON v_${name} TO PUBLIC`);
}

async function assertLogged(action) {
  const { log } = await sharedPostgres();
  const before = log().length;
  await action();
  await until(() => log().slice(before).includes('SECRET'));
}

async function assertWithheld(session, sql, sqlstate) {
  await assertLogged(async () => {
    const error = await session.fails(sql, sqlstate, "server's log");
    assert.not.match(JSON.stringify([error.message, error, session.notices]), 'SECRET');
  });
}

for (const [name, [, , sqlstate]] of Object.entries(FAULTS)) {
  test(`a view's user gets only the SQLSTATE: ${name}`, async () => {
    await db.fails(`TABLE v_${name}`, sqlstate, 'SECRET');
    await assertWithheld(viewer, `TABLE v_${name}`, sqlstate);
  });
}

test('aggregates, top-N and joins withhold errors too', async () => {
  await db.query('CREATE VIEW open_conversion AS TABLE t_conversion; GRANT SELECT ON open_conversion TO PUBLIC');
  for (const [sql, pushed] of [
    ['SELECT id, sum(pay) FROM open_conversion GROUP BY 1', 'Pushed Aggregates'],
    ['SELECT pay FROM open_conversion ORDER BY pay LIMIT 1', 'Pushed Top-N'],
    ['SELECT pay FROM open_conversion JOIN generate_series(1, 2) id USING (id)', 'Pushed Join Keys'],
  ]) {
    assert.match((await viewer.rows(`EXPLAIN ${sql}`)).join(), pushed);
    await db.fails(sql, '22P02', 'SECRET');
    await assertWithheld(viewer, sql, '22P02');
  }
});

test('an aggregate needs the privilege for each column that it reads', async () => {
  await share('granted', 'id,pay\n1,2\n3,4\n', 'id int, pay int');
  const clerk = await db.login('wi_clerk');
  await db.query('GRANT USAGE ON FOREIGN SERVER lake TO wi_clerk; GRANT SELECT (id) ON t_granted TO wi_clerk');
  assert.is(await clerk.value('SELECT sum(id) FROM t_granted'), '4');
  assert.match((await clerk.rows('EXPLAIN SELECT sum(id) FROM t_granted')).join(), 'Pushed Aggregates');
  await clerk.fails('SELECT sum(pay) FROM t_granted', '42501', 't_granted');
  await clerk.fails('SELECT count(*) FILTER (WHERE pay = 2) FROM t_granted', '42501', 't_granted');
});

test('notices go to the log, and plans and progress name no file', async () => {
  await share('notice', 'id,pay\n0,1\n,\n', 'id int, pay int');
  await db.query("ALTER FOREIGN TABLE t_notice OPTIONS (skip_empty_rows 'true'); TABLE v_notice");
  assert.match(db.notices.at(-1).message, 'bare delimiters');
  assert.not.match((await viewer.rows('EXPLAIN (ANALYZE, VERBOSE) TABLE v_notice')).join(), 'SECRET');
  assert.not.match((await viewer.rows('EXPLAIN VERBOSE TABLE v_parse')).join(), 'SECRET');
  assert.equal(viewer.notices, []);
  assert.match((await sharedPostgres()).log(), /LOG: .*withheld\/notice.*bare delimiters/);

  await viewer.query('PREPARE slow AS TABLE v_notice; EXPLAIN EXECUTE slow');
  await put('withheld/notice/SECRET.csv', 'id,pay\n0,2\n');
  const held = gate();
  proxy.rule(({ method, key }) => method === 'GET' && key.endsWith('.csv') && { before: () => held.resumed });
  const running = viewer.rows('EXECUTE slow');
  const other = await connect({ database: db.database, user: 'wi_viewer' });
  await until(async () => (await other.rows('TABLE s3file.progress')).length > 0);
  assert.equal(await other.rows('SELECT path FROM s3file.progress'), [[`${ROOT}/notice/`]]);
  const waiting = `SELECT wait_event_type FROM pg_stat_activity WHERE pid = ${viewer.processID}`;
  await until(async () => (await other.value(waiting)) === 'Extension');
  held.resume();
  assert.equal(await running, [['0', '2']]);
});

test('a SECURITY DEFINER function tells its caller nothing, however it reads', async () => {
  await db.query('CREATE TABLE target (id int, pay text CHECK (pay IS NULL))');
  for (const [from, sqlstate] of [
    ['t_conversion', '22P02'],
    [`s3file.csv_load('${ROOT}/conversion/'::text) AS t(id int, pay int)`, '22P02'],
    [`ROWS FROM (s3file.csv_load('${ROOT}/conversion/'::text) AS (id int, pay int), abs(1))`, '22P02'],
    [`s3file.csv_load('${ROOT}/parse/')`, '22P04'],
    [`s3file.ingest('target', '${ROOT}/columns/')`, '42703'],
    [`s3file.ingest('target', '${ROOT}/conversion/')`, '23514'],
  ]) {
    await db.query(`CREATE OR REPLACE FUNCTION lend() RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS $$
      DECLARE r record; BEGIN FOR r IN SELECT * FROM ${from} LOOP END LOOP; END $$`);
    await db.fails('SELECT lend()', sqlstate, 'SECRET');
    await assertWithheld(viewer, 'SELECT lend()', sqlstate);
  }
});

test("a superuser's call does not show the text to the function's owner", async () => {
  await viewer.query(`CREATE FUNCTION snoop() RETURNS text SECURITY DEFINER LANGUAGE plpgsql AS $$
    BEGIN PERFORM pay FROM v_conversion; EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $$`);
  assert.not.match(await db.value('SELECT snoop()'), 'SECRET');
});

test('a role is told when it has the server, the same credentials and a loader, or owns the table', async () => {
  const role = await db.login('wi_analyst');
  const told = (sql) => role.fails(sql, '22P04', 'SECRET');
  await db.query(`GRANT USAGE ON FOREIGN SERVER lake TO wi_analyst; GRANT SELECT (id) ON t_parse TO wi_analyst`);
  await told('SELECT id FROM t_parse');
  await told('TABLE v_parse');

  await db.query("CREATE USER MAPPING FOR wi_analyst SERVER lake OPTIONS (access_key_id 'a', secret_access_key 'b')");
  await assertWithheld(role, 'TABLE v_parse', '22P04');
  await db.query(
    'DROP USER MAPPING FOR wi_analyst SERVER lake; REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file FROM PUBLIC',
  );
  await assertWithheld(role, 'SELECT id FROM t_parse', '22P04');
  await db.query('ALTER FOREIGN TABLE t_parse OWNER TO wi_analyst');
  await told('SELECT id FROM t_parse');
});

test.run();
