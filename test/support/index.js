// What tests import. The S3 server starts at once; the shared PostgreSQL and sidecar start on first use.
import { setImmediate } from 'node:timers/promises';
import { S3FILE } from '../../dist/tools/sandbox/sidecar.js';
import { onTestEnd, reportProblem, until, workspace } from './lifecycle.js';
import { isIdle } from './metrics.js';
import { startNode } from './postgres.js';
import { runProgram } from './processes.js';
import { queriesOn } from './queries.js';
import { startSidecar } from './sidecar.js';
import { localEnvironment, proxy } from './store.js';

export { crowd, gate, until } from './lifecycle.js';
export { freePort, runProgram } from './processes.js';
export { startProxy } from './proxy.js';
export { get, keys, proxy, put, remove, s3 } from './store.js';
export { startSidecar };

let sidecar;
let postgres;
let session;

/** A scan that failed or was cut short may still have requests on their way, which the next test must not count. */
export async function forgetLateRequests(started) {
  // A test may leave a cursor open on purpose, so a sidecar that stays busy is no failure.
  await until(() => isIdle(started), 1).catch(() => {});
  await setImmediate();
  proxy.reset();
}

export function sharedSidecar() {
  sidecar ??= startSidecar().then((started) => {
    onTestEnd(async () => {
      if (started.running) return forgetLateRequests(started);
      reportProblem(`the shared sidecar died\n${started.log().slice(-3000)}`);
      await started.restart();
    });
    return started;
  });
  return sidecar;
}

/** Another PostgreSQL. It uses the shared sidecar, unless `extension` is false or `settings` names another. */
export async function startPostgres({ extension = true, settings = {}, ...options } = {}) {
  const url = extension && { 's3file.sidecar_url': settings['s3file.sidecar_url'] ?? (await sharedSidecar()).url };
  return startNode({ ...options, extension, settings: { ...url, ...settings } });
}

export function sharedPostgres() {
  postgres ??= startPostgres();
  return postgres;
}

export const connect = async (options) => (await sharedPostgres()).connect(options);
export const createDatabase = async (options) => (await sharedPostgres()).createDatabase(options);
export const psql = async (argsOrScript, options) => (await sharedPostgres()).psql(argsOrScript, options);

/** The superuser's session behind `rows` and its like. Each test gets a new one, so no SET or BEGIN leaks. */
export function sharedSession() {
  session ??= connect();
  return session;
}

export const { rows, table, value, fails } = queriesOn(sharedSession);

onTestEnd(async () => {
  const ending = session;
  session = undefined;
  await ending?.then((client) => client.end()).catch(() => {});
});

/** Runs `s3file ...args` against the shared PostgreSQL, or against the one that `env.PGHOST` names. */
export async function cli(args, { env, onSpawn, ...options } = {}) {
  const base = env?.PGHOST ? localEnvironment() : (await sharedPostgres()).env;
  const running = runProgram([...S3FILE, ...args], { ...options, env: { ...base, ...env } });
  onSpawn?.(running.child);
  return running;
}

/** A new empty folder, removed after the run. PostgreSQL may read it too. */
export async function tempFolder() {
  return (await workspace()).folder('test', 'shared');
}
