/** The program that the extension executes to start its built-in sidecar. It takes the arguments of `s3file`. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PACKAGE_ROOT } from '../../version.js';
import { replaceFile } from './extension.js';
import type { Installation } from './pg-config.js';
import { run } from './run.js';

const SERVER_USER = 'postgres';

/** The command line of this very s3file. */
export const S3FILE = [process.execPath, fileURLToPath(new URL('bin/s3file.js', PACKAGE_ROOT))];

/** A shell script that becomes `command`, with its own arguments added. */
export function scriptFor(command: string[]): string {
  return `#!/bin/sh\nexec ${command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ')} "$@"\n`;
}

/** Writes the launcher below `root`, and returns its path. */
export async function placeLauncher({ pkglibdir }: Installation, root: string): Promise<string> {
  const path = join(root, pkglibdir, 's3file-sidecar');
  await replaceFile(path, scriptFor(S3FILE), 0o755);
  return path;
}

/**
 * What to tell the installer if the server's user cannot run `command`. Only root can try it as that user, and anyone
 * else who may write to PostgreSQL's folders is likely to be the server's user.
 */
export async function launcherWarning(command = S3FILE): Promise<string | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const [uid, gid] = await Promise.all(
    ['-u', '-g'].map((flag) => run('id', [flag, SERVER_USER]).then(Number, () => 0)),
  );
  if (!uid) return undefined;
  const [node = '', script = ''] = command;
  const fails = (...args: string[]): Promise<boolean> =>
    run(node, [...args, '--version'], { uid, gid, cwd: '/', env: {} }).then(
      () => false,
      () => true,
    );
  if (!(await fails(script))) return undefined;
  const obstacle = (await fails()) ? `execute ${node}` : `read the package of ${script}`;
  return (
    `the built-in sidecar will not start, because the user ${SERVER_USER} cannot ${obstacle}\n` +
    'Hint: Install Node and s3file outside any home folder, such as in /usr/local, and run `s3file install` from there. ' +
    "Or use s3file's Debian package, which brings its own Node."
  );
}
