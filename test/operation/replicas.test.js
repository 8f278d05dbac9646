import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as assert from 'uvu/assert';
import { freePort, put, rows, sharedSession, startSidecar, tempFolder, until, value } from '../support/index.js';
import { lines } from '../support/load.js';
import { startNginx } from '../support/nginx.js';
import { assertScans, CHEAP_WORKERS } from '../support/parallel.js';
import { test } from '../support/test.js';

test('two sidecars behind nginx share the queries, parallel ones too, and one alone carries on', async () => {
  const token = join(await tempFolder(), 'token');
  writeFileSync(token, 'a-token-for-tests\n', { mode: 0o644 });
  const ports = [await freePort(), await freePort(), await freePort()];
  const replicas = await Promise.all(
    ports.slice(1).map((port) => startSidecar({ args: ['--port', port, '--token-file', token] })),
  );
  // As in docs/scaling-out.md.
  await startNginx(
    `upstream s3file { server 127.0.0.1:${ports[1]}; server 127.0.0.1:${ports[2]}; }
     server {
       listen 127.0.0.1:${ports[0]};
       location / {
         proxy_pass http://s3file; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;
         client_max_body_size 0; proxy_read_timeout 1d; proxy_send_timeout 1d; send_timeout 1d; client_body_timeout 1d;
       }
     }`,
    ports[0],
  );
  await rows(`SET s3file.sidecar_url = 'http://127.0.0.1:${ports[0]}'; SET s3file.token_file = '${token}'`);

  const path = await put('replicas/a.csv', lines(100_000, String, 'n\n'));
  const total = () => value(`SELECT sum(n::int) FROM s3file.csv_load('${path}')`);
  for (let turn = 0; turn < 4; turn++) assert.is(await total(), '4999950000');
  for (const replica of replicas) await until(() => replica.log().includes('"route":"scan"'));
  await rows(CHEAP_WORKERS);
  await assertScans(await sharedSession(), `SELECT sum(n::int) FROM s3file.csv_load('${path}')`, 'partial');
  for (let turn = 0; turn < 2; turn++) assert.is(await total(), '4999950000');
  await replicas[0].kill();
  for (let turn = 0; turn < 2; turn++) assert.is(await total(), '4999950000');
  await replicas[1].stop();
});

test.run();
