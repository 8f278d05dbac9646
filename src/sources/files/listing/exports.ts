/**
 * Lets a listing see each export whole or not at all. src/export/destination.ts is the writer's side.
 *
 * All files of an export have its id in their names. They count while the folder's manifest names that id, and the
 * writer deletes none of them until it names another. So a page is whole if it was listed between two reads of the
 * manifest that agree. Files with neither a manifest nor the mark of an unfinished export are copies, and count too.
 */
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { exportIdOf, firstExportIdIn, MANIFEST, unfinishedMark } from '../../../formats/exported.js';
import { KB } from '../../../limits.js';
import { folderOf, isPartitionFolder, parentOf } from '../../../store/keys.js';
import type { Listing } from '../../../store/list.js';
import { bareEtag, type Location, pathOf, type StoredObject } from '../../../store/location.js';
import { readBytes } from '../../../store/range.js';
import type { Store } from '../../../store/store.js';
import { ifVisible } from './visible.js';

const MANIFEST_HEAD_BYTES = 4 * KB;
const CHECKS_AT_ONCE = 16;
/** For more exports than this, a page that shows their manifests is cheaper than a request for each. */
const FEW_EXPORTS = 4;

/** By store and ETag. */
const manifests = new LRUCache<string, { id: string | undefined }>({ max: 10_000 });

/** The folders that the file's export may have been written to: its own, and those above its partitions. */
function rootsOf(key: string): string[] {
  const roots = [folderOf(key)];
  for (let folder = folderOf(key); isPartitionFolder(folder); folder = parentOf(folder)) roots.push(parentOf(folder));
  return roots;
}

const outermostRoot = (key: string): string => rootsOf(key).at(-1) ?? '';

function nameOfExport(key: string): string | undefined {
  const id = exportIdOf(key);
  return id && outermostRoot(key) + id;
}

/** Reads the manifests as they are at one time. It fetches each once, and sends no HEAD for one that the page lists. */
class ManifestCheck {
  readonly #listed: Map<string, StoredObject>;
  readonly #ids = new Map<string, Promise<string | undefined>>();

  constructor(
    readonly store: Store,
    readonly signal: AbortSignal,
    page?: Listing,
  ) {
    this.#listed = new Map(page?.objects.map((object) => [object.key, object]));
  }

  #find(location: Location): Promise<StoredObject | undefined> {
    return ifVisible(this.store.find(location, this.signal));
  }

  /** The id that the manifest names, '' if it names no file, or `undefined` if no export wrote one. */
  async #idIn(location: Location): Promise<string | undefined> {
    const manifest = this.#listed.get(location.key) ?? (await this.#find(location));
    if (!manifest) return undefined;
    const key = `${this.store.id} ${pathOf(manifest)} ${bareEtag(manifest.etag)}`;
    const known = manifests.get(key);
    if (known) return known.id;
    const end = Math.min(manifest.size, MANIFEST_HEAD_BYTES);
    const head = await ifVisible(readBytes(this.store.access(manifest, this.signal), 0, end));
    const id = head && firstExportIdIn(String(head));
    if (head) manifests.set(key, { id });
    return id;
  }

  #currentId(bucket: string, root: string): Promise<string | undefined> {
    const id = this.#ids.get(root) ?? this.#idIn({ bucket, key: root + MANIFEST });
    this.#ids.set(root, id);
    return id;
  }

  async counts({ bucket, key }: Location): Promise<boolean> {
    const id = exportIdOf(key) ?? '';
    const roots = rootsOf(key);
    const current = await Promise.all(roots.map((root) => this.#currentId(bucket, root)));
    if (current.some((each) => each !== undefined)) return current.includes(id);
    const marks = await Promise.all(roots.map((root) => this.#find({ bucket, key: root + unfinishedMark(id) })));
    return marks.every((mark) => mark === undefined);
  }
}

export class Exports {
  /** Whether each export counts, with one of its files. It is forgotten once the listing has left it behind. */
  #known = new Map<string, { file: Location; counts: boolean }>();

  constructor(
    readonly store: Store,
    readonly signal: AbortSignal,
  ) {}

  get anyKnown(): boolean {
    return this.#known.size > 0;
  }

  /** Looks up the exports that these files of the page belong to. True if one is new: the page must be listed again. */
  async learn(files: Location[], page: Listing): Promise<boolean> {
    const unknown = new Map<string, Location>();
    for (const file of files) {
      const name = nameOfExport(file.key);
      if (name !== undefined && !this.#known.has(name)) unknown.set(name, file);
    }
    if (unknown.size === 0) return false;
    const check = new ManifestCheck(this.store, this.signal, unknown.size > FEW_EXPORTS ? page : undefined);
    await pLimit(CHECKS_AT_ONCE).map(unknown, async ([name, file]) => {
      this.#known.set(name, { file, counts: await check.counts(file) });
    });
    return true;
  }

  /** Call once a page has been listed. Gives the files that count. */
  async confirm<T extends Location>(files: T[], listAgain: () => Promise<Listing | undefined>): Promise<T[]> {
    if (this.#known.size === 0) return files;
    const check = new ManifestCheck(
      this.store,
      this.signal,
      this.#known.size > FEW_EXPORTS ? await listAgain() : undefined,
    );
    await pLimit(CHECKS_AT_ONCE).map(this.#known.values(), async ({ file, counts }) => {
      if ((await check.counts(file)) === counts) return;
      const folder = pathOf({ ...file, key: outermostRoot(file.key) });
      const message = `the export in ${folder} changed while it was being listed`;
      throw new S3FileError(SQLSTATE.serializationFailure, message, { hint: 'Run the query again.' });
    });
    const names = files.map(({ key }) => nameOfExport(key));
    const counted = files.filter((_, index) => this.#known.get(names[index] ?? '')?.counts ?? true);

    // A page with no export's files, such as that of an empty partition, may lie between two that have some.
    const present = new Set(names.filter((name) => name !== undefined));
    const mayGoOn = ({ key }: Location): boolean =>
      present.size === 0 && (files.at(-1)?.key.startsWith(outermostRoot(key)) ?? true);
    this.#known = new Map([...this.#known].filter(([name, { file }]) => present.has(name) || mayGoOn(file)));
    return counted;
  }
}
