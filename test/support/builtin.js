// A PostgreSQL that starts its own sidecar, and ways to look at that sidecar's processes.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { replaceFile } from '../../dist/tools/install/extension.js';
import { launcherWarning, S3FILE, scriptFor } from '../../dist/tools/install/launcher.js';
import { run } from '../../dist/tools/install/run.js';
import { Daemon } from '../../dist/tools/sandbox/daemon.js';
import { PACKAGE_ROOT } from '../../dist/version.js';
import { until, workspace } from './lifecycle.js';
import { startNode } from './postgres.js';
import { openClient } from './queries.js';

let runnable;

/** This s3file, or a copy of it if the checkout or Node is where PostgreSQL's user may not look. */
export function runnableCommand() {
  runnable ??= launcherWarning().then(async (warning) => {
    if (!warning) return S3FILE;
    const folder = (await workspace()).folder('package', 'shared');
    const parts = ['bin', 'dist', 'node_modules', 'package.json'].map((name) => new URL(name, PACKAGE_ROOT));
    await run('cp', ['-RH', process.execPath, ...parts.map((url) => fileURLToPath(url)), folder]);
    await run('chmod', ['-R', 'a+rX', folder]);
    return [join(folder, basename(process.execPath)), join(folder, 'bin/s3file.js')];
  });
  return runnable;
}

/**
 * Takes the options of `startPostgres`. The server also has `data`, its data directory; `launcher`, that file's path;
 * `install(script)`, which replaces the launcher; and `sidecars()`, the `{pid, socket}` of each one started so far.
 * Its setting is `builtin` unless `settings` says otherwise, so that the machine's own /etc and /run do not matter.
 */
export async function startWithBuiltin({ settings, ...options } = {}) {
  const all = Object.entries({ 's3file.sidecar_url': 'builtin', ...settings }).filter(
    ([, value]) => value !== undefined,
  );
  const server = await startNode({ ...options, settings: Object.fromEntries(all) });
  const session = await server.connect();
  const [[data, libraries]] = await session
    .rows("SELECT current_setting('data_directory'), setting FROM pg_config WHERE name = 'PKGLIBDIR'")
    .finally(() => session.end());
  const launcher = join(libraries, 's3file-sidecar');
  const usual = scriptFor(await runnableCommand());
  const install = (script = usual) => replaceFile(launcher, script, 0o755);
  await install();
  return Object.assign(server, { data, launcher, install, sidecars: () => sidecarsIn(server.log()) });
}

/** Runs the program of `server` once more, in the same environment, on its data directory or another. */
export async function startAgain(server, { data = server.data, port = server.port } = {}) {
  const space = await workspace();
  const { spawnargs } = server.daemon.child;
  const command = [...spawnargs.slice(0, spawnargs.indexOf('-D')), '-D', data, '-p', String(port)];
  const options = { ...space.account, cwd: '/', env: { PATH: process.env.PATH }, stdio: ['ignore', 'ignore', 'pipe'] };
  const daemon = new Daemon('PostgreSQL', command, options, 'SIGQUIT');
  space.defer(() => daemon.stop());
  let text = '';
  daemon.child.stderr.setEncoding('utf8').on('data', (more) => {
    text += more;
  });
  const log = () => text;
  const connect = () => openClient({ host: server.host, port, user: server.user, database: server.database });
  await (await daemon.ready(connect, log)).end();
  return { ...server, data, port, daemon, pid: daemon.child.pid, log, connect, sidecars: () => sidecarsIn(text) };
}

/** Has the server start its sidecar if need be, and gives that with the pids of its keeper and worker. */
export async function runningSidecar(server) {
  const session = await server.connect();
  const problem = await session.value('SELECT problem FROM s3file.status()').finally(() => session.end());
  if (problem) throw new Error(problem);
  const sidecar = await until(() => server.sidecars().findLast(({ pid }) => isRunning(pid)));
  const keeper = Number(statusOf(sidecar.pid, 'PPid'));
  return { ...sidecar, keeper, worker: Number(statusOf(keeper, 'PPid')) };
}

/** Changes settings with ALTER SYSTEM, where undefined resets one, and waits until the server has reloaded. */
export async function reconfigure(session, settings) {
  const before = await session.value("LOAD 's3file'; SELECT pg_conf_load_time()");
  for (const [name, value] of Object.entries(settings))
    await session.query(`ALTER SYSTEM SET ${name} = ${value === undefined ? 'DEFAULT' : `'${value}'`}`);
  await session.query('SELECT pg_reload_conf()');
  await until(async () => (await session.value('SELECT pg_conf_load_time()')) !== before);
}

function sidecarsIn(log) {
  const starts = log.matchAll(/s3file sidecar \(PID (\d+)\) is listening on (.*)/g);
  return [...starts].map(([, pid, socket]) => ({ pid: Number(pid), socket }));
}

/** A field of /proc/PID/status, or undefined once the process has gone. */
export function statusOf(pid, field) {
  try {
    return new RegExp(`^${field}:\\s*(.*)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1];
  } catch {
    return undefined;
  }
}

export const isRunning = (pid) => !/^[ZX]/.test(statusOf(pid, 'State') ?? 'X');

export const childrenOf = (pid) =>
  readdirSync('/proc')
    .map(Number)
    .filter((child) => child && statusOf(child, 'PPid') === String(pid));

export const environmentOf = (pid) =>
  Object.fromEntries(
    readFileSync(`/proc/${pid}/environ`, 'utf8')
      .split('\0')
      .map((entry) => entry.split(/=(.*)/s, 2)),
  );

/** Waits until none of the processes runs, and the socket's folder has been removed. */
export function untilGone({ pid, keeper, worker, socket }) {
  return until(() => ![pid, keeper, worker].some(isRunning) && !existsSync(join(socket, '..')));
}
