import * as assert from 'uvu/assert';
import { UNLOAD_FLAGS } from '../../dist/cli/unload.js';
import {
  archiveIn,
  assertNothingUnder,
  bulk,
  createSamples,
  failLate,
  hasWholeFile,
  TYPES_SETUP,
  uploadsUnder,
} from '../sql/unload-support.js';
import { connect, createDatabase, get, keys, proxy, rows, until } from '../support/index.js';
import { test } from '../support/test.js';
import { connectAsApp, run, runOnTerminal } from './support.js';

const B = 's3://mybucket/cli-unload';

async function refuses(args, ...words) {
  const { status, stdout, stderr } = await run(['unload', ...args]);
  assert.equal([status, stdout], [1, ''], stderr);
  for (const word of words) assert.match(stderr, word, stderr);
}

test("it writes the very bytes that s3file.unload does, whatever the session's settings", async () => {
  const [managed, own] = [await connectAsApp(), await connect({ database: await createDatabase() })];
  for (const session of [managed, own]) {
    await session.query(TYPES_SETUP);
    await createSamples(session, 'samples');
  }
  const PGOPTIONS = '-c DateStyle=German -c IntervalStyle=sql_standard -c extra_float_digits=-5 -c bytea_output=escape';
  for (const extension of ['csv', 'jsonl', 'parquet']) {
    const path = `${B}/samples.${extension}`;
    const [[, count, bytes]] = await own.rows(`SELECT * FROM s3file.unload('TABLE samples', '${B}/own.${extension}')`);
    const { status, stdout, stderr } = await run(['unload', 'TABLE samples; -- all', path], { env: { PGOPTIONS } });
    assert.equal([status, stderr, stdout], [0, '', `${path}\t${count}\t${bytes}\n`]);
    assert.is((await get(path)).toString('latin1'), (await get(`${B}/own.${extension}`)).toString('latin1'));
  }
});

test('comments and a semicolon may end the query, and are not looked for in its strings', async () => {
  const banner = `-- first, the orders;\n${'-'.repeat(78)}\n`;
  for (const [index, [query, v]] of [
    [`${banner}SELECT 1 AS v`, 1],
    ["SELECT 'a; -- b' AS v", 'a; -- b'],
    ['SELECT $$;--$$ AS v; /* done; */ ;', ';--'],
  ].entries()) {
    const { status, stderr } = await run(['unload', '--', query, `${B}/ending-${index}.jsonl`]);
    assert.equal([status, stderr], [0, '']);
    assert.equal(JSON.parse(await get(`${B}/ending-${index}.jsonl`)), { v });
  }
});

test("the query keeps the session's time zone, and instants are written exactly", async () => {
  const query = "SELECT at, at::date AS day, ARRAY[at] AS list FROM (SELECT timestamptz '2024-01-02' AS at) t";
  await run(['unload', query, `${B}/zone.jsonl`], { env: { PGOPTIONS: '-c TimeZone=Asia/Kathmandu' } });
  assert.equal(JSON.parse(await get(`${B}/zone.jsonl`)), {
    at: '2024-01-01T18:15:00+00:00',
    day: '2024-01-02',
    list: ['2024-01-02T00:00:00+05:45'],
  });
});

test('a folder is partitioned in order, and replaced only with --overwrite', async () => {
  const args = [
    'SELECT nullif(i % 2, 0) AS k, i FROM generate_series(1, 6000) i ORDER BY i DESC',
    `${B}/folder/`,
    '--format',
    'csv',
    '--partition-by',
    'k',
  ];
  assert.is((await run(['unload', ...args])).status, 0);
  await refuses(args, 'already holds an export', 'pass --overwrite.');
  assert.is((await run(['unload', ...args, '--overwrite', '--no-header'])).status, 0);
  const [manifest, odd, none, ...more] = keys('cli-unload/folder/');
  assert.equal(
    [manifest, none.split('/')[2], more],
    ['cli-unload/folder/_manifest.json', 'k=__HIVE_DEFAULT_PARTITION__', []],
  );
  assert.is(String(await get(odd)), Array.from({ length: 3000 }, (_, index) => `${5999 - 2 * index}\n`).join(''));
});

test('--append adds to a folder, and --overwrite-partitions replaces a partition that another zone wrote', async () => {
  const args = (at, i) => [
    `SELECT timestamptz '${at}' AS k, ${i} AS i`,
    `${B}/grown/`,
    '--format',
    'csv',
    '--partition-by',
    'k',
  ];
  await rows(
    `SELECT s3file.unload($$${args('2024-01-01 00:00+00', 1)[0]}$$, '${B}/grown/', 'csv', partition_by => 'k')`,
  );
  await refuses(args('2024-01-02', 2), 'pass --append.', 'pass --overwrite-partitions.');
  for (const more of [
    [...args('2024-01-02', 2), '--append'],
    [...args('2024-01-01 09:00', 3), '--overwrite-partitions'],
  ]) {
    const { status, stderr } = await run(['unload', ...more], { env: { PGOPTIONS: '-c TimeZone=Asia/Tokyo' } });
    assert.equal([status, stderr], [0, '']);
  }
  await archiveIn('cli-unload').assertHolds('grown', '2,3');
});

test("its flags are the function's arguments", async () => {
  const names = await rows(
    "SELECT name FROM s3file.arguments WHERE function = 'unload' AND NOT required AND name <> 'options' ORDER BY 1",
  );
  assert.equal(UNLOAD_FLAGS.map(({ argument }) => argument).sort(), names.flat());
});

test('a failure of the query or of the store leaves nothing', async () => {
  await failLate(
    await connectAsApp(),
    20,
    () => hasWholeFile('cli-unload/failed/'),
    (query) => refuses([query, `${B}/failed/`, '--format', 'csv', '--max-file-size', '4MB'], 'division by zero'),
  );
  proxy.rule(({ query }) => query.partNumber === '2' && { status: 403, code: 'AccessDenied' });
  await refuses([bulk(100), `${B}/failed/a.csv`], 'access denied by the store');
  assertNothingUnder('cli-unload/failed/');
});

test('the query cannot change anything', async () => {
  const db = await connectAsApp();
  await db.query('CREATE TABLE unchanged AS SELECT 1 AS v; CREATE SEQUENCE counter');
  await refuses(['DELETE FROM unchanged RETURNING *', `${B}/never.csv`], 'syntax error');
  await refuses(
    ['SELECT 1) a; COMMIT; DELETE FROM unchanged; SELECT * FROM (SELECT 1', `${B}/never.csv`],
    'multiple commands',
  );
  await refuses(["SELECT nextval('counter')", `${B}/never.csv`], 'read-only');
  assert.equal([await db.rows('TABLE unchanged'), keys('cli-unload/never')], [[['1']], []]);
});

for (const ending of ['SIGTERM', 'a lost connection']) {
  test(`${ending} aborts the upload and ends the query`, async () => {
    const db = await connectAsApp();
    const query = bulk(21, 'CASE WHEN i = 21000 THEN length(pg_sleep(3600)::text) END');
    const sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    let child;
    const running = run(['unload', query, `${B}/stopped.csv`], { onSpawn: (spawned) => (child = spawned) });
    await until(
      async () => uploadsUnder('cli-unload/stopped').length > 0 && (await db.rows(`SELECT ${sleepers}`)).length > 0,
    );
    if (ending === 'SIGTERM') child.kill('SIGTERM');
    else await db.query(`SELECT pg_terminate_backend(pid) ${sleepers}`);
    const { status, stderr } = await running;
    assert.is(status, ending === 'SIGTERM' ? 143 : 1, stderr);
    assertNothingUnder('cli-unload/stopped');
    await until(async () => (await db.rows(`SELECT ${sleepers}`)).length === 0);
  });
}

test('a terminal gets a progress bar', async () => {
  assert.match(await runOnTerminal(['unload', 'SELECT 1 AS v', `${B}/shown.csv`]), /░ +\d+% .*shown\.csv\t1\t4/s);
});

test.run();
