/** Reads the directory at the end of a zip archive, through yauzl. */
import { isUtf8 } from 'node:buffer';
import yauzl from 'yauzl';
import { messageOf, quoted, S3FileError } from '../../errors.js';
import { KB, LIMITS, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { DamagedArchive, tooManyMembers } from './damage.js';

/** A file in a zip archive. It survives structured cloning, so another thread can read it without the directory. */
export interface ZipEntry {
  name: string;
  /** Unpacked, as the directory says. Reading the entry proves it. */
  size: number;
  packedSize: number;
  method: number;
  crc: number;
  /** Its header and its data lie from `start` up to `end`, and no other entry's do. */
  start: number;
  end: number;
  encrypted: boolean;
  /** It is a symbolic link, whose data is the name of another file. */
  link: boolean;
}

export const LOCAL_HEADER = { signature: 0x04034b50, bytes: 30, flagsAt: 6, nameLengthAt: 26, extraLengthAt: 28 };
/** A header's name and its extra fields each have a length of 16 bits. */
const LONGEST_HEADER = LOCAL_HEADER.bytes + 2 * 0xffff;
const DIRECTORY_SIGNATURE = 0x02014b50;
const FLAG = { encrypted: 1, utf8: 0x800 };
const UNIX = { system: 3, typeMask: 0xf000, link: 0xa000 };

const FIRST_WINDOW = 256 * KB;
const LARGEST_WINDOW = 4 * MB;
/** What an entry takes in memory, beside its name. */
const ENTRY_BYTES = 200;

/** Serves yauzl's many small reads from one window, so that a small archive costs one request. */
export class WindowReader extends yauzl.RandomAccessReader {
  /** The error from reading the object, if that failed. It is no fault of the archive. */
  failure: unknown;
  /** Where yauzl's last read ended. */
  reached = 0;
  #start = 0;
  #bytes: Buffer = Buffer.alloc(0);

  constructor(readonly object: ObjectBytes) {
    super();
  }

  held(start: number, end: number): Buffer | undefined {
    const inside = start >= this.#start && end <= this.#start + this.#bytes.length;
    return inside ? this.#bytes.subarray(start - this.#start, end - this.#start) : undefined;
  }

  async slice(start: number, end: number): Promise<Buffer> {
    const { object } = this;
    if (end > object.size) throw new Error('an offset lies past its end');
    const held = this.held(start, end);
    if (held) return held;
    const length = this.#bytes.length === 0 ? FIRST_WINDOW : LARGEST_WINDOW;
    const from = Math.max(Math.min(start, object.size - FIRST_WINDOW), 0);
    const to = Math.min(Math.max(end, from + length), object.size);
    try {
      await object.hold?.(WindowReader, to - from);
      this.#bytes = await object.slice(from, to);
    } catch (error) {
      this.failure = error;
      throw error;
    }
    this.#start = from;
    return this.#bytes.subarray(start - from, end - from);
  }

  override read(into: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    this.reached = at + length;
    this.slice(at, at + length).then((bytes) => {
      bytes.copy(into, offset);
      done(null);
    }, done);
  }
}

/** Many programs write UTF-8 without saying so. Any other name is in code page 437, as the format lays down. */
function nameOf({ generalPurposeBitFlag: flags, fileNameRaw, extraFields }: yauzl.Entry): string {
  return yauzl.getFileNameLowLevel(isUtf8(fileNameRaw) ? flags | FLAG.utf8 : flags, fileNameRaw, extraFields, false);
}

function entryOf(entry: yauzl.Entry, archiveSize: number): ZipEntry {
  const { relativeOffsetOfLocalHeader: start, compressedSize: packedSize } = entry;
  const type = (entry.externalFileAttributes >>> 16) & UNIX.typeMask;
  // An empty file is never read, so its checksum is tested here.
  if (entry.uncompressedSize === 0 && entry.crc32 !== 0) throw new Error('an empty file has a checksum');
  return {
    name: nameOf(entry),
    size: entry.uncompressedSize,
    packedSize,
    method: entry.compressionMethod,
    crc: entry.crc32,
    start,
    end: Math.min(start + LONGEST_HEADER + packedSize, archiveSize),
    encrypted: entry.isEncrypted(),
    link: entry.versionMadeBy >> 8 === UNIX.system && type === UNIX.link,
  };
}

/** Ends each entry where the next one starts. Entries that share bytes are how a small archive unpacks without end. */
function separate(entries: ZipEntry[]): void {
  const inOrder = entries.toSorted((a, b) => a.start - b.start);
  for (const [index, entry] of inOrder.entries()) {
    const next = inOrder[index + 1];
    entry.end = Math.min(entry.end, next?.start ?? entry.end);
    if (entry.start + LOCAL_HEADER.bytes + entry.packedSize <= entry.end) continue;
    throw new DamagedArchive(
      next ? `its files ${quoted(entry.name)} and ${quoted(next.name)} overlap` : 'it is truncated or damaged',
      'Pack the files again.',
    );
  }
}

async function startsEncrypted(reader: WindowReader): Promise<boolean> {
  const { signature, flagsAt } = LOCAL_HEADER;
  if (reader.object.size <= flagsAt) return false;
  const header = await reader.slice(0, flagsAt + 1);
  return header.readUInt32LE() === signature && (header.readUInt8(flagsAt) & FLAG.encrypted) !== 0;
}

export const encryptedError = (): DamagedArchive =>
  new DamagedArchive('it is encrypted', 'Upload it without a password.');

/** The archive's files, without its folders, in the directory's order. */
export async function readDirectory(reader: WindowReader): Promise<ZipEntry[]> {
  const { object } = reader;
  const entries: ZipEntry[] = [];
  try {
    // Names are never used as paths on a disk, so yauzl need not decode and validate them.
    const options = { autoClose: false, decodeStrings: false };
    const archive = await yauzl.fromRandomAccessReaderPromise(reader, object.size, options);
    if (archive.entryCount > LIMITS.members) throw tooManyMembers(object.path);
    let nameBytes = 0;
    for await (const entry of archive.eachEntry()) {
      nameBytes += entry.fileNameRaw.length;
      if (nameBytes > LIMITS.memberNameBytes) throw tooManyMembers(object.path, 'names');
      entries.push(entryOf(entry, object.size));
      await object.hold?.(entries, MB * Math.floor((entries.length * ENTRY_BYTES + nameBytes) / MB));
    }
    // The count of entries has no checksum, and old programs let it wrap around at 65,536.
    const after = archive.entryCount > 0 ? reader.reached : 0;
    const signature = (await reader.slice(after, after + 4)).readUInt32LE();
    if (signature === DIRECTORY_SIGNATURE || signature === LOCAL_HEADER.signature)
      throw new Error('it has more files than it counts');
  } catch (error) {
    object.checkpoint?.();
    if (error instanceof S3FileError || error === reader.failure) throw error;
    // yauzl refuses a strongly encrypted entry with an error that has no code.
    if (await startsEncrypted(reader)) throw encryptedError();
    throw new DamagedArchive(`it is truncated or damaged (${messageOf(error).split('. ')[0]})`);
  }
  separate(entries);
  return entries.filter(({ name }) => !name.endsWith('/'));
}
