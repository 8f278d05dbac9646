/**
 * A cost report may be set to overwrite its files. AWS writes them one by one and the manifest last, and the manifest
 * holds no sizes or versions. So only a file's time can show that it belongs to a later delivery than the manifest.
 */
import { S3FileError, SQLSTATE } from '../../../errors.js';
import { pathOf, type StoredObject } from '../../../store/location.js';
import { isInVersionFolder } from './report-folders.js';

/** Deliveries come hours apart. A shorter lead is that of a copy which began with the manifest. */
const GRACE_MS = 15 * 60_000;

export function refuseOverwritten(manifest: StoredObject, files: StoredObject[]): void {
  const latest = (manifest.lastModified?.getTime() ?? Number.POSITIVE_INFINITY) + GRACE_MS;
  const newer = files.find(
    ({ key, lastModified }) => (lastModified?.getTime() ?? 0) > latest && !isInVersionFolder(key),
  );
  if (!newer) return;
  throw new S3FileError(SQLSTATE.objectNotReady, `${pathOf(newer)} is newer than its manifest, ${pathOf(manifest)}`, {
    detail: 'AWS overwrites the files of this report before the manifest, so a delivery is under way or has failed.',
    hint: 'Try again when it has ended. If you copied or changed the files yourself, upload the manifest again.',
  });
}
