/** A worker's tasks with bundles. It loads this when it meets the first. */
import { posix } from 'node:path';
import { contentsOf, unpackTar } from '../formats/bundle/contents.js';
import { type Member, tooLargeToUnpack } from '../formats/bundle/member.js';
import { memberBytes, unzipMember } from '../formats/bundle/member-bytes.js';
import type { ObjectBytes } from '../formats/bytes.js';
import { isExported } from '../formats/exported.js';
import { LIMITS } from '../limits.js';
import { pathOf, type StoredObject } from '../store/location.js';
import { isMember, type MemberFile } from './messages.js';
import { copiedTo, temporaryBytes } from './temporary-file.js';

export { contentsOf };

/** Fills the file with a compressed tar, whose members it gives, or with one member of a zip. */
export async function unpackInto(file: string, object: StoredObject, bundle: ObjectBytes): Promise<Member[]> {
  if (!isMember(object) || object.place.kind !== 'zip')
    return unpackTar(bundle, (chunks) => copiedTo(file, chunks, bundle));
  const path = pathOf(object);
  if (object.size > LIMITS.temporaryBytes) throw tooLargeToUnpack(path);
  for await (const _ of copiedTo(file, unzipMember(bundle, object.place.entry, path), { ...bundle, path }));
  return [];
}

/** `unpacked` asks the main thread for the temporary file. */
export function openMember(
  file: MemberFile,
  bundle: ObjectBytes,
  unpacked: () => Promise<number>,
  signal: AbortSignal,
): ObjectBytes {
  const exported = (): object | undefined => (isExported(posix.basename(file.key)) ? {} : undefined);
  const member = { path: pathOf(file), size: file.size, place: file.place };
  return memberBytes({ ...bundle, exported }, member, async () => temporaryBytes(await unpacked(), signal));
}
