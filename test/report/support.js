import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { cli, startPostgres, tempFolder } from '../support/index.js';

let postgres;

/** The command needs no extension. */
export function plainPostgres() {
  postgres ??= startPostgres({ extension: false });
  return postgres;
}

export async function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
}

/** The text of every file under a folder, by path. */
export async function readFiles(folder) {
  const files = {};
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true }).catch(() => [])) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) files[relative(folder, path)] = await readFile(path, 'utf8');
  }
  return files;
}

/** Runs `s3file report` on a folder of these files. Adds `out`, and the `site` found there afterwards. */
export async function report(files, { out, flags = [] } = {}) {
  const cwd = await tempFolder();
  await writeFiles(join(cwd, 'sql'), files);
  out ??= join(cwd, 'site');
  const result = await cli(['report', 'sql', '--out', out, ...flags], { cwd, env: (await plainPostgres()).env });
  return { ...result, out, site: await readFiles(out) };
}
