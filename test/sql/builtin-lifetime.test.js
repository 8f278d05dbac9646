// The built-in sidecar ends with its server, and belongs to one cluster.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { findInstallation } from '../../dist/tools/install/pg-config.js';
import { run } from '../../dist/tools/install/run.js';
import { childrenOf, isRunning, runningSidecar, startAgain, startWithBuiltin, untilGone } from '../support/builtin.js';
import { put, until } from '../support/index.js';
import { workspace } from '../support/lifecycle.js';
import { test } from '../support/test.js';

const SUM = `SELECT sum(n) FROM s3file.csv_load('${await put('builtin/lifetime.csv', 'n\n1\n2\n3\n')}')`;

async function valueOn(server, sql) {
  const session = await server.connect();
  return session.value(sql).finally(() => session.end());
}

/** Each test leaves this running, for the next. */
let server;
test.before(async () => {
  server = await startWithBuiltin({
    mayCrash: true,
    settings: { wal_log_hints: 'on', full_page_writes: 'on', wal_keep_size: '64MB' },
  });
});
test.after(() => server.daemon.stop());

test('a standby in a long folder has its own, and backups and pg_rewind meet nothing of it', async () => {
  const [space, { bindir }, first] = await Promise.all([workspace(), findInstallation(), runningSidecar(server)]);
  const options = { ...space.account, cwd: '/', env: server.env };
  const data = join(space.folder('standby', 'postgres'), 'long'.repeat(40));
  await run(join(bindir, 'pg_basebackup'), ['-D', data, '-R', '--no-sync', '--checkpoint=fast'], options);
  assert.equal(readdirSync(join(data, 'pg_stat_tmp')), []);
  // tar complains of a socket, and the others of anything that is not a file or a folder.
  assert.is(await run('find', [server.data, '-ignore_readdir_race', '!', '-type', 'f', '!', '-type', 'd']), '');

  // A backup by tar does hold the first cluster's note of its sidecar.
  await run('cp', ['-R', join(server.data, 'pg_stat_tmp'), data], options);
  const standby = await startAgain(server, { data, port: server.port + 1 });
  assert.is(await valueOn(standby, `${SUM} WHERE pg_is_in_recovery()`), '6');
  const second = await runningSidecar(standby);
  assert.is.not(second.socket, first.socket);
  assert.is(await valueOn(standby, 'SELECT pg_promote(); CHECKPOINT; SELECT pg_is_in_recovery()'), 'f');
  assert.equal(await runningSidecar(standby), second);
  assert.is(await standby.daemon.stop('SIGINT'), 0);
  await untilGone(second);

  await run(join(bindir, 'pg_rewind'), ['-D', data, '--source-server=dbname=postgres', '--no-sync'], options);
  assert.equal(readdirSync(join(data, 'pg_stat_tmp')), []);
  assert.equal(await runningSidecar(server), first);
});

test('if a cleaner of /tmp removes its socket, the next query gets a new sidecar', async () => {
  const old = await runningSidecar(server);
  rmSync(dirname(old.socket), { recursive: true });
  assert.is(await valueOn(server, SUM), '6');
  await untilGone(old);
});

for (const [mode, signal] of [
  ['smart', 'SIGTERM'],
  ['fast', 'SIGINT'],
]) {
  test(`a ${mode} shutdown ends it first, even if it is stuck`, async () => {
    const { pid, keeper, socket } = await runningSidecar(server);
    process.kill(pid, 'SIGSTOP');
    assert.is(await server.daemon.stop(signal), 0);
    await until(() => !isRunning(pid) && !isRunning(keeper) && !existsSync(dirname(socket)));
    assert.not.match(server.log(), /WARNING|terminated by|s3file sidecar.*exit code/);
    server = await startAgain(server);
  });
}

for (const [what, signal] of [
  ['an immediate shutdown', 'SIGQUIT'],
  ['kill -9 of the postmaster', 'SIGKILL'],
]) {
  test(`${what} ends it, even if it is stuck, and the server starts again`, async () => {
    const sidecar = await runningSidecar(server);
    process.kill(sidecar.pid, 'SIGSTOP');
    const others = childrenOf(server.pid);
    await server.daemon.stop(signal);
    await untilGone(sidecar);
    await until(() => !others.some(isRunning));
    server = await startAgain(server);
  });
}

test("a backend's crash ends it, and it is back after the server's own restart", async () => {
  const [sidecar, victim] = await Promise.all([runningSidecar(server), server.connect()]);
  process.kill(victim.processID, 'SIGKILL');
  await untilGone(sidecar);
  assert.is(await until(() => valueOn(server, SUM).catch(() => false)), '6');
});

test.run();
