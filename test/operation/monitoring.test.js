import { existsSync, statSync } from 'node:fs';
import * as assert from 'uvu/assert';
import { PROTOCOL, VERSION } from '../../dist/version.js';
import { cli, connect, fails, gate, proxy, put, rows, startPostgres, startSidecar, until } from '../support/index.js';
import { lines } from '../support/load.js';
import { fetchFrom, metricsOf } from '../support/metrics.js';
import { test } from '../support/test.js';

const CSV = lines(200_000, (n) => `${n},abcdefghij`, 'n,v\n');
const COUNT = "SELECT count(v) FROM s3file.csv_load('s3://mybucket/monitoring/a.csv')";
/** The first range ends only once the file's tail has been checked for a footer, so that read is not a later one. */
const TAIL_BYTES = 65_536;
function isLater({ start }) {
  return start > 0 && start < CSV.length - TAIL_BYTES;
}

test.before(() => put('monitoring/a.csv', CSV));

/** OFFSET keeps the count in PostgreSQL, so the rows are sent as they are read. */
const COUNT_SENT = "SELECT count(v) FROM (SELECT v FROM s3file.csv_load('s3://mybucket/monitoring/a.csv') OFFSET 0) a";

/** Starts COUNT_SENT, and holds it after its first range until `resume` is called. */
async function heldScan(session) {
  const { resume, resumed } = gate();
  proxy.rule((request) => isLater(request) && { before: () => resumed });
  const result = session.rows(COUNT_SENT).catch((error) => error);
  await until(() => proxy.requests.some(isLater));
  return { resume, result };
}

test('s3file.progress shows running scans, to their own role and to monitors', async () => {
  await rows(`CREATE ROLE progress_a; CREATE ROLE progress_b; CREATE ROLE progress_monitor IN ROLE pg_monitor;
              CREATE SERVER progress FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/monitoring/');
              GRANT USAGE ON FOREIGN SERVER progress TO progress_a`);
  const session = await connect();
  await session.query('SET ROLE progress_a');
  const { resume, result } = await heldScan(session);

  const shown = `SELECT pid, role, path, bytes_done, bytes_total, rows > 60000, started_at <= clock_timestamp()
    FROM s3file.progress WHERE pid = ${session.processID}`;
  const expected = [
    [
      String(session.processID),
      'progress_a',
      's3://mybucket/monitoring/a.csv',
      String(2 ** 20),
      String(CSV.length),
      't',
      't',
    ],
  ];
  await until(async () => JSON.stringify(await rows(shown)) === JSON.stringify(expected));
  for (const [role, seen] of [
    ['progress_a', expected],
    ['progress_b', []],
    ['progress_monitor', expected],
  ]) {
    assert.equal(await rows(`SET ROLE ${role}; ${shown}`), seen, role);
  }
  const otherServer = await startPostgres();
  assert.equal((await otherServer.psql('SELECT count(*) FROM s3file.progress')).stdout, '0\n');
  await otherServer.stop();

  resume();
  assert.equal(await result, [['200000']]);
  await until(async () => (await rows(shown)).length === 0);
  await rows('RESET ROLE; DROP SERVER progress');
});

test('s3file.status() says whether the sidecar answers', async () => {
  assert.equal(await rows('SELECT * FROM s3file.status()'), [['t', 't', VERSION, VERSION, null]]);
  const [[reachable, match, , version, problem]] = await rows(
    "SET s3file.sidecar_url = 'unix:/nonexistent.sock'; SELECT * FROM s3file.status()",
  );
  assert.equal([reachable, match, version], ['f', null, null]);
  assert.match(problem, 'could not reach the s3file sidecar at unix:/nonexistent.sock');
});

test('the sidecar has a private socket, health, metrics and a structured log', async () => {
  const sidecar = await startSidecar();
  assert.is(statSync(sidecar.socket).mode & 0o777, 0o660);
  assert.match((await cli(['serve', '--socket', sidecar.socket])).stderr, 'another sidecar is listening');
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'; ${COUNT}`);
  await fails("SELECT * FROM s3file.csv_load('s3://mybucket/monitoring/none.csv')", '58P01');

  assert.equal(JSON.parse(await fetchFrom(sidecar, '/health')), { status: 'ok', version: VERSION, protocol: PROTOCOL });
  const metric = await metricsOf(sidecar);
  assert.equal(
    [
      metric('s3file_requests_total{route="scan",outcome="ok"}'),
      metric('s3file_requests_total{route="columns",outcome="58P01"}'),
      metric('s3file_rows_total'),
    ],
    [1, 1, 200_000],
  );
  assert.ok(metric('s3file_store_bytes_total') >= CSV.length && metric('process_resident_memory_bytes') > 0);
  assert.is(await sidecar.stop(), 0);
  const logged = sidecar
    .log()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { level, path, outcome, rows: count } = logged.find(({ route }) => route === 'scan');
  assert.equal([level, path, outcome, count], ['info', 's3://mybucket/monitoring/a.csv', 'ok', 200_000]);
});

for (const [name, seconds, check] of [
  ['lets a running scan finish', 60, (result) => assert.equal(result, [['200000']])],
  [
    'fails one that outlasts the wait',
    0,
    (result) =>
      assert.equal([result.code, result.message], ['08006', 'the s3file sidecar was stopped during the query']),
  ],
]) {
  test(`SIGTERM takes no new query, and ${name}`, async () => {
    const sidecar = await startSidecar({ args: ['--drain-seconds', seconds] });
    const session = await connect();
    await session.query(`SET s3file.sidecar_url = '${sidecar.url}'`);
    const { resume, result } = await heldScan(session);
    const stopped = sidecar.stop();
    await until(() => sidecar.log().includes('draining') && !existsSync(sidecar.socket));
    await fails(`SET s3file.sidecar_url = '${sidecar.url}'; ${COUNT}`, '08001');
    if (seconds > 0) resume();
    check(await result);
    resume();
    assert.is(await stopped, 0);
  });
}

test.run();
