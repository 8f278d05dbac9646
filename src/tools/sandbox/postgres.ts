import { appendFileSync, closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { cached } from '../install/cache.js';
import { buildExtension } from '../install/extension.js';
import { type Installation, packagesHint } from '../install/pg-config.js';
import { run } from '../install/run.js';
import { Daemon } from './daemon.js';
import { makePrivateCopy } from './private-copy.js';
import type { Workspace } from './workspace.js';

export interface PostgresOptions {
  /** `false` gives a plain PostgreSQL, like a managed one. */
  extension?: boolean;
  /** Lines for postgresql.conf. */
  settings?: Record<string, string | number>;
  /** A command to run the server under, such as valgrind. */
  wrapper?: string[];
}

export interface Postgres {
  /** How a superuser connects, for node-postgres. */
  connection: { host: string; port: number; user: string; database: string; ssl: false };
  /** The same, for libpq. */
  env: Record<string, string>;
  daemon: Daemon;
  log(): string;
}

const SUPERUSER = 'postgres';

const DEFAULT_SETTINGS = {
  // Only the socket is trusted, and its folder keeps other users out.
  listen_addresses: '',
  port: 5432,
  timezone: 'UTC',
  log_timezone: 'UTC',
  max_connections: 200,
  // The data is thrown away, so it need not survive a crash of the machine.
  fsync: 'off',
  full_page_writes: 'off',
};

/** PostgreSQL's programs get none of the caller's settings or secrets. */
function serverEnvironment(): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH, LC_ALL: 'C' };
}

async function findLocale(): Promise<string> {
  const names = (await run('locale', ['-a']).catch(() => '')).split('\n');
  return names.find((name) => /^(C|en_US)\.utf-?8$/i.test(name)) ?? 'C';
}

/** initdb is slow, so it runs once and its result is copied. */
async function makeDataFolder(installation: Installation, workspace: Workspace): Promise<string> {
  const { account } = workspace;
  const args = [
    ...['--username', SUPERUSER, '--encoding=UTF8', `--locale=${await findLocale()}`, '--lc-messages=C'],
    ...['--auth-local=trust', '--auth-host=scram-sha-256', '--no-sync'],
  ];
  const template = await cached(`cluster-${installation.major}`, [installation.description, ...args], async (draft) => {
    const fresh = workspace.folder('initdb', 'postgres');
    await run(join(installation.bindir, 'initdb'), [...args, fresh], {
      ...account,
      cwd: '/',
      env: serverEnvironment(),
    });
    await run('cp', ['-R', `${fresh}/.`, draft]);
  });
  const data = workspace.folder('data');
  await run('cp', ['-R', `${template}/.`, data]);
  if (account) await run('chown', ['-R', `${account.uid}:${account.gid}`, data]);
  return data;
}

function configure(data: string, settings: Record<string, string | number>): void {
  const lines = Object.entries(settings).map(
    ([name, value]) => `${name} = '${`${value}`.replace(/['\\]/g, '$&$&')}'\n`,
  );
  appendFileSync(join(data, 'postgresql.conf'), lines.join(''));
}

/** Starts a throwaway PostgreSQL, with the extension created in its default database. */
export async function startPostgres(
  installation: Installation,
  workspace: Workspace,
  { extension = true, settings = {}, wrapper = [] }: PostgresOptions = {},
): Promise<Postgres> {
  if (!existsSync(join(installation.bindir, 'postgres'))) {
    throw new S3FileError(SQLSTATE.objectNotReady, `there is no PostgreSQL server in ${installation.bindir}`, {
      hint: packagesHint(installation.major),
    });
  }
  const build = extension ? await buildExtension(installation) : undefined;
  const binary = await makePrivateCopy(installation, workspace.folder('postgres', 'shared'), build);
  const data = await makeDataFolder(installation, workspace);
  const host = workspace.folder('socket', 'postgres');
  configure(data, { ...DEFAULT_SETTINGS, unix_socket_directories: host, ...settings });

  const port = Number(settings.port ?? DEFAULT_SETTINGS.port);
  const connection = { host, port, user: SUPERUSER, database: 'postgres', ssl: false as const };
  const env = { PGHOST: host, PGPORT: String(port), PGUSER: SUPERUSER, PGDATABASE: connection.database };
  const logFile = join(workspace.folder('log'), 'postgres.log');
  const log = (): string => readFileSync(logFile, 'utf8');
  const output = openSync(logFile, 'a');
  const daemon = new Daemon(
    'PostgreSQL',
    [...wrapper, binary, '-D', data],
    // With PG* set, dblink and postgres_fdw default to this server, not the system's.
    { ...workspace.account, cwd: '/', env: { ...serverEnvironment(), ...env }, stdio: ['ignore', output, output] },
    'SIGQUIT',
  );
  closeSync(output);
  workspace.defer(() => daemon.stop());

  const client = await daemon.ready(async () => {
    // Any `options` keeps the caller's PGOPTIONS out.
    const attempt = new pg.Client({ ...connection, options: '-c client_min_messages=warning' });
    await attempt.on('error', () => {}).connect();
    return attempt;
  }, log);
  try {
    if (extension) await client.query('CREATE EXTENSION s3file');
  } finally {
    await client.end();
  }
  return { connection, env, daemon, log };
}
