import { type Command, Option } from 'commander';
import type { SandboxOptions } from '../tools/sandbox/sandbox.js';

export function registerSandbox(program: Command): void {
  program
    .command('sandbox')
    .description('run a command against a throwaway PostgreSQL, sidecar and S3 server')
    .usage('[--files DIR | --endpoint URL] [-- COMMAND...]')
    .argument('[command...]', 'what to run; by default, the example queries and then psql')
    .option('--files <dir>', 'serve this folder as s3://mybucket/ (default: the examples)')
    .addOption(new Option('--endpoint <url>', 'use this S3 service, with your AWS_* credentials').conflicts('files'))
    .passThroughOptions()
    .action(async (command: string[], options: SandboxOptions) => {
      const { runSandbox } = await import('../tools/sandbox/sandbox.js');
      process.exitCode = await runSandbox(command, options);
    });
}
