import { findInstallation } from '../../dist/tools/install/pg-config.js';
import { withPostgres, withPrograms } from '../../dist/tools/sandbox/environment.js';
import { startPostgres } from '../../dist/tools/sandbox/postgres.js';
import { reportProblem, watch, workspace } from './lifecycle.js';
import { freePort, runProgram } from './processes.js';
import { openClient } from './queries.js';
import { localEnvironment } from './store.js';

const CRASH =
  /was terminated by (signal|exception)|PANIC:|TRAP:|Sanitizer|runtime error:|VALGRINDERROR-BEGIN|terminating any other active/;

function watchForCrashes(server) {
  let seen = 0;
  watch(() => {
    const fresh = server.log().slice(seen);
    seen += fresh.length;
    const at = fresh.search(CRASH);
    if (at >= 0) reportProblem(`PostgreSQL crashed\n${fresh.slice(Math.max(at - 500, 0), at + 3000)}`);
  });
}

/** A command that sets the server's environment. A built-in sidecar inherits that, so it always names the run's own store. */
function withStore(env) {
  const store = Object.entries(process.env).filter(([name]) => name.startsWith('AWS_'));
  const all = Object.entries({ ...Object.fromEntries(store), ...env });
  return ['env', ...all.flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))];
}

/**
 * Starts a PostgreSQL. With `tcp` it also listens on 127.0.0.1, for roles that have a password. `env` changes its
 * environment, and `under` is a command to run it under.
 */
export async function startNode({
  extension = true,
  tcp = false,
  mayCrash = false,
  settings = {},
  env,
  under = [],
} = {}) {
  const [space, installation] = await Promise.all([workspace(), findInstallation()]);
  const wrapper = [...under, ...withStore(env), ...(process.env.S3FILE_TEST_WRAPPER?.split(' ') ?? [])];
  const server = await startPostgres(installation, space, {
    extension,
    settings: { ...(tcp && { listen_addresses: '127.0.0.1', port: await freePort() }), ...settings },
    wrapper,
  });
  if (!mayCrash) watchForCrashes(server);
  const { PATH } = withPrograms(process.env, space, installation);
  let databases = 0;

  const node = {
    ...server.connection,
    major: installation.major,
    pid: server.daemon.child.pid,
    daemon: server.daemon,
    log: server.log,
    stop: () => server.daemon.stop('SIGINT'),
    /** The whole environment for a child process: PG*, AWS_*, and s3file and PostgreSQL's programs on PATH. */
    get env() {
      return { ...withPostgres(localEnvironment(), server.env), PATH, PGCLIENTENCODING: 'UTF8', PGTZ: 'UTC' };
    },
    connect: (options = {}) => openClient({ ...server.connection, ...options }),

    /** Resolves to the name of a new database, which has the extension if the server does. */
    async createDatabase({ encoding = 'UTF8', extension: wanted = extension } = {}) {
      const database = `test_${++databases}`;
      const locale = encoding === 'UTF8' ? '' : "LOCALE 'C'";
      const admin = await node.connect();
      await admin
        .query(`CREATE DATABASE ${database} TEMPLATE template0 ENCODING '${encoding}' ${locale}`)
        .finally(() => admin.end());
      if (wanted) {
        const client = await node.connect({ database });
        await client.query('CREATE EXTENSION s3file').finally(() => client.end());
      }
      return database;
    },

    /** Takes psql's arguments, or a script, which runs unaligned and stops at an error. */
    psql(argsOrScript, { env, ...options } = {}) {
      const isScript = typeof argsOrScript === 'string';
      const args = isScript ? ['-qAt', '-v', 'ON_ERROR_STOP=1'] : argsOrScript;
      const input = isScript ? argsOrScript : undefined;
      return runProgram(['psql', '-X', ...args], { input, ...options, env: { ...node.env, ...env } });
    },
  };
  return node;
}
