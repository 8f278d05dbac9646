/** Builds that are kept between runs. They hold code that PostgreSQL loads, so only their user may write there. */
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, statSync } from 'node:fs';
import { mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { S3FileError, SQLSTATE } from '../../errors.js';

function makePrivateFolder(path: string): boolean {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch {
    return false;
  }
  const stats = lstatSync(path);
  return stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0;
}

function nearestOwner(path: string): number {
  return existsSync(path) ? statSync(path).uid : nearestOwner(dirname(path));
}

export function cacheFolder(): string {
  const usual = resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 's3file');
  // Under sudo, or for a service's user, the home is someone else's or is missing.
  if (nearestOwner(usual) === process.getuid?.() && makePrivateFolder(usual)) return usual;
  const spare = join(tmpdir(), `s3file-cache-${process.getuid?.()}`);
  if (makePrivateFolder(spare)) return spare;
  throw new S3FileError(SQLSTATE.insufficientPrivilege, `neither ${usual} nor ${spare} is a private folder`, {
    hint: 'Set XDG_CACHE_HOME to a folder that you own.',
  });
}

/** The folder that `fill` makes from `inputs`. It appears whole or not at all, so concurrent runs cannot clash. */
export async function cached(
  name: string,
  inputs: (string | Buffer)[],
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  const hash = createHash('sha256');
  for (const input of inputs) hash.update(`${input.length}:`).update(input);
  const folder = join(cacheFolder(), `${name}-${hash.digest('hex').slice(0, 20)}`);
  if (existsSync(folder)) return folder;

  const draft = await mkdtemp(`${folder}.draft-`);
  try {
    await fill(draft);
    await rename(draft, folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  return folder;
}
