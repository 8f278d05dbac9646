/** Lists a table's `_delta_log`, and chooses the files that make up a version. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { NamedFile, TableStore } from '../lake/store.js';
import { damaged, pastLimit } from './faults.js';

export interface LogFile extends NamedFile {
  size: number;
  /** Absent for a sidecar, which is not listed. */
  etag?: string;
  modified?: Date;
}

/** The log's files from some version on. */
export interface Log {
  commits: Map<number, LogFile>;
  /** The parts of a checkpoint, for each version that has a complete one. */
  checkpoints: Map<number, LogFile[]>;
  /** The files that stand for several commits, by the first of those. */
  compactions: Map<number, { last: number; file: LogFile }[]>;
  /** -1 if there is nothing. */
  latest: number;
}

/** What must be read for one version. */
export interface Segment {
  version: number;
  /** The commits since the checkpoint, or compactions of them, newest first. */
  changes: LogFile[];
  /** Empty if the changes start at version 0. */
  checkpoint: LogFile[];
}

export const LOG_FOLDER = '_delta_log/';
const VERSION_DIGITS = 20;
const VERSIONED = /^(\d{20})\.(.+)$/;
const COMPACTION = /^(\d{20})\.compacted\.json$/;
const WHOLE_CHECKPOINT = /^checkpoint\.(parquet|[^.]+\.(json|parquet))$/;
const CHECKPOINT_PART = /^checkpoint\.(\d{10})\.(\d{10})\.parquet$/;
/** Writers make a checkpoint every 10 or 100 commits, so one is first looked for this far before an old version. */
const CHECKPOINT_REACH = 200;

const padded = (version: number): string => String(version).padStart(VERSION_DIGITS, '0');

function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): Value[] {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  list.push(value);
  return list;
}

/** Lists the files of the versions from `first` to `last`. */
export async function listLog(store: TableStore, root: string, first = 0, last = Number.MAX_VALUE): Promise<Log> {
  const log: Log = { commits: new Map(), checkpoints: new Map(), compactions: new Map(), latest: -1 };
  const parts = new Map<string, LogFile[]>();
  let files = 0;

  /** Gives the version that the file proves to exist, if it does. */
  function note(version: number, ending: string, file: LogFile): number | undefined {
    if (ending === 'json') {
      log.commits.set(version, file);
      return version;
    }
    // A writer that failed may leave an empty checkpoint.
    if (file.size === 0) return undefined;
    const end = Number(COMPACTION.exec(ending)?.[1]);
    if (end >= version && Number.isSafeInteger(end)) {
      append(log.compactions, version, { last: end, file });
      return end;
    }
    const [, part = 0, count = 0] = CHECKPOINT_PART.exec(ending)?.map(Number) ?? [];
    const found = part >= 1 && part <= count ? append(parts, `${version} ${count}`, file) : undefined;
    if (found ? found.length < count : !WHOLE_CHECKPOINT.test(ending)) return undefined;
    log.checkpoints.set(version, found ?? [file]);
    return version;
  }

  const folder = store.locate(root + LOG_FOLDER);
  const startAfter = first > 0 ? folder.key + padded(first) : undefined;
  for await (const { objects } of store.store.list(folder, {
    shallow: true,
    startAfter,
    signal: store.context.signal,
  })) {
    for (const { key, size, etag, lastModified } of objects) {
      const name = key.slice(folder.key.length);
      const [, digits, ending] = VERSIONED.exec(name) ?? [];
      const version = Number(digits);
      if (ending === undefined || ending === 'crc' || !Number.isSafeInteger(version)) continue;
      // The names are in the order of their versions.
      if (version > last && log.latest >= last) return log;
      if (++files > LIMITS.files) throw pastLimit(`the number of files in ${root}${LOG_FOLDER}`, String(LIMITS.files));
      const file = { path: root + LOG_FOLDER + name, size, etag, modified: lastModified };
      log.latest = Math.max(log.latest, note(version, ending, file) ?? -1);
    }
  }
  return log;
}

/** The version that `_last_checkpoint` names. It only shortens the listing, so one that cannot be used counts as 0. */
async function hintedVersion(store: TableStore, root: string): Promise<number> {
  const { signal } = store.context;
  try {
    const object = await store.store.find(store.locate(`${root}${LOG_FOLDER}_last_checkpoint`), signal);
    if (!object || object.size > MB) return 0;
    const version = JSON.parse(String(await store.store.read(object, signal)))?.version;
    return Number.isSafeInteger(version) ? version : 0;
  } catch (error) {
    // A writer may replace it while it is read.
    const wasReplaced = error instanceof S3FileError && error.sqlstate === SQLSTATE.serializationFailure;
    if (wasReplaced || error instanceof SyntaxError) return 0;
    throw error;
  }
}

/** -1 if there is no checkpoint at or before `version`. */
function checkpointFor(log: Log, version: number): number {
  let newest = -1;
  for (const each of log.checkpoints.keys()) if (each <= version) newest = Math.max(newest, each);
  return newest;
}

/** Lists as much of the log as `version` needs, or by default the latest one. */
export async function listLogFor(store: TableStore, root: string, version?: number): Promise<Log> {
  const first = version === undefined ? await hintedVersion(store, root) : version - CHECKPOINT_REACH;
  if (first > 0) {
    const log = await listLog(store, root, first, version);
    if (checkpointFor(log, version ?? log.latest) >= 0) return log;
  }
  return listLog(store, root, 0, version);
}

export function requireTable({ latest }: Log, root: string): void {
  if (latest >= 0) return;
  const message = `${root} is not a Delta table: there is no commit in ${root}${LOG_FOLDER}`;
  throw new S3FileError(SQLSTATE.undefinedFile, message, { hint: 'Give the folder that has _delta_log in it.' });
}

export function missingCommit(root: string, missing: number, what: string): S3FileError {
  return new S3FileError(
    SQLSTATE.undefinedFile,
    `cannot read ${what} of ${root}: version ${missing} is missing from its log`,
    {
      detail: `There is no ${root}${LOG_FOLDER}${padded(missing)}.json, and no checkpoint that takes its place.`,
      hint: 'If old commits were cleaned up, read a newer version. If the table was copied, copy all of its log.',
    },
  );
}

export function segmentOf(log: Log, root: string, version: number): Segment {
  requireTable(log, root);
  if (version > log.latest) {
    const message = `the Delta table ${root} has no version ${version}`;
    throw new S3FileError(SQLSTATE.invalidParameter, message, { hint: `Its latest version is ${log.latest}.` });
  }
  const start = checkpointFor(log, version);
  const changes: LogFile[] = [];
  for (let next = start + 1; next <= version; next++) {
    const usable = log.compactions.get(next)?.filter(({ last }) => last <= version);
    const compaction = usable?.sort((a, b) => b.last - a.last)[0];
    const file = compaction?.file ?? log.commits.get(next);
    if (!file) throw missingCommit(root, next, `version ${version}`);
    if (file.size === 0) throw damaged(file.path, 'it is empty');
    changes.push(file);
    next = compaction?.last ?? next;
  }
  return { version, changes: changes.reverse(), checkpoint: log.checkpoints.get(start) ?? [] };
}
