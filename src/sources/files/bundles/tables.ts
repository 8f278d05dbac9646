/** The tables that IMPORT FOREIGN SCHEMA makes of a bundle that it is given in place of a folder. */
import type { Context } from '../../../engine/events.js';
import { isBundleName } from '../../../formats/bundle/names.js';
import { folderOf, isPartitionFolder } from '../../../store/keys.js';
import { parsePath, pathOf } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { isHidden } from '../listing/glob.js';
import { directoryOf } from './directory.js';

/** The names of the files and the sub-folders in a folder. */
function levelOf(names: string[], folder: string): string[] {
  return [...new Set(names.map((name) => name.slice(0, name.indexOf('/', folder.length) + 1 || undefined)))];
}

/**
 * If the folder's path is really that of a bundle: the bundle's path, and the files and sub-folders at its top. A folder
 * that holds all the rest is passed through, since that is how a folder is usually packed.
 */
export async function topOfBundle(
  store: Store,
  folderPath: string,
  context: Context,
): Promise<{ path: string; folder: string; entries: string[] } | undefined> {
  const location = parsePath(folderPath.replace(/\/$/, ''));
  const bundle = isBundleName(location.key) ? await store.find(location, context.signal) : undefined;
  const directory = bundle && (await directoryOf(store, bundle, false, context));
  if (!directory || !('members' in directory)) return undefined;
  const names = directory.members.map(({ name }) => name).filter((name) => !isHidden(name));
  const top = levelOf(names, '');
  const [only = ''] = top;
  const folder = top.length === 1 && !isPartitionFolder(only) ? folderOf(only) : '';
  return { path: pathOf(location), folder, entries: levelOf(names, folder) };
}
