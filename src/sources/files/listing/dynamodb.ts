/**
 * The files of one DynamoDB export, by its manifest. DynamoDB writes that last, so it proves that the export has
 * ended. It also tells an incremental export's files from the others in the folder that they share.
 */
import { z } from 'zod';
import { pacer } from '../../../engine/pace.js';
import { badArgument, S3FileError, SQLSTATE } from '../../../errors.js';
import { folderOf, isFolderKey, parentOf } from '../../../store/keys.js';
import { type Location, pathOf, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { ifVisible } from './visible.js';

const ROOT = 'AWSDynamoDB/';
const MANIFEST = 'manifest-files.json';
const LONGEST_LINE = 4096;

const entry = z.object({ itemCount: z.number(), dataFileS3Key: z.string() });

export const isExportManifest = ({ key }: Location): boolean => key === folderOf(key) + MANIFEST;

/** The keys in a manifest start from the bucket's root. They are taken relative to it instead, so that a copy can be read. */
export async function exportEntries(
  text: Buffer,
  manifest: Location,
  signal: AbortSignal,
): Promise<{ url: string; meta: { record_count: number } }[]> {
  const folder = folderOf(manifest.key);
  const pace = pacer(signal);
  const entries = [];
  for (const [line] of text.toString().matchAll(/\S.*/g)) {
    let parsed: z.infer<typeof entry>;
    try {
      parsed = entry.parse(JSON.parse(line.slice(0, LONGEST_LINE)));
    } catch {
      throw new S3FileError(SQLSTATE.badFileFormat, `${pathOf(manifest)} is not the manifest of a DynamoDB export`, {
        detail: `Its entry ${entries.length + 1} is not a JSON object with itemCount and dataFileS3Key.`,
      });
    }
    const { itemCount, dataFileS3Key: key } = parsed;
    const home = folderOf(key).endsWith(`${ROOT}data/`) ? parentOf(folder) : folder;
    const url = pathOf({ bucket: manifest.bucket, key: `${home}data/${key.slice(folderOf(key).length)}` });
    entries.push({ url, meta: { record_count: itemCount } });
    await pace();
  }
  return entries;
}

const severalExports = (path: Location, example: string): S3FileError =>
  badArgument(
    `${pathOf(path)} holds several DynamoDB exports, which may repeat each other's items`,
    `Give the folder of one, such as ${pathOf({ ...path, key: example })}. To read them all the same, use a glob.`,
  );

/** A check for the listing of a folder, in which exports may lie at any depth. Incremental ones repeat nothing. */
export function oneExportIn(path: Location): (files: Location[]) => void {
  let only: string | undefined;
  return (files) => {
    for (const { key } of files) {
      const [, folder] = /^(.*\/)data\/[^/]+$/s.exec(key) ?? [];
      if (folder === undefined || folder.endsWith(ROOT)) continue;
      only ??= folder;
      if (folder !== only) throw severalExports(path, folder);
    }
  };
}

/** The folder itself, unless it lies just above the exports. It must then hold only one. */
async function exportFolder(store: Store, path: Location, signal: AbortSignal): Promise<string> {
  const root = { ...path, key: path.key.endsWith(ROOT) ? path.key : path.key + ROOT };
  const page = await ifVisible(store.list(root, { shallow: true, signal }).next());
  const folders = page?.done === false ? page.value.folders : [];
  const [only = path.key, another] = folders.filter((folder) => folder !== `${root.key}data/`);
  if (another === undefined) return only;
  throw severalExports(path, another);
}

/** Undefined if the path stands for data files, which are then read as they lie. */
export async function exportManifest(
  store: Store,
  path: Location,
  signal: AbortSignal,
): Promise<StoredObject | undefined> {
  const isManifest = /(^|\/)manifest-(files|summary)\.json$/.test(path.key);
  if (!isManifest && (!isFolderKey(path.key) || /(^|\/)data\/$/.test(path.key))) return undefined;
  const folder = isManifest ? folderOf(path.key) : await exportFolder(store, path, signal);
  const manifest = await store.find({ ...path, key: folder + MANIFEST }, signal);
  if (manifest || !(await store.find({ ...path, key: `${folder}_started` }, signal))) return manifest;
  throw new S3FileError(
    SQLSTATE.objectNotReady,
    `the DynamoDB export in ${pathOf({ ...path, key: folder })} has not finished`,
    {
      detail: `It has no ${MANIFEST} yet.`,
      hint: 'Wait for it to finish. If it has failed, export the table again.',
    },
  );
}
