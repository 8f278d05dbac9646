// With a budget far too small for them, large reads take turns, and none stops another.
import { gzipSync } from 'node:zlib';
import * as assert from 'uvu/assert';
import { connect, gate, proxy, put, startSidecar, until } from '../support/index.js';
import { lines } from '../support/load.js';
import { isIdle, metricsOf } from '../support/metrics.js';
import { test } from '../support/test.js';

const MB = 2 ** 20;
const LONG = 3 * MB;
const records = (count) => lines(count, (n) => `{"n":${n},"a":"${'x'.repeat(LONG)}"}`);
const json = (key) => `s3file.json_load('s3://mybucket/memory/${key}')`;

let sidecar;

async function session() {
  const client = await connect();
  await client.query(`SET s3file.sidecar_url = '${sidecar.url}'`);
  return client;
}

test.before(async () => {
  const one = gzipSync(records(1));
  for (let file = 0; file < 6; file++) await put(`memory/long/${file}.json.gz`, one);
  await put('memory/many.json.gz', gzipSync(records(6)));
  await put('memory/one.json', '{"n":1}\n');
  sidecar = await startSidecar({ args: ['--memory-bytes', 16 * MB] });
});
test.after.each(() => until(() => isIdle(sidecar)));
test.after(() => sidecar.stop());

test('several queries over long records all finish', async () => {
  const query = async () => (await session()).value(`SELECT sum(length(a)) FROM ${json('long/')}`);
  assert.equal(await Promise.all([query(), query(), query()]), Array(3).fill(String(6 * LONG)));
});

test('while a large read has the memory, another waits, can be cancelled, and holds up no small query', async () => {
  const path = await put('memory/held.json', records(2));
  const { resume, resumed } = gate();
  const isLate = ({ key, start }) => key === 'memory/held.json' && start > 2 * MB;
  proxy.rule((request) => isLate(request) && { before: () => resumed });
  const [first, second, cancelled, small] = await Promise.all([session(), session(), session(), session()]);
  // With a subquery for its path, planning takes no sample, which would hold or wait for memory only for some seconds.
  const sum = (from) => `SELECT sum(length(a)) FROM s3file.json_load((SELECT '${from}')) AS t(a text)`;
  const waiters = (count) => until(async () => (await metricsOf(sidecar))('s3file_memory_waiters') === count);

  const held = first.value(sum(path));
  // The read of the first record has come as far as it can.
  await until(() => proxy.requests.some((request) => isLate(request) && request.start < LONG));
  await until(async () => (await metricsOf(sidecar))('s3file_memory_bytes') > 16 * MB);
  const waiting = second.value(sum('s3://mybucket/memory/many.json.gz'));
  await waiters(1);
  const failed = cancelled.fails(sum('s3://mybucket/memory/many.json.gz'), '57014');
  await waiters(2);
  assert.equal(await small.rows(`SELECT * FROM ${json('one.json')}`), [['1']]);
  await Promise.all([small.query(`SELECT pg_cancel_backend(${cancelled.processID})`), failed]);
  await waiters(1);
  resume();
  assert.equal(await Promise.all([held, waiting]), [String(2 * LONG), String(6 * LONG)]);
});

test('an idle cursor gives way, and goes on where it was', async () => {
  const client = await session();
  await client.query(
    `BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT n, length(a) FROM ${json('many.json.gz')}; MOVE 1 c`,
  );
  assert.is(await client.value(`SELECT sum(length(a)) FROM ${json('long/0.json.gz')}`), String(LONG));
  assert.equal(
    await client.rows('FETCH ALL c'),
    [1, 2, 3, 4, 5].map((n) => [String(n), String(LONG)]),
  );
  await client.query('COMMIT');
});

test('an export of long rows gets its memory, even from the scan that feeds it', async () => {
  const query = `SELECT * FROM ${json('many.json.gz')} LIMIT 2`;
  const sql = "SELECT rows FROM s3file.unload($1, 's3://mybucket/memory/out.csv.gz')";
  assert.equal(await (await session()).rows(sql, [query]), [['2']]);
});

test.run();
