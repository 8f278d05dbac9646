/** Finds the end of a listing that is too long to read. New columns mostly come with the newest folder. */
import type { Listing } from '../../store/list.js';
import type { StoredObject } from '../../store/location.js';
import { exportIdOf } from '../../unload/names.js';
import { isFolderMarker } from './keys.js';
import type { Walk } from './walk.js';

const MAX_PAGES = 8;

/** Some files of the last folder, if a few requests reach it. An export's are left out, since it may be unfinished. */
export async function lastFiles({ store, bucket, globs, signal }: Walk): Promise<StoredObject[]> {
  const isWanted = ({ key }: StoredObject): boolean =>
    !isFolderMarker(key) && !exportIdOf(key) && globs.some((glob) => glob.selects(key));
  let key = globs
    .map(({ prefix }) => prefix)
    .sort()
    .at(-1);
  let files: Listing['objects'] = [];
  for (let pages = 0; key !== undefined && pages < MAX_PAGES; ) {
    let lastFolder: string | undefined;
    for await (const { objects, folders } of store.list({ bucket, key }, { shallow: true, signal })) {
      lastFolder = folders.findLast((folder) => globs.some((glob) => glob.mayMatchBelow(folder))) ?? lastFolder;
      if (objects.some(isWanted)) files = objects.filter(isWanted);
      if (++pages === MAX_PAGES) break;
    }
    key = lastFolder;
  }
  return files;
}
