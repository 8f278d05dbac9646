// Under any fault, a query returns every row once or fails clearly, and the next query works.
import { chmodSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { serve } from '../../dist/server/serve.js';
import { Store } from '../../dist/store/store.js';
import {
  connect,
  fails,
  gate,
  proxy,
  put,
  remove,
  rows,
  startSidecar,
  tempFolder,
  until,
  value,
} from '../support/index.js';
import { lines } from '../support/load.js';
import { isIdle } from '../support/metrics.js';
import { test } from '../support/test.js';

const CSV = lines(3000, (n) => `${n},"v\n${n}"`, 'n,v\n');
const SCAN = (key = 'a.csv') => `SELECT count(*), count(*) FILTER (WHERE n::int = ordinality - 1 AND v = E'v\\n' || n)
  FROM s3file.csv_load('s3://mybucket/faults/${key}') WITH ORDINALITY`;
const WHOLE = [['3000', '3000']];
const isLater = ({ method, range }) => method === 'GET' && /^bytes=[1-9]/.test(range ?? '');

let sidecar;
/** Only for faults that end in a time-out. On a busy machine, it may give up on a sound request too. */
let impatient;
const use = ({ url }) => rows(`SET s3file.sidecar_url = '${url}'`);

test.before(async () => {
  const start = (env) => startSidecar({ args: ['--split-bytes', 8000], env: { S3FILE_STORE_BACKOFF_MS: '2', ...env } });
  [sidecar, impatient] = await Promise.all([start(), start({ S3FILE_STORE_TIMEOUT_MS: '400' })]);
});
test.before.each(async () => {
  await put('faults/a.csv', CSV);
  await use(sidecar);
});
test.after(() => Promise.all([sidecar.stop(), impatient.stop()]));

async function worksAgain() {
  proxy.rule();
  await put('faults/a.csv', CSV);
  assert.equal(await rows(SCAN()), WHOLE);
  for (const each of [sidecar, impatient]) await until(() => isIdle(each));
}

for (const [name, fault, detail] of [
  ['500', { status: 500 }, '500 InternalError'],
  ['503 SlowDown', { status: 503, code: 'SlowDown' }, '503 SlowDown'],
  ['a reset', { reset: true }, 'ECONNRESET'],
  ['silence', { delay: 5000 }, 'timed out'],
  ['a body that is cut', { cutAfter: 0 }, 'connection failed'],
  ['a body that stalls', { stallAfter: 0 }, 'timed out'],
]) {
  test(`${name}: five in a row are overcome, and an endless run is an error`, async () => {
    if (detail === 'timed out') await use(impatient);
    let left = 5;
    proxy.rule((request) => request.range?.startsWith('bytes=8000-') && left-- > 0 && fault);
    assert.equal(await rows(SCAN()), WHOLE);
    assert.ok(detail === 'timed out' ? left < 0 : left === -1, `${left} left`);

    proxy.requests.length = 0;
    proxy.rule((request) => request.range?.startsWith('bytes=8000-') && fault);
    await fails(SCAN(), '58030', 'faults/a.csv', detail);
    assert.is(proxy.requests.filter(({ range }) => range?.startsWith('bytes=8000-')).length, 8);
    await worksAgain();
  });
}

test('HEAD and listing are retried too', async () => {
  const seen = new Set();
  proxy.rule(({ method, key, query }) => {
    const request = `${method} ${key} ${query.prefix}`;
    const first = !seen.has(request);
    seen.add(request);
    return first && (method === 'HEAD' ? { reset: true } : { cutAfter: 20 });
  });
  assert.equal(await rows(SCAN('a.cs*')), WHOLE);
});

for (const fault of ['cutAfter', 'stallAfter']) {
  test(`after ${fault}, a range resumes at the byte reached, on the same version`, async () => {
    if (fault === 'stallAfter') await use(impatient);
    proxy.rule(({ range }) => range?.startsWith('bytes=8000-') && { [fault]: 1001 });
    const plan = JSON.parse(await value(`EXPLAIN (ANALYZE, FORMAT JSON) ${SCAN()}`));
    assert.ok(plan[0].Plan.Plans[0].Retries >= 1);
    assert.equal(await rows(SCAN()), WHOLE);
    const resumed = proxy.gets().filter(({ range }) => range.startsWith('bytes=9001-'));
    assert.ok(fault === 'stallAfter' ? resumed.length >= 2 : resumed.length === 2, `${resumed.length} resumed`);
    assert.ok(resumed.every(({ headers }) => headers['if-match']));
  });
}

test('a store that ignores Range is read once, as a stream', async () => {
  await rows(SCAN());
  proxy.requests.length = 0;
  proxy.rule(() => ({ dropRange: true }));
  assert.equal(await rows(SCAN()), WHOLE);
  assert.is(proxy.gets().length, 1);
  proxy.rule((request) => isLater(request) && { dropRange: true });
  assert.equal(await rows(SCAN()), WHOLE);
});

test('a store that ignores If-Match, or answers with another range, is found out', async () => {
  proxy.rule((request) => isLater(request) && { headers: { etag: '"another"' } });
  await fails(SCAN(), '40001');
  proxy.rule((request) => isLater(request) && { headers: { 'content-range': `bytes 39999-40000/${CSV.length}` } });
  await fails(SCAN(), '58030', 'wrong range');
});

test('a redirect to another region is followed', async () => {
  const moved = await startSidecar({ args: ['--split-bytes', 8000] });
  await use(moved);
  for (const [region, when, status] of [
    ['eu-west-3', () => true, 301],
    ['eu-north-1', isLater, 301],
    ['ap-east-1', isLater, 400],
  ]) {
    const redirect = {
      status,
      code: status === 301 ? 'PermanentRedirect' : 'AuthorizationHeaderMalformed',
      headers: { 'x-amz-bucket-region': region },
    };
    proxy.rule((request) => when(request) && !request.headers.authorization.includes(`/${region}/`) && redirect);
    assert.equal(await rows(SCAN()), WHOLE);
  }
  await moved.stop();
});

test('requests that are redirected together all follow', async () => {
  for (const [status, code] of [
    [301, 'PermanentRedirect'],
    [400, 'AuthorizationHeaderMalformed'],
  ]) {
    const store = Store.open({ region: `old-${status}` });
    const location = { bucket: 'mybucket', key: 'faults/a.csv' };
    const object = await store.pin(location);
    for (const [kind, ask] of Object.entries({
      read: async () => (await store.read(object)).length,
      pin: async () => (await store.pin(location)).size,
      list: async () => (await store.list(location).next()).value.objects[0].size,
    })) {
      // The first is answered at once, and the second only when the first has followed.
      const followed = gate();
      let refused = 0;
      proxy.rule(({ headers }) => {
        if (headers.authorization.includes(`/${kind}/`)) return followed.resume();
        const before = refused++ > 0 ? () => followed.resumed : undefined;
        return { before, status, code, headers: { 'x-amz-bucket-region': kind } };
      });
      assert.equal(await Promise.all([ask(), ask()]), [CSV.length, CSV.length], `${kind} after ${status}`);
      assert.is(refused, 2);
    }
    proxy.rule();
  }
});

test('an object that is deleted or archived in mid-scan is an error', async () => {
  proxy.rule((request) => isLater(request) && { before: () => remove('faults/a.csv') });
  await fails(SCAN(), '40001', 'changed or deleted');
  await worksAgain();
  proxy.rule(({ method }) => method === 'GET' && { status: 403, code: 'InvalidObjectState' });
  await fails(SCAN(), '55000', 'archived', 'Restore');
  await worksAgain();
});

/** Starts a scan that hangs on its second range, and resolves once it does. */
async function hangingScan(url, ...error) {
  const session = await connect();
  await session.query(`SET s3file.sidecar_url = '${url}'`);
  proxy.rule((request) => isLater(request) && { stallAfter: 10 });
  const failed = session.fails(SCAN(), ...error);
  await until(() => proxy.requests.some(isLater));
  return { session, failed };
}

test('a worker thread that dies fails its scans, and is replaced', async () => {
  const socket = `${await tempFolder()}/s3file.sock`;
  process.env.S3FILE_LOG_LEVEL = 'silent';
  const { engine, drain } = await serve({ socket, splitBytes: 8000, drainSeconds: 1 });
  delete process.env.S3FILE_LOG_LEVEL;
  chmodSync(socket, 0o666);
  const { session, failed } = await hangingScan(`unix:${socket}`, '58030', 'worker thread', 'faults/a.csv');
  await Promise.all(engine.pool.workers.map((worker) => worker.terminate()));
  await failed;
  proxy.rule();
  assert.equal(await session.rows(SCAN()), WHOLE);
  await drain();
});

test('a sidecar that is killed fails its scans, and serves again once restarted', async () => {
  const doomed = await startSidecar({ args: ['--split-bytes', 8000] });
  const { session, failed } = await hangingScan(doomed.url, '08006', 'before the result was complete');
  await doomed.restart();
  await failed;
  proxy.rule();
  assert.equal(await session.rows(SCAN()), WHOLE);

  process.kill(doomed.pid, 'SIGSTOP');
  await session.query("SET s3file.timeout = '1500ms'");
  await session.fails(SCAN(), '08006', 'stopped answering', 's3file.timeout');
  process.kill(doomed.pid, 'SIGCONT');
  // A slow store is no silent sidecar. The time-out leaves room for a heartbeat that comes late.
  await session.query("SET s3file.timeout = '2300ms'");
  proxy.rule(({ range }) => range?.startsWith('bytes=8000-') && { delay: 2500 });
  assert.equal(await session.rows(SCAN()), WHOLE);
  await doomed.stop();
});

for (const [how, sqlstate] of [
  ['cancel', '57014'],
  ['terminate', '57P01'],
]) {
  test(`after pg_${how}_backend, the sidecar holds no socket, buffer or task`, async () => {
    const { session, failed } = await hangingScan(sidecar.url, sqlstate);
    await rows(`SELECT pg_${how}_backend(${session.processID})`);
    await failed;
    // Before the store's time-out could have done it.
    await until(async () => (await isIdle(sidecar)) && proxy.requests.every(({ open }) => !open), 10);
  });
}

const SCANS = Number(process.env.S3FILE_TEST_SCANS ?? 60);

test(
  `${SCANS} scans under random faults give no wrong result`,
  async () => {
    await use(impatient);
    const records = (mark) => Array.from({ length: 1500 }, (_, n) => ({ n, v: `${mark}\n${n}` }));
    const csv = (mark) => CSV.replaceAll('"v', `"${mark}`);
    const inputs = [
      ['csv', 'a.csv', csv, 3000],
      ['csv', 'a.csv.gz', (mark) => gzipSync(csv(mark)), 3000],
      ['json', 'a.json', (mark) => JSON.stringify(records(mark)), 1500],
      [
        'xml',
        'a.xml',
        (mark) =>
          `<r>${records(mark)
            .map(({ n, v }) => `<row><n>${n}</n><v>${v}</v></row>`)
            .join('')}</r>`,
        1500,
      ],
    ];
    const pool = fc.sample(fc.tuple(fc.nat(99), fc.nat(9000)), { seed: 20261230, numRuns: 10_007 });
    const outcomes = { right: 0, failed: 0 };
    let next = 0;
    for (let scan = 0; scan < SCANS; scan++) {
      const [format, name, content, count] = inputs[scan % inputs.length];
      const key = `faults/random/${name}`;
      await put(key, content('v'));
      // Every fifth scan meets a store that is nearly always at fault.
      const rate = scan % 5 === 4 ? 85 : 25;
      proxy.rule(() => {
        const [chance, bytes] = pool[next++ % pool.length];
        if (chance >= rate) return undefined;
        if (bytes % 97 === 0) return { before: () => put(key, content('w')) };
        if (bytes % 53 === 0) return { stallAfter: bytes };
        return [
          { status: 500 },
          { status: 503, code: 'SlowDown' },
          { reset: true },
          { cutAfter: bytes },
          { dropRange: true },
          { loseAnswer: true },
        ][bytes % 6];
      });
      const query = `SELECT count(*), count(*) FILTER (WHERE n = ordinality - 1 AND substr(v, 3) = n::text), count(DISTINCT left(v, 1))
        FROM s3file.${format}_load('s3://mybucket/${key}', columns => 'n int, v text', invalid_row_column => '') WITH ORDINALITY`;
      const result = await rows(query).catch((error) => error);
      if (Array.isArray(result)) assert.equal(result, [[String(count), String(count), '1']]);
      else assert.ok(/^(58030|40001)$/.test(result.code) && result.message.includes(key), result.message);
      outcomes[Array.isArray(result) ? 'right' : 'failed']++;
    }
    assert.ok(outcomes.right > SCANS / 2 && outcomes.failed > 0, JSON.stringify(outcomes));
    if (process.env.S3FILE_TEST_SCANS) console.log(outcomes);
    await worksAgain();
  },
  { seconds: 120 + SCANS },
);

test.run();
