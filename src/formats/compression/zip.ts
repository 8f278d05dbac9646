/** Reads the files of a zip archive by range. Each is streamed, and checked against its size and its checksum. */
import { crc32 } from 'node:zlib';
import { quoted } from '../../errors.js';
import { KB, MB } from '../../limits.js';
import { copies, type ObjectBytes } from '../bytes.js';
import { bunzip } from './bzip2.js';
import { BAD_CHECKSUM, CUT_SHORT, DamagedArchive, damagedError, WRONG_SIZE } from './damage.js';
import { inflate, inflateSmall } from './deflate.js';
import { encryptedError, LOCAL_HEADER, readDirectory, WindowReader, type ZipEntry } from './zip-directory.js';
import { unzstd } from './zstd.js';

export type { ZipEntry };

type Chunks = AsyncIterable<Uint8Array>;

export interface Zip {
  entries: ZipEntry[];
  /** The entry's unpacked bytes, in pieces of at most 1 MB that the caller may keep. */
  read(entry: ZipEntry): Chunks;
}

const SMALL_BYTES = 256 * KB;

const METHOD = { stored: 0, deflate: 8, deflate64: 9, bzip2: 12, lzma: 14, zstd: 93 };
const DECODERS: Record<number, (chunks: Chunks, object: ObjectBytes, entry: ZipEntry) => Chunks> = {
  [METHOD.stored]: (chunks) => chunks,
  [METHOD.deflate]: (chunks, _, { size, packedSize }) =>
    Math.max(size, packedSize) <= SMALL_BYTES ? inflateSmall(chunks, size) : inflate(chunks, 'raw'),
  [METHOD.bzip2]: bunzip,
  [METHOD.zstd]: unzstd,
};
const UNSUPPORTED: Record<number, string> = { [METHOD.deflate64]: 'Deflate64', [METHOD.lzma]: 'LZMA' };

/** Where an entry's data starts, counted from its header. `header` holds at least the header's fixed part. */
function dataOffset(header: Buffer, entry: ZipEntry): number {
  const { signature, bytes, nameLengthAt, extraLengthAt } = LOCAL_HEADER;
  if (header.readUInt32LE() !== signature) throw new DamagedArchive("it is damaged: a file's header is missing");
  const offset = bytes + header.readUInt16LE(nameLengthAt) + header.readUInt16LE(extraLengthAt);
  if (entry.start + offset + entry.packedSize > entry.end)
    throw new DamagedArchive("it is damaged: a file's data overlaps what follows it");
  return offset;
}

/** `chunks` start at the entry's header, so that the header and the data cost one request. */
async function* packedData(chunks: Chunks, entry: ZipEntry): Chunks {
  let header: Buffer = Buffer.alloc(0);
  let skip: number | undefined;
  let left = entry.packedSize;
  for await (let chunk of chunks) {
    if (skip === undefined) {
      header = Buffer.concat([header, chunk]);
      if (header.length < LOCAL_HEADER.bytes) continue;
      skip = dataOffset(header, entry);
      chunk = header;
    }
    const data = chunk.subarray(skip, skip + left);
    skip = Math.max(skip - chunk.length, 0);
    left -= data.length;
    if (data.length > 0) yield data;
    if (left === 0) return;
  }
  throw new DamagedArchive(CUT_SHORT);
}

/** Fails after the last piece, unless the pieces are what the directory says. */
async function* checked(pieces: Chunks, entry: ZipEntry, object: ObjectBytes): Chunks {
  let size = 0;
  let crc = 0;
  for await (const piece of pieces) {
    object.checkpoint?.();
    size += piece.length;
    if (size > entry.size) break;
    if (piece.length > 0) crc = crc32(piece, crc);
    for (let at = 0; at < piece.length; at += MB) yield piece.subarray(at, at + MB);
  }
  if (size !== entry.size) throw new DamagedArchive(WRONG_SIZE);
  if (crc !== entry.crc) throw new DamagedArchive(BAD_CHECKSUM);
}

/** One entry's bytes, with no look at the directory. A fault in the archive is a DamagedArchive. */
export async function* readEntry(archive: ObjectBytes, entry: ZipEntry): Chunks {
  if (entry.encrypted) throw encryptedError();
  const decode = DECODERS[entry.method];
  if (!decode) {
    const method = UNSUPPORTED[entry.method] ?? `method ${entry.method}`;
    throw new DamagedArchive(`it uses the compression ${method}`, 'Compress it with deflate, or with gzip.');
  }
  const data = packedData(copies(archive.stream(entry.start, entry.end)), entry);
  yield* checked(entry.packedSize === 0 ? data : decode(data, archive, entry), entry, archive);
}

/** Reads the directory. `kind` is what errors call the archive, as in "cannot read PATH as zip". */
export async function openZip(object: ObjectBytes, kind = 'zip'): Promise<Zip> {
  const reader = new WindowReader(object);
  const entries = await readDirectory(reader).catch((error: unknown) => {
    throw error instanceof DamagedArchive ? damagedError(object.path, kind, error) : error;
  });
  async function* stream(start: number, end: number): AsyncGenerator<Buffer> {
    const held = reader.held(start, end);
    yield* held ? [held] : object.stream(start, end);
  }
  return {
    entries,
    async *read(entry) {
      try {
        yield* readEntry({ ...object, stream }, entry);
      } catch (error) {
        if (!(error instanceof DamagedArchive)) throw error;
        throw damagedError(object.path, kind, error, `The fault is in ${quoted(entry.name)}.`);
      }
    },
  };
}
