import * as assert from 'uvu/assert';
import { connect, fails, proxy, put, rows, until, value } from '../support/index.js';
import { lines, splitEvery } from '../support/load.js';
import { test } from '../support/test.js';

const ROWS = 400_000;
const BIG = "s3file.csv_load('s3://mybucket/streaming/big.csv')";
const MB = 2 ** 20;

test.before(() =>
  put(
    'streaming/big.csv',
    lines(ROWS, (n) => `${n + 1},${'x'.repeat(70)},"two\nlines"`, 'id,padding,note\n'),
  ),
);

test('rows arrive in file order, from many ranges', async () => {
  assert.is(
    await value(`SELECT count(*) FROM ${BIG} WITH ORDINALITY WHERE id::int = ordinality AND note = E'two\\nlines'`),
    String(ROWS),
  );
  assert.ok(new Set(proxy.gets('streaming/').map(({ range }) => range)).size > 8);
});

for (const [name, sql] of [
  ['LIMIT', `SELECT id FROM ${BIG} LIMIT 2`],
  ['LIMIT over a filter that is not pushed', `SELECT id FROM ${BIG} WHERE length(padding) > 0 LIMIT 2`],
  ['closing a cursor', `BEGIN; DECLARE c CURSOR FOR SELECT id FROM ${BIG} WHERE padding <> ''; FETCH 2 c`],
]) {
  test(`${name} stops the download`, async () => {
    assert.equal(await rows(sql), [['1'], ['2']]);
    await rows('ROLLBACK');
    await until(() => proxy.requests.every(({ open }) => !open));
    // If the backend happens to take the first range whole, seven more are read ahead. The file has 34 MB.
    assert.ok(proxy.bytesSent() < 14 * MB, `${proxy.bytesSent()} bytes`);
  });
}

test('LIMIT succeeds if the bad row lies beyond it', async () => {
  const path = await put('streaming/late.csv', 'a,b\n1,2\n3,4\n5\n');
  assert.equal(await rows(`SELECT * FROM s3file.csv_load('${path}') LIMIT 2`), [
    ['1', '2'],
    ['3', '4'],
  ]);
});

test('a column that is not used is not converted', async () => {
  const path = await put('streaming/unused.csv', 'a,b\n1,oops\n');
  assert.equal(await rows(`SELECT a FROM s3file.csv_load('${path}', columns => 'a int, b int')`), [['1']]);
});

for (const [phase, stalls] of [
  ['inference', () => ({ delay: 60_000 })],
  ['the scan', ({ range }) => range && !range.startsWith('bytes=0-') && { stallAfter: 10 }],
]) {
  test(`statement_timeout and a cancel request end a wait in ${phase}`, async () => {
    proxy.rule(stalls);
    await rows("SET statement_timeout = '500ms'");
    await fails(`SELECT count(*) FROM ${BIG}`, '57014', 'statement timeout');
    await rows('RESET statement_timeout');
    await until(() => proxy.requests.every(({ open }) => !open));

    const session = await connect();
    const waiting = session.fails(`SELECT count(*) FROM ${BIG}`, '57014', 'user request');
    // A cancel is lost on an idle session, and a late request of the first query may still arrive.
    const state = `SELECT state FROM pg_stat_activity WHERE pid = ${session.processID}`;
    await until(async () => (await value(state)) === 'active');
    await until(() => proxy.requests.some((request) => request.open && stalls(request)));
    await rows(`SELECT pg_cancel_backend(${session.processID})`);
    await waiting;
    proxy.rule();
    assert.is(await session.value(`SELECT id FROM ${BIG} LIMIT 1`), '1');
  });
}

test('a scan that is rewound many times downloads at most twice, also when its rows spill to disk', async () => {
  const path = await put(
    'streaming/inner.csv',
    lines(20_000, (n) => `${n},v${n}`, 'id,v\n'),
  );
  await rows(`SELECT * FROM s3file.csv_describe('${path}'); SET work_mem = '64kB'`);
  proxy.requests.length = 0;
  const found = await rows(
    `SELECT (SELECT v FROM s3file.csv_load('${path}') WHERE id = n LIMIT 1) FROM unnest('{5,19000,3,19999,-1,7}'::int[]) n`,
  );
  assert.equal(found.flat(), ['v5', 'v19000', 'v3', 'v19999', null, 'v7']);
  assert.is(proxy.gets('streaming/inner').length, 2);
});

test('scans interleave in one session', async () => {
  await splitEvery(14);
  const path = await put('streaming/small.csv', lines(50, String, 'n\n'));
  await rows(
    `BEGIN; DECLARE a CURSOR FOR SELECT * FROM s3file.csv_load('${path}'); DECLARE b CURSOR FOR SELECT n::int + 100 FROM s3file.csv_load('${path}')`,
  );
  for (let n = 0; n < 50; n++)
    assert.equal([await value('FETCH a'), await value('FETCH b')], [String(n), String(n + 100)]);
});

test.run();
