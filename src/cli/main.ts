import { Command } from 'commander';
import { VERSION } from '../version.js';
import { registerCheck } from './check.js';
import { failureText } from './failure.js';
import { registerInstall } from './install.js';
import { registerLoad } from './load.js';
import { registerReport } from './report.js';
import { registerSandbox } from './sandbox.js';
import { registerServe } from './serve.js';
import { registerSync } from './sync.js';
import { registerUnload } from './unload.js';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

// Each command's file declares its flags, and imports its feature only when it runs.
const program = new Command('s3file').description('Files in S3, as PostgreSQL rows').version(VERSION);
program.enablePositionalOptions();
registerInstall(program);
registerServe(program);
registerSandbox(program);
registerCheck(program);
registerLoad(program);
registerUnload(program);
registerSync(program);
registerReport(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`s3file: ${failureText(error)}`);
  process.exit(1);
}
