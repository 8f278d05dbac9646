import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { S3FileError, SQLSTATE } from '../../errors.js';

const START_LIMIT_MS = 120_000;
const STOP_LIMIT_MS = 10_000;

/**
 * Has a shell run `script` if this process ends, even by SIGKILL, before it calls the returned
 * function. The shell waits on a pipe, which the kernel closes for us.
 */
export function ifAbandoned(script: string, ...args: string[]): () => Promise<void> {
  const shell = spawn('/bin/sh', ['-c', `read -r _ || { ${script}; }`, 's3file-cleanup', ...args], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    cwd: '/',
  });
  const ended = new Promise<void>((resolve) => shell.once('exit', () => resolve()).once('error', () => resolve()));
  shell.unref();
  (shell.stdin as Socket).on('error', () => {}).unref();
  return () => {
    shell.ref();
    shell.stdin.end('\n');
    return ended;
  };
}

/** A server in the background, which never outlives this process. */
export class Daemon {
  readonly child: ChildProcess;
  /** The exit code, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  #outcome?: number | string;

  /** `quitSignal` must end the server and its own children at once. */
  constructor(
    readonly name: string,
    [program = '', ...args]: string[],
    options: SpawnOptions,
    readonly quitSignal: NodeJS.Signals = 'SIGKILL',
  ) {
    // In a group of its own, so that Ctrl-C in psql cancels a query and not the server.
    this.child = spawn(program, args, { ...options, detached: true });
    const { pid } = this.child;
    const release = pid ? ifAbandoned('kill -s "$1" "$2"', quitSignal.slice(3), String(pid)) : undefined;
    this.ended = new Promise<number | string>((resolve) => {
      this.child.once('exit', (code, signal) => resolve(code ?? String(signal)));
      this.child.on('error', (error) => resolve(error.message));
    }).then(async (outcome) => {
      this.#outcome = outcome;
      await release?.();
      return outcome;
    });
  }

  get running(): boolean {
    return this.#outcome === undefined;
  }

  /** Polls until `probe` resolves. If the server ends first, the error quotes `log`. */
  async ready<T>(probe: () => Promise<T>, log?: () => string): Promise<T> {
    for (const deadline = Date.now() + START_LIMIT_MS; this.running && Date.now() < deadline; await sleep(20)) {
      try {
        return await probe();
      } catch {
        // Not listening yet.
      }
    }
    const why = this.#outcome ?? 'timed out';
    await this.stop();
    throw new S3FileError(SQLSTATE.objectNotReady, `${this.name} did not start (${why})`, { detail: log?.().trim() });
  }

  async stop(signal = this.quitSignal): Promise<number | string> {
    this.child.kill(signal);
    const timer = setTimeout(() => this.child.kill('SIGKILL'), STOP_LIMIT_MS);
    return this.ended.finally(() => clearTimeout(timer));
  }
}
