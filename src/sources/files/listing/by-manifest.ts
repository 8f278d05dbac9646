/** The files that `manifest => true` stands for: those of one manifest, or of the current ones in a report's folder. */
import pLimit from 'p-limit';
import { badArgument, S3FileError, SQLSTATE } from '../../../errors.js';
import { withSameNames } from '../../../formats/reports/schema.js';
import { isFolderKey } from '../../../store/keys.js';
import { type Location, pathOf, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { folderGlob, isGlob, parseGlob } from './glob.js';
import type { InputFile } from './input.js';
import { readManifest } from './manifest.js';
import { CurrentManifests } from './report-folders.js';
import { walk } from './walk.js';

const MANIFESTS_AT_ONCE = 4;

interface Choice {
  version_id?: string;
  allow_empty: boolean;
}

async function filesOfReport(store: Store, at: Location, choice: Choice, signal: AbortSignal): Promise<InputFile[]> {
  if (choice.version_id) throw badArgument('version_id needs the path of one object');
  const { bucket, key } = at;
  const current = new CurrentManifests(pathOf(at));
  const globs = isGlob(key) ? parseGlob(key) : [folderGlob(key)];
  for await (const files of walk({ store, bucket, globs, signal }, current.mayHoldMore))
    for (const file of files) current.add(file);
  const { manifests, isInventory, root } = current;
  if (manifests.length === 0 && !choice.allow_empty) {
    throw new S3FileError(SQLSTATE.undefinedFile, `${pathOf(at)} holds no current manifest of a report`, {
      hint: "Give the path of one manifest, the folder of an inventory's configuration, or the folder with a cost report's name.",
    });
  }
  const lists = await pLimit(MANIFESTS_AT_ONCE).map(manifests, (manifest) => readManifest(store, manifest, signal));
  const files = lists.flat();
  if (!isInventory) {
    const schemas = withSameNames(files.flatMap(({ schema }) => schema ?? []));
    return files.map((file) => ({ ...file, schema: file.schema && schemas.get(file.schema) }));
  }
  // Each delivery has a manifest of its own, but to a caller who asks for the latest they are versions of one thing.
  const path = pathOf({ bucket, key: root });
  return files.map((file) => ({ ...file, knownAs: file.knownAs && { ...file.knownAs, path } }));
}

export async function filesByManifest(
  store: Store,
  location: Location,
  choice: Choice,
  signal: AbortSignal,
): Promise<{ files: InputFile[]; manifest?: StoredObject }> {
  const { key } = location;
  if (isFolderKey(key) || (isGlob(key) && !(await store.find(location, signal))))
    return { files: await filesOfReport(store, location, choice, signal) };
  const manifest = await store.pin(location, choice.version_id, signal);
  return { files: await readManifest(store, manifest, signal), manifest };
}
