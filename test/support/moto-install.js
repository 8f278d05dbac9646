// Importing this fetches moto into the user's cache, once.
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached } from '../../dist/tools/install/cache.js';
import { run } from '../../dist/tools/install/run.js';
import { isDebian } from '../../scripts/setup/system.js';

export const PYTHON = '/usr/bin/python3';

/** Debian 12 has no moto, but Debian 13's runs on it. A private apt state leaves the system's alone. */
async function fromDebian(folder) {
  const mirrors = await run('apt-get', ['indextargets', '--format', '$(REPO_URI)', 'Label: Debian']);
  const mirror = mirrors.split('\n')[0] || 'http://deb.debian.org/debian';
  const state = join(folder, 'apt');
  await mkdir(join(state, 'lists/partial'), { recursive: true });
  const keyring = '/usr/share/keyrings/debian-archive-keyring.gpg';
  await writeFile(join(state, 'sources.list'), `deb [signed-by=${keyring}] ${mirror} trixie main\n`);
  await writeFile(
    join(state, 'nothing.conf'),
    '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n',
  );
  const settings = [
    `-c${state}/nothing.conf`,
    `-oDir::Etc::SourceList=${state}/sources.list`,
    '-oDir::Etc::SourceParts=-',
    `-oDir::State::Lists=${state}/lists`,
    `-oDir::Cache=${state}`,
    '-oAcquire::Languages=none',
  ];
  await run('apt-get', [...settings, 'update']);
  await run('apt-get', [...settings, 'download', 'python3-moto'], { cwd: state });
  const archive = (await readdir(state)).find((name) => name.endsWith('.deb'));
  await run('dpkg', ['-x', archive, 'unpacked'], { cwd: state });
  await rename(join(state, 'unpacked/usr/lib/python3/dist-packages'), join(folder, 'lib'));
  await rm(state, { recursive: true });
}

function fromPip(folder) {
  return run(PYTHON, ['-m', 'pip', 'install', '--target', join(folder, 'lib'), 'moto[server]~=5.1.0']);
}

const folder = await cached('moto', [await run(PYTHON, ['--version'])], async (draft) => {
  console.error('s3file: fetching moto');
  await (isDebian() ? fromDebian(draft) : fromPip(draft));
});

export const PYTHONPATH = join(folder, 'lib');
