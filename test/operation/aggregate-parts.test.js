// How an aggregate's input is cut and scheduled, and that a part which is read twice is counted once.
import { chmodSync } from 'node:fs';
import * as assert from 'uvu/assert';
import { serve } from '../../dist/server/serve.js';
import { crowd, gate, proxy, put, rows, sharedSession, tempFolder, until } from '../support/index.js';
import { lines } from '../support/load.js';
import { nodesOf } from '../support/parallel.js';
import { test } from '../support/test.js';

const THREADS = 2;
const SPLIT_BYTES = 64_000;
const COUNT = 120_000;
const SUM = String((COUNT * (COUNT - 1)) / 2);

let sidecar;
let socket;
/** The tasks that the test's scans have started, with what each was to do. */
let started;
/** Called with a task and each report that its scan takes. */
let onReport;

test.before(async () => {
  socket = `${await tempFolder()}/s3file.sock`;
  process.env.S3FILE_LOG_LEVEL = 'silent';
  sidecar = await serve({ socket, threads: THREADS, splitBytes: SPLIT_BYTES, drainSeconds: 1 });
  delete process.env.S3FILE_LOG_LEVEL;
  chmodSync(socket, 0o666);
  const { pool } = sidecar.engine;
  const start = pool.start.bind(pool);
  pool.start = (assignment, ...rest) => {
    const task = start(assignment, ...rest);
    const next = task.next.bind(task);
    task.next = async () => {
      const report = await next();
      onReport?.(task, report);
      return report;
    };
    started.push(assignment.work);
    return task;
  };
  await put(
    'aggregate-parts/plain.csv',
    lines(COUNT, (n) => `${n},${n % 1000}`, 'n,k\n'),
  );
});
test.before.each(() => {
  started = [];
  onReport = undefined;
  return rows(`SET s3file.sidecar_url = 'unix:${socket}'`);
});
test.after(() => sidecar.drain());

const from = (key, columns = 'n int, k int') =>
  `s3file.csv_load('s3://mybucket/aggregate-parts/${key}'::text) AS t(${columns})`;
const grouped = (call) =>
  `SELECT count(*), sum(c), sum(s) FROM (SELECT count(*) c, sum(n) s FROM ${call} GROUP BY k) g`;
const rangeStarts = () => started.filter(({ kind }) => kind === 'read').map(({ part }) => part.start);

async function scanOf(sql) {
  return (await nodesOf(await sharedSession(), sql, 'ANALYZE')).find((node) => 'Partial Rows' in node);
}

test('a grouped scan has one range for each thread, so each group is sent only so often', async () => {
  const scan = await scanOf(grouped(from('plain.csv')));
  assert.equal([scan.Splits, scan['Partial Rows'], scan['Ordinary Rows']], [1 + THREADS, (1 + THREADS) * 1000, 0]);
});

test('an aggregate starts all its connections before any range has ended', async () => {
  const held = gate();
  await rows(`PREPARE summed AS SELECT sum(n) FROM ${from('plain.csv')}; EXPLAIN EXECUTE summed`);
  const isRange = ({ start }) => start > 0 && start < 1_000_000;
  proxy.reset();
  proxy.rule((request) => isRange(request) && { before: () => held.resumed });
  const running = rows('EXECUTE summed');
  await until(() => proxy.requests.filter(isRange).length >= 8);
  held.resume();
  assert.equal(await running, [[SUM]]);
});

test('a long range is fetched over several connections from a slow store, each byte once', async () => {
  await rows(`PREPARE slow AS ${grouped(from('plain.csv'))}; EXPLAIN EXECUTE slow`);
  const requests = crowd(THREADS + 2);
  proxy.reset();
  proxy.rule(({ method }) => method === 'GET' && { before: requests.before });
  assert.equal(await rows('EXECUTE slow'), [['1000', String(COUNT), SUM]]);
  assert.ok(requests.most > THREADS + 1, `At most ${requests.most} requests were under way`);
  assert.ok(proxy.bytesSent('aggregate-parts/') < 1_400_000);
});

test('a range whose start was guessed wrongly is counted once', async () => {
  // Nearly every offset lies in a quoted field whose lines look like records.
  const decoy = lines(3000, () => '7,7,x');
  await put(
    'aggregate-parts/decoys.csv',
    lines(41, (n) => `${n},${n % 2},"${n < 5 ? '' : decoy}"`, 'n,k,note\n'),
  );
  assert.equal(await rows(grouped(from('decoys.csv', 'n int, k int, note text'))), [['2', '41', '820']]);
  assert.ok(new Set(rangeStarts()).size < rangeStarts().length, 'No range was read again');
});

test('a range that stops for its spellings to be settled is counted once', async () => {
  // The first date that is not ISO could be read either way, and the last shows that the day comes first.
  const day = (n) => ({ 30000: '03/01/2024', 90000: '03/01/2024', [COUNT - 1]: '25/01/2024' })[n] ?? '2024-01-03';
  await put(
    'aggregate-parts/spelled.csv',
    lines(COUNT, (n) => `${n},${day(n)}`, 'n,k\n'),
  );
  assert.equal(await rows(grouped(from('spelled.csv', 'n int, k date'))), [['2', String(COUNT), SUM]]);
  assert.ok(
    started.some(({ target }) => target?.resume > 0),
    'No range was resumed',
  );
});

test('a task that is run again after it has sent partial and ordinary rows is counted once', async () => {
  // A number with so many digits is too wide for the sidecar, so its row is sent as it is.
  const spelled = (n) => (n % 1000 === 0 ? `${n}.${'0'.repeat(50)}` : n);
  await put(
    'aggregate-parts/many.csv',
    lines(COUNT, (n) => `${spelled(n)},${n >> 2}`, 'n,k\n'),
  );
  const sql = `SELECT count(*), sum(c), sum(s)::bigint FROM (
    SELECT count(*) c, sum(n) s, min(n) a, max(n) b FROM ${from('many.csv', 'n numeric, k int')} GROUP BY k) g WHERE a < b`;
  const kinds = new Set();
  onReport = (task, { type, batch }) => {
    if (type !== 'rows' || task.finished) return;
    kinds.add(batch.partial ? 'partial' : 'ordinary');
    task.move();
  };
  assert.equal(await rows(sql), [[String(COUNT / 4), String(COUNT), SUM]]);
  assert.equal([...kinds].sort(), ['ordinary', 'partial']);
});

test.run();
