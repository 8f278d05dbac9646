/** A member of a bundle as an object of its own, so that any format can read it. */
import { MB } from '../../limits.js';
import { inMemory, type ObjectBytes } from '../bytes.js';
import { DamagedArchive, damagedError } from '../compression/damage.js';
import { readEntry, type ZipEntry } from '../compression/zip.js';
import type { Place } from './member.js';

type Ranges = Pick<ObjectBytes, 'slice' | 'stream'>;

/** A zip's member of up to this size is always unpacked whole, so its checksum is known before its first row. */
const SMALL_BYTES = MB;
/** One that is read out of order is unpacked into memory up to this size, and otherwise into a temporary file. */
const IN_MEMORY_BYTES = 6 * MB;

/** `path` is the member's. */
export async function* unzipMember(bundle: ObjectBytes, entry: ZipEntry, path: string): AsyncGenerator<Buffer> {
  try {
    for await (const piece of readEntry(bundle, entry)) yield Buffer.from(piece.buffer, piece.byteOffset, piece.length);
  } catch (error) {
    throw error instanceof DamagedArchive ? damagedError(path, 'a member of a zip', error) : error;
  }
}

/** The bytes of `open()` from `offset` on. It is called at the first read. */
function rangesOf(open: () => Promise<Ranges>, offset: number): Ranges {
  let opened: Promise<Ranges> | undefined;
  const whole = (): Promise<Ranges> => (opened ??= open());
  return {
    slice: async (start, end) => (await whole()).slice(offset + start, offset + end),
    async *stream(start, end) {
      yield* (await whole()).stream(offset + start, offset + end);
    },
  };
}

/** A checksum covers the whole member, so even one that is stored as it is must be read from its start. */
function zipMember(
  own: ObjectBytes,
  bundle: ObjectBytes,
  entry: ZipEntry,
  unpacked: () => Promise<Ranges>,
): ObjectBytes {
  const { path, size } = own;
  const intoMemory = async (): Promise<Ranges> => {
    if (size > SMALL_BYTES) await own.hold?.(entry, size);
    const content = Buffer.allocUnsafe(size);
    let filled = 0;
    for await (const piece of unzipMember(bundle, entry, path)) filled += piece.copy(content, filled);
    return inMemory(own, content);
  };
  const anyOrder = rangesOf(size <= IN_MEMORY_BYTES ? intoMemory : unpacked, 0);
  let streamed = false;
  return {
    ...own,
    slice: anyOrder.slice,
    stream(start, end, orMore) {
      if (size <= SMALL_BYTES || start > 0 || (end < size && !orMore)) return anyOrder.stream(start, end);
      streamed = true;
      return unzipMember(bundle, entry, path);
    },
    sequential: () => streamed || size <= IN_MEMORY_BYTES,
  };
}

/**
 * `unpacked` gives the temporary file that all the tasks share: the whole archive for a compressed tar, and the one
 * member for a zip. It is asked for only if it is needed.
 */
export function memberBytes(
  bundle: ObjectBytes,
  { path, size, place }: { path: string; size: number; place: Place },
  unpacked: () => Promise<Ranges>,
): ObjectBytes {
  const own = { ...bundle, path, size };
  if (place.kind === 'zip') return zipMember(own, bundle, place.entry, unpacked);
  if (place.kind === 'compressed tar') return { ...own, ...rangesOf(unpacked, place.offset), sequential: () => false };
  return { ...own, ...rangesOf(async () => bundle, place.offset) };
}
