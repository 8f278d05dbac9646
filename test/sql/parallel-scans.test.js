// A scan that PostgreSQL's workers share behaves as one scan, whichever process sends its request.
import * as assert from 'uvu/assert';
import { ownDatabase } from '../support/database.js';
import { connect, gate, proxy, put, sharedPostgres, startSidecar, until } from '../support/index.js';
import { lines } from '../support/load.js';
import { startMoto } from '../support/moto.js';
import { assertScans, CHEAP_WORKERS, nodesOf } from '../support/parallel.js';
import { test } from '../support/test.js';

const ROOT = 's3://mybucket/parallel-scans';
const COUNT = 60_000;
const SUM = String((COUNT * (COUNT - 1)) / 2);
/** Quoted line ends make records of two lines, and the 2.5 MB make several ranges. */
const record = (id) => `${id},"a note, long enough\nto fill batches"`;
const NOTES = lines(COUNT, record, 'id,note\n');
const call = (key, more = '', columns = 'id int, note text') =>
  `s3file.csv_load('${ROOT}/${key}'::text${more}) AS t(${columns})`;
const total = (from) => `SELECT count(note), sum(id) FROM ${from}`;

let db;
let watcher;
test.before(async () => {
  await put('parallel-scans/notes.csv', NOTES);
  db = await ownDatabase();
  watcher = await connect({ database: db.database });
  await db.query(`CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${ROOT}/');
    CREATE FOREIGN TABLE notes (id int, note text) SERVER lake OPTIONS (path '${ROOT}/notes.csv');
    CREATE TABLE few AS SELECT generate_series(0, 2) AS n; ANALYZE few`);
});
// Without the leader, it is certainly a worker that sends the request.
test.before.each(() =>
  db.query(`RESET ALL; DEALLOCATE ALL; ${CHEAP_WORKERS}; SET parallel_leader_participation = off`),
);
test.after(() => Promise.all([db.close(), watcher.end()]));

/** Plans the query now, so that any later request to the store is its scan's. */
async function prepare(sql, ...kinds) {
  await db.query(`PREPARE planned AS ${sql}`);
  await assertScans(db, 'EXECUTE planned', ...kinds);
  proxy.reset();
}

const workers = (condition = 'true') =>
  watcher.value(`SELECT count(*) FROM pg_stat_activity WHERE leader_pid = ${db.processID} AND ${condition}`);
const AT_LOCK = "wait_event = 'advisory'";

test('every worker takes rows, and the file is downloaded once', async () => {
  await db.query(`CREATE FUNCTION gated(id int) RETURNS int PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(4); RETURN id; END'`);
  await prepare('SELECT count(note), sum(CASE WHEN id % 100 = 0 THEN gated(id) END) FROM notes', 'partial');
  // A worker waits in its first batch until the other has one too.
  await watcher.query('SELECT pg_advisory_lock(4)');
  const running = nodesOf(db, 'EXECUTE planned', 'ANALYZE, VERBOSE, TIMING OFF');
  await until(async () => (await workers(AT_LOCK)) === '2').finally(() =>
    watcher.query('SELECT pg_advisory_unlock(4)'),
  );
  const scan = (await running).find((node) => 'Columns' in node);
  const rows = scan.Workers.map((worker) => worker['Actual Rows']);
  assert.equal([rows.filter(Boolean).length, rows[0] + rows[1], scan.Files], [2, COUNT, 1]);
  assert.ok(scan.Splits > 1 && scan.Bytes >= NOTES.length);
  assert.ok(proxy.bytesSent('parallel-scans/') < NOTES.length * 1.1);
});

for (const [name, setting] of Object.entries({
  'with the leader': 'parallel_leader_participation = on',
  'without the leader': 'parallel_leader_participation = off',
  'when no worker can be launched': 'max_parallel_workers = 0',
})) {
  test(`each row comes once ${name}, also when the Gather is rescanned`, async () => {
    await db.query(`SET ${setting}; SET enable_material = off; SET enable_memoize = off; SET enable_hashagg = off`);
    for (const from of ['notes', call('notes.csv')]) {
      const sql = `SELECT n, q.* FROM few LEFT JOIN (${total(from)}) q ON n < count ORDER BY n`;
      await assertScans(db, sql, 'partial');
      assert.equal(
        await db.rows(sql),
        ['0', '1', '2'].map((n) => [n, String(COUNT), SUM]),
      );
    }
    const again = `SELECT n, q.* FROM few LEFT JOIN (${total('notes')}) q ON n < count`;
    assert.is((await nodesOf(db, again, 'ANALYZE, TIMING OFF')).find((node) => 'Columns' in node).Files, 3);
  });
}

test('a Parallel Hash that outgrows its memory, and a Gather Merge, get each row once', async () => {
  await db.query(`SET work_mem = '64kB'; SET enable_mergejoin = off; SET enable_nestloop = off`);
  const joined = `SELECT count(t.note), sum(n.id) FROM notes n LEFT JOIN ${call('notes.csv')} ON n.id = t.id AND t.id % 2 = 0`;
  const sorted = 'SELECT id FROM notes ORDER BY id DESC';
  for (const leader of ['on', 'off']) {
    await db.query(`SET parallel_leader_participation = ${leader}`);
    await assertScans(db, joined, 'partial', 'partial');
    assert.equal(await db.rows(joined), [[String(COUNT / 2), SUM]]);
    await assertScans(db, sorted, 'partial');
    const ids = (await db.rows(sorted)).flat();
    assert.equal([ids.length, ids.findIndex((id, at) => Number(id) !== COUNT - 1 - at)], [COUNT, -1]);
  }
});

test('a client that fetches a few rows at a time gets them from the leader alone', async () => {
  await prepare(total('notes'), 'partial');
  const { rows } = await db.query({ text: 'EXECUTE planned', rows: 1, rowMode: 'array' });
  assert.equal(rows, [[String(COUNT), SUM]]);
  await db.query('BEGIN');
  const direct = await db.query({ text: total('notes'), rows: 1, rowMode: 'array' }).finally(() => db.query('COMMIT'));
  assert.equal(direct.rows, [[String(COUNT), SUM]]);
});

test('a plan ends though its processes wait for each other, or stop early', async () => {
  await db.query('SET parallel_leader_participation = on; SET enable_material = off; SET enable_hashjoin = off');
  // One row of the scan fills a worker's queue to the leader many times over.
  const fanned = `SELECT id, generate_series(1, CASE WHEN id % 20000 = 0 THEN 20000 ELSE 0 END), note
    FROM notes JOIN few ON n = id % 3`;
  await assertScans(db, fanned, 'partial');
  assert.is((await db.rows(fanned)).length, 60_000);
  const matched = 'SELECT n FROM few WHERE n IN (SELECT length(note) % 2 FROM notes) ORDER BY n LIMIT 1';
  assert.equal(await db.rows(matched), [[String((record(0).length - 4) % 2)]]);
  assert.is(await workers(), '0');
});

test('workers do not wait for a leader that reads for them but is held up, and no row is lost', async () => {
  await db.query(`SET parallel_leader_participation = on;
    CREATE FUNCTION held(id int, leader int) RETURNS int PARALLEL SAFE LANGUAGE plpgsql AS $$
      BEGIN IF pg_backend_pid() = leader THEN PERFORM pg_advisory_xact_lock_shared(2); END IF; RETURN id; END $$;
    CREATE FUNCTION after_leader(leader int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
      BEGIN IF pg_backend_pid() <> leader THEN PERFORM pg_advisory_xact_lock_shared(3); END IF; RETURN true; END $$`);
  const pid = db.processID;
  // The workers wait above the scan until the leader has sent the request.
  await prepare(`SELECT count(note), sum(held(id, ${pid})) FROM notes WHERE after_leader(${pid})`, 'partial');
  await watcher.query('SELECT pg_advisory_lock(2), pg_advisory_lock(3)');
  const running = db.rows('EXECUTE planned');
  // pg_blocking_pids would not tell the leader's wait from its workers'.
  const leaders = `SELECT count(*) FROM pg_stat_activity WHERE pid = ${pid} AND ${AT_LOCK}`;
  await until(async () => (await watcher.value(leaders)) === '1' && (await workers(AT_LOCK)) === '2');
  await watcher.query('SELECT pg_advisory_unlock(3)');
  await until(async () => (await workers()) === '0');
  await watcher.query('SELECT pg_advisory_unlock(2)');
  assert.equal(await running, [[String(COUNT), SUM]]);
});

test('errors name the line in the file, whether PostgreSQL or the sidecar finds the fault', async () => {
  for (const [key, fault, sqlstate] of [
    ['value.csv', 'x,y', '22P02'],
    ['fields.csv', '1,2,3', '22P04'],
  ]) {
    await put(`parallel-scans/${key}`, NOTES.replace(record(50_000), fault));
    await assertScans(db, total(call(key)), 'partial');
    await db.fails(total(call(key)), sqlstate, `${ROOT}/${key}, line 100002:`);
  }
  const kept = call('value.csv', ", invalid_row_column => 'bad'", 'id int, note text, bad text');
  assert.equal(await db.rows(`SELECT count(id), max(bad) FROM ${kept}`), [[String(COUNT - 1), 'x,y']]);
});

test('files are still checked whole, and a notice comes once', async () => {
  await put('parallel-scans/blank.csv', `${NOTES},\n`);
  await prepare(total(call('blank.csv', ', skip_empty_rows => true')), 'partial');
  db.notices.length = 0;
  assert.equal(await db.rows('EXECUTE planned'), [[String(COUNT), SUM]]);
  assert.equal(
    db.notices.map(({ message }) => message),
    [`${ROOT}/blank.csv: skipped 1 row of bare delimiters`],
  );

  const entry = { url: `${ROOT}/notes.csv`, meta: { content_length: NOTES.length, record_count: COUNT + 1 } };
  await put('parallel-scans/manifest.json', JSON.stringify({ entries: [entry] }));
  const listed = total(call('manifest.json', ', manifest => true'));
  await assertScans(db, listed, 'partial');
  await db.fails(listed, '22P04', String(COUNT + 1));
});

test("each file's missing columns and NOT NULL are applied to its own rows", async () => {
  await put('parallel-scans/mixed/a.csv', lines(3000, String, 'id\n'));
  await put('parallel-scans/mixed/b.csv', 'id,kind\n1,new\n2,\n');
  await db.query(`CREATE FOREIGN TABLE mixed (id int, kind text OPTIONS (missing_value 'old'))
    SERVER lake OPTIONS (path '${ROOT}/mixed/', format 'csv')`);
  const sql = 'SELECT kind, count(*) FROM mixed GROUP BY 1 ORDER BY 1';
  await assertScans(db, sql, 'partial');
  assert.equal(await db.rows(sql), [
    ['new', '1'],
    ['old', '3000'],
    [null, '1'],
  ]);
  await db.query('ALTER FOREIGN TABLE mixed ALTER kind SET NOT NULL');
  await db.fails(sql, '23502', 'mixed/b.csv');
});

test('a cancel ends the workers and the download, which s3file.progress shows under the leader', async () => {
  await prepare(total('notes'), 'partial');
  const held = gate();
  proxy.rule(({ method }) => method === 'GET' && { before: () => held.resumed });
  const running = db.fails('EXECUTE planned', '57014');
  await until(() => proxy.requests.some(({ method }) => method === 'GET'));
  assert.is(await watcher.value(`SELECT count(*) FROM s3file.progress WHERE pid = ${db.processID}`), '1');
  await watcher.query(`SELECT pg_cancel_backend(${db.processID})`);
  await running;
  await until(async () => (await workers()) === '0');
  await until(
    async () => (await watcher.value(`SELECT count(*) FROM s3file.progress WHERE pid = ${db.processID}`)) === '0',
  );
  held.resume();
});

test("workers read with a view's owner's rights, and withhold the file's text from its user", async () => {
  await put('parallel-scans/SECRET.csv', NOTES.replace(record(50_000), 'SECRET,y'));
  const viewer = await db.login('pa_viewer');
  await db.query(`CREATE USER MAPPING FOR CURRENT_USER SERVER lake OPTIONS (access_key_id 'owners-key', secret_access_key 'owners-secret');
    CREATE FOREIGN TABLE faulty (id int, note text) SERVER lake OPTIONS (path '${ROOT}/SECRET.csv');
    CREATE VIEW shown AS TABLE notes; CREATE VIEW shown_faulty AS TABLE faulty; GRANT SELECT ON shown, shown_faulty TO pa_viewer`);
  await viewer.query(`${CHEAP_WORKERS}; SET parallel_leader_participation = off`);
  await assertScans(viewer, total('shown'), 'partial');
  proxy.reset();
  assert.equal(await viewer.rows(total('shown')), [[String(COUNT), SUM]]);
  assert.ok(proxy.requests.every(({ headers }) => headers.authorization.includes('owners-key')));
  const error = await viewer.fails(total('shown_faulty'), '22P02', "server's log", 'parallel worker');
  assert.not.match(JSON.stringify({ ...error, message: error.message }), 'SECRET');
  await viewer.fails(total(call('notes.csv')), '42501');

  await db.query(`SET debug_print_plan = on; ${total('shown')}; RESET debug_print_plan`);
  assert.not.match((await sharedPostgres()).log(), 'owners-secret');
  await db.query('DROP USER MAPPING FOR CURRENT_USER SERVER lake');
});

test('a prepared statement that a worker finds outdated is planned again', async () => {
  await put('parallel-scans/gains.csv', lines(3000, String, 'id\n'));
  await prepare(`SELECT max(t::text) FROM s3file.csv_load('${ROOT}/gains.csv') t`, 'partial');
  await put('parallel-scans/gains.csv', 'id,more\n1,2\n');
  await db.fails('EXECUTE planned', '0A000', 'gained column');
  assert.is(await db.value('EXECUTE planned'), '(1,2)');
});

// ---- One version ----

const version = (value) => lines(3000, () => value, 'v\n');
const IN_WORKERS = `(SELECT min(v) FROM ${call('pinned/a.csv', '', 'v text')})`;
const IN_LEADER = `(SELECT v FROM ${call('pinned/a.csv', '', 'v text')} LIMIT 1)`;
const FOLDER_IN_WORKERS = `(SELECT min(v) FROM ${call('pinned/', '', 'v text')})`;

/** Reads `first`, then runs `change`, and then reads `second` in the same statement. */
async function across(first, second, change) {
  const pause = '(SELECT count(*) FROM paused())';
  await db.query(`CREATE OR REPLACE FUNCTION paused() RETURNS SETOF void PARALLEL RESTRICTED LANGUAGE plpgsql
    AS 'BEGIN RETURN QUERY SELECT pg_advisory_xact_lock(1); END'`);
  const sql = `SELECT a, b FROM (SELECT ${first} a, ${pause}, ${second} b OFFSET 0) q WHERE count > 0`;
  await assertScans(db, sql, ...[first, second].map((read) => (read === IN_LEADER ? 'serial' : 'partial')));
  await watcher.query('SELECT pg_advisory_lock(1)');
  const running = db.rows(sql).catch((error) => error.code);
  await until(async () => (await watcher.value(`SELECT pg_blocking_pids(${db.processID})`)) !== '{}');
  await change();
  await watcher.query('SELECT pg_advisory_unlock(1)');
  return running;
}

test('a statement fails if its workers and its other reads see different versions', async () => {
  for (const [first, second] of [
    [IN_WORKERS, IN_LEADER],
    [IN_LEADER, IN_WORKERS],
    [FOLDER_IN_WORKERS, IN_LEADER],
    [IN_LEADER, FOLDER_IN_WORKERS],
    [IN_WORKERS, FOLDER_IN_WORKERS],
  ]) {
    await put('parallel-scans/pinned/a.csv', version('old'));
    const outcome = await across(first, second, () => put('parallel-scans/pinned/a.csv', version('new')));
    assert.equal(outcome, '40001', `${first}, then ${second}`);
  }
});

test('in a bucket with versioning, they all read the first version', async () => {
  const moto = await startMoto({ versioning: true });
  const sidecar = await startSidecar({ env: moto.env });
  try {
    await db.query(`SET s3file.sidecar_url = '${sidecar.url}'`);
    for (const [first, second] of [
      [IN_WORKERS, IN_LEADER],
      [IN_LEADER, IN_WORKERS],
      [IN_WORKERS, IN_WORKERS],
    ]) {
      await moto.put('parallel-scans/pinned/a.csv', version('old'));
      const outcome = await across(first, second, () => moto.put('parallel-scans/pinned/a.csv', version('new')));
      assert.equal(outcome, [['old', 'old']], `${first}, then ${second}`);
    }
  } finally {
    await Promise.all([sidecar.stop(), moto.stop()]);
  }
});

test.run();
