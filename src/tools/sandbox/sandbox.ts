import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import { badArgument, quoted } from '../../errors.js';
import { PACKAGE_ROOT } from '../../version.js';
import { findInstallation } from '../install/pg-config.js';
import { withEndpoint, withLocalStore, withPostgres, withPrograms } from './environment.js';
import { Foreground } from './foreground.js';
import { startPostgres } from './postgres.js';
import type { Bucket } from './s3/bucket.js';
import { startS3 } from './s3/server.js';
import { randomCredentials } from './s3/signature.js';
import { checkHealth, newSocketPath, socketFlags, spawnSidecar } from './sidecar.js';
import { examplesCommand, previewCommand } from './tour.js';
import { Workspace } from './workspace.js';

export interface SandboxOptions {
  files?: string;
  endpoint?: string;
}

interface Stack {
  env: NodeJS.ProcessEnv;
  /** Absent with another S3 service. */
  bucket?: Bucket;
}

export const EXAMPLES = fileURLToPath(new URL('docker/examples', PACKAGE_ROOT));

function checkOptions({ files, endpoint }: SandboxOptions): void {
  if (files !== undefined && !(files && statSync(files, { throwIfNoEntry: false })?.isDirectory())) {
    throw badArgument(`--files ${quoted(files, 200)} is not a folder`, 'Name the folder that holds your files.');
  }
  if (endpoint !== undefined && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    throw badArgument('--endpoint is not an http or https URL', 'Write it like http://127.0.0.1:9000.');
  }
}

async function startStore(workspace: Workspace, { files = EXAMPLES, endpoint }: SandboxOptions): Promise<Stack> {
  if (endpoint) return { env: withEndpoint(process.env, endpoint) };
  const credentials = randomCredentials();
  const s3 = await startS3({ files: resolve(files), overlay: workspace.folder('s3'), credentials });
  workspace.defer(s3.close);
  return { env: withLocalStore(process.env, s3.endpoint, credentials), bucket: s3.bucket };
}

async function startStack(workspace: Workspace, options: SandboxOptions): Promise<Stack> {
  const installation = await findInstallation();
  const store = await startStore(workspace, options);
  const socket = newSocketPath(workspace);
  const sidecarEnv = { S3FILE_LOG_LEVEL: 'error', ...store.env };
  const sidecar = spawnSidecar(workspace, socketFlags(workspace, socket), sidecarEnv, 'inherit');
  // PostgreSQL shows a library a COPY only if it has been loaded by then.
  const settings = { 's3file.sidecar_url': `unix:${socket}`, session_preload_libraries: 's3file' };
  const postgres = await startPostgres(installation, workspace, { settings });
  await sidecar.ready(() => checkHealth(socket));

  const env = withPrograms(withPostgres(store.env, postgres.env), workspace, installation);
  return { ...store, env: { ...env, S3FILE_SIDECAR_PID: String(sidecar.child.pid) } };
}

async function explore(foreground: Foreground, { env, bucket }: Stack, { files }: SandboxOptions): Promise<number> {
  const tour = bucket && (files ? previewCommand(bucket) : examplesCommand());
  const status = tour ? await foreground.run(tour, { PGCLIENTENCODING: 'UTF8', ...env }) : 0;
  const example = `SELECT * FROM s3file.csv_load('s3://${bucket?.name ?? 'BUCKET'}/data.csv');`;
  if (!isatty(0) || !isatty(1)) {
    console.error(`s3file: this is no terminal, so psql stays closed. To run a query, add: -- psql -c "${example}"`);
    return status;
  }
  console.error(`s3file: try ${example}\ns3file: \\q stops the sandbox and discards its data.\n`);
  return foreground.run(['psql'], env);
}

/** Resolves to the command's exit status, once everything has stopped and been removed. */
export async function runSandbox(command: string[], options: SandboxOptions): Promise<number> {
  checkOptions(options);
  const foreground = new Foreground();
  const workspace = await Workspace.create();
  try {
    const stack = await startStack(workspace, options);
    return await (command.length > 0 ? foreground.run(command, stack.env) : explore(foreground, stack, options));
  } catch (error) {
    // Ctrl-C also ends a compiler or initdb, which is no failure to report.
    if (foreground.interrupted) return foreground.interrupted;
    throw error;
  } finally {
    await workspace.close();
  }
}
