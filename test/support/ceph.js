// Ceph's S3 gateway: a real S3 server, on loopback and in memory. It needs Debian, and takes some 15 seconds to start.
import { randomBytes, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../../dist/tools/install/cache.js';
import { run } from '../../dist/tools/install/run.js';
import { Daemon } from '../../dist/tools/sandbox/daemon.js';
import { workspace } from './lifecycle.js';
import { freePort } from './processes.js';

/** Only .ci/run asks for Ceph, since its packages are a large download. */
export const WITH_CEPH = Boolean(process.env.S3FILE_TEST_CEPH);

const PACKAGES = ['radosgw', 'ceph-mon', 'ceph-osd', 'ceph-base', 'ceph-common'];

/** Unpacks the packages, and those they need that the system lacks. Installing them would add users and services. */
async function unpack(root) {
  console.error('s3file: fetching Ceph');
  const archives = join(root, 'archives');
  await mkdir(join(archives, 'partial'), { recursive: true });
  // The lists at hand may do, if this user cannot update them.
  await run('apt-get', ['update']).catch(() => {});
  const flags = ['-y', '--download-only', '--reinstall', '--no-install-recommends', '-oDebug::NoLocking=true'];
  await run('apt-get', [
    'install',
    ...flags,
    '-oAcquire::Retries=8',
    `-oDir::Cache::archives=${archives}`,
    ...PACKAGES,
  ]);
  for (const name of await readdir(archives)) {
    if (name.endsWith('.deb')) await run('dpkg', ['-x', join(archives, name), root]);
  }
  await rm(archives, { recursive: true });
}

/** One monitor and one disk. Only the gateway checks who is asking, so the cluster must hold nothing but test data. */
function configuration({ folder, libraries, cluster, monitorPort, port }) {
  return `[global]
fsid = ${cluster}
mon host = v2:127.0.0.1:${monitorPort}
public addr = 127.0.0.1
cluster addr = 127.0.0.1
auth cluster required = none
auth service required = none
auth client required = none
ms mon client mode = crc
run dir = ${folder}
log file = ${folder}/ceph.log
mon cluster log file = ${folder}/cluster.log
admin socket =
crash dir = ${folder}
erasure code dir = ${libraries}/ceph/erasure-code
plugin dir = ${libraries}/ceph
osd class dir = ${libraries}/rados-classes
osd pool default size = 1
osd pool default pg num = 4
osd pool default pgp num = 4
osd crush chooseleaf type = 0
osd objectstore = memstore
memstore device bytes = 4294967296
mon data = ${folder}/mon
osd data = ${folder}/osd
mon data avail crit = 0
rgw data = ${folder}
rgw frontends = beast endpoint=127.0.0.1:${port}
`;
}

async function startCeph() {
  const root = await cached('ceph', [readFileSync('/etc/debian_version'), ...PACKAGES], unpack);
  const space = await workspace();
  const folder = space.folder('ceph');
  const architecture = (await run('gcc', ['-dumpmachine'])).trim();
  const libraries = `${root}/usr/lib/${architecture}`;
  const [cluster, disk, monitorPort, port] = [randomUUID(), randomUUID(), await freePort(), await freePort()];
  const env = {
    PATH: `${root}/usr/bin:/usr/bin:/bin`,
    LD_LIBRARY_PATH: [libraries, `${libraries}/ceph`, `${root}/lib/${architecture}`, `${root}/usr/lib`].join(':'),
    PYTHONPATH: `${root}/usr/lib/python3/dist-packages`,
    CEPH_CONF: join(folder, 'ceph.conf'),
  };
  writeFileSync(env.CEPH_CONF, configuration({ folder, libraries, cluster, monitorPort, port }));
  for (const name of ['mon', 'osd']) await mkdir(join(folder, name));

  const once = (program, ...args) => run(program, args, { env, timeout: 120_000 });
  function serve(...command) {
    const daemon = new Daemon(command[0], [...command, '-f'], { env, stdio: 'ignore' });
    space.defer(() => daemon.stop());
    return daemon;
  }
  const map = join(folder, 'monmap');
  await once('monmaptool', '--create', '--addv', 'a', `[v2:127.0.0.1:${monitorPort}]`, '--fsid', cluster, map);
  await once('ceph-mon', '-i', 'a', '--mkfs', '--monmap', map);
  serve('ceph-mon', '-i', 'a');
  await once('/usr/bin/python3', `${root}/usr/bin/ceph`, 'osd', 'new', disk);
  await once('ceph-osd', '-i', '0', '--mkfs', '--osd-uuid', disk);
  serve('ceph-osd', '-i', '0');
  const endpoint = `http://127.0.0.1:${port}`;
  await serve('radosgw', '-n', 'client.rgw').ready(
    async () => (await fetch(endpoint)).text(),
    () => readFileSync(join(folder, 'ceph.log'), 'utf8').slice(-4000),
  );

  /** Resolves to a new user's settings, for Store.open. */
  async function createUser() {
    const name = randomBytes(4).toString('hex');
    const flags = [`--uid=${name}`, `--display-name=${name}`];
    const [keys] = JSON.parse(await once('radosgw-admin', 'user', 'create', ...flags)).keys;
    const credentials = { access_key_id: keys.access_key, secret_access_key: keys.secret_key };
    return { endpoint, region: 'us-east-1', path_style: true, ...credentials };
  }
  return { endpoint, settings: await createUser(), createUser };
}

let shared;

/** Resolves to `{endpoint, settings, createUser}`. Ceph starts on first use, and stops when the run ends. */
export function sharedCeph() {
  shared ??= startCeph();
  return shared;
}
