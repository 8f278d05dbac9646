/**
 * Works out the state of a table from its log. The log is read from the newest commit back, so a file is known to be in
 * the table as soon as its `add` is met, and only the actions since the checkpoint need to be remembered.
 */
import { quoted } from '../../errors.js';
import type { TableStore } from '../lake/store.js';
import type { Add, FileAction, Metadata, Protocol } from './actions.js';
import { damaged } from './faults.js';
import { Held } from './held.js';
import { LOG_FOLDER, type LogFile, type Segment } from './listing.js';
import { filesWith, HEAD } from './parquet-actions.js';
import { resolvePath } from './paths.js';
import { requireReadable } from './protocol.js';
import { type Page, readLog } from './reader.js';

export interface Head {
  protocol: Protocol;
  metadata: Metadata;
}

export interface LiveFile {
  /** Decoded and absolute. */
  path: string;
  add: Add;
}

/** Throws unless the protocol is one that can be read. */
export async function readHead(store: TableStore, root: string, segment: Segment): Promise<Head> {
  let protocol: Protocol | null | undefined;
  let metadata: Metadata | null | undefined;
  for await (const { actions } of readLog(store, [...segment.changes, ...segment.checkpoint], HEAD)) {
    protocol ??= actions.findLast((action) => action.protocol)?.protocol;
    metadata ??= actions.findLast((action) => action.metaData)?.metaData;
    if (protocol && metadata) break;
  }
  if (!protocol) throw damaged(root, `version ${segment.version} has no protocol`);
  if (!metadata) throw damaged(root, `version ${segment.version} has no metadata`);
  requireReadable(root, protocol, metadata);
  return { protocol, metadata };
}

/** A file is identified by its path together with its deletion vector. */
function identityOf(path: string, { deletionVector: vector }: FileAction): string {
  return vector ? `${path}\0${vector.storageType}${vector.pathOrInlineDv}@${vector.offset ?? 0}` : path;
}

const listedTwice = (file: LogFile, path: string): Error =>
  damaged(file.path, `it lists ${quoted(path, 400)} more than once`);

/** What the commits that have been read so far say of the files that they name. */
class Replay {
  readonly #addedPaths = new Set<string>();
  readonly #removed = new Set<string>();
  /**
   * The commit that is being read, with the identity of each path that it adds. What it removes is hidden only in older
   * commits, since it may add a file again.
   */
  #commit?: { file: LogFile; added: Map<string, string>; removed: string[] };
  /** The checkpoint's files that have vectors. A writer that forgets to remove a file's old vector leaves it twice. */
  readonly #withVectors = new Set<string>();

  constructor(
    private readonly root: string,
    private readonly held: Held,
  ) {}

  /** Whether no newer commit has replaced or removed the file. */
  #allows({ path, add }: LiveFile): boolean {
    return !this.#addedPaths.has(path) && !this.#removed.has(identityOf(path, add));
  }

  #endCommit(): void {
    for (const identity of this.#commit?.removed ?? []) this.#removed.add(identity);
    this.#commit = undefined;
  }

  /** Takes the next actions of a commit, and gives the files among them that are in the table. */
  takeCommit({ file, actions }: Page): LiveFile[] {
    if (this.#commit?.file !== file) this.#endCommit();
    this.#commit ??= { file, added: new Map(), removed: [] };
    const { added, removed } = this.#commit;
    const live: LiveFile[] = [];
    for (const { add, remove } of actions) {
      if (add) {
        const found = { path: resolvePath(this.root, add.path), add };
        const identity = identityOf(found.path, add);
        if ((added.get(found.path) ?? identity) !== identity) throw listedTwice(file, found.path);
        if (this.#allows(found)) {
          live.push(found);
          added.set(found.path, identity);
        }
        this.#addedPaths.add(found.path);
        this.held.add(found.path);
      }
      if (remove) {
        const path = resolvePath(this.root, remove.path);
        const identity = identityOf(path, remove);
        if (added.get(path) === identity)
          throw damaged(file.path, `it both adds and removes ${quoted(remove.path, 400)}`);
        removed.push(identity);
        this.held.add(identity);
      }
    }
    return live;
  }

  /** Likewise for the checkpoint, once all the commits have been taken. */
  takeCheckpoint({ file, actions }: Page): LiveFile[] {
    this.#endCommit();
    const adds = actions.flatMap(({ add }) => (add ? { path: resolvePath(this.root, add.path), add } : []));
    const live = adds.filter((found) => this.#allows(found));
    for (const { path, add } of live) {
      if (this.#withVectors.has(path)) throw listedTwice(file, path);
      if (!add.deletionVector) continue;
      this.#withVectors.add(path);
      this.held.add(path);
    }
    return live;
  }
}

/** Yields the files of a version. From a checkpoint's `stats_parsed`, only the statistics of `columns` are read. */
export async function* liveFiles(
  store: TableStore,
  root: string,
  segment: Segment,
  columns: string[],
): AsyncGenerator<LiveFile[]> {
  const projection = filesWith(columns);
  const held = new Held(
    `the list of the files of ${root} that have changed since its checkpoint or have deletion vectors`,
    "Have the table's writer make a checkpoint and purge the vectors, or give the sidecar more memory.",
  );
  const replay = new Replay(root, held);
  try {
    for await (const page of readLog(store, segment.changes, projection)) yield replay.takeCommit(page);

    const sidecars = new Map<string, LogFile>();
    for await (const page of readLog(store, segment.checkpoint, projection)) {
      for (const { sidecar } of page.actions) {
        if (!sidecar) continue;
        const path = resolvePath(`${root}${LOG_FOLDER}_sidecars/`, sidecar.path);
        sidecars.set(path, { path, size: sidecar.sizeInBytes });
        held.add(path);
      }
      yield replay.takeCheckpoint(page);
    }
    for await (const page of readLog(store, [...sidecars.values()], projection)) yield replay.takeCheckpoint(page);
  } finally {
    held.release();
  }
}
