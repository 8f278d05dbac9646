import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt, giveUp, ROOT, say } from './shell.js';

const PACKAGE_FILES = ['package.json', 'package-lock.json'];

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

/** @type {(folder: string) => string[]} */
const filesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(join(ROOT, path)).isFile());

/** @param {string[]} paths */
function hashOf(paths) {
  const hash = createHash('sha256');
  for (const path of [...new Set(paths)].sort()) hash.update(`${path}\0${textOf(join(ROOT, path))}`);
  return hash.digest('hex');
}

/** The halves of the build. WebAssembly takes ten times as long as the rest, and changes less often. */
function buildSteps() {
  const wasm = filesIn('wasm');
  const sharedWithWasm = wasm.flatMap((path) =>
    [...(textOf(join(ROOT, path)) ?? '').matchAll(/from '[./]+(src\/[^']+)'/g)].map(([, module]) => `${module}.ts`),
  );
  return [
    { name: 'js', sources: [...filesIn('src'), 'tsconfig.json'], output: /\.(js|ts|map)$/ },
    { name: 'wasm', sources: [...wasm, ...sharedWithWasm], output: /\.wasm$/ },
  ].map(({ name, sources, output }) => ({
    name,
    output,
    stamp: join(ROOT, `dist/.${name}-sources`),
    hash: hashOf([...PACKAGE_FILES, ...sources]),
  }));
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
  const steps = buildSteps();
  const outOfDate = () => steps.filter(({ stamp, hash }) => textOf(stamp) !== hash);
  if (hasPackages() && outOfDate().length === 0) return;

  const unlock = await lockCheckout();
  if (!hasPackages()) {
    say('installing npm packages');
    const quietly = ['--no-audit', '--no-fund', '--loglevel=error'];
    if (!attempt(['npm', 'ci', '--include=dev', '--ignore-scripts', ...HERE, ...quietly])) giveUp('npm ci failed.');
  }
  if (outOfDate().length > 0) say('building');
  mkdirSync(join(ROOT, 'dist'), { recursive: true });
  for (const { name, output, stamp, hash } of outOfDate()) {
    rmSync(stamp, { force: true });
    for (const path of filesIn('dist')) if (output.test(path)) rmSync(join(ROOT, path));
    if (!attempt(['npm', 'run', '--silent', ...HERE, `build:${name}`])) giveUp('the build failed.');
    writeFileSync(stamp, hash);
  }
  unlock();
}
