// Who may COPY what, and what a preloaded library does where it is not wanted.
import * as assert from 'uvu/assert';
import { refused } from '../support/database.js';
import { startFakeSidecar } from '../support/fake-sidecar.js';
import {
  connect,
  createDatabase,
  get,
  keys,
  proxy,
  psql,
  put,
  sharedPostgres,
  startPostgres,
} from '../support/index.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';
import { copyDatabase, outcome } from './copy-support.js';

const ROOT = 's3://mybucket/copy-access';
const INPUTS = [`${ROOT}/in/a.csv`, `${ROOT}/in/a.jsonl`];
const OUTPUTS = [`${ROOT}/out/a.csv`, `${ROOT}/out/a.jsonl`];
let db;
let clerk;
test.before(async () => {
  db = await copyDatabase();
  clerk = await db.login('copy_clerk');
  await put(INPUTS[0], '1,a\n');
  await put(INPUTS[1], '{"n":1,"s":"a"}\n');
  await put(`${ROOT}/private/a.csv`, '1,a\nclassified,b\n');
  await put(`${ROOT}/private/a.jsonl`, '{"n":1,"s":"a"}\n{"n":"classified"}\n');
  await db.query(`CREATE TABLE t (n int, s text); GRANT ALL ON t TO copy_clerk;
    CREATE SERVER reading FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}/in/');
    CREATE SERVER writing FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}/out/', writable 'true');
    GRANT USAGE ON FOREIGN SERVER reading, writing TO copy_clerk`);
});
test.after(() => db.close());

const countOf = async (session, sql) => (await session.query(sql)).rowCount;

test('a role reads and writes within the scopes of its servers, and no local file', async () => {
  for (const [index, path] of INPUTS.entries()) {
    assert.is(await countOf(clerk, `COPY t FROM '${path}'`), 1);
    assert.is(await countOf(clerk, `COPY t TO '${OUTPUTS[index]}'`), index + 1);
    await refused(clerk, `COPY t FROM '${path.replace('/in/', '/private/')}'`, 'no foreign server');
    await refused(clerk, `COPY t TO '${path}'`, 'writable');
  }
  await refused(clerk, `COPY t FROM '${ROOT}/*/a.csv'`);
  await refused(clerk, `COPY t FROM '${db.folder}/a.csv'`, 'pg_read_server_files');
  await refused(clerk, `COPY t FROM PROGRAM '${INPUTS[0]}'`, 'pg_execute_server_program');
});

test('revoking the functions revokes COPY', async () => {
  const without = async (revoked, sql) => {
    await db.query(`BEGIN; REVOKE ${revoked} FROM PUBLIC; SET LOCAL ROLE copy_clerk`);
    await refused(db, sql, 'permission denied').finally(() => db.query('ROLLBACK'));
  };
  const loaders = (name) =>
    db.value(`SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE proname = '${name}'`);
  for (const all of ['EXECUTE ON ALL FUNCTIONS IN SCHEMA s3file', 'USAGE ON SCHEMA s3file']) {
    await without(all, `COPY t FROM '${ROOT}/in/'`);
    await without(all, `COPY t TO '${OUTPUTS[0]}'`);
  }
  await without('EXECUTE ON FUNCTION s3file.unload', `COPY t TO '${OUTPUTS[1]}'`);
  for (const format of ['csv', 'text', 'binary'])
    await without(`EXECUTE ON FUNCTION ${await loaders('csv_load')}`, `COPY t FROM '${INPUTS[0]}' (FORMAT ${format})`);
  await without(`EXECUTE ON FUNCTION ${await loaders('json_load')}`, `COPY t FROM '${INPUTS[1]}'`);
});

test('privileges on columns and row-level security hold in both directions', async () => {
  await db.query(`CREATE TABLE partly (n int, s text); INSERT INTO partly VALUES (5, 'hidden');
    GRANT INSERT (n), SELECT (n) ON partly TO copy_clerk;
    CREATE TABLE policed (n int, s text); INSERT INTO policed VALUES (1, 'shown'), (2, 'hidden'); GRANT ALL ON policed TO copy_clerk;
    ALTER TABLE policed ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON policed USING (n = 1)`);
  for (const [index, output] of OUTPUTS.entries()) {
    const written = async () => String(await get(output.replace('s3://mybucket/', '')));
    await refused(clerk, `COPY partly FROM '${INPUTS[index]}'`, 'partly');
    await refused(clerk, `COPY partly TO '${output}'`, 'partly');
    await refused(clerk, `COPY (TABLE partly) TO '${output}'`, 'partly');
    await clerk.query(`COPY partly (n) TO '${output}'`);
    assert.not.match(await written(), 'hidden');
    assert.is((await outcome(clerk, [`COPY partly (n) FROM '${output}'`])).count, 1);

    await clerk.fails(`COPY policed FROM '${INPUTS[index]}'`, '0A000', 'row-level security', 's3file.ingest');
    assert.is(await countOf(clerk, `COPY policed TO '${output}'`), 1);
    assert.match(await written(), 'shown');
    assert.is((await outcome(clerk, ['SET LOCAL row_security = off', `COPY policed TO '${output}'`])).code, '42501');
  }
});

test('a SECURITY DEFINER function shows nothing of a file to a role that could not read it', async () => {
  await db.query(`CREATE TABLE watched (LIKE t);
    CREATE FUNCTION chatter() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'a row'; RETURN NEW; END $$;
    CREATE TRIGGER chatter BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION chatter();
    CREATE FUNCTION load(name text, options text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS
      $$ BEGIN EXECUTE format('COPY watched FROM %L %s', '${ROOT}/private/' || name, options); END $$`);
  for (const name of ['a.csv', 'a.jsonl', '*.csv']) {
    clerk.notices.length = 0;
    const error = await clerk.fails(`SELECT load('${name}', '')`, '22P02', "server's log");
    assert.is(clerk.notices.length, 1);
    assert.not.match(JSON.stringify([error, error.message, clerk.notices]), /classified|reading s3|1,a/);
    await db.fails(`SELECT load('${name}', '')`, '22P02', 'classified');
  }
  assert.match((await sharedPostgres()).log(), /s3file withheld.*classified(.*\n){1,4}\s*COPY watched, line 2/);
  await clerk.fails("SELECT load('a.csv', 'BINARY')", '22P04');
});

test('a COPY that is none of ours needs no sidecar', async () => {
  const { stdout, stderr } = await psql(
    `LOAD 's3file'; SET s3file.sidecar_url = 'unix:${db.folder}/none'; CREATE TEMP TABLE own (s text);
     COPY own FROM STDIN;\ns3://a\n\\.\nCOPY own TO '${db.folder}/own'; COPY own FROM '${db.folder}/own'; COPY own TO STDOUT;`,
  );
  assert.is(stdout, 's3://a\ns3://a\n', stderr);
});

test('the utility hooks of libraries that were loaded earlier still run', async () => {
  const settings = { shared_preload_libraries: 'pg_stat_statements', session_preload_libraries: 's3file' };
  const server = await startPostgres({ settings });
  const session = await server.connect();
  await session.query('CREATE EXTENSION pg_stat_statements; CREATE TABLE t AS VALUES (1), (2)');
  const copies = [`COPY t TO '${db.folder}/counted'`, `COPY t TO '${ROOT}/counted.csv'`];
  for (const sql of copies) await session.query(sql);
  assert.equal(
    await session.rows(
      'SELECT query, rows FROM pg_stat_statements WHERE query LIKE \'COPY%\' ORDER BY query COLLATE "C"',
    ),
    copies.map((sql) => [sql, '2']),
  );
  await session.end();
  await server.stop();
});

test('where the extension is missing or old, queries work as before and COPY says what to do', async () => {
  const bare = await connect({ database: await createDatabase({ extension: false }) });
  await bare.query(`LOAD 's3file'; CREATE TABLE t AS SELECT generate_series(1, 100) AS n; COPY t TO '${db.folder}/t';
    CREATE EXTENSION file_fdw; CREATE SERVER local FOREIGN DATA WRAPPER file_fdw;
    CREATE FOREIGN TABLE f (n int) SERVER local OPTIONS (filename '${db.folder}/t');
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0`);
  const query = `SELECT n % 2, count(*) FROM t JOIN f USING (n) JOIN generate_series(1, 9) n USING (n), unnest(ARRAY[1])
    WHERE n IN (SELECT DISTINCT n FROM f ORDER BY n LIMIT 5) GROUP BY 1 ORDER BY 1 LIMIT 1`;
  assert.equal(await bare.rows(query), [['0', '2']]);
  proxy.reset();
  for (const sql of [`COPY t FROM '${INPUTS[0]}'`, `COPY t TO '${OUTPUTS[0]}' (FORMAT parquet)`])
    assert.match((await bare.query(sql).catch((error) => error)).hint, 'CREATE EXTENSION s3file');
  // An error that is not about the path or an option might as well come from another extension that serves such paths.
  assert.is((await bare.query(`COPY missing FROM '${INPUTS[0]}'`).catch((error) => error)).hint, undefined);
  await bare.query("CREATE EXTENSION s3file; UPDATE pg_extension SET extversion = '0.1.0' WHERE extname = 's3file'");
  await bare.fails(`COPY t FROM '${INPUTS[0]}'`, '55000', 'ALTER EXTENSION s3file UPDATE');
  assert.equal(proxy.requests, []);
  await bare.end();
});

test('a damaged reply gives an error or whole rows', async () => {
  const fake = await startFakeSidecar();
  await put(`${ROOT}/in/many/1.csv`, '1,a\n');
  await put(`${ROOT}/in/many/2.csv`, '2,b\n');
  const useFake = `SET LOCAL s3file.sidecar_url = '${fake.url}'`;
  let failed = 0;
  for (let seed = 0; seed < runs(80); seed++) {
    const random = seeded(seed);
    const [route, path] = random.pick([
      ['copy/plan', INPUTS[0]],
      ['copy/plan', INPUTS[1]],
      ['copy/bytes', INPUTS[0]],
      ['copy/bytes', `${ROOT}/in/many/`],
      ['copy/rows', INPUTS[1]],
    ]);
    fake.on(route, (real) => mutate(real, random, ['true', 'false', '[]', '"n"', '1', 'null']));
    const { code, count } = await outcome(db, [useFake, `COPY t FROM '${path}'`]);
    if (code) failed++;
    else assert.ok(count <= 4);
  }
  fake.on();
  assert.is((await outcome(db, [useFake, `COPY t FROM '${ROOT}/in/many/'`])).count, 2);
  assert.ok(failed > 20);
  assert.is((await keys('copy-access/out/')).length, 2);
  fake.stop();
});

test.run();
