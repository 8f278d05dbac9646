// Whatever goes wrong: every row once or a clear error, nothing still running, and nothing left in the bucket.
import { once } from 'node:events';
import { createServer as listen } from 'node:net';
import * as assert from 'uvu/assert';
import {
  connect,
  fails,
  get,
  keys,
  proxy,
  put,
  remove,
  rows,
  sharedSession,
  startSidecar,
  until,
  value,
} from '../support/index.js';
import { test } from '../support/test.js';
import { admin, assertNothingLeft, createServer, explained, LOCATION, load, ran, redshift } from './support.js';
import { message, refusal } from './wire.js';

const TOTAL = 'SELECT count(*), sum(id) FROM rs.sales';
const RIGHT = [['5000', '12502500']];
const forever = () => new Promise(() => {});
const notices = async () => (await sharedSession()).notices.splice(0).map(({ message }) => message);

async function assertFallsBack(words) {
  assert.equal(await rows(TOTAL), RIGHT);
  const said = await notices();
  assert.is(said.length, 1, `${said}`);
  assert.match(said[0], 'UNLOAD failed, so the rows are read plainly');
  assert.match(said[0], words);
  assert.equal(keys(LOCATION), []);
}

const editManifest =
  (edit) =>
  async ({ target }) => {
    const manifest = JSON.parse(await get(`${target}manifest`));
    await edit(manifest);
    await put(`${target}manifest`, JSON.stringify(manifest));
  };

/** Starts a query in a session of its own. `outcome` resolves to its error, or to its rows. */
async function begin(sql, setup = '') {
  const session = await connect();
  const pid = await session.value(`${setup}; SELECT pg_backend_pid()`);
  const outcome = session
    .rows(sql)
    .catch((error) => error)
    .finally(() => session.end());
  return { pid, outcome };
}

const sleeping = () =>
  admin.value("SELECT max(pid) FROM pg_stat_activity WHERE usename = 'reader' AND wait_event = 'PgSleep'");

test("a failed UNLOAD gives a NOTICE with Redshift's message, and the same rows", async () => {
  redshift.faults.afterFile = () => Promise.reject(refusal('XX000', 'S3ServiceException: Access Denied'));
  await assertFallsBack('server "warehouse": S3ServiceException: Access Denied');
  const plan = await explained(TOTAL, 'ANALYZE');
  assert.equal(
    [plan.Method, plan.Reason],
    ['plain', 'UNLOAD failed: server "warehouse": S3ServiceException: Access Denied'],
  );
});

test('a connection lost during UNLOAD, or a PostgreSQL that has no UNLOAD, falls back to a plain read', async () => {
  redshift.faults.afterFile = (link) => {
    link.client.destroy();
    throw refusal('08006', 'gone');
  };
  await assertFallsBack('lost the connection');
  await rows(createServer('no_unload', { port: redshift.postgres.port }));
  assert.equal(await rows(`SELECT count(*), sum(id) FROM ${load('SELECT id FROM sales', 'no_unload')}`), RIGHT);
  assert.match((await notices())[0], 'syntax error at or near "UNLOAD"');
});

test("an error in the query itself is reported with the server's SQLSTATE", async () => {
  await fails(
    `SELECT * FROM ${load('SELECT 1 / (id - 4000) FROM sales')}`,
    '22012',
    'server "warehouse": division by zero',
  );
  await assertNothingLeft();
});

test('no manifest means no rows only when Redshift counts none', async () => {
  const empty = 'SELECT id FROM rs.sales WHERE id < 0';
  assert.equal(await rows(empty), []);
  proxy.rule(
    ({ method, key }) => method !== 'DELETE' && key.endsWith('/manifest') && { status: 403, code: 'AccessDenied' },
  );
  assert.equal(await rows(empty), []);
  assert.equal([await notices(), ran().filter((sql) => sql.includes('pg_last_unload_count')).length], [[], 2]);
  await assertFallsBack('/manifest');
  proxy.rule(() => undefined);
  redshift.faults.afterUnload = ({ target }) => remove(`${target}manifest`);
  await assertFallsBack('Redshift counted 5000 rows, but there is no');
});

test('files that disagree with the count are not trusted', async () => {
  for (const count of [0, 5001]) {
    redshift.faults.afterUnload = () => count;
    await assertFallsBack(`Redshift counted ${count} rows, but`);
  }
  redshift.faults.afterUnload = editManifest(({ entries }) => entries.splice(0, 1, entries[1]));
  await assertFallsBack('lists a file twice');
  redshift.faults.afterUnload = ({ target }) => remove(`${target}0003_part_00.parquet`);
  await assertFallsBack('0003_part_00.parquet');
});

test('a fault after the first row is an error, never a second read', async () => {
  redshift.faults.afterUnload = editManifest(({ entries }) => {
    entries[2].meta.record_count++;
    entries[3].meta.record_count--;
  });
  await fails(TOTAL, '22P04', 'has 1250 records, but the manifest says 1251');
  redshift.faults = {};
  proxy.rule(({ method, key }) => method === 'GET' && key.includes('0003_') && { status: 403, code: 'AccessDenied' });
  await fails(TOTAL, '42501', '0003_part_00.parquet');
  assert.equal([await notices(), keys(LOCATION), redshift.fetches], [[], [], []]);
});

test('nothing outside the fresh prefix is read or deleted', async () => {
  const other = await put(`${LOCATION}s3file-other/0000_part_00.parquet`, 'kept');
  redshift.faults.afterUnload = editManifest(({ entries }) => {
    entries[0].url = other;
  });
  assert.equal(await rows(TOTAL), RIGHT);
  assert.match((await notices())[0], `permission denied for ${other}`);
  assert.equal(keys(LOCATION), ['redshift/tmp/s3file-other/0000_part_00.parquet']);
  assert.not.ok(proxy.requests.some(({ key }) => key.includes('s3file-other')));
  remove(other);
});

test('files that cannot be deleted cost a NOTICE, not the rows', async () => {
  proxy.rule(({ method }) => method === 'DELETE' && { status: 403, code: 'AccessDenied' });
  assert.equal(await rows(TOTAL), RIGHT);
  assert.match((await notices())[0], `files may be left under ${redshift.unloads[0].target}`);
  for (const key of keys(LOCATION)) remove(key);
  // Without a listing, the manifest says what to delete.
  proxy.rule(({ method, key }) => method === 'GET' && key === '' && { status: 403, code: 'AccessDenied' });
  assert.equal(await rows(TOTAL), RIGHT);
  assert.equal(keys(LOCATION), []);
});

test('cancelling, or ending the backend, cancels the remote query', async () => {
  for (const [server, how] of [
    ['warehouse', 'cancel'],
    ['leader', 'cancel'],
    ['ordinary', 'cancel'],
    ['warehouse', 'terminate'],
  ]) {
    const { pid, outcome } = await begin(`SELECT * FROM ${load('SELECT id FROM sales, pg_sleep(600)', server)}`);
    await until(sleeping);
    assert.equal(await rows(`SELECT path FROM s3file.progress WHERE pid = ${pid}`), [[`redshift:${server}`]]);
    await rows(`SELECT pg_${how}_backend(${pid})`);
    assert.is((await outcome).code, how === 'cancel' ? '57014' : '57P01');
    await assertNothingLeft();
  }
});

test('an UNLOAD that is cancelled on the remote server is not run again', async () => {
  const { outcome } = await begin(`SELECT * FROM ${load('SELECT id FROM sales, pg_sleep(600)')}`);
  await admin.query(`SELECT pg_cancel_backend(${await until(sleeping)})`);
  assert.is((await outcome).code, '57014');
  assert.equal(redshift.fetches, []);
});

test('a cancel deletes what was written, during UNLOAD and during the read', async () => {
  for (const stall of [
    () => Object.assign(redshift.faults, { afterFile: forever }),
    () => proxy.rule(({ method, key }) => method === 'GET' && key.includes('0002_') && { stallAfter: 10 }),
  ]) {
    stall();
    const { pid, outcome } = await begin(TOTAL);
    await until(() =>
      redshift.faults.afterFile
        ? keys(LOCATION).length === 1
        : proxy.requests.some(({ method, key }) => method === 'GET' && key.includes('0002_')),
    );
    await rows(`SELECT pg_cancel_backend(${pid})`);
    assert.is((await outcome).code, '57014');
    await assertNothingLeft();
    redshift.reset();
  }
});

test('an error in PostgreSQL, or a cursor closed early, deletes what UNLOAD wrote', async () => {
  const many = load('SELECT i, md5(i::text) FROM generate_series(1, 200000) AS i');
  await fails(`SELECT 1 / (i - 1), md5 FROM ${many}`, '22012');
  await assertNothingLeft();
  await rows(`BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM ${many}; FETCH 1 FROM c`);
  assert.is(keys(LOCATION).length, 5);
  await rows('CLOSE c');
  await assertNothingLeft();
});

test('a sidecar that is stopped cancels and cleans up first, even for a client that has left', async () => {
  for (const leaves of [false, true]) {
    const sidecar = await startSidecar({ args: ['--drain-seconds', 0] });
    redshift.faults.afterFile = forever;
    proxy.rule(({ method, key }) => method === 'GET' && key === '' && { delay: 700 });
    const { pid, outcome } = await begin(TOTAL, `SET s3file.sidecar_url = '${sidecar.url}'`);
    await until(() => keys(LOCATION).length === 1);
    if (leaves) await Promise.all([rows(`SELECT pg_cancel_backend(${pid})`), outcome]);
    assert.is(await sidecar.stop(), 0);
    assert.is((await outcome).code, leaves ? '57014' : '08006');
    assert.equal([redshift.unloading, keys(LOCATION)], [0, []]);
  }
});

test('a connection lost in a plain read is an error, while a fetch runs and between fetches', async () => {
  const { outcome } = await begin(`SELECT * FROM ${load('SELECT id, pg_sleep(id / 3000 * 600) FROM sales', 'leader')}`);
  await admin.query(`SELECT pg_terminate_backend(${await until(sleeping)})`);
  assert.is((await outcome).code, '08006');

  await rows(
    `BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM ${load("SELECT generate_series(1, 1e6::int), repeat('x', 500)", 'leader')}; FETCH 1 FROM c`,
  );
  for (const link of redshift.links) link.client.destroy();
  await fails('MOVE ALL IN c', '08006', 'lost the connection to server "leader"');
  await rows('ROLLBACK');
  assert.equal(await rows(TOTAL), RIGHT);
});

test('a server that never answers is given up on', async () => {
  const silent = listen((socket) => socket.resume().on('error', () => {}));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const sidecar = await startSidecar({ env: { S3FILE_STORE_TIMEOUT_MS: '300' } });
  await rows(`SET s3file.sidecar_url = '${sidecar.url}'; ${createServer('silent', { port: silent.address().port })};
    CREATE FOREIGN TABLE unheard (id int) SERVER silent`);
  await fails('SELECT * FROM unheard', '08006', 'could not connect to server "silent": no answer within');
  assert.match((await explained('SELECT * FROM unheard')).Reason, 'could not connect');
  assert.is(await value('SELECT reachable FROM s3file.status()'), 't');
  await sidecar.stop();
  silent.close();
});

test('an answer that the client library does not expect ends only that query', async () => {
  const unknownLogin = message('R', [0, 0, 0, 13]);
  const rowOutOfTurn = Buffer.concat([message('R', [0, 0, 0, 0]), message('Z', 'I'), message('D', [255, 255])]);
  for (const [at, answer] of [unknownLogin, rowOutOfTurn, 'HTTP/1.1 400 Bad Request\r\n\r\n'].entries()) {
    const odd = listen((socket) => socket.on('error', () => {}).once('data', () => socket.end(answer)));
    await once(odd.listen(0, '127.0.0.1'), 'listening');
    await rows(createServer(`odd_${at}`, { port: odd.address().port }));
    await fails(`SELECT * FROM ${load('SELECT 1', `odd_${at}`)}`, '08006', `server "odd_${at}"`);
    odd.close();
  }
  assert.equal(await rows(TOTAL), RIGHT);
});

test.run();
