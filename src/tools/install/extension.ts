import { chmod, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PACKAGE_ROOT } from '../../version.js';
import { cached } from './cache.js';
import { type Installation, packagesHint } from './pg-config.js';
import { run } from './run.js';

const SOURCES = { fdw: /\.(c|h|control)$|^Makefile$/, 'sql/extension': /\.(sql|json)$/ };

export const LIBRARY = /^s3file\.(so|dylib)$/;
export const SCRIPTS = /^s3file(\.control|--.*\.sql)$/;

async function readSources(): Promise<[string, Buffer][]> {
  const root = fileURLToPath(PACKAGE_ROOT);
  const sources: [string, Buffer][] = [];
  for (const [folder, pattern] of Object.entries(SOURCES)) {
    const names = (await readdir(join(root, folder), { recursive: true })).filter((name) => pattern.test(name)).sort();
    for (const name of names) sources.push([join(folder, name), await readFile(join(root, folder, name))]);
  }
  return sources;
}

/**
 * Returns a folder with the built library and scripts. It builds in a copy, because the
 * package may be read-only. `COPT` in the environment adds compiler flags, as for any PGXS build.
 */
export async function buildExtension(installation: Installation): Promise<string> {
  const { major, description, pgConfig } = installation;
  const flags = process.env.COPT ? [`COPT=${process.env.COPT}`] : [];
  const sources = await readSources();
  const folder = await cached(`extension-${major}`, [description, ...flags, ...sources.flat()], async (draft) => {
    console.error(`s3file: building the extension for PostgreSQL ${major}`);
    for (const [path, bytes] of sources) {
      await mkdir(dirname(join(draft, path)), { recursive: true });
      await writeFile(join(draft, path), bytes);
    }
    const args = [`-j${availableParallelism()}`, 'with_llvm=no', `PG_CONFIG=${pgConfig}`, ...flags];
    await run('make', args, { cwd: join(draft, 'fdw') }, packagesHint(major));
  });
  return join(folder, 'fdw');
}

/** Puts a new file in the target's place. Writing over a library in place would crash every backend that has it loaded. */
export async function replaceFile(target: string, content: string | Buffer, mode: number): Promise<void> {
  const draft = `${target}.${process.pid}.new`;
  await mkdir(dirname(target), { recursive: true });
  try {
    await writeFile(draft, content);
    await chmod(draft, mode);
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Copies a build into an installation's folders, below `root`. Returns the paths written. */
export async function placeExtension(build: string, installation: Installation, root = '/'): Promise<string[]> {
  const placed: string[] = [];
  for (const name of await readdir(build)) {
    const isLibrary = LIBRARY.test(name);
    if (!isLibrary && !SCRIPTS.test(name)) continue;
    const target = join(root, isLibrary ? installation.pkglibdir : join(installation.sharedir, 'extension'), name);
    await replaceFile(target, await readFile(join(build, name)), isLibrary ? 0o755 : 0o644);
    placed.push(target);
  }
  return placed;
}
