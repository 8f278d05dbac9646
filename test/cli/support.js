// A PostgreSQL without the extension, as RDS is, and a role that is no superuser.
import { S3FILE } from '../../dist/sandbox/sidecar.js';
import { cli, runProgram, startPostgres } from '../support/index.js';

let started;

function managed() {
  started ??= startPostgres({ extension: false }).then(async (postgres) => {
    await postgres.psql('CREATE ROLE app LOGIN; CREATE DATABASE app OWNER app');
    return postgres;
  });
  return started;
}

const environment = async (more) => ({ ...(await managed()).env, PGUSER: 'app', PGDATABASE: 'app', ...more });

export const connectAsApp = async () => (await managed()).connect({ user: 'app', database: 'app' });
export const run = async (args, { env, ...options } = {}) => cli(args, { ...options, env: await environment(env) });

/** What the command writes to a terminal. */
export async function runOnTerminal(args) {
  const spawn = 'import pty, sys; pty.spawn(sys.argv[1:])';
  return (await runProgram(['python3', '-c', spawn, ...S3FILE, ...args], { env: await environment() })).stdout;
}
