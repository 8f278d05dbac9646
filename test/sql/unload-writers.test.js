// An export that is added to while another writer, or a reader, is at work.
import * as assert from 'uvu/assert';
import { connect, createDatabase, gate, get, proxy, put, rows, until, value } from '../support/index.js';
import { test } from '../support/test.js';
import { APPEND, archiveIn, BY_K, isManifestPut, numbers, PARTITIONS } from './unload-support.js';

const { B, call, read, assertHolds, keysIn } = archiveIn('writers');
const OVERWRITE = ', overwrite => true';
const isListing = ({ query }) => 'list-type' in query;

/** Runs `meanwhile` just before the store gets the first request that passes the test. */
function before(isTheOne, meanwhile) {
  let done;
  proxy.rule((request) => !done && isTheOne(request) && { before: () => (done = meanwhile()) });
  return async () => {
    assert.ok(done, 'the request never came');
    await done;
  };
}

const outcomeOf = (running) =>
  running.then(
    () => 'ok',
    ({ code }) => code,
  );

// The folder starts with 1, 2 and 3. The slow writer has 4, in k=1, and the quick one switches the manifest before it.
for (const [index, [slow, quick, i, outcome, expected]] of [
  [APPEND, APPEND, 7, 'ok', '1,2,3,4,7'],
  [APPEND, PARTITIONS, 7, 'ok', '2,3,4,7'],
  [APPEND, OVERWRITE, 7, '58P02', '7'],
  [PARTITIONS, APPEND, 8, 'ok', '2,3,4,8'],
  [PARTITIONS, APPEND, 7, '58P02', '1,2,3,7'],
  [PARTITIONS, PARTITIONS, 8, 'ok', '3,4,8'],
  [PARTITIONS, PARTITIONS, 7, '58P02', '2,3,7'],
  [PARTITIONS, OVERWRITE, 8, '58P02', '8'],
  [OVERWRITE, APPEND, 7, '58P02', '1,2,3,7'],
  [OVERWRITE, PARTITIONS, 7, '58P02', '2,3,7'],
].entries()) {
  test(`a write with${slow.slice(1)} is overtaken by one with${quick.slice(1)} to k=${i % 3}`, async () => {
    const [folder, other] = [`pair${index}`, await connect()];
    await rows(call(numbers(1, 3), folder, BY_K));
    const overtaken = before(isManifestPut, () => other.query(call(numbers(i, i), folder, BY_K + quick)));
    assert.is(await outcomeOf(rows(call(numbers(4, 4), folder, BY_K + slow))), outcome);
    await overtaken();
    await assertHolds(folder, expected);
  });
}

test('two writers begin in an empty folder', async () => {
  const other = await connect();
  for (const [index, [slow, quick, query, outcome, expected]] of [
    [APPEND, APPEND, numbers(7, 7), 'ok', '4,7'],
    [APPEND, APPEND, 'SELECT 1 AS k, 7::bigint AS i', '42804', '7'],
    [APPEND, OVERWRITE, numbers(7, 7), '58P02', '7'],
    ['', APPEND, numbers(7, 7), '58P02', '7'],
  ].entries()) {
    const overtaken = before(isManifestPut, () => other.query(call(query, `first${index}`, BY_K + quick)));
    assert.is(await outcomeOf(rows(call(numbers(4, 4), `first${index}`, BY_K + slow))), outcome);
    await overtaken();
    await assertHolds(`first${index}`, expected);
  }
});

test('many appends at once all count', async () => {
  const sessions = await Promise.all(Array.from({ length: 6 }, () => connect()));
  await Promise.all(sessions.map((each, i) => each.query(call(numbers(i, i), 'many', BY_K + APPEND))));
  await assertHolds('many', '0,1,2,3,4,5');
});

test('a write whose answer is lost counts once, though another has built on it', async () => {
  const other = await connect();
  for (const [index, [mode, next, expected]] of [
    [APPEND, APPEND, '1,2,4,7'],
    [APPEND, PARTITIONS, '2,7'],
    [OVERWRITE, APPEND, '4,7'],
  ].entries()) {
    const folder = `lost${index}`;
    proxy.rule(() => undefined);
    await rows(call(numbers(1, 2), folder, BY_K));
    let puts = 0;
    proxy.rule((request) => {
      if (!isManifestPut(request)) return undefined;
      if (++puts === 1) return { loseAnswer: true };
      return puts === 2 && { before: () => other.query(call(numbers(7, 7), folder, BY_K + next)) };
    });
    await rows(call(numbers(4, 4), folder, BY_K + mode));
    await assertHolds(folder, expected);
  }
});

test('an append that is cancelled while its manifest is written stays whole', async () => {
  const writer = await connect();
  const pid = await writer.value('SELECT pg_backend_pid()');
  await rows(call(numbers(1, 1), 'cancelled', BY_K));
  const { resume, resumed } = gate();
  const reached = gate();
  const cancelled = before(isManifestPut, () => {
    reached.resume();
    return resumed;
  });
  const outcome = writer.fails(call(numbers(2, 3), 'cancelled', BY_K + APPEND), '57014');
  await reached.resumed;
  await rows(`SELECT pg_cancel_backend(${pid})`);
  await outcome;
  const running = `SELECT count(*) FROM s3file.progress WHERE pid = ${pid}`;
  assert.is(await writer.value(running).finally(resume), '1');
  await cancelled();
  await until(async () => (await value(running)) === '0');
  await assertHolds('cancelled', '1,2,3');
});

test('the manifest is looked at before it is written, for stores that ignore conditions', async () => {
  const other = await connect();
  await rows(call(numbers(1, 1), 'looked', BY_K));
  const overtaken = before(
    ({ method, query }) => method === 'POST' && 'uploadId' in query,
    () => other.query(call(numbers(2, 2), 'looked', BY_K + APPEND)),
  );
  assert.is(await outcomeOf(rows(call(numbers(3, 3), 'looked', BY_K + OVERWRITE))), '58P02');
  await overtaken();
  assert.not(proxy.requests.some(({ status }) => status === 412));
  await assertHolds('looked', '1,2');
});

test('every kind of reader sees the old rows until the switch, and then the new', async () => {
  const db = await connect({ database: await createDatabase() });
  await db.query(`CREATE TABLE fed (k int, i int); CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope '${B}/');
    CREATE FOREIGN TABLE seen (i int) SERVER lake OPTIONS (path '${B}/seen/', format 'csv')`);
  await rows(call(numbers(1, 3), 'seen', BY_K));
  const writer = await connect();
  const seen = async () => [
    await read('seen/'),
    await read('seen/*/*.csv'),
    await read('seen/k=1/'),
    await db.value("SELECT string_agg(i::text, ',' ORDER BY i) FROM seen"),
    await db.value(`SELECT sum(rows) FROM s3file.ingest('fed', '${B}/seen/')`),
  ];
  const [switching, deleting] = [gate(), gate()];
  proxy.rule((request) => {
    if (isManifestPut(request)) return { before: () => switching.resumed };
    return request.method === 'DELETE' && { before: () => deleting.resumed };
  });
  proxy.requests.length = 0;
  const running = writer.query(call(numbers(4, 5), 'seen', BY_K + PARTITIONS));
  await until(() => proxy.requests.some(isManifestPut));
  assert.equal([keysIn('seen').length, await seen()], [6, ['1,2,3', '1,2,3', '1', '1,2,3', '3']]);
  switching.resume();
  await until(() => proxy.requests.some(({ method }) => method === 'DELETE'));
  assert.equal([keysIn('seen').length, await seen()], [6, ['3,4,5', '3,4,5', '4', '3,4,5', '2']]);
  deleting.resume();
  await running;
});

test('a write at any step of a listing is seen whole or not at all', async () => {
  const writer = await connect();
  for (const [name, mode, path, states] of [
    ['added', APPEND, '', ['2,3', '2,3,4,5']],
    ['replaced', PARTITIONS, '', ['2,3', '3,4,5']],
    ['ranges', APPEND, 'k={1,2}/*', ['2', '2,4,5']],
  ]) {
    for (let step = 1, reached = true; reached; step++) {
      const folder = `${name}${step}`;
      proxy.rule(() => undefined);
      await rows(call(numbers(2, 3), folder, BY_K));
      let looks = 0;
      proxy.rule(
        (request) =>
          (isListing(request) || request.key.endsWith('_manifest.json')) &&
          ++looks === step && { before: () => writer.query(call(numbers(4, 5), folder, BY_K + mode)) },
      );
      const paths = (await rows(`SELECT path FROM s3file.list('${B}/${folder}/${path}')`)).flat();
      reached = looks >= step;
      const texts = await Promise.all(paths.map((each) => get(each).then(String, () => 'gone')));
      const seen = texts.map((text) => text.replace(/\D/g, '')).sort();
      // After the last look, files that were rightly listed may be deleted.
      if (seen.includes('')) assert.is(paths.length, 2, folder);
      else assert.ok(states.includes(seen.join()), `${folder}: ${seen}`);
    }
  }
});

test('an append between the pages of a long listing is passed over, and does not fail it', async () => {
  const writer = await connect();
  await rows(call(numbers(1, 2), 'paged', BY_K));
  await Promise.all(Array.from({ length: 1100 }, (_, at) => put(`writers/paged/k=1/z${at}.csv`, 'i\n')));
  const appended = before(
    ({ query }) => 'continuation-token' in query,
    () => writer.query(call(numbers(3, 5), 'paged', BY_K + APPEND)),
  );
  const count = `SELECT count(*) FROM s3file.list('${B}/paged/') WHERE path LIKE '%/part-%'`;
  assert.is(await value(count), '2');
  await appended();
  assert.is(await value(count), '5');
});

test.run();
