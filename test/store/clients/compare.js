// Measures src/store/get.ts against undici in real scans behind nginx, plain and over TLS. Linux only.
//   npm run build && node test/store/clients/compare.js [TURNS]
import assert from 'node:assert/strict';
import { appendFileSync, cpSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Daemon } from '../../../dist/tools/sandbox/daemon.js';
import { checkHealth, newSocketPath, socketFlags } from '../../../dist/tools/sandbox/sidecar.js';
import { makeCertificate } from '../../support/certificate.js';
import { connect, freePort, tempFolder } from '../../support/index.js';
import { closeStack, workspace } from '../../support/lifecycle.js';
import { lines } from '../../support/load.js';
import { startNginx } from '../../support/nginx.js';

const ROOT = fileURLToPath(new URL('../../../', import.meta.url));
const TURNS = Number(process.argv[2] ?? 7);
const FROM = "s3file.csv_load('s3://mybucket/a.csv'::text) AS t(n int, city text, day date, note text)";
const QUERIES = {
  'few rows kept': `SELECT count(*) FROM ${FROM} WHERE n = 7`,
  'every row sent': `SELECT sum(n), count(city), count(day), count(note) FROM ${FROM}`,
};

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

/** A copy of the package that differs in one file. */
async function packageWithUndici() {
  const copy = await tempFolder();
  for (const name of ['bin', 'dist', 'package.json']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  cpSync(new URL('undici-get.js', import.meta.url), join(copy, 'dist/store/get.js'));
  return copy;
}

async function startSide(root, env) {
  const space = await workspace();
  const socket = newSocketPath(space);
  const command = [process.execPath, join(root, 'bin/s3file.js'), 'serve', ...socketFlags(space, socket)];
  const daemon = new Daemon('the sidecar', command, { env: { ...process.env, ...env }, stdio: 'ignore' });
  space.defer(() => daemon.stop());
  await daemon.ready(() => checkHealth(socket));
  const session = await connect();
  await session.query(`SET s3file.sidecar_url = 'unix:${socket}'; SET jit = off`);
  return { session, pid: daemon.child.pid };
}

async function measure({ session, pid }, sql) {
  const [cpu, start] = [cpuSeconds(pid), performance.now()];
  const answer = await session.rows(sql);
  return { answer, cpu: cpuSeconds(pid) - cpu, seconds: (performance.now() - start) / 1000 };
}

const files = await tempFolder();
const file = join(files, 'mybucket/a.csv');
mkdirSync(join(files, 'mybucket'));
const block = lines(100_000, (n) => `${n},city ${n % 997},2024-06-${10 + (n % 20)},${'a few words '.repeat(9)}`, '');
appendFileSync(file, 'n,city,day,note\n');
for (let count = 0; count < 30; count++) appendFileSync(file, block);
const megabytes = statSync(file).size / 1e6;

const { certFile, keyFile } = await makeCertificate();
const [plain, secure] = [await freePort(), await freePort()];
await startNginx(
  `sendfile on; root ${files}; log_not_found off; keepalive_requests 100000;
   server { listen 127.0.0.1:${plain}; }
   server { listen 127.0.0.1:${secure} ssl; ssl_certificate ${certFile}; ssl_certificate_key ${keyFile}; }`,
  plain,
);

const roots = { 'get.ts': ROOT, undici: await packageWithUndici() };
const results = [];
for (const endpoint of [`http://127.0.0.1:${plain}`, `https://127.0.0.1:${secure}`]) {
  const env = { AWS_ENDPOINT_URL: endpoint, NODE_EXTRA_CA_CERTS: certFile };
  const sides = await Promise.all(Object.values(roots).map((root) => startSide(root, env)));
  for (const [scan, sql] of Object.entries(QUERIES)) {
    const turns = [];
    // The sides alternate, and the first turn only warms up.
    while (turns.length <= TURNS) turns.push([await measure(sides[0], sql), await measure(sides[1], sql)]);
    for (const [ours, theirs] of turns) assert.deepEqual(ours.answer, theirs.answer);
    for (const [side, client] of Object.keys(roots).entries()) {
      const middle = (figure) => median(turns.slice(1).map((turn) => turn[side][figure]));
      results.push({
        protocol: new URL(endpoint).protocol,
        scan,
        client,
        'sidecar CPU, s/GB': Number(((middle('cpu') * 1000) / megabytes).toFixed(2)),
        'MB/s': Math.round(megabytes / middle('seconds')),
      });
    }
  }
}
console.table(results);
await closeStack();
process.exit();
