/**
 * Reads the actions of a series of log files, some at a time. Small files are fetched ahead, and kept for a while,
 * since one statement reads the log to find the columns, to estimate and to scan.
 */
import { LRUCache } from 'lru-cache';
import { memory } from '../../engine/budget.js';
import { pacer } from '../../engine/pace.js';
import type { Projection } from '../../formats/parquet/records.js';
import { MB } from '../../limits.js';
import type { TableStore } from '../lake/store.js';
import type { Action } from './actions.js';
import { jsonActions } from './json-actions.js';
import type { LogFile } from './listing.js';
import { parquetActions } from './parquet-actions.js';

const FILES_AHEAD = 16;
const BYTES_AHEAD = 4 * MB;
const MOST_KEPT_BYTES = 16 * MB;
/** Roughly what an action takes in memory, apart from its long texts. */
const ACTION_BYTES = 400;

/** The keys hold the credentials' id and the ETag that the store has just given. */
const kept = new LRUCache<string, Action[][]>({ maxSize: 2 * MOST_KEPT_BYTES, ttl: 60_000, ttlAutopurge: true });

function bytesOf({ add, remove, metaData, infoLine }: Action): number {
  const file = add ?? remove;
  const texts = [
    file?.path,
    file?.deletionVector?.pathOrInlineDv,
    add?.stats,
    infoLine,
    metaData?.schemaString,
    ...Object.values(add?.partitionValues ?? metaData?.configuration ?? {}),
  ];
  return texts.reduce((sum: number, text) => sum + (typeof text === 'string' ? text.length : 0), ACTION_BYTES);
}

async function* actionsOf(store: TableStore, file: LogFile, projection: Projection): AsyncGenerator<Action[]> {
  // A sidecar is Parquet, whatever it is called.
  const isJson = file.etag !== undefined && file.path.endsWith('.json');
  // A small JSON file is read whole, so that one request serves every purpose.
  const withFiles = 'add' in projection || file.size <= MOST_KEPT_BYTES / 2;
  const etag = file.etag ?? (await store.pin(file.path)).etag;
  const key = JSON.stringify([store.store.id, file.path, etag, isJson ? withFiles : projection]);
  const known = kept.get(key);
  if (known) return yield* known;

  let pages: Action[][] | undefined = [];
  let size = 0;
  try {
    for await (const page of isJson ? jsonActions(store, file, withFiles) : parquetActions(store, file, projection)) {
      const bytes = pages ? page.reduce((sum, action) => sum + bytesOf(action), 0) : 0;
      if (size + bytes > MOST_KEPT_BYTES || bytes > memory.free) pages = undefined;
      const more = pages ? bytes : -size;
      size += more;
      memory.charge(more);
      pages?.push(page);
      yield page;
    }
  } finally {
    memory.charge(-size);
  }
  if (pages) kept.set(key, pages, { size: size + key.length });
}

export interface Page {
  file: LogFile;
  actions: Action[];
}

/** Yields the files' actions in order. There are those that `projection` names, and from JSON perhaps others. */
export async function* readLog(store: TableStore, files: LogFile[], projection: Projection): AsyncGenerator<Page> {
  const started: { file: LogFile; pages: AsyncGenerator<Action[]>; first: Promise<IteratorResult<Action[]>> }[] = [];
  const unstarted = files.values();
  let waiting = unstarted.next().value;
  const hasRoomFor = ({ size }: LogFile): boolean =>
    started.length === 0 ||
    (started.length < FILES_AHEAD && started.reduce((sum, { file }) => sum + file.size, size) <= BYTES_AHEAD);
  const pace = pacer(store.context.signal);
  try {
    for (;;) {
      for (; waiting && hasRoomFor(waiting); waiting = unstarted.next().value) {
        const pages = actionsOf(store, waiting, projection);
        const first = pages.next();
        // A failure is reported when its file's turn comes.
        first.catch(() => {});
        started.push({ file: waiting, pages, first });
      }
      if (!started[0]) return;
      const { file, pages, first } = started[0];
      for (let next = await first; !next.done; next = await pages.next()) {
        yield { file, actions: next.value };
        await pace();
      }
      started.shift();
    }
  } finally {
    await Promise.allSettled(started.map(({ pages }) => pages.return(undefined)));
  }
}
