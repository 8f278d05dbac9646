/**
 * Small files that inference has just fetched whole, kept for the scan that follows. With thousands
 * of small files, a query's time goes on requests, and this halves their number.
 *
 * A load into a table looks at every file first, and perhaps more than once. It names itself as their holder, and they
 * are kept for it alone until it lets them go.
 */
import { LRUCache } from 'lru-cache';
import { KB, MB } from '../../limits.js';
import { pathOf, type StoredObject } from '../../store/location.js';
import type { Store } from '../../store/store.js';

const LARGEST_BYTES = 64 * KB;
const LEAST_FILES = 500;
/** As HELD_FILE_BYTES in fdw/ingest_load.c. */
const LARGEST_HELD_BYTES = MB;

interface Keeper {
  store: Store;
  holder?: string;
}

const kept = new LRUCache<string, Uint8Array>({
  maxSize: 32 * MB,
  sizeCalculation: (bytes, key) => bytes.length + key.length + 200,
  ttl: 60_000,
});

const keyOf = ({ store, holder = '' }: Keeper, object: StoredObject): string =>
  `${store.id} ${holder} ${object.etag} ${pathOf(object)}`;

export const isWorthKeeping = (object: StoredObject, files: number): boolean =>
  files >= LEAST_FILES && object.size <= LARGEST_BYTES;

export const isWorthHolding = ({ holder }: Keeper, object: StoredObject): boolean =>
  holder !== undefined && object.size <= LARGEST_HELD_BYTES;

export function keepPrefetched(keeper: Keeper, object: StoredObject, bytes: Uint8Array): void {
  kept.set(keyOf(keeper, object), bytes);
}

export function heldBytes(keeper: Keeper, object: StoredObject): Uint8Array | undefined {
  return keeper.holder === undefined ? undefined : kept.get(keyOf(keeper, object));
}

export function letGo(keeper: Keeper, object: StoredObject): void {
  kept.delete(keyOf(keeper, object));
}

/** With no holder, each is used only once, so that the store still checks every statement's access to every file. */
export function takePrefetched(keeper: Keeper, object: StoredObject): Uint8Array | undefined {
  if (kept.size === 0) return undefined;
  const bytes = kept.get(keyOf(keeper, object));
  if (keeper.holder === undefined) letGo(keeper, object);
  return bytes;
}
