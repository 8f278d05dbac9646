/**
 * Small files that inference has just fetched whole, kept for the scan that follows. With thousands
 * of small files, a query's time goes on requests, and this halves their number.
 */
import { LRUCache } from 'lru-cache';
import { KB, MB } from '../../limits.js';
import { pathOf, type StoredObject } from '../../store/location.js';
import type { Store } from '../../store/store.js';

const LARGEST_BYTES = 64 * KB;
const LEAST_FILES = 500;

const kept = new LRUCache<string, Uint8Array>({
  maxSize: 32 * MB,
  sizeCalculation: (bytes, key) => bytes.length + key.length + 200,
  ttl: 60_000,
});

const keyOf = (store: Store, object: StoredObject): string => `${store.id} ${object.etag} ${pathOf(object)}`;

export const isWorthKeeping = (object: StoredObject, files: number): boolean =>
  files >= LEAST_FILES && object.size <= LARGEST_BYTES;

export function keepPrefetched(store: Store, object: StoredObject, bytes: Uint8Array): void {
  kept.set(keyOf(store, object), bytes);
}

/** Each is used only once, so that the store still checks every statement's access to every file. */
export function takePrefetched(store: Store, object: StoredObject): Uint8Array | undefined {
  if (kept.size === 0) return undefined;
  const bytes = kept.get(keyOf(store, object));
  kept.delete(keyOf(store, object));
  return bytes;
}
