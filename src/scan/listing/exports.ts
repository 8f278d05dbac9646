/**
 * Lets a listing see each export whole or not at all. src/unload/destination.ts is the writer's side.
 *
 * All files of an export have its id in their names. They count while the folder's manifest names that id, and the
 * writer deletes none of them until it names another. So a page is whole if it was listed between two looks at the
 * manifest that agree. Files with neither a manifest nor the mark of an unfinished export are copies, and count too.
 */
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB } from '../../limits.js';
import { type Location, pathOf, type StoredObject } from '../../store/location.js';
import { readBytes } from '../../store/range.js';
import type { Store } from '../../store/store.js';
import { exportIdOf, firstExportIdIn, MANIFEST, unfinishedMark } from '../../unload/names.js';
import { folderOf, isPartitionFolder, parentOf } from './keys.js';
import { ifVisible } from './visible.js';

const MANIFEST_HEAD_BYTES = 4 * KB;
const LOOKS_AT_ONCE = 16;

/** By store and ETag. */
const manifests = new LRUCache<string, { id: string | undefined }>({ max: 10_000 });

/** The folders that the file's export may have been written to: its own, and those above its partitions. */
function rootsOf(key: string): string[] {
  const roots = [folderOf(key)];
  for (let folder = folderOf(key); isPartitionFolder(folder); folder = parentOf(folder)) roots.push(parentOf(folder));
  return roots;
}

function nameOfExport(key: string): string | undefined {
  const id = exportIdOf(key);
  return id && `${rootsOf(key).at(-1)}${id}`;
}

export class Exports {
  /** Whether each export counts, with one of its files. Only those of the current page and the one before are kept. */
  #known = new Map<string, { file: Location; counts: boolean }>();

  constructor(
    readonly store: Store,
    readonly signal: AbortSignal,
  ) {}

  #find(location: Location): Promise<StoredObject | undefined> {
    return ifVisible(this.store.find(location, this.signal));
  }

  /** The id that the folder's manifest names, '' if it names no file, or `undefined` if no export wrote one. */
  async #currentId({ bucket }: Location, root: string): Promise<string | undefined> {
    const manifest = await this.#find({ bucket, key: root + MANIFEST });
    if (!manifest) return undefined;
    const key = `${this.store.id} ${pathOf(manifest)} ${manifest.etag}`;
    const end = Math.min(manifest.size, MANIFEST_HEAD_BYTES);
    const known = manifests.get(key) ?? {
      id: firstExportIdIn(String(await readBytes(this.store.source(manifest, this.signal), 0, end))),
    };
    manifests.set(key, known);
    return known.id;
  }

  async #counts(file: Location): Promise<boolean> {
    const id = exportIdOf(file.key) ?? '';
    const roots = rootsOf(file.key);
    const current = await Promise.all(roots.map((root) => this.#currentId(file, root)));
    if (current.some((each) => each !== undefined)) return current.includes(id);
    const marks = await Promise.all(roots.map((root) => this.#find({ ...file, key: root + unfinishedMark(id) })));
    return marks.every((mark) => mark === undefined);
  }

  /** Looks up the exports that these files belong to. True if one is new, so that the page must be listed again. */
  async learn(files: Location[]): Promise<boolean> {
    const unknown = new Map<string, Location>();
    for (const file of files) {
      const name = nameOfExport(file.key);
      if (name !== undefined && !this.#known.has(name)) unknown.set(name, file);
    }
    await pLimit(LOOKS_AT_ONCE).map(unknown, async ([name, file]) => {
      this.#known.set(name, { file, counts: await this.#counts(file) });
    });
    return unknown.size > 0;
  }

  /** Call once a page has been listed, and at the listing's end. Gives the files that count. */
  async confirm<T extends Location>(files: T[]): Promise<T[]> {
    if (this.#known.size === 0) return files;
    await pLimit(LOOKS_AT_ONCE).map(this.#known.values(), async ({ file, counts }) => {
      if ((await this.#counts(file)) === counts) return;
      const folder = pathOf({ ...file, key: rootsOf(file.key).at(-1) ?? '' });
      throw new S3FileError(
        SQLSTATE.serializationFailure,
        `the export in ${folder} changed while it was being listed`,
        {
          hint: 'Run the query again.',
        },
      );
    });
    const names = files.map(({ key }) => nameOfExport(key));
    const counted = files.filter((_, index) => this.#known.get(names[index] ?? '')?.counts ?? true);
    const present = new Set(names);
    this.#known = new Map([...this.#known].filter(([name]) => present.has(name)));
    return counted;
  }
}
