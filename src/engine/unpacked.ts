/**
 * Temporary files that hold what can be unpacked only from its start: a compressed tar, or a large member of a zip
 * that is read out of order. One pass then serves the listing, the sample and every task of the scan.
 *
 * A file loses its name once it is written, so its space returns when it is closed or the process ends. It is kept for
 * a little while after its last use. Only queries with the same credentials and scope share it, and each must first
 * be seen to read the object from the store, whose policy may have changed.
 */
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Member } from '../formats/bundle/member.js';
import { GB } from '../limits.js';
import { bareEtag, pathOf, type StoredObject, storedOf } from '../store/location.js';
import { readBytes, type Signer } from '../store/range.js';
import { type Assignment, isMember } from './messages.js';
import { cannotUnpack } from './temporary-file.js';

export interface UnpackedFile {
  descriptor: number;
  /** Those of a tar. */
  members: Member[];
}

/** Who wants a file. `spent` is told what unpacking it costs. */
export interface User {
  /** Stands for the query. */
  owner: object;
  sign: Signer;
  spent?(bytes: number, retries: number): void;
}

type Run = (assignment: Assignment, signal: AbortSignal, user: Omit<User, 'owner'>) => Promise<Member[]>;

interface Entry {
  file: Promise<UnpackedFile>;
  /** Stops the unpacking. */
  abort: AbortController;
  /** For each query, the proof that it may read the object. */
  proofs: WeakMap<object, Promise<unknown>>;
  users: number;
  /** Known once it is written. */
  bytes?: number;
  lastUsed: number;
}

const CHECK_MS = 1000;
const KEPT_MS = 30_000;
/** Beyond these, unused files are closed sooner. The one last used is not, since its scan may only have paused. */
const KEPT = { bytes: GB, files: 256 };

export class UnpackedFiles {
  readonly #entries = new Map<string, Entry>();
  readonly #run: Run;
  #timer?: NodeJS.Timeout;

  constructor(run: Run) {
    this.#run = run;
  }

  /** `object` is a compressed tar, or a member of a bundle. The file stays open until `signal` is aborted. */
  async open(object: StoredObject, user: User, signal: AbortSignal): Promise<UnpackedFile> {
    const { owner, sign, spent } = user;
    const bundle = storedOf(object);
    const zipped = isMember(object) && object.place.kind === 'zip' ? object.place.entry.start : undefined;
    signal.throwIfAborted();
    const key = JSON.stringify([sign.storeId, pathOf(bundle), bareEtag(bundle.etag), bundle.size, zipped]);
    const entry = this.#entries.get(key) ?? this.#add(key, zipped === undefined ? bundle : object, { sign, spent });
    entry.users++;
    signal.addEventListener('abort', () => this.#leave(key, entry));

    const proof =
      entry.proofs.get(owner) ??
      readBytes({ object: bundle, sign, signal: entry.abort.signal, traffic: { bytes: 0, retries: 0 } }, 0, 1);
    entry.proofs.set(owner, proof);
    await proof;
    return entry.file;
  }

  close(): void {
    for (const [key, entry] of this.#entries) this.#drop(key, entry);
  }

  #add(key: string, object: StoredObject, user: Omit<User, 'owner'>): Entry {
    const abort = new AbortController();
    const file = this.#unpack(object, user, abort.signal);
    const entry: Entry = { file, abort, proofs: new WeakMap(), users: 0, lastUsed: 0 };
    this.#entries.set(key, entry);
    this.#timer ??= setInterval(() => this.#trim(), CHECK_MS).unref();
    file.then(
      ({ descriptor }) => {
        entry.bytes = fstatSync(descriptor).size;
      },
      () => this.#drop(key, entry),
    );
    return entry;
  }

  async #unpack(object: StoredObject, user: Omit<User, 'owner'>, signal: AbortSignal): Promise<UnpackedFile> {
    const file = join(tmpdir(), `s3file-unpacked-${randomUUID()}`);
    let descriptor: number;
    try {
      descriptor = openSync(file, 'wx+', 0o600);
    } catch (error) {
      throw cannotUnpack(pathOf(object), error);
    }
    // The worker opens the file by name. A cancelled one could otherwise write to a descriptor that has been reused.
    const forget = (): void => rmSync(file, { force: true });
    signal.addEventListener('abort', forget);
    try {
      const members = await this.#run({ format: 'txt', object, work: { kind: 'unpack', file } }, signal, user);
      return { descriptor, members };
    } catch (error) {
      closeSync(descriptor);
      throw error;
    } finally {
      forget();
    }
  }

  #leave(key: string, entry: Entry): void {
    entry.lastUsed = performance.now();
    if (--entry.users === 0 && entry.bytes === undefined) this.#drop(key, entry);
  }

  #drop(key: string, entry: Entry): void {
    if (this.#entries.get(key) !== entry) return;
    this.#entries.delete(key);
    if (entry.users === 0) entry.abort.abort();
    entry.file.then(
      ({ descriptor }) => closeSync(descriptor),
      () => {},
    );
  }

  #trim(): void {
    const now = performance.now();
    const unused = [...this.#entries].filter(([, { users }]) => users === 0);
    let bytes = 0;
    for (const [rank, [key, entry]] of unused.sort(([, a], [, b]) => b.lastUsed - a.lastUsed).entries()) {
      bytes += entry.bytes ?? 0;
      const isSurplus = rank > 0 && (bytes > KEPT.bytes || rank >= KEPT.files);
      if (now - entry.lastUsed >= (isSurplus ? CHECK_MS : KEPT_MS)) this.#drop(key, entry);
    }
    if (this.#entries.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
