import { existsSync } from 'node:fs';
import { copyFile, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { S3FileError, SQLSTATE } from '../../errors.js';

/** Lists the site's own files. No other file in its folder, such as CNAME or .git, is replaced or removed. */
const MANIFEST = '.s3file-report';

/** Refuses, before any query runs, to put the site over files that are not an earlier site's. */
export async function requireRoom(out: string, names: string[]): Promise<void> {
  const earlier = await readManifest(out);
  const taken = names.find((name) => !earlier.includes(name) && existsSync(join(out, name)));
  if (taken === undefined) return;
  throw new S3FileError(SQLSTATE.duplicateFile, `${join(out, taken)} exists, and s3file report did not write it`, {
    hint: 'Move it away, or give --out another folder.',
  });
}

/** Moves a finished site into place. Each file is replaced at once, so a server never sends half of one. */
export async function publish(built: string, out: string, names: string[]): Promise<void> {
  const earlier = await readManifest(out);
  const partial = join(out, `${MANIFEST}.${process.pid}`);
  const writeManifest = async (listed: string[]): Promise<void> => {
    await writeFile(partial, [...new Set(listed)].join('\n'));
    await rename(partial, join(out, MANIFEST));
  };
  await mkdir(out, { recursive: true });
  // Both sites' files are listed meanwhile, so that the next run can tidy up after a kill.
  await writeManifest([...earlier, ...names]);
  for (const name of names) {
    await mkdir(dirname(join(out, name)), { recursive: true });
    await copyFile(join(built, name), partial);
    await rename(partial, join(out, name));
  }
  for (const name of earlier) if (!names.includes(name)) await rm(join(out, name), { force: true });
  await writeManifest(names);
}

async function readManifest(out: string): Promise<string[]> {
  const path = join(out, MANIFEST);
  if (!existsSync(path)) return [];
  return (await readFile(path, 'utf8')).split('\n').filter((name) => name && !name.split('/').includes('..'));
}
