// A command whose connection to PostgreSQL is lost ends with status 1 and says why, whatever it was waiting for.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { runTransfer } from '../../dist/cli/transfer.js';
import { Engine } from '../../dist/engine/engine.js';
import { newStats } from '../../dist/engine/events.js';
import { load } from '../../dist/load/load.js';
import { keys, proxy, put, tempFolder, until } from '../support/index.js';
import { test } from '../support/test.js';
import { connectAsApp, run, startRelay } from './support.js';

/** The start of the protocol's messages that end a COPY, fetch from a cursor, and close one. */
const [COPY_DONE, EXECUTE, CLOSE] = ['c\0\0\0\x04', 'E\0\0\0\x0cC_1', 'C\0\0\0\x09PC_1'];

async function failsWhenCutAt(words, args) {
  const url = await startRelay({ cutAt: (text) => text.includes(words) });
  const { status, stdout, stderr } = await run([...args, '--database', url]);
  assert.equal([status, stdout], [1, ''], `cut at ${JSON.stringify(words)}: ${stderr}`);
  assert.match(stderr, /^s3file: .*connection/i);
  return stderr;
}

test('a failed COPY stops its scan before the threads are ended', async () => {
  const db = await connectAsApp();
  await put('cli-lost/folder/1.txt', 'line\n'.repeat(100_000));
  await put('cli-lost/folder/2.txt', 'never sent\n');
  // Only the COPY's error says that the session is over.
  const url = await startRelay({ staysOpen: true });
  // The first read of the second file samples it. The next leaves the scan waiting for S3.
  let reads = 0;
  proxy.rule(({ method, key }) => method === 'GET' && key.endsWith('2.txt') && ++reads > 1 && { stallAfter: 0 });
  const engine = new Engine();
  const settings = { path: 's3://mybucket/cli-lost/folder/', format: 'txt', options: {}, table: 'cut', create: true };
  const status = () => ({ rows: 0, bytes: 0, fraction: 0 });
  const loading = runTransfer(url, status, ({ signal, connect, notice }) =>
    load({ ...settings, connect, onNotice: notice, onSize() {} }, { engine, signal, stats: newStats() }),
  ).catch((error) => error);
  try {
    await until(
      async () => (await db.rows('SELECT FROM pg_stat_progress_copy WHERE tuples_processed >= 99000')).length > 0,
    );
    await until(() => reads > 1 && engine.pool.taskCount === 1);
    await db.query('SELECT pg_terminate_backend(pid) FROM pg_stat_progress_copy');
    assert.is((await loading).sqlstate, '57P01');
    assert.is(engine.pool.taskCount, 0);
  } finally {
    await engine.pool.close();
  }
});

test('load fails at each step, and warns that a COMMIT may have happened', async () => {
  const db = await connectAsApp();
  const args = ['load', await put('cli-lost/a.csv', 'id\n41\n42\n'), '--into', 'lost', '--create'];
  for (const words of ['client_connection_check', 'FROM STDIN', COPY_DONE])
    assert.not.match(await failsWhenCutAt(words, args), 'COMMIT');
  await failsWhenCutAt('s3file_misfits', [...args, '--invalid-row-column', 'bad']);
  assert.match(await failsWhenCutAt('COMMIT', args), 'Check whether the rows are there');
  assert.is(await db.value("SELECT to_regclass('lost')"), null);
});

test('unload fails at each step, and leaves nothing', async () => {
  for (const words of ['EXPLAIN', EXECUTE, CLOSE, 'COMMIT'])
    await failsWhenCutAt(words, ['unload', 'SELECT generate_series(1, 5000) AS n', 's3://mybucket/cli-lost/out/a.csv']);
  assert.equal(keys('cli-lost/out/'), []);
});

test('report fails at each step', async () => {
  const folder = await tempFolder();
  writeFileSync(join(folder, 'one.sql'), 'SELECT 1 AS n');
  for (const words of ['FETCH', 'ROLLBACK'])
    await failsWhenCutAt(words, ['report', folder, '--out', join(folder, '_site')]);
});

test.run();
