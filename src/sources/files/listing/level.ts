/** One level of a folder: its files and its folders, as a person would browse them. */

import { folderOf, isFolderMarker } from '../../../store/keys.js';
import { compareKeys, type Location, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { isHidden } from './glob.js';

/** A folder has a key that ends with a slash, and nothing else. */
export type Entry = Location & Partial<StoredObject>;

/** The entries whose keys start with the prefix's, in order. Hidden names are left out unless `all`. */
export async function* levelOf(
  store: Store,
  prefix: Location,
  signal: AbortSignal,
  all = false,
): AsyncGenerator<Entry[]> {
  const start = folderOf(prefix.key).length;
  for await (const { objects, folders } of store.list(prefix, { shallow: true, signal })) {
    const entries = [
      ...objects.filter(({ key }) => !isFolderMarker(key)),
      ...folders.map((key) => ({ ...prefix, key })),
    ];
    yield entries.filter(({ key }) => all || !isHidden(key.slice(start))).sort((a, b) => compareKeys(a.key, b.key));
  }
}
