import * as assert from 'uvu/assert';
import { psql, runProgram, sharedPostgres, until } from '../support/index.js';

/** An immediate exit of a backend makes the postmaster run crash recovery. */
export async function crash(server, session) {
  process.kill(session.processID, 'SIGQUIT');
  await until(() => server.log().includes('automatic recovery in progress'));
  let again;
  await until(async () => {
    again = await server.connect().catch(() => undefined);
    return again;
  });
  return again;
}

/** Runs one of PostgreSQL's programs against the shared server. */
export const runTool = async (...command) => runProgram(command, { env: (await sharedPostgres()).env });

/** Copies a database into another with a superuser's pg_dump and psql, which must have nothing to say. */
export async function dumpInto(from, to) {
  const dump = await runTool('pg_dump', from);
  const restore = await psql(['-q', '-v', 'ON_ERROR_STOP=1', '-d', to], { input: dump.stdout });
  assert.equal([dump.status, dump.stderr, restore.status, restore.stderr], [0, '', 0, '']);
}
