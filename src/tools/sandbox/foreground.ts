import { type ChildProcess, spawn } from 'node:child_process';
import { constants } from 'node:os';
import { isatty } from 'node:tty';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const GRACE_MS = 5000;

const statusOf = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** Runs the user's commands, and keeps signals from ending this process before it has cleaned up. */
export class Foreground {
  #child?: ChildProcess;
  /** The status to exit with, if a signal has asked us to stop. */
  #interrupted?: number;

  constructor() {
    for (const signal of SIGNALS) process.on(signal, () => this.#receive(signal));
  }

  get interrupted(): number | undefined {
    return this.#interrupted;
  }

  #receive(signal: NodeJS.Signals): void {
    const child = this.#child;
    // A terminal sends its keys to the command as well, and to psql Ctrl-C means only "cancel".
    if (child && (signal === 'SIGINT' || signal === 'SIGQUIT') && [0, 1, 2].some(isatty)) return;
    this.#interrupted = statusOf(signal);
    child?.kill(signal);
    if (child && signal !== 'SIGINT') setTimeout(() => child.kill('SIGKILL'), GRACE_MS).unref();
  }

  /** Resolves to the exit status, as a shell would report it. */
  run([program = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<number> {
    if (this.#interrupted) return Promise.resolve(this.#interrupted);
    return new Promise<number>((resolve) => {
      this.#child = spawn(program, args, { env, stdio: 'inherit' })
        .once('exit', (code, signal) => resolve(signal ? statusOf(signal) : (code ?? 1)))
        .once('error', ({ code }: NodeJS.ErrnoException) => {
          console.error(`s3file: ${program}: ${code === 'ENOENT' ? 'command not found' : `cannot be run (${code})`}`);
          resolve(code === 'ENOENT' ? 127 : 126);
        });
    }).finally(() => {
      this.#child = undefined;
    });
  }
}
