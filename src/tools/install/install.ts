import { resolve } from 'node:path';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { buildExtension, placeExtension } from './extension.js';
import { findInstallation } from './pg-config.js';

export interface InstallOptions {
  pgConfig?: string;
  destdir?: string;
}

/** Builds the extension and installs it where pg_config points. Returns the paths written. */
export async function install({ pgConfig, destdir = '/' }: InstallOptions): Promise<string[]> {
  const installation = await findInstallation(pgConfig);
  const build = await buildExtension(installation);
  return placeExtension(build, installation, resolve(destdir)).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EACCES' && error.code !== 'EROFS') throw error;
    throw new S3FileError(SQLSTATE.insufficientPrivilege, "cannot write to PostgreSQL's folders", {
      detail: error.message,
      hint: 'Run the command as root, for example with sudo.',
    });
  });
}
