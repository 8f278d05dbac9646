import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt, giveUp, ROOT, say } from './shell.js';

const SOURCE_FOLDERS = ['src', 'wasm'];
const SOURCE_FILES = ['package.json', 'package-lock.json', 'tsconfig.json'];
const STAMP = join(ROOT, 'dist/.sources');

/** Flags that undo what an outer npm, such as `npm install --global`, passes down in the environment. */
const HERE = ['--global=false', `--prefix=${ROOT}`, '--dry-run=false'];

/** @param {string} path */
const textOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);

/** @returns {boolean} whether what npm last installed is what the lockfile asks for */
function hasPackages() {
  /** @type {(path: string) => Record<string, {version?: string, optional?: boolean}>} */
  const packagesIn = (path) => JSON.parse(textOf(join(ROOT, path)) ?? '{}').packages ?? {};
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

function hashSources() {
  const inFolders = SOURCE_FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
  );
  const hash = createHash('sha256');
  for (const path of [...SOURCE_FILES, ...inFolders.sort()]) {
    if (statSync(join(ROOT, path), { throwIfNoEntry: false })?.isFile()) {
      hash.update(`${path}\0`).update(readFileSync(join(ROOT, path)));
    }
  }
  return hash.digest('hex');
}

/**
 * Keeps two first runs in one checkout from building over each other. The lock is an abstract
 * socket, which the kernel frees however its holder ends. Only Linux has those.
 * @returns {Promise<() => void>} what releases it
 */
async function lockCheckout() {
  if (process.platform !== 'linux') return () => {};
  const name = `\0s3file-setup-${createHash('sha256').update(ROOT).digest('hex')}`;
  for (let waited = false; ; waited = true) {
    const server = createServer().listen(name);
    try {
      await once(server, 'listening');
      return () => server.close();
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EADDRINUSE') throw error;
      if (!waited) say('waiting for another set-up in this folder');
      await sleep(200);
    }
  }
}

/** Installs the npm packages and builds dist/, each only if it is out of date. */
export async function provideBuild() {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major * 1000 + minor < 20_019) giveUp(`Node 20.19 or later is needed, and this is ${process.version}.`);
  const sources = hashSources();
  if (hasPackages() && textOf(STAMP) === sources) return;

  const unlock = await lockCheckout();
  if (!hasPackages()) {
    say('installing npm packages');
    const quietly = ['--no-audit', '--no-fund', '--loglevel=error'];
    if (!attempt(['npm', 'ci', '--include=dev', '--ignore-scripts', ...HERE, ...quietly])) giveUp('npm ci failed.');
  }
  if (textOf(STAMP) !== sources) {
    say('building');
    rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
    if (!attempt(['npm', 'run', '--silent', ...HERE, 'build'])) giveUp('the build failed.');
    writeFileSync(STAMP, sources);
  }
  unlock();
}
