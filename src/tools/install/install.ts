import { resolve } from 'node:path';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { buildExtension, placeExtension } from './extension.js';
import { placeLauncher } from './launcher.js';
import { findInstallation } from './pg-config.js';

export interface InstallOptions {
  pgConfig?: string;
  destdir?: string;
}

/** Builds the extension and installs it where pg_config points. Returns the paths written. */
export async function install({ pgConfig, destdir = '/' }: InstallOptions): Promise<string[]> {
  const installation = await findInstallation(pgConfig);
  const build = await buildExtension(installation);
  const root = resolve(destdir);
  try {
    // The launcher comes last, since a running server takes its change as the sign to replace the sidecar.
    return [...(await placeExtension(build, installation, root)), await placeLauncher(installation, root)];
  } catch (thrown) {
    const error = thrown as NodeJS.ErrnoException;
    if (error.code !== 'EACCES' && error.code !== 'EROFS') throw error;
    throw new S3FileError(SQLSTATE.insufficientPrivilege, "cannot write to PostgreSQL's folders", {
      detail: error.message,
      hint: 'Run the command as root, for example with sudo.',
    });
  }
}
