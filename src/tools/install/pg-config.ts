import { resolve } from 'node:path';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { run } from './run.js';

/** One installation of PostgreSQL, as its pg_config describes it. */
export interface Installation {
  pgConfig: string;
  major: number;
  bindir: string;
  pkglibdir: string;
  sharedir: string;
  /** All that pg_config prints. It changes with the version, the folders and the compiler's flags. */
  description: string;
}

const OLDEST_MAJOR = 15;

export function packagesHint(major: number | string = 'VERSION'): string {
  const packages = `postgresql-${major} postgresql-server-dev-${major} libcurl4-openssl-dev libicu-dev gcc make`;
  return `On Debian and Ubuntu, install ${packages}. PG_CONFIG names another installation's pg_config.`;
}

export async function findInstallation(pgConfig = process.env.PG_CONFIG || 'pg_config'): Promise<Installation> {
  const description = await run(pgConfig, [], {}, packagesHint());
  const setting = (name: string): string => new RegExp(`^${name} = (.*)$`, 'm').exec(description)?.[1] ?? '';
  const major = Number(/\d+/.exec(setting('VERSION'))?.[0]);
  if (!(major >= OLDEST_MAJOR)) {
    const message = `PostgreSQL ${OLDEST_MAJOR} or later is needed, but ${pgConfig} reports "${setting('VERSION')}"`;
    throw new S3FileError(SQLSTATE.featureNotSupported, message, { hint: packagesHint() });
  }
  return {
    // make runs in another folder, where a relative path would mean something else.
    pgConfig: pgConfig.includes('/') ? resolve(pgConfig) : pgConfig,
    major,
    bindir: setting('BINDIR'),
    pkglibdir: setting('PKGLIBDIR'),
    sharedir: setting('SHAREDIR'),
    description,
  };
}
