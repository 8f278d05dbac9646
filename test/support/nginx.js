import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Daemon } from '../../dist/tools/sandbox/daemon.js';

import { until, workspace } from './lifecycle.js';
import { freePort } from './processes.js';

/** Runs nginx with these lines in its `http` block, until the run ends. */
export async function startNginx(http, port) {
  const space = await workspace();
  const folder = space.folder('nginx');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid ${folder}/pid; error_log stderr crit; events {}
     http { access_log off; ${temporary.join(' ')} ${http} }`,
  );
  const command = ['nginx', '-e', 'stderr', '-p', folder, '-c', 'nginx.conf'];
  // Debian keeps nginx where only root's PATH looks.
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  const daemon = new Daemon('nginx', command, { env, stdio: ['ignore', 'ignore', 'inherit'] });
  space.defer(() => daemon.stop());
  await until(() =>
    fetch(`http://127.0.0.1:${port}/health`).then(
      (response) => response.arrayBuffer(),
      () => false,
    ),
  );
}

/** Serves `root`, whose folders are buckets: at full speed, and at the 85 MB/s of one connection to S3. */
export async function serveFiles(root) {
  const [fast, slow] = [await freePort(), await freePort()];
  await startNginx(
    `sendfile on; root ${root}; log_not_found off; keepalive_requests 100000;
     server { listen 127.0.0.1:${fast}; }
     server { listen 127.0.0.1:${slow}; limit_rate 85m; }`,
    fast,
  );
  return { fast: `http://127.0.0.1:${fast}`, slow: `http://127.0.0.1:${slow}` };
}
