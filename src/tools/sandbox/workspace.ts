import { chmodSync, chownSync, mkdirSync, mkdtempSync, realpathSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { run } from '../install/run.js';
import { ifAbandoned } from './daemon.js';

export interface Account {
  uid: number;
  gid: number;
}

/** A Unix socket's path holds about 100 bytes, and the sockets' own names take up to 50 of those. */
const LONGEST_PARENT = 48;

async function findAccount(name: string): Promise<Account> {
  const [uid, gid] = await Promise.all([run('id', ['-u', name]), run('id', ['-g', name])]);
  return { uid: Number(uid), gid: Number(gid) };
}

function anyoneCanEnter(path: string): boolean {
  return (statSync(path).mode & 0o001) !== 0 && (path === '/' || anyoneCanEnter(dirname(path)));
}

/** A temporary folder and the servers that use it. Closing it stops them, last first, and removes it. */
export class Workspace {
  readonly path: string;
  readonly #cleanups: (() => Promise<unknown>)[] = [];
  #folders = 0;

  /** `account` is who runs PostgreSQL when we are root, which it refuses to be. */
  private constructor(readonly account: Account | undefined) {
    const usual = realpathSync(tmpdir());
    const suits = Buffer.byteLength(usual) <= LONGEST_PARENT && (!account || anyoneCanEnter(usual));
    this.path = mkdtempSync(join(suits ? usual : '/tmp', 's3file-'));
    // The pause lets the servers, which are told to quit at the same moment, stop writing.
    this.defer(ifAbandoned('sleep 2; rm -rf "$1"', this.path));
    this.defer(() => rm(this.path, { recursive: true, force: true, maxRetries: 3 }));
    if (account) {
      chownSync(this.path, 0, account.gid);
      chmodSync(this.path, 0o710);
    }
  }

  static async create(): Promise<Workspace> {
    const isRoot = process.getuid?.() === 0;
    return new Workspace(isRoot ? await findAccount('postgres').catch(() => findAccount('nobody')) : undefined);
  }

  /** A new folder for us alone, for PostgreSQL alone, or for us to write and PostgreSQL to read. */
  folder(name: string, access: 'ours' | 'postgres' | 'shared' = 'ours'): string {
    const path = join(this.path, `${name}-${++this.#folders}`);
    mkdirSync(path, { mode: 0o700 });
    if (access === 'shared') chmodSync(path, 0o755);
    if (access === 'postgres' && this.account) chownSync(path, this.account.uid, this.account.gid);
    return path;
  }

  defer(cleanup: () => Promise<unknown>): void {
    this.#cleanups.push(cleanup);
  }

  /** Goes on past a failure, and throws the first. */
  async close(): Promise<void> {
    const failures: unknown[] = [];
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup().catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }
}
