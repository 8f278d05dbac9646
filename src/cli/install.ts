import type { Command } from 'commander';
import type { InstallOptions } from '../tools/install/install.js';

export function registerInstall(program: Command): void {
  program
    .command('install')
    .description('build the extension and install it where pg_config points')
    .option('--pg-config <path>', 'the pg_config to ask (default: $PG_CONFIG, or the one on PATH)')
    .option('--destdir <dir>', 'put the files below this folder instead, to package them')
    .action(async (options: InstallOptions) => {
      const { install } = await import('../tools/install/install.js');
      for (const path of await install(options)) console.log(`installed ${path}`);
      const { launcherWarning } = await import('../tools/install/launcher.js');
      const warning = await launcherWarning();
      if (warning) console.error(`s3file: ${warning}`);
      console.log('Next, run CREATE EXTENSION s3file in your database. The first query starts the sidecar.');
      console.log(
        'If an earlier version is in use, run ALTER EXTENSION s3file UPDATE instead, and restart any separate sidecar.',
      );
    });
}
