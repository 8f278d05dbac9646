import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cli, proxy, put, startProxy, startSidecar, until } from '../../support/index.js';
import { isIdle } from '../../support/metrics.js';
import { timed } from '../bench.js';

const FILES = 5000;
const REQUEST_MS = 30;

async function smallQueries(bench) {
  writeFileSync(join(bench.folder, 'small.csv'), 'id,name\n1,a\n2,b\n3,c\n');
  const small = "SELECT * FROM s3file.csv_load('s3://mybucket/small.csv')";
  const fresh = await bench.sidecarOn(bench.endpoints.fast);
  const session = await bench.sessionOn(fresh);
  await sleep(1000);
  bench.note(
    'a small query: the first of a new sidecar and session',
    1000 * (await timed(() => session.rows(small))).seconds,
    'ms',
  );
  for (let turn = 0; turn < 50; turn++) await session.rows(small);
  bench.note('a small query, warm', 1000 * (await bench.medianSeconds(() => session.rows(small))), 'ms');

  const firstRow = (name) => () =>
    session.query(
      `BEGIN; DECLARE c CURSOR FOR SELECT * FROM s3file.csv_load('s3://mybucket/${name}'); FETCH 1 c; COMMIT`,
    );
  await bench.derive('orders-head.csv', () =>
    execFileSync('head', ['-c', '2000000', join(bench.folder, 'orders.csv')], { maxBuffer: 2 ** 22 }),
  );
  for (const [name, what] of [
    ['orders.csv', 'the whole CSV'],
    ['orders-head.csv', 'a file of its first 2 MB'],
  ]) {
    for (let turn = 0; turn < 30; turn++) await firstRow(name)();
    bench.note(`the first row, by a cursor, of ${what}`, 1000 * (await bench.medianSeconds(firstRow(name))), 'ms');
  }
  await fresh.stop();
}

async function limit(bench) {
  const counter = await startProxy(bench.endpoints.fast);
  const counted = await bench.sidecarOn(counter.endpoint);
  const rows = await (await bench.sessionOn(counted)).rows(
    "SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv') LIMIT 10",
  );
  assert.equal(rows.length, 10);
  await sleep(500);
  bench.note('fetched for `LIMIT 10`, inference included', counter.bytesSent() / 2 ** 20, 'MB', { most: 8 });
  await counted.stop();
}

async function cancel(bench) {
  const counter = await startProxy(bench.endpoints.fast);
  const sidecar = await bench.sidecarOn(counter.endpoint);
  const session = await bench.sessionOn(sidecar);
  let slowest = 0;
  // Ranges that are being parsed, and then ranges that the store has stopped sending.
  for (const stallAfter of [undefined, 1000]) {
    for (let turn = 0; turn < 5; turn++) {
      counter.reset();
      counter.rule(({ range }) => /^bytes=[1-9]/.test(range ?? '') && { stallAfter });
      const failed = session.fails("SELECT count(t.*) FROM s3file.csv_load('s3://mybucket/orders.csv') t", '57014');
      await until(() => counter.gets().filter(({ bytes }) => bytes > 0).length > 1);
      const { seconds } = await timed(async () => {
        await Promise.all([bench.sql.query(`SELECT pg_cancel_backend(${session.processID})`), failed]);
        await until(async () => (await isIdle(sidecar)) && counter.requests.every(({ open }) => !open));
      });
      slowest = Math.max(slowest, seconds);
    }
  }
  bench.note('from a cancel until no request, buffer or task is left, at worst', 1000 * slowest, 'ms', { most: 1000 });
  await sidecar.stop();
}

async function sandbox(bench) {
  const query = "SELECT count(*) FROM s3file.csv_load('s3://mybucket/data.csv')";
  const run = async () => assert.equal((await cli(['sandbox', '--', 'psql', '-Atc', query])).stdout, '3\n');
  bench.note('the sandbox, once built: start, one query and stop', await bench.medianSeconds(run), 's', { most: 5 });
}

async function manyFiles(bench) {
  for (let file = 0; file < FILES; file++) await put(`bench-small/${file}.csv`, `id,name\n${file},a\n${file},b\n`);
  const sidecar = await startSidecar();
  const session = await bench.sessionOn(sidecar);
  proxy.rule(() => ({ delay: REQUEST_MS }));
  const { seconds, result } = await timed(() =>
    session.rows("SELECT count(*), sum(id::int) FROM s3file.csv_load('s3://mybucket/bench-small/')"),
  );
  assert.deepEqual(result, [[String(2 * FILES), String(FILES * (FILES - 1))]]);
  proxy.reset();
  await sidecar.stop();
  bench.note(
    '5,000 small objects at 30 ms a request, inference included',
    (FILES * REQUEST_MS) / 1000 / seconds,
    'times as fast as one by one',
    { least: 20 },
  );
}

export default async function (bench) {
  await smallQueries(bench);
  await limit(bench);
  await cancel(bench);
  await sandbox(bench);
  await manyFiles(bench);
}
