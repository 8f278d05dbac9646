/** Lists the files that globs select, in key order, a page at a time and only as far as they are asked for. */
import { pacer } from '../../../engine/pace.js';
import { isFolderMarker } from '../../../store/keys.js';
import type { Listing } from '../../../store/list.js';
import { compareKeys, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { Cursor, type FolderTest, isFull } from './cursor.js';
import { Exports } from './exports.js';
import type { Glob } from './glob.js';
import type { LakeTables } from './lake-tables.js';

export interface Walk {
  store: Store;
  bucket: string;
  globs: Glob[];
  signal: AbortSignal;
  /** Refuses the files of tables. Without it they are listed like any others. */
  tables?: LakeTables;
}

interface Range {
  prefix: string;
  shallow: boolean;
  globs: Glob[];
}

/** Prefixes that do not overlap, in order. */
function rangesOf(globs: Glob[]): Range[] {
  const ranges: Range[] = [];
  for (const glob of globs.toSorted((a, b) => compareKeys(a.prefix, b.prefix))) {
    const last = ranges.at(-1);
    if (last && glob.prefix.startsWith(last.prefix)) {
      last.globs.push(glob);
      last.shallow &&= glob.shallow && !glob.prefix.includes('/', last.prefix.length);
    } else ranges.push({ prefix: glob.prefix, shallow: glob.shallow, globs: [glob] });
  }
  return ranges;
}

export async function selected({ objects }: Listing, globs: Glob[], signal: AbortSignal): Promise<StoredObject[]> {
  const pace = pacer(signal);
  const files: StoredObject[] = [];
  for (const object of objects) {
    if (!isFolderMarker(object.key) && globs.some((glob) => glob.selects(object.key))) files.push(object);
    await pace();
  }
  return files;
}

/** Folders that fail `wanted` are skipped where that saves requests, so some of their files may still be given. */
export async function* walk(
  { store, bucket, globs: all, signal, tables }: Walk,
  wanted: FolderTest = () => true,
): AsyncGenerator<StoredObject[]> {
  const exports = new Exports(store, signal);
  let last: StoredObject | undefined;
  for (const { prefix, shallow, globs } of rangesOf(all)) {
    const cursor = new Cursor(store, { bucket, key: prefix }, shallow, signal);
    for (let page = await cursor.next(); page; page = await cursor.next()) {
      let files = await selected(page, globs, signal);
      while (await exports.learn(files, page)) {
        page = (await cursor.again()) ?? { objects: [], folders: [] };
        files = await selected(page, globs, signal);
      }
      files = await exports.confirm(files, () => cursor.peekAgain());
      await tables?.refuse(files, page, prefix, last);
      last = files.at(-1) ?? last;
      if (files.length > 0) yield files;
      if (isFull(page))
        await cursor.skipUnwanted((folder) => globs.some((glob) => glob.mayMatchBelow(folder)) && wanted(folder));
    }
  }
}
