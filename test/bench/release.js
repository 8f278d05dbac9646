// The last release, running in its own sandbox, for this one to be timed against.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { provideRelease } from '../../scripts/setup/released.js';
import { openClient } from '../support/queries.js';

/** Calls `work` with a session on the release's PostgreSQL, whose sidecar reads from `endpoint`. */
export async function withRelease(endpoint, work) {
  const s3file = join(provideRelease(), 'bin/s3file.js');
  // The sandbox lasts as long as its command, which says where the server is and then waits for its input to end.
  const command = ['sh', '-c', 'echo "$PGPORT $PGHOST"; cat'];
  const sandbox = spawn(process.execPath, [s3file, 'sandbox', '--endpoint', endpoint, '--', ...command], {
    env: { ...process.env, AWS_ACCESS_KEY_ID: 'bench', AWS_SECRET_ACCESS_KEY: 'bench', S3FILE_LOG_LEVEL: 'error' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const ended = once(sandbox, 'exit');
  try {
    const [line] = await Promise.race([once(sandbox.stdout, 'data'), ended]);
    const [, port, host] = /^(\d+) (.*)/.exec(line) ?? [];
    if (!host) throw new Error("the release's sandbox did not start");
    const session = await openClient({ host, port: Number(port), user: 'postgres', database: 'postgres' });
    await session.query('SET jit = off');
    return await work(session).finally(() => session.end());
  } finally {
    sandbox.stdin.end();
    await ended;
  }
}
