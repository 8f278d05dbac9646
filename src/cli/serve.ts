import { watchFile } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ServeSettings } from '../server/serve.js';
import { PACKAGE_ROOT } from '../version.js';

function whole(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

function positive(text: string): number {
  if (whole(text) === 0) throw new InvalidArgumentError('It must be 1 or more.');
  return Number(text);
}

/** Each flag can also be set as S3FILE_<FLAG>. */
function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`S3FILE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function registerServe(program: Command): void {
  program
    .command('serve')
    .description('run the sidecar')
    .addOption(setting('--socket <path>', 'the Unix socket to listen on').default('/run/s3file/s3file.sock'))
    .addOption(setting('--socket-group <group>', 'the group that may connect to the socket'))
    .addOption(setting('--port <number>', 'listen on TCP instead; needs --token-file').argParser(positive))
    .addOption(setting('--host <address>', 'the address to listen on with --port').default('127.0.0.1'))
    .addOption(setting('--token-file <file>', 'holds the token that every request must carry'))
    .addOption(setting('--tls-cert <file>', 'serve TLS with this certificate'))
    .addOption(setting('--tls-key <file>', "the certificate's key"))
    .addOption(setting('--threads <count>', 'worker threads (default: one a core, up to 8)').argParser(positive))
    .addOption(
      setting(
        '--connections <count>',
        'ranges that one scan fetches at once (default: 4 a thread, at least 12)',
      ).argParser(positive),
    )
    .addOption(
      setting('--memory-bytes <bytes>', 'the memory budget for all work (default: 384 MB)').argParser(positive),
    )
    .addOption(
      setting('--read-ahead-bytes <bytes>', 'how much of it scans may fill by reading ahead (default: half)').argParser(
        positive,
      ),
    )
    .addOption(setting('--split-bytes <bytes>', 'the largest range (default: 8 MB)').argParser(positive))
    .addOption(
      setting('--drain-seconds <seconds>', 'how long running queries may take after SIGTERM')
        .argParser(whole)
        .default(30),
    )
    .addOption(setting('--stop-when-replaced', 'stop, as on SIGTERM, when this package is upgraded or removed'))
    .action(async (settings: ServeSettings & { stopWhenReplaced?: boolean }) => {
      // Threads and some readers are loaded late, so a sidecar that outlived its files would mix two releases.
      const replaced = new Promise((resolve) => {
        if (settings.stopWhenReplaced) watchFile(new URL('package.json', PACKAGE_ROOT), { interval: 200 }, resolve);
      });
      const { serve } = await import('../server/serve.js');
      const sidecar = await serve(settings);
      await Promise.race([
        replaced,
        new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve)),
      ]);
      await sidecar.drain();
      process.exit(0);
    });
}
