import { Command } from 'commander';
import { VERSION } from '../version.js';
import { failureText } from './failure.js';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// Each command's file declares its flags, and imports its feature only when it runs.
const COMMANDS = new Map([
  ['install', async () => (await import('./install.js')).registerInstall],
  ['serve', async () => (await import('./serve.js')).registerServe],
  ['sandbox', async () => (await import('./sandbox.js')).registerSandbox],
  ['check', async () => (await import('./check.js')).registerCheck],
  ['load', async () => (await import('./load.js')).registerLoad],
  ['unload', async () => (await import('./unload.js')).registerUnload],
  ['sync', async () => (await import('./sync.js')).registerSync],
  ['report', async () => (await import('./report.js')).registerReport],
]);

const program = new Command('s3file').description('Files in S3, as PostgreSQL rows').version(VERSION);
program.enablePositionalOptions();
// The flags of `load` take every format and source to declare, and no other command should wait for those.
const named = COMMANDS.get(process.argv[2] ?? '');
for (const load of named ? [named] : COMMANDS.values()) (await load())(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`s3file: ${failureText(error)}`);
  process.exit(1);
}
