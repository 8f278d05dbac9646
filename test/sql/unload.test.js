import * as assert from 'uvu/assert';
import {
  connect,
  fails,
  gate,
  get,
  keys,
  proxy,
  put,
  rows,
  sharedSidecar,
  startSidecar,
  until,
  value,
} from '../support/index.js';
import { isIdle } from '../support/metrics.js';
import { test } from '../support/test.js';
import { assertNothingUnder, B, bulk, failLate, uploadsUnder } from './unload-support.js';

const call = (query, key, more = '') => `SELECT * FROM s3file.unload($q$${query}$q$, '${B}/${key}' ${more})`;
const isPart = ({ method, query }) => method === 'PUT' && 'partNumber' in query;
const isComplete = ({ method, query }) => method === 'POST' && 'uploadId' in query;

/** Sends 20 MB, and then waits for an hour. */
const STALLING = bulk(21, 'CASE WHEN i = 20000 THEN length(pg_sleep(3600)::text) ELSE i END');

async function stalled(key, settings = '') {
  const session = await connect();
  const pid = await session.value(`${settings}; SELECT pg_backend_pid()`);
  const outcome = session.query(call(STALLING, key)).catch((error) => error);
  await until(() => uploadsUnder(key)[0]?.parts.size >= 2);
  return { pid, outcome };
}

test('a large object goes up in equal parts', async () => {
  const [[, count, bytes]] = await rows(call(bulk(20), 'unload/large.csv'));
  assert.equal([count, Number(bytes)], ['20000', (await get('unload/large.csv')).length]);
  const sizes = proxy.requests.filter(isPart).map(({ headers }) => Number(headers['content-length']));
  assert.equal(
    sizes.sort((a, b) => b - a),
    [8 << 20, 8 << 20, bytes - (16 << 20)],
  );
  const digest = (from) => value(`SELECT md5(string_agg(id || filler, '')) FROM ${from}`);
  assert.is(await digest(`s3file.csv_load('${B}/unload/large.csv')`), await digest(`(${bulk(20)}) q`));
});

test('several row groups in several parts make one Parquet file', async () => {
  await rows(call(bulk(40), 'unload/large.parquet', ", compression => 'none'"));
  const digest = (from) => value(`SELECT md5(string_agg(id || filler, '')) FROM ${from}`);
  assert.is(await digest(`s3file.parquet_load('${B}/unload/large.parquet')`), await digest(`(${bulk(40)}) q`));
  assert.is(
    await value(`SELECT detected -> 'row_groups' FROM s3file.parquet_describe('${B}/unload/large.parquet') LIMIT 1`),
    '5',
  );
});

test('an object is replaced only with overwrite, and the refusal comes before the query runs', async () => {
  await put('unload/taken.csv', 'old');
  await fails(
    call('SELECT pg_sleep(3600) AS v', 'unload/taken.csv'),
    '58P02',
    'taken.csv already exists',
    'overwrite => true',
  );
  await fails(
    call('SELECT 1 / (2 - i) AS v FROM generate_series(1, 2) i', 'unload/taken.csv', ', overwrite => true'),
    '22012',
  );
  assert.is(String(await get('unload/taken.csv')), 'old');
  await rows(call('SELECT 1 AS v', 'unload/taken.csv', ', overwrite => true'));
  assert.is(String(await get('unload/taken.csv')), 'v\n1\n');
});

for (const [kind, query, isLast] of [
  ['small', 'SELECT 1 AS v', ({ method }) => method === 'PUT'],
  ['large', bulk(9), isComplete],
]) {
  test(`a ${kind} object that appears meanwhile is kept`, async () => {
    const key = `unload/raced-${kind}.csv`;
    proxy.rule((request) => isLast(request) && { before: () => put(key, 'theirs') });
    await fails(call(query, key), '58P02', 'already exists');
    assert.equal([String(await get(key)), uploadsUnder(key)], ['theirs', []]);
  });

  test(`a ${kind} object whose last answer is lost is not taken for another's`, async () => {
    const key = `unload/lost-${kind}.csv`;
    let losses = 1;
    proxy.rule((request) => isLast(request) && losses-- > 0 && { loseAnswer: true });
    const [[, , bytes]] = await rows(call(query, key));
    assert.equal([Number(bytes), losses], [(await get(key)).length, -1]);
  });
}

test('credentials that may only write can export an object, and still replace none', async () => {
  proxy.rule(({ method }) => method !== 'PUT' && { status: 403, code: 'AccessDenied' });
  await rows(call('SELECT 1 AS v', 'unload/blind.csv'));
  await fails(call('SELECT 2 AS v', 'unload/blind.csv'), '58P02');
  assert.is(String(await get('unload/blind.csv')), 'v\n1\n');
});

test('parts are retried, and one that is refused ends the export', async () => {
  let refusals = 3;
  proxy.rule((request) => isPart(request) && refusals-- > 0 && { status: 503, code: 'SlowDown' });
  assert.is((await rows(call(bulk(9), 'unload/retried.csv')))[0][1], '9000');
  proxy.rule((request) => isPart(request) && request.query.partNumber === '2' && { status: 403, code: 'AccessDenied' });
  await fails(call(bulk(200), 'unload/refused.csv'), '42501', 'access denied by the store', 'refused.csv');
  assertNothingUnder('unload/refused.csv');
});

test('a query that fails late has left nothing by the time it returns', async () => {
  const hasPart = () => uploadsUnder('unload/failed.csv')[0]?.parts.size >= 1;
  await failLate(await connect(), 20, hasPart, (query) => fails(call(query, 'unload/failed.csv'), '22012'));
  assertNothingUnder('unload/failed.csv');
});

test('an export gives back its shared memory, whether it succeeds, its query fails or its rows are refused', async () => {
  await rows(call(bulk(3), 'unload/released.csv'));
  await fails(call(bulk(3, '1 / (2999 - i)'), 'unload/unreleased.parquet'), '22012');
  await fails(call(bulk(30, "'NaN'::numeric(5,2)"), 'unload/unreleased.parquet'), '0A000');
  await until(async () => isIdle(await sharedSidecar()));
});

test('a running export shows in s3file.progress, and a cancel removes it', async () => {
  const { pid, outcome } = await stalled('unload/cancelled.csv');
  const progress = `SELECT path, rows > 10000, bytes_done > 0 FROM s3file.progress WHERE pid = ${pid}`;
  // The store has a part a little before the sidecar hears so.
  await until(async () => (await rows(progress))[0]?.[2] === 't');
  assert.equal(await rows(progress), [[`${B}/unload/cancelled.csv`, 't', 't']]);
  await rows(`SELECT pg_cancel_backend(${pid})`);
  assert.is((await outcome).code, '57014');
  assertNothingUnder('unload/cancelled.csv');
  assert.equal(await rows(progress), []);
});

test('a terminated backend leaves nothing', async () => {
  const { pid, outcome } = await stalled('unload/terminated.csv');
  await rows(`SELECT pg_terminate_backend(${pid})`);
  await outcome;
  await until(() => uploadsUnder('unload/terminated.csv').length === 0);
  assertNothingUnder('unload/terminated.csv');
});

test('a cancel ends an export that the store is holding up', async () => {
  proxy.rule((request) => isPart(request) && { delay: 60_000 });
  await rows("SET statement_timeout = '1500ms'");
  await fails(call(bulk(500), 'unload/held.csv'), '57014');
  await until(() => uploadsUnder('unload/held.csv').length === 0);
  assertNothingUnder('unload/held.csv');
});

test('exports that the store holds up use the shared memory, and another goes on one part at a time', async () => {
  const { resume, resumed } = gate();
  const partsOf = (name) => proxy.requests.filter((request) => isPart(request) && request.key.includes(name));
  const isFirst = ({ query }) => query.partNumber === '1';
  let together = 0;
  proxy.rule((request) => {
    if (!isPart(request)) return undefined;
    if (request.key.includes('hoarder')) return { before: () => resumed };
    together = Math.max(together, partsOf('modest').filter(({ open }) => open).length);
    return { delay: 400 };
  });
  // Twelve parts are all that is shared, but each export may always send one.
  const sessions = await Promise.all(Array.from({ length: 13 }, () => connect()));
  const hoarders = sessions.map((each, index) =>
    each.rows(call(bulk(9), `unload/hoarder-${index}.csv`)).finally(() => each.end()),
  );
  await until(
    () =>
      new Set(
        partsOf('hoarder')
          .filter(isFirst)
          .map(({ key }) => key),
      ).size === 13,
  );
  const [[, count]] = await rows(call(bulk(26), 'unload/modest.csv')).finally(resume);
  assert.equal([count, partsOf('modest').length, together], ['26000', 4, 1]);
  for (const hoarder of hoarders) assert.is((await hoarder)[0][1], '9000');
});

test('a sidecar that is stopped takes its export back, and one that is killed fails the query', async () => {
  const sidecar = await startSidecar({ args: ['--drain-seconds', '0'] });
  const { pid, outcome } = await stalled('unload/stopped.csv', `SET s3file.sidecar_url = '${sidecar.url}'`);
  await sidecar.stop();
  assertNothingUnder('unload/stopped.csv');
  await rows(`SELECT pg_cancel_backend(${pid})`);
  await outcome;

  await sidecar.restart();
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'`);
  proxy.rule((request) => isPart(request) && { before: () => sidecar.kill() });
  await fails(call(bulk(500), 'unload/killed.csv'), '08006');
  assert.equal(keys('unload/killed.csv'), []);
});

test('a query that is slower than s3file.timeout is no silent sidecar', async () => {
  await rows("SET s3file.timeout = '1500ms'");
  assert.is((await rows(call('SELECT pg_sleep(2)::text AS v', 'unload/slow.csv')))[0][1], '1');
});

test("the query runs in the caller's snapshot", async () => {
  const other = await connect();
  await rows('CREATE TABLE unload_seen AS SELECT 1 AS v');
  await rows('BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO unload_seen VALUES (2)');
  await other.query('INSERT INTO unload_seen VALUES (3)');
  await rows(call('TABLE unload_seen ORDER BY v', 'unload/snapshot.csv'));
  assert.is(String(await get('unload/snapshot.csv')), 'v\n1\n2\n');
  await rows('ROLLBACK');

  // Even at READ COMMITTED, it sees what the statement around it sees.
  await other.query('SELECT pg_advisory_lock(7007)');
  const waiting = rows(
    `SELECT u.rows FROM pg_advisory_xact_lock(7007) l, s3file.unload('TABLE unload_seen' || l::text, '${B}/unload/statement.csv') u`,
  );
  await until(
    async () =>
      (await other.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")) === '1',
  );
  await other.query('INSERT INTO unload_seen VALUES (4)');
  await other.query('SELECT pg_advisory_unlock(7007)');
  assert.equal(await waiting, [['2']]);
});

test('the query may call a loader, run in parallel, and run in a read-only transaction', async () => {
  const source = await put('unload/source.csv', 'id;name\n1;x\n');
  await rows('CREATE TABLE unload_parallel AS SELECT generate_series(1, 5000) AS v; ANALYZE unload_parallel');
  await rows(
    'BEGIN READ ONLY; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0',
  );
  await rows(call(`SELECT name, id FROM s3file.csv_load('${source}');`, 'unload/converted.jsonl'));
  assert.is(String(await get('unload/converted.jsonl')), '{"name":"x","id":1}\n');
  const written = await rows(
    call('SELECT v % 2 AS odd, v FROM unload_parallel', 'unload/parallel/', ", 'csv', partition_by => 'odd'"),
  );
  assert.equal(
    written.map(([, count]) => count),
    ['2500', '2500'],
  );
});

test('only one statement that reads is run', async () => {
  await rows('CREATE TABLE unload_kept AS SELECT 1 AS v');
  const queries = [
    '',
    'SELECT 1; DROP TABLE unload_kept',
    'DELETE FROM unload_kept RETURNING *',
    'WITH gone AS (DELETE FROM unload_kept RETURNING *) TABLE gone',
    'SELECT 1 AS v INTO unload_made',
    'TABLE unload_kept FOR UPDATE',
    'COMMIT',
  ];
  for (const query of queries) await fails(call(query, 'unload/never.csv'), '22023', 'one SELECT');
  assert.is((await fails(call('SELEC 1', 'unload/never.csv'), '42601')).internalQuery, 'SELEC 1');
  assert.equal([await rows('TABLE unload_kept'), keys('unload/never')], [[['1']], []]);
});

test('mistakes in the arguments are named before any request', async () => {
  const mistakes = [
    ['a.xml', '', 'Set format'],
    ['a/', '', 'Set format'],
    ['a/', ", 'xml'", "format must be 'csv', 'json', 'parquet' or 'xlsx'"],
    ['a.csv', ", compression => 'snappy'", 'only for Parquet'],
    ['a.csv.bz2', '', '.gz or .zst'],
    ['a.csv', ", partition_by => 'v'", 'path of a folder'],
    ['a/', ", 'csv', max_file_size => 'big'", 'max_file_size must be a size'],
    ['a/', ", 'csv', partition_by => 'v'", 'no column to write'],
    ['a.parquet', ', escape_formulae => true', 'only for CSV'],
    ['a.csv', `, delimiter => '"'`, 'delimiter must be'],
    ['a.csv', ", null_string => 'a,b'", 'null_string must not'],
    ['a.csv', `, options => '{"overwrit": true}'`, 'Perhaps you meant "overwrite"'],
  ];
  for (const [key, more, words] of mistakes) await fails(call('SELECT 1 AS v', key, more), '22023', words);
  await fails(call('SELECT 1 AS v, 2 AS v', 'a.jsonl'), '22023', 'two columns named "v"');
  await fails(call('SELECT 1 AS v', 'a/', ", 'csv', partition_by => 'w'"), '42703', '"w"');
  await fails("SELECT s3file.unload('SELECT 1', NULL)", '22004');
  assert.equal(proxy.requests, []);
});

test('a row past the limit is refused', async () => {
  await fails(call("SELECT repeat('x', 70000000) AS v", 'unload/huge.csv'), '54000', '64 MB');
  assertNothingUnder('unload/huge.csv');
});

test('a 33rd export at once is refused, and exports that end or fail make room', async () => {
  const { resume, resumed } = gate();
  const isHeld = ({ method, key }) => method === 'PUT' && key.includes('crowd-');
  proxy.rule((request) => isHeld(request) && { before: () => resumed });
  const sessions = await Promise.all(Array.from({ length: 32 }, () => connect()));
  const outcomes = Promise.allSettled(
    sessions.map((each, index) =>
      each.rows(call('SELECT 1 AS v', `unload/crowd-${index}.csv`)).finally(() => each.end()),
    ),
  );
  await until(() => proxy.requests.filter(isHeld).length === 32);
  await fails(call(bulk(20), 'unload/extra.csv'), '54000', 'extra.csv', 'limit of 32 exports').finally(resume);
  assertNothingUnder('unload/extra.csv');
  assert.equal([...new Set((await outcomes).map(({ status }) => status))], ['fulfilled']);

  proxy.rule(({ method }) => method === 'PUT' && { status: 403, code: 'AccessDenied' });
  for (let turn = 0; turn < 33; turn++) await fails(call('SELECT 1 AS v', 'unload/extra.csv'), '42501');
});

test('a role needs a writable server, and exports only what it may read', async () => {
  await rows(`CREATE ROLE unload_user LOGIN;
    CREATE SERVER unload_read FOREIGN DATA WRAPPER s3file OPTIONS (scope '${B}/unload-access/');
    CREATE SERVER unload_write FOREIGN DATA WRAPPER s3file OPTIONS (scope '${B}/unload-access/out/', writable 'true');
    GRANT USAGE ON FOREIGN SERVER unload_read, unload_write TO unload_user;
    CREATE TABLE unload_secret AS SELECT 1 AS v;
    CREATE TABLE unload_guarded AS SELECT generate_series(1, 3) AS v;
    ALTER TABLE unload_guarded ENABLE ROW LEVEL SECURITY;
    CREATE POLICY few ON unload_guarded USING (v = 2);
    GRANT SELECT ON unload_guarded TO unload_user`);
  const user = await connect({ user: 'unload_user' });
  for (const key of ['unload-access/a.csv', 'unload-access/out-2/a.csv', 'unload-access/out/../a.csv', 'elsewhere.csv'])
    await user.fails(call('SELECT 1 AS v', key), '42501', 'permission denied');
  await user.fails(call('TABLE unload_secret', 'unload-access/out/a.csv'), '42501', 'unload_secret');
  assert.equal(proxy.requests, []);
  await user.query(call('SELECT v, current_user FROM unload_guarded', 'unload-access/out/a.csv'));
  assert.is(String(await get('unload-access/out/a.csv')), 'v,current_user\n2,unload_user\n');
});

test.run();
