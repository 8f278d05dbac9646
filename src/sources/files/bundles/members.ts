/** Chooses among a bundle's members by the rules for a folder, and makes files of them. */
import type { MemberFile } from '../../../engine/messages.js';
import { pacer } from '../../../engine/pace.js';
import { quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import type { Member } from '../../../formats/bundle/member.js';
import { GB, LIMITS } from '../../../limits.js';
import { compareKeys, pathOf, type StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import type { Glob } from '../listing/glob.js';
import { LakeTables } from '../listing/lake-tables.js';

function fileOf(bundle: StoredObject, { name, size, place, unreadable }: Member): MemberFile {
  if (Buffer.byteLength(name) > LIMITS.pathBytes) {
    const message = `${pathOf(bundle)}: the name ${quoted(name)} is longer than the limit of ${LIMITS.pathBytes} bytes`;
    throw new S3FileError(SQLSTATE.limitExceeded, message);
  }
  const { bucket, key, etag, versionId } = bundle;
  const file = { bucket, key: `${key}/${name}`, size, etag, versionId, bundle, place };
  if (!unreadable) return file;
  throw new S3FileError(SQLSTATE.badFileFormat, `${pathOf(file)} is ${unreadable}, which cannot be read`, {
    hint: 'Leave it out with member, or pack it as an ordinary file.',
  });
}

/** The members that the globs select, in the order of their names. */
export async function filesOf(
  store: Store,
  bundle: StoredObject,
  members: Member[],
  globs: Glob[],
  signal: AbortSignal,
): Promise<MemberFile[]> {
  const pace = pacer(signal);
  const keys: string[] = [];
  const files: MemberFile[] = [];
  for (const member of members) {
    const { name } = member;
    keys.push(`${bundle.key}/${name}`);
    if (globs.some((glob) => glob.selects(name))) files.push(fileOf(bundle, member));
    await pace();
  }
  new LakeTables(store, bundle.bucket, signal).refuseAmong(files, keys);
  files.sort((a, b) => compareKeys(a.key, b.key));
  const repeated = files.find(({ key }, index) => key === files[index + 1]?.key);
  if (repeated) {
    throw new S3FileError(SQLSTATE.badFileFormat, `${pathOf(repeated)} is in its bundle twice`, {
      hint: 'Pack the files again, with a name of its own for each.',
    });
  }
  if (files.reduce((sum, { size }) => sum + size, 0) <= LIMITS.bundleBytes) return files;
  throw new S3FileError(
    SQLSTATE.limitExceeded,
    `the members of ${pathOf(bundle)} unpack to more than the limit of ${LIMITS.bundleBytes / GB} GB`,
    { hint: 'Choose fewer of them with member.' },
  );
}
