/**
 * Before version 18, PostgreSQL loads extensions only from its own folders. It finds those
 * relative to its binary, so a copy of the binary, among links to the rest of the installation,
 * takes our extension without root and without a change to the system.
 */
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LIBRARY, placeExtension, SCRIPTS } from '../install/extension.js';
import type { Installation } from '../install/pg-config.js';

/** Whatever the umask, PostgreSQL's user must be able to enter. */
function makeOpenFolder(path: string): void {
  if (existsSync(path)) return;
  makeOpenFolder(dirname(path));
  mkdirSync(path);
  chmodSync(path, 0o755);
}

/** Mirrors the installation below `root`, with the extension in `build` if any. Returns the server's binary. */
export async function makePrivateCopy(installation: Installation, root: string, build?: string): Promise<string> {
  const { bindir, pkglibdir, sharedir } = installation;
  const linked = [pkglibdir, sharedir, join(sharedir, 'extension')];
  for (const folder of [bindir, ...linked]) makeOpenFolder(join(root, folder));

  for (const folder of linked) {
    for (const name of readdirSync(folder)) {
      const link = join(root, folder, name);
      if (!LIBRARY.test(name) && !SCRIPTS.test(name) && !existsSync(link)) symlinkSync(join(folder, name), link);
    }
  }
  if (build) await placeExtension(build, installation, root);

  const binary = join(root, bindir, 'postgres');
  copyFileSync(join(bindir, 'postgres'), binary);
  return binary;
}
