import assert from 'node:assert/strict';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { memoryOf } from '../bench.js';

export default async function (bench) {
  const { sql, rows } = bench;
  await bench.derive('orders-10.csv', (path) => {
    const orders = readFileSync(join(bench.folder, 'orders.csv'));
    for (let copy = 0; copy < 10; copy++)
      appendFileSync(path, orders.subarray(copy === 0 ? 0 : orders.indexOf('\n') + 1));
  });
  // count(t.*) reads every column and keeps nothing.
  const readAll = (session, name, expected) => async () =>
    assert.equal(
      await session.value(`SELECT count(t.*) FROM s3file.csv_load('s3://mybucket/${name}') t`),
      String(expected),
    );

  const session = await bench.postgres.connect();
  const backend = await session.value('SELECT pg_backend_pid()');
  const idle = memoryOf(backend, 'VmRSS');
  const once = await bench.medianSeconds(readAll(session, 'orders.csv', rows));
  const tenfold = await bench.medianSeconds(readAll(session, 'orders-10.csv', 10 * rows));
  bench.note('time for ten times the rows', tenfold / once, 'times as long', { most: 11 });
  bench.note("a backend's peak memory above idle, on those rows", memoryOf(backend, 'VmHWM') - idle, 'MB', {
    most: 64,
  });
  bench.note("the sidecar's peak memory, over the run so far", memoryOf(bench.sidecar.pid, 'VmHWM'), 'MB', {
    most: 512,
  });

  const single = await bench.sidecarOn(bench.endpoints.fast, ['--threads', 1]);
  const double = await bench.sidecarOn(bench.endpoints.fast, ['--threads', 2]);
  const [one, two] = [await bench.sessionOn(single), await bench.sessionOn(double)];
  const selective = "SELECT count(*) FROM s3file.csv_load('s3://mybucket/orders.csv') WHERE sku = 'SKU-7'";
  await bench.compare({
    work: 'a selective filter on two threads',
    peer: 'one thread',
    ours: () => two.rows(selective),
    theirs: () => one.rows(selective),
  });
  await Promise.all([single.stop(), double.stop()]);

  const crowded = await bench.sidecarOn(bench.endpoints.fast);
  const sessions = await Promise.all(Array.from({ length: 64 }, () => bench.sessionOn(crowded)));
  const small = await bench.sessionOn(crowded);
  const scans = Promise.all(sessions.map((each) => readAll(each, 'orders.csv', rows)().then(() => each.end())));
  const firstRows = () => small.rows("SELECT * FROM s3file.csv_load('s3://mybucket/orders.csv') LIMIT 3");
  await sql.query('SELECT pg_sleep(3)');
  bench.note('a small query among 64 full scans', 1000 * (await bench.medianSeconds(firstRows)), 'ms');
  await scans;
  bench.note("the sidecar's peak memory in 64 scans at once", memoryOf(crowded.pid, 'VmHWM'), 'MB', { most: 1024 });
  await crowded.stop();
}
