// The built-in sidecar and the machine around it. Each server has namespaces of its own, so the real /etc and /run stay untouched.
import { chmodSync, copyFileSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import {
  childrenOf,
  environmentOf,
  isRunning,
  reconfigure,
  runningSidecar,
  startAgain,
  startWithBuiltin,
  statusOf,
} from '../support/builtin.js';
import { proxy, put, sharedSidecar, tempFolder, until } from '../support/index.js';
import { workspace } from '../support/lifecycle.js';
import { test } from '../support/test.js';

const SUM = `SELECT sum(n) FROM s3file.csv_load('${await put('builtin/machine.csv', 'n\n1\n2\n3\n')}')`;
const UNSHARE = ['unshare', '--map-current-user', '--keep-caps'];
const DROP_CAPABILITIES = ['setpriv', '--inh-caps=-all', '--ambient-caps=-all'];
const SERVICE = 'unix:/run/s3file/s3file.sock';

/** What the server sees as /etc and /run are these folders of `root`. */
let root;
let server;
let db;

function write(name, text = '') {
  mkdirSync(dirname(join(root, name)), { recursive: true, mode: 0o755 });
  writeFileSync(join(root, name), text, { mode: 0o644 });
}
const remove = (name) => rmSync(join(root, name), { recursive: true });

async function assertSeparate(...reasons) {
  await db.fails(SUM, '08001', `could not reach the s3file sidecar at ${SERVICE}`, ...reasons);
  assert.is(await db.value('SELECT reachable FROM s3file.status()'), 'f');
}

test.before(async () => {
  root = await tempFolder();
  const { uid = process.getuid(), gid = process.getgid() } = (await workspace()).account ?? {};
  write('etc/passwd', `postgres:x:${uid}:${gid}::${root}/home:/bin/sh\n`);
  write('run/.keep');
  copyFileSync('/etc/ld.so.cache', join(root, 'etc/ld.so.cache'));
  const mounts = 'mount --bind "$0/run" /run && mount --bind "$0/etc" /etc && exec "$@"';
  server = await startWithBuiltin({
    under: [...UNSHARE, '--mount', 'sh', '-c', mounts, root, ...DROP_CAPABILITIES],
    env: { AWS_SHARED_CREDENTIALS_FILE: undefined },
    settings: { 's3file.sidecar_url': undefined },
  });
  db = await server.connect();
});
test.after(() => server.daemon.stop());

test('any sign of a separate sidecar keeps the built-in one from starting', async () => {
  for (const sign of [
    's3file/environment',
    'systemd/system/s3file.service',
    'systemd/system/multi-user.target.wants/s3file.service',
  ]) {
    write(`etc/${sign}`);
    await assertSeparate(`because /etc/${sign} exists`, 'set s3file.sidecar_url to "builtin"');
    remove(`etc/${sign}`);
  }
  chmodSync(join(root, 'etc/s3file'), 0);
  await assertSeparate('/etc/s3file/environment may exist (Permission denied)');
  chmodSync(join(root, 'etc/s3file'), 0o755);

  write('run/s3file/.keep');
  await assertSeparate('because /run/s3file exists');
  await db.query('CREATE ROLE analyst LOGIN');
  assert.not.match(await db.value('SET LOCAL ROLE analyst; SELECT problem FROM s3file.status()'), '/run/s3file');
  remove('run/s3file');

  await db.query(`SET s3file.sidecar_url = '${SERVICE}'`);
  await assertSeparate();
  await db.fails(`SET s3file.sidecar_url = ''; ${SUM}`, '08001', 'must be auto or builtin');
  await db.query('RESET s3file.sidecar_url');
  assert.equal(server.sidecars(), []);
});

test("a role that gives s3file.sidecar_url when it connects does not turn the server's own into auto", async () => {
  await reconfigure(db, { 's3file.sidecar_url': (await sharedSidecar()).url });
  for (const url of ['builtin', '']) {
    const session = await server.connect({ user: 'analyst', options: `-c s3file.sidecar_url=${url}` });
    for (const before of ['', 'ROLLBACK; RESET ALL;'])
      assert.match(
        await session.value(`${before} BEGIN; SELECT problem FROM s3file.status()`),
        'must be auto or builtin',
      );
    await session.end();
  }
  await reconfigure(db, { 's3file.sidecar_url': undefined });
  assert.equal(server.sidecars(), []);
});

test('with no such sign it starts, and finds ~/.aws though the server has no HOME', async () => {
  assert.is(environmentOf(server.pid).HOME, undefined);
  write('home/.aws/credentials', '[lake]\naws_access_key_id = from-home\naws_secret_access_key = dummy\n');
  await reconfigure(db, { 's3file.builtin_profile': 'lake' });
  assert.is(await db.value(SUM), '6');
  assert.match(proxy.requests[0].headers.authorization, 'Credential=from-home/');
  assert.is(server.sidecars().length, 1);
});

test('a service that has only a socket is kept while it is down, even after a restart of the server', async () => {
  write('run/s3file/.keep');
  symlinkSync((await sharedSidecar()).socket, join(root, 'run/s3file/s3file.sock'));
  assert.is(await db.value(SUM), '6');
  assert.match(proxy.requests[0].headers.authorization, 'Credential=sandbox/');
  remove('run/s3file');
  await assertSeparate('has used /run/s3file/s3file.sock before');

  await server.stop();
  server = await startAgain(server);
  db = await server.connect();
  await assertSeparate('has used /run/s3file/s3file.sock before');
  assert.equal(server.sidecars(), []);
});

test('its socket is not put in a folder where others could replace it', async () => {
  chmodSync(server.host, 0o770);
  await reconfigure(db, { 's3file.sidecar_url': 'builtin' });
  const { socket } = await runningSidecar(server);
  assert.match(socket, /^\/tmp\/\.s3file-\w{6}\/sidecar\.sock$/);
  assert.is(statSync(dirname(socket)).mode & 0o777, 0o700);
});

test('a postmaster that is process 1 never takes the sidecar for a crashed backend', async () => {
  const container = await startWithBuiltin({
    under: [...UNSHARE, '--pid', '--fork', '--mount-proc', '--kill-child=SIGQUIT', ...DROP_CAPABILITIES],
    mayCrash: true,
  });
  const [postmaster] = childrenOf(container.pid);
  assert.match(statusOf(postmaster, 'NSpid'), /\s1$/);
  const problem = async () => {
    const session = await container.connect();
    return session.value('SELECT problem FROM s3file.status()').finally(() => session.end());
  };

  for (const victim of ['sidecar', 'keeper', 'worker']) {
    assert.is(await problem(), null);
    const worker = childrenOf(postmaster).find((pid) => childrenOf(pid).length > 0);
    const [keeper] = childrenOf(worker);
    const [sidecar] = childrenOf(keeper);
    assert.not.match(container.log(), 'terminat');
    process.kill({ sidecar, keeper, worker }[victim], 'SIGKILL');
    await until(() => !isRunning(sidecar) && statusOf(keeper, 'State') === undefined);
  }
  // The worker is one of PostgreSQL's own processes, so killing it does restart the server, but only once.
  await until(async () => (await problem().catch(String)) === null);
  assert.equal(container.log().match(/(?<=LOG: {2}).*(?= \(PID \d+\) (was terminated by|exited with))/g), [
    'background worker "s3file sidecar"',
  ]);
  await container.daemon.stop();
});

test.run();
