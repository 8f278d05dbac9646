/** Tells by its bytes whether an object is a bundle, and lists its members. */
import { KB } from '../../limits.js';
import { copies, inMemory, type ObjectBytes } from '../bytes.js';
import { DamagedArchive, damagedError } from '../compression/damage.js';
import { type Compression, sniffCompression, unpack } from '../compression/unpack.js';
import { openZip, type ZipEntry } from '../compression/zip.js';
import { formatOfZip } from '../sniff.js';
import { Lookahead, storedBytes } from '../stream/feed.js';
import { type Contents, type Member, plainName } from './member.js';
import { BLOCK, isTar, listTar, listUnpackedTar } from './tar.js';

const HEAD_BYTES = 16 * KB;
/** An object of up to this size is listed with one request. */
const FETCHED_WHOLE_BYTES = 256 * KB;

/** bsdtar, the tar of macOS, fills what it writes to a pipe up to a multiple of this, after compressing it. */
const RECORD_BYTES = 20 * BLOCK;

const memberOf = (entry: ZipEntry): Member => ({
  name: plainName(entry.name),
  size: entry.size,
  place: { kind: 'zip', entry },
  unreadable: entry.link ? 'a symbolic link' : undefined,
});

function asTar(object: ObjectBytes, listing: Promise<Member[]>): Promise<Member[]> {
  return listing.catch((error: unknown) => {
    throw error instanceof DamagedArchive ? damagedError(object.path, 'tar', error) : error;
  });
}

/** The unpacked bytes, which the caller must read or close. */
async function unpacked(
  object: ObjectBytes,
  firstRequest: number,
): Promise<{ bytes: Lookahead<Uint8Array>; compression?: Compression }> {
  const stored = new Lookahead(storedBytes(object, 0, firstRequest));
  const { bytes: head } = await stored.peek(BLOCK);
  // A tar starts with a member's name, which could look like any magic number.
  const compression = isTar(head) ? undefined : sniffCompression(head, object.path);
  if (!compression || compression === 'zip') return { bytes: stored, compression };
  const isPadding = async (start: number): Promise<boolean> =>
    object.size - start < RECORD_BYTES && (await object.slice(start, object.size)).every((byte) => byte === 0);
  return { bytes: new Lookahead(unpack(compression, copies(stored), object, isPadding)), compression };
}

export async function contentsOf(remote: ObjectBytes): Promise<Contents> {
  const object = remote.size <= FETCHED_WHOLE_BYTES ? inMemory(remote, await remote.slice(0, remote.size)) : remote;
  const { bytes, compression } = await unpacked(object, HEAD_BYTES);
  const { bytes: head } = await bytes.peek(BLOCK).finally(() => bytes.close());
  if (compression === 'zip') {
    const { entries } = await openZip(object);
    const format = formatOfZip(entries);
    return format ? { kind: 'document', format } : { kind: 'zip', members: entries.map(memberOf) };
  }
  if (!isTar(head)) return { kind: 'other' };
  return compression ? { kind: 'compressed tar' } : { kind: 'tar', members: await asTar(object, listTar(object)) };
}

/** Lists a compressed tar in one pass, during which `keep` may copy its unpacked bytes. */
export async function unpackTar(
  object: ObjectBytes,
  keep: (chunks: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>,
): Promise<Member[]> {
  const { bytes } = await unpacked(object, object.size);
  return asTar(object, listUnpackedTar(keep(bytes), object));
}
