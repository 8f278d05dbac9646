// A PostgreSQL that starts its own sidecar, and ways to look at that sidecar's processes.
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { replaceFile } from '../../dist/tools/install/extension.js';
import { launcherWarning, S3FILE, scriptFor } from '../../dist/tools/install/launcher.js';
import { run } from '../../dist/tools/install/run.js';
import { PACKAGE_ROOT } from '../../dist/version.js';
import { until, workspace } from './lifecycle.js';
import { startNode } from './postgres.js';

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

export function sidecarsIn(log) {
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

/** Adds the pids of a running sidecar's keeper and worker. */
export function familyOf({ pid, socket }) {
  const keeper = Number(statusOf(pid, 'PPid'));
  return { pid, socket, keeper, worker: Number(statusOf(keeper, 'PPid')) };
}

/** Waits until none of the processes runs, and the socket's folder has been removed. */
export function untilGone({ pid, keeper, worker, socket }) {
  return until(() => ![pid, keeper, worker].some(isRunning) && !existsSync(join(socket, '..')));
}
