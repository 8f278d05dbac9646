// The built-in sidecar on one running server: its start, its settings, its log and its failures.
import { cpSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { scriptFor } from '../../dist/tools/install/launcher.js';
import { run } from '../../dist/tools/install/run.js';
import { VERSION } from '../../dist/version.js';
import {
  environmentOf,
  isRunning,
  reconfigure,
  runnableCommand,
  runningSidecar,
  startWithBuiltin,
  statusOf,
  untilGone,
} from '../support/builtin.js';
import { gate, proxy, put, s3, startProxy, tempFolder, until } from '../support/index.js';
import { CHEAP_WORKERS, nodesOf } from '../support/parallel.js';
import { test } from '../support/test.js';

const path = await put('builtin/numbers.csv', 'n\n1\n2\n3\n');
const SUM = `SELECT sum(n) FROM s3file.csv_load('${path}')`;
const COULD_NOT_START = 'could not start the built-in s3file sidecar';

let server;
let db;
test.before(async () => {
  // Kubernetes sets S3FILE_PORT if there is a service of that name.
  const env = { S3FILE_PORT: 'tcp://127.0.0.1:1', POSTGRES_PASSWORD: 'dummy', LEFT_AS_IT_IS: 'yes' };
  // A retiring worker and its successor take two slots, and the launcher of logical replication would take another.
  server = await startWithBuiltin({ env, settings: { max_worker_processes: 3, max_logical_replication_workers: 0 } });
  db = await server.connect();
  await db.query('CREATE ROLE analyst');
});
test.after(() => server.stop());

const logOf = (pattern) => until(() => server.log().match(pattern));
const checkedSidecar = () => db.value("SELECT status || ' ' || detail FROM s3file.check() WHERE step = 'sidecar'");
const keysUsed = (requests) => [
  ...new Set(requests.map(({ headers }) => /=([\w-]+)\//.exec(headers.authorization)[1])),
];

/** Begins SUM in a session of its own, and holds its requests to the store until `resume`. */
async function heldQuery() {
  const { resume, resumed } = gate();
  const session = await server.connect();
  const key = `builtin/held-${session.processID}.csv`;
  const held = await put(key, 'n\n1\n2\n3\n');
  proxy.rule((request) => request.key === key && { before: () => resumed });
  const outcome = session
    .value(SUM.replace(path, held))
    .catch(({ code }) => code)
    .finally(() => session.end());
  await until(() => proxy.requests.some((request) => request.key === key));
  return { resume, outcome };
}

test('with no free worker slot, the error says so', async () => {
  const hog = await server.connect();
  await hog.query(`CREATE TABLE slow WITH (parallel_workers = 3) AS SELECT generate_series(1, 5000) AS n;
    ${CHEAP_WORKERS}; SET max_parallel_workers_per_gather = 3`);
  const hogging = hog.fails('SELECT count(pg_sleep(100)::text) FROM slow', '57014');
  const workers = async () => db.value("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'parallel worker'");
  await until(async () => (await workers()) === '3');
  await db.fails(SUM, '53400', COULD_NOT_START, 'all 3 of max_worker_processes');
  await db.query(`SELECT pg_cancel_backend(${hog.processID})`);
  await hogging;
  await hog.end();
  assert.equal(server.sidecars(), []);
});

test('sessions of two databases that ask at once all get the one sidecar', async () => {
  const database = await server.createDatabase();
  const sessions = await Promise.all(Array.from({ length: 12 }, (_, n) => server.connect(n % 2 ? { database } : {})));
  const sums = await Promise.all(sessions.map((session) => session.value(SUM).finally(() => session.end())));
  assert.equal(sums, Array(12).fill('6'));
  assert.is(server.sidecars().length, 1);
  assert.equal(keysUsed(proxy.requests), ['sandbox']);
  assert.equal(await db.rows('SELECT * FROM s3file.status()'), [['t', 't', VERSION, VERSION, null]]);
  // This waits for every process that has a database, and for every one that takes part in barriers.
  await db.query(`DROP DATABASE ${database}`);
});

test("only the server's user can open its socket, and it inherits nothing of PostgreSQL's", async () => {
  const { pid, keeper, worker, socket } = await runningSidecar(server);
  const { uid } = statSync(server.data);
  const accessTo = (file) => [statSync(file).uid, statSync(file).mode & 0o777];
  assert.equal(
    [accessTo(socket), accessTo(dirname(socket))],
    [
      [uid, 0o600],
      [uid, 0o700],
    ],
  );
  assert.is(statusOf(worker, 'PPid'), String(server.pid));
  assert.is(readFileSync(`/proc/${pid}/oom_score_adj`, 'utf8'), '1000\n');

  const sharesMemory = (each) => /SYSV|\/dev\/zero/.test(readFileSync(`/proc/${each}/maps`, 'utf8'));
  assert.equal([worker, keeper, pid].map(sharesMemory), [true, false, false]);
  assert.equal(readdirSync(`/proc/${keeper}/fd`), ['0', '1', '2', '3']);
  assert.is(readlinkSync(`/proc/${pid}/cwd`), '/');
  const { S3FILE_PORT, POSTGRES_PASSWORD, PGHOST, LEFT_AS_IT_IS } = environmentOf(pid);
  assert.equal([S3FILE_PORT, POSTGRES_PASSWORD, PGHOST, LEFT_AS_IT_IS], [undefined, undefined, undefined, 'yes']);
});

test("a user mapping's keys are used in place of the server's", async () => {
  await db.query(`BEGIN; CREATE SERVER mapped FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/builtin/');
    CREATE USER MAPPING FOR analyst SERVER mapped OPTIONS (access_key_id 'mapped', secret_access_key 'mapped-secret');
    GRANT USAGE ON FOREIGN SERVER mapped TO analyst; SET ROLE analyst`);
  assert.is(await db.value(SUM).finally(() => db.query('ROLLBACK')), '6');
  assert.equal(keysUsed(proxy.requests), ['mapped']);
});

test('a request leaves no descriptor open in the session', async () => {
  const folder = `/proc/${db.processID}/fd`;
  const sockets = () =>
    readdirSync(folder).filter((fd) => statSync(join(folder, fd), { throwIfNoEntry: false })?.isSocket());
  const before = sockets();
  await db.value(SUM);
  await db.fails(SUM.replace('numbers', 'missing'), '58P01');
  await until(() => sockets().length <= before.length);
});

test('when it is killed, its queries fail, no session is lost, and the next query starts it again', async () => {
  const first = await runningSidecar(server);
  const { outcome, resume } = await heldQuery();
  process.kill(first.pid, 'SIGKILL');
  assert.is(await outcome, '08006');
  resume();
  assert.is(await db.value(SUM), '6');
  await logOf(`WARNING:  s3file sidecar \\(PID ${first.pid}\\) has ended: it was killed by signal 9`);
});

test('a query that it had not yet read when it died goes to its successor', async () => {
  const [{ pid, socket }, session] = await Promise.all([runningSidecar(server), server.connect()]);
  process.kill(pid, 'SIGSTOP');
  const outcome = session.value('SELECT reachable FROM s3file.status()').finally(() => session.end());
  const waits = `SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = ${session.processID}`;
  await until(async () => (await db.value(waits)) === 't');
  process.kill(pid, 'SIGKILL');
  assert.is(await outcome, 't');
  assert.is.not((await runningSidecar(server)).socket, socket);
});

test('parallel workers start it too, here after its keeper has been killed', async () => {
  const { pid, keeper } = await runningSidecar(server);
  await db.query(
    `CREATE FUNCTION total() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql AS $$BEGIN RETURN (${SUM}); END$$`,
  );
  process.kill(keeper, 'SIGKILL');
  await until(() => statusOf(pid, 'State') === undefined);
  await db.query(`BEGIN; ${CHEAP_WORKERS}; SET LOCAL parallel_leader_participation = off`);
  const nodes = await nodesOf(db, 'SELECT n FROM slow WHERE CASE WHEN n < 3 THEN total() = 6 END', 'ANALYZE').finally(
    () => db.query('ROLLBACK'),
  );
  assert.ok(nodes[0]['Workers Launched'] > 0);
  assert.is(nodes[0]['Actual Rows'], 2);
});

test('a reload that changes its settings replaces it, and lets running queries finish', async () => {
  const old = await runningSidecar(server);
  await reconfigure(db, { work_mem: '5MB', lc_monetary: 'C' });
  assert.equal(await runningSidecar(server), old);

  const other = await startProxy(s3.endpoint);
  const [folder, running] = [await tempFolder(), await heldQuery()];
  const file = join(folder, 'environment');
  writeFileSync(
    file,
    '# Keys\n\n AWS_ACCESS_KEY_ID=filed\r\nAWS_SECRET_ACCESS_KEY="filed secret"\nAWS_REGION=overruled\n',
    { mode: 0o644 },
  );
  const settings = {
    threads: 1,
    connections: 5,
    memory: '200MB',
    read_ahead: '64MB',
    split_size: '1MB',
    log_level: 'info',
    region: 'eu-north-1',
    endpoint: other.endpoint,
    proxy: 'http://127.0.0.1:1',
    no_proxy: 'store.test',
    temp_directory: folder,
    environment_file: file,
  };
  const named = Object.entries(settings).map(([name, value]) => [`s3file.builtin_${name}`, value]);
  await reconfigure(db, Object.fromEntries(named));
  await logOf('takes no new queries, because its settings have changed');
  assert.is(await db.value(SUM), '6');
  assert.equal(keysUsed(other.requests), ['filed']);
  assert.match(other.requests[0].headers.authorization, '/eu-north-1/');
  const fresh = await runningSidecar(server);
  const expected = {
    S3FILE_CONNECTIONS: '5',
    S3FILE_MEMORY_BYTES: '209715200',
    S3FILE_READ_AHEAD_BYTES: '67108864',
    S3FILE_SPLIT_BYTES: '1048576',
    https_proxy: settings.proxy,
    no_proxy: 'store.test',
    TMPDIR: folder,
    AWS_SECRET_ACCESS_KEY: 'filed secret',
  };
  const environment = environmentOf(fresh.pid);
  for (const [name, value] of Object.entries(expected)) assert.is(environment[name], value, name);

  await logOf(/LOG: {2}s3file sidecar: \{"level":"info".*"threads":1,"msg":"listening"\}\n/);
  await logOf(
    /LOG: {2}s3file sidecar: \{"level":"info".*"path":"s3:\/\/mybucket\/builtin\/numbers.csv".*"msg":"request"\}\n/,
  );
  assert.not.match(server.log(), /filed secret|sandbox-secret|mapped-secret/);

  assert.ok(isRunning(old.pid));
  running.resume();
  assert.is(await running.outcome, '6');
  await untilGone(old);

  // A reload reads the file again.
  writeFileSync(file, 'AWS_ACCESS_KEY_ID=filed\nfiled secret\n');
  await reconfigure(db, {});
  await untilGone(fresh);
  await db.fails(SUM, '08001', COULD_NOT_START, 'Line 2 of s3file.builtin_environment_file is not NAME=VALUE');
  assert.not.match(server.log(), 'filed secret');
  await reconfigure(db, Object.fromEntries(named.map(([name]) => [name, undefined])));
});

test('an environment file may be relative to the data directory, but not a pipe, which would block the worker', async () => {
  const pipe = join(server.data, 'keys.pipe');
  await run('mkfifo', ['-m', '644', pipe]);
  await reconfigure(db, { 's3file.builtin_environment_file': 'keys.pipe' });
  // The worker that is there may be holding on to the error of the test above.
  await server.install();
  await db.fails(SUM, '08001', COULD_NOT_START, 'is not a regular file');
  await reconfigure(db, { 's3file.builtin_environment_file': undefined });
});

test('its settings are for superusers, are not for one session, and take no password', async () => {
  const names = (await db.rows("SELECT name FROM pg_settings WHERE name LIKE 's3file.builtin%'")).flat();
  const page = readFileSync(new URL('../../docs/built-in-sidecar.md', import.meta.url), 'utf8');
  assert.is(names.length, 14);
  for (const name of names) {
    assert.match(page, `\`${name}\``);
    await db.fails(`SET ${name} = DEFAULT`, '55P02');
    await db.fails(`SET LOCAL ROLE analyst; SHOW ${name}`, '42501');
  }
  const error = await db.fails(
    "ALTER SYSTEM SET s3file.builtin_proxy = 'http://me:hush@127.0.0.1:1'",
    '22023',
    'must not hold a password',
  );
  assert.not.match(error.message, 'hush');
  await db.fails("ALTER SYSTEM SET s3file.builtin_temp_directory = 'tmp'", '22023', 'absolute path');
});

test('a launcher that fails is quoted, is tried once a second at most, and gets no blocked or ignored signal', async () => {
  await server.install(
    `#!/bin/sh\nprintf 'no Node here\\nsecond\\033line\\n' >&2\nexec grep -E '^Sig(Blk|Ign)|^none' /proc/self/status\n`,
  );
  const began = Date.now();
  for (let turn = 0; turn < 20; turn++)
    await db.fails(
      SUM,
      '08001',
      COULD_NOT_START,
      'exited with status 0',
      'no Node here',
      /SigBlk: 0+\nSigIgn: \w{8}[08]0{7}\n/,
    );
  const starts = server.log().match(/WARNING: {2}s3file sidecar: no Node here\n/g).length;
  assert.ok(starts <= 1 + (Date.now() - began) / 1000, `${starts} starts`);
  await logOf(/WARNING: {2}s3file sidecar: second line\n/);

  const [[reachable, problem]] = await db.rows('SELECT reachable, problem FROM s3file.status()');
  assert.equal([reachable, /no Node here/.test(problem)], ['f', true]);
  assert.match(await checkedSidecar(), /^failed Could not start the built-in.*no Node here/s);
  await db.query(
    "CREATE FUNCTION problem() RETURNS text SECURITY DEFINER LANGUAGE sql AS 'SELECT problem FROM s3file.status()'",
  );
  for (const query of ['problem FROM s3file.status()', 'problem()'])
    assert.not.match(await db.value(`SET LOCAL ROLE analyst; SELECT ${query}`), /Node|s3file-sidecar/);

  await server.install(scriptFor(['/nonexistent/node']));
  await db.fails(SUM, '08001', 'status 127', '/nonexistent/node');
});

test('it is killed when it is stuck, at work or while it starts, with whatever it has started', async () => {
  await server.install();
  const { pid } = await runningSidecar(server);
  assert.match(await checkedSidecar(), /^ok The built-in one answers/);
  process.kill(pid, 'SIGSTOP');
  const began = performance.now();
  await reconfigure(db, { 's3file.timeout': 1500 });
  await logOf(`PID ${pid}\\) has ended: it was killed because it was stuck for s3file.timeout`);
  // It had not been probed since it started, and that time must not count against the new limit.
  assert.ok(performance.now() - began >= 1500);

  await server.install('#!/bin/sh\nsleep 600 &\necho "pids $$ $!"\nwait\n');
  await db.fails(`SET LOCAL s3file.timeout = '1min'; ${SUM}`, '08001', 'it was stuck for s3file.timeout');
  const [, ...pids] = await logOf(/pids (\d+) (\d+)/);
  assert.equal(
    pids.map((pid) => statusOf(pid, 'State')),
    [undefined, undefined],
  );
  await reconfigure(db, { 's3file.timeout': undefined });
});

test('it is killed when it outgrows its memory limit', async () => {
  await server.install();
  const { pid } = await runningSidecar(server);
  await reconfigure(db, { 's3file.builtin_memory_limit': '20MB' });
  await logOf(`PID ${pid}\\) has ended: it was killed because it used more than s3file.builtin_memory_limit, 20 MB`);
  await reconfigure(db, { 's3file.builtin_memory_limit': undefined });
});

test('after an upgrade no query gets the old sidecar, and after a removal none runs', async () => {
  const [node, script] = await runnableCommand();
  const [from, copy] = [join(script, '../..'), await tempFolder()];
  for (const name of ['bin', 'dist']) cpSync(join(from, name), join(copy, name), { recursive: true });
  symlinkSync(join(from, 'node_modules'), join(copy, 'node_modules'));
  const setVersion = (version) =>
    writeFileSync(join(copy, 'package.json'), JSON.stringify({ type: 'module', version }));
  const versions = () => db.rows('SELECT sidecar_version, versions_match FROM s3file.status()');

  const old = await runningSidecar(server);
  setVersion('8.0.0');
  await server.install(scriptFor([node, join(copy, 'bin/s3file.js')]));
  assert.equal(await versions(), [['8.0.0', 'f']]);
  await untilGone(old);

  // npm replaces the package, and leaves the launcher as it is.
  const second = await runningSidecar(server);
  setVersion('9.0.0');
  await until(() => !isRunning(second.pid));
  assert.equal(await versions(), [['9.0.0', 'f']]);

  const last = await runningSidecar(server);
  rmSync(server.launcher);
  await db.fails(SUM, '08001', `Could not find its launcher, ${server.launcher}`, 's3file install');
  await untilGone(last);
});

test.run();
