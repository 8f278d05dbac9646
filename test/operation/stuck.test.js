// A task that never yields, or that ends its thread, costs other queries nothing.
import { chmodSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { serve } from '../../dist/server/serve.js';
import { connect, gate, proxy, put, rows, tempFolder, until } from '../support/index.js';
import { lines } from '../support/load.js';
import { fetchFrom, isIdle, metricsOf } from '../support/metrics.js';
import { test } from '../support/test.js';

const ROWS = 300_000;
const CSV = lines(ROWS, (n) => `${n},"abcdefghij\n${n}"`, 'n,v\n');
const csv = (key) => `s3file.csv_load('s3://mybucket/stuck/${key}', columns => 'n int, v text')`;
const txt = (key) => `SELECT * FROM s3file.txt_load('s3://mybucket/stuck/${key}')`;

let sidecar;

async function session() {
  const client = await connect();
  await client.query(`SET s3file.sidecar_url = 'unix:${sidecar.socket}'`);
  return client;
}

/** Resolves once the query has blocked a thread, to a function that cancels it. */
async function spin(key) {
  const client = await session();
  const failed = client.fails(txt(key), '57014');
  await until(() => sidecar.engine.pool.stuckCount > 0);
  return () => Promise.all([rows(`SELECT pg_cancel_backend(${client.processID})`), failed]);
}

test.before(async () => {
  for (const key of ['one', 'crash', 'spin/1', 'spin/2', 'spin/3']) await put(`stuck/${key}.txt`, 'x\n');
  await put('stuck/a.csv', CSV);
  await put('stuck/a.csv.gz', gzipSync(CSV));
  const socket = `${await tempFolder()}/s3file.sock`;
  const workerScript = new URL('faulty-worker.js', import.meta.url);
  process.env.S3FILE_LOG_LEVEL = 'silent';
  sidecar = { socket, ...(await serve({ socket, threads: 1, drainSeconds: 1, workerScript })) };
  delete process.env.S3FILE_LOG_LEVEL;
  chmodSync(socket, 0o666);
});
test.after(() => sidecar.drain());

test('scans go on beside a blocked thread, which is reported, and replaced after a cancel', async () => {
  const keys = ['a.csv', 'a.csv.gz'];
  const reader = await session();
  await reader.query('BEGIN');
  for (const key of keys)
    await reader.query(`DECLARE "${key}" NO SCROLL CURSOR FOR SELECT n, v FROM ${csv(key)}; MOVE 100000 "${key}"`);
  const cancel = await spin('spin/');

  const { status, stuck_threads: stuck } = JSON.parse(await fetchFrom(sidecar, '/health'));
  assert.equal([status, stuck, (await metricsOf(sidecar))('s3file_threads_stuck')], ['degraded', 1, 1]);
  assert.equal(await (await session()).rows(txt('one.txt')), [['x']]);
  for (const key of keys) {
    const rest = await reader.rows(`FETCH ALL "${key}"`);
    const inPlace = rest.every(([n, v], index) => Number(n) === 100_000 + index && v === `abcdefghij\n${n}`);
    assert.equal([rest.length, inPlace], [ROWS - 100_000, true], key);
  }
  assert.is(sidecar.engine.pool.stuckCount, 1, "the query's other files must not block more threads");

  await cancel();
  await until(() => isIdle(sidecar));
  assert.is((await metricsOf(sidecar))('s3file_threads_replaced_total'), 1);
  assert.is(JSON.parse(await fetchFrom(sidecar, '/health')).status, 'ok');
});

test('a task that ends its thread fails alone', async () => {
  const { resume, resumed } = gate();
  proxy.rule(({ method, key }) => method === 'GET' && key === 'stuck/a.csv.gz' && { before: () => resumed });
  const bystander = (await session()).value(`SELECT count(v) FROM ${csv('a.csv.gz')}`);
  await until(() => proxy.gets('stuck/a.csv.gz').length > 0);
  await (await session()).fails(txt('crash.txt'), '58030', 'worker thread', 'crash.txt');
  resume();
  assert.is(await bystander, String(ROWS));
  await until(() => isIdle(sidecar));
});

test.run();
