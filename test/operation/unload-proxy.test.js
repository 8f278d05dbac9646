import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { assertNothingUnder, B, bulk } from '../sql/unload-support.js';
import { fails, freePort, get, proxy, rows, startSidecar, tempFolder, until } from '../support/index.js';
import { startNginx } from '../support/nginx.js';
import { test } from '../support/test.js';

const call = (query, key) => `SELECT rows, bytes FROM s3file.unload($q$${query}$q$, '${B}/proxied/${key}')`;

async function behindNginx() {
  const token = join(await tempFolder(), 'token');
  writeFileSync(token, 'a-token-for-tests\n', { mode: 0o644 });
  const [front, back] = [await freePort(), await freePort()];
  const sidecar = await startSidecar({ args: ['--port', back, '--token-file', token] });
  await startNginx(
    `server { listen 127.0.0.1:${front}; location / { proxy_pass http://127.0.0.1:${back}; proxy_http_version 1.1;
       proxy_buffering off; proxy_request_buffering off; client_max_body_size 0; } }`,
    front,
  );
  await rows(`SET s3file.sidecar_url = 'http://127.0.0.1:${front}'; SET s3file.token_file = '${token}'`);
  return sidecar;
}

test('an export passes through nginx, which forwards no more of a request once it has been answered', async () => {
  const sidecar = await behindNginx();
  const pausing = bulk(20, 'CASE WHEN i = 1000 THEN length(pg_sleep(2)::text) END');
  const [[count, bytes]] = await rows(call(pausing, 'whole.csv'));
  assert.equal([count, Number(bytes)], ['20000', (await get('proxied/whole.csv')).length]);

  proxy.rule(({ query }) => query.partNumber === '1' && { status: 403, code: 'AccessDenied' });
  await fails(call(bulk(200), 'refused.csv'), '42501', 'access denied by the store');
  assertNothingUnder('proxied/refused.csv');
  await sidecar.stop();
});

test('there, a slow store is not taken for a silent sidecar, and a frozen sidecar is', async () => {
  const sidecar = await behindNginx();
  await rows("SET s3file.timeout = '3s'");
  proxy.rule(({ method, query }) => method === 'POST' && 'uploads' in query && { delay: 7000 });
  assert.is((await rows(call(bulk(90), 'slow.csv')))[0][0], '90000');

  proxy.rule(({ query }) => query.partNumber === '1' && { before: () => process.kill(sidecar.pid, 'SIGSTOP') });
  await fails(call(bulk(500), 'frozen.csv'), '08006', 'stopped answering');
  proxy.rule(() => undefined);
  process.kill(sidecar.pid, 'SIGCONT');
  await until(() => /"route":"unload","path":"[^"]*frozen/.test(sidecar.log()));
  assertNothingUnder('proxied/frozen.csv');
  await sidecar.stop();
});

test.run();
