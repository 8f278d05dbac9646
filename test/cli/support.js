// A PostgreSQL without the extension, as RDS is, and a role that is no superuser.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { S3FILE } from '../../dist/tools/sandbox/sidecar.js';
import { cli, runProgram, startPostgres } from '../support/index.js';
import { onTestEnd } from '../support/lifecycle.js';

let started;
const relays = [];
onTestEnd(() => {
  for (const relay of relays.splice(0)) relay.close();
});

export function managed() {
  started ??= startPostgres({ extension: false }).then(async (postgres) => {
    await postgres.psql('CREATE ROLE app LOGIN; CREATE DATABASE app OWNER app');
    return postgres;
  });
  return started;
}

const environment = async (more) => ({ ...(await managed()).env, PGUSER: 'app', PGDATABASE: 'app', ...more });

export const connectAs = async (user, database = 'app') => (await managed()).connect({ user, database });
export const connectAsApp = () => connectAs('app');
export const run = async (args, { env, ...options } = {}) => cli(args, { ...options, env: await environment(env) });

/** What the command writes to a terminal. */
export async function runOnTerminal(args) {
  const spawn = 'import pty, sys; pty.spawn(sys.argv[1:])';
  return (await runProgram(['python3', '-c', spawn, ...S3FILE, ...args], { env: await environment() })).stdout;
}

/**
 * A relay to the server, for one test. `cutAt(text)` sees what a client sends, and closes that connection instead of
 * passing it on if it returns true. With `staysOpen`, a client never hears that the server has closed its end.
 */
export async function startRelay({ cutAt, staysOpen = false }) {
  const { host, port } = await managed();
  const relay = createServer((client) => {
    const server = connect(`${host}/.s.PGSQL.${port}`).on('error', () => {});
    server.pipe(client, { end: !staysOpen });
    client.on('error', () => {}).on('close', () => server.destroy());
    client.on('data', (bytes) => (cutAt?.(bytes.toString('latin1')) ? client.destroy() : server.write(bytes)));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  relays.push(relay);
  return `postgresql://app@127.0.0.1:${relay.address().port}/app`;
}
