/** Reads the one file in a zip archive. yauzl reads the archive's directory, and the file is streamed and checked here. */
import { crc32 } from 'node:zlib';
import yauzl from 'yauzl';
import { messageOf, quoted } from '../../errors.js';
import { KB, MB } from '../../limits.js';
import { copies, type ObjectBytes } from '../bytes.js';
import { bunzip } from './bzip2.js';
import { BAD_CHECKSUM, DamagedArchive } from './damage.js';
import { inflate } from './deflate.js';
import { unzstd } from './zstd.js';

type Chunks = AsyncIterable<Uint8Array>;

const WINDOW = 256 * KB;
const MOST_LISTED = 20;

const METHOD = { stored: 0, deflate: 8, deflate64: 9, bzip2: 12, zstd: 93 };
const DECODERS: Record<number, (chunks: Chunks, object: ObjectBytes) => Chunks> = {
  [METHOD.stored]: (chunks) => chunks,
  [METHOD.deflate]: (chunks) => inflate(chunks, 'raw'),
  [METHOD.bzip2]: bunzip,
  [METHOD.zstd]: unzstd,
};

/** A file's local header starts with this signature, and has its flags at this offset. */
const LOCAL_HEADER = { signature: 0x04034b50, flagsAt: 6, encryptedFlag: 1 };

const encrypted = (): DamagedArchive => new DamagedArchive('it is encrypted', 'Upload it without a password.');

/** Serves yauzl's many small reads from one window, so that a small archive costs one request. */
class WindowReader extends yauzl.RandomAccessReader {
  /** The error from reading the object, if that failed. It is no fault of the archive. */
  failure: unknown;
  private start = 0;
  private bytes: Buffer = Buffer.alloc(0);

  constructor(private readonly object: ObjectBytes) {
    super();
  }

  private held(start: number, end: number): Buffer | undefined {
    const inside = start >= this.start && end <= this.start + this.bytes.length;
    return inside ? this.bytes.subarray(start - this.start, end - this.start) : undefined;
  }

  private async slice(start: number, end: number): Promise<Buffer> {
    const { size } = this.object;
    if (end > size) throw new Error('an offset lies past its end');
    const held = this.held(start, end);
    if (held) return held;
    const from = Math.max(Math.min(start, size - WINDOW), 0);
    this.bytes = await this.object.slice(from, Math.min(Math.max(end, from + WINDOW), size)).catch((error) => {
      this.failure = error;
      throw error;
    });
    this.start = from;
    return this.bytes.subarray(start - from, end - from);
  }

  override read(into: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    this.slice(at, at + length).then((bytes) => {
      bytes.copy(into, offset);
      done(null);
    }, done);
  }

  /** Whether the archive starts with an encrypted file. */
  async startsEncrypted(): Promise<boolean> {
    const { signature, flagsAt, encryptedFlag } = LOCAL_HEADER;
    if (this.object.size <= flagsAt) return false;
    const header = await this.slice(0, flagsAt + 1);
    return header.readUInt32LE() === signature && (header.readUInt8(flagsAt) & encryptedFlag) !== 0;
  }

  async *stream(start: number, end: number): Chunks {
    const held = this.held(start, end);
    if (held) yield held;
    else yield* copies(this.object.stream(start, end));
  }
}

const nameOf = (entry: yauzl.Entry): string =>
  yauzl.getFileNameLowLevel(entry.generalPurposeBitFlag, entry.fileNameRaw, entry.extraFields, false);

async function onlyMember(archive: yauzl.ZipFile): Promise<yauzl.Entry> {
  const members: yauzl.Entry[] = [];
  for await (const entry of archive.eachEntry()) {
    const name = nameOf(entry);
    if (/^xl\/(workbook\.|worksheets\/)/.test(name)) {
      throw new DamagedArchive('it is an Excel workbook', 'Save the sheet as CSV, and read that.');
    }
    if (!name.endsWith('/') && !name.startsWith('__MACOSX/')) members.push(entry);
    if (members.length > MOST_LISTED) break;
  }
  const [member, another] = members;
  if (member && !another) return member;
  const names = members.slice(0, MOST_LISTED).map((entry) => quoted(nameOf(entry)));
  throw new DamagedArchive(
    member
      ? `it holds several files: ${names.join(', ')}${members.length > MOST_LISTED ? ' and more' : ''}`
      : 'it holds no file',
    'A zip archive must hold exactly one file. Upload each file as an object of its own.',
  );
}

async function locate(reader: WindowReader, size: number): Promise<{ member: yauzl.Entry; start: number }> {
  try {
    // Names are never used as paths here, so yauzl need not decode and validate them.
    const options = { autoClose: false, decodeStrings: false };
    const archive = await yauzl.fromRandomAccessReaderPromise(reader, size, options);
    const member = await onlyMember(archive);
    if (member.isEncrypted()) throw encrypted();
    const { fileDataStart } = await archive.readLocalFileHeaderPromise(member, { minimal: true });
    return { member, start: fileDataStart };
  } catch (error) {
    if (error instanceof DamagedArchive || error === reader.failure) throw error;
    // yauzl refuses a strongly encrypted entry with an error that has no code.
    if (await reader.startsEncrypted()) throw encrypted();
    throw new DamagedArchive(`it is truncated or damaged (${messageOf(error).split('. ')[0]})`);
  }
}

export async function* unzip(object: ObjectBytes): Chunks {
  const reader = new WindowReader(object);
  const { member, start } = await locate(reader, object.size);
  const decode = DECODERS[member.compressionMethod];
  if (!decode) {
    const method = member.compressionMethod === METHOD.deflate64 ? 'Deflate64' : `method ${member.compressionMethod}`;
    throw new DamagedArchive(`its file is compressed with ${method}`, 'Compress it with deflate, or with gzip.');
  }
  let size = 0;
  let crc = 0;
  for await (const piece of decode(reader.stream(start, start + member.compressedSize), object)) {
    size += piece.length;
    if (size > member.uncompressedSize) break;
    crc = crc32(piece, crc);
    for (let at = 0; at < piece.length; at += MB) yield piece.subarray(at, at + MB);
  }
  if (size !== member.uncompressedSize) throw new DamagedArchive('its file is not of the size that it records');
  if (crc !== member.crc32) throw new DamagedArchive(BAD_CHECKSUM);
}
