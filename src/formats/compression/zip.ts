/** The one member of a zip archive. yauzl reads the directory; the member is streamed and checked here. */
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

const METHODS: Record<number, (chunks: Chunks, source: ObjectBytes) => Chunks> = {
  0: (chunks) => chunks,
  8: (chunks) => inflate(chunks, 'raw'),
  12: bunzip,
  93: unzstd,
};

/** Serves yauzl's many small reads from one window, so that a small archive costs one request. */
class WindowReader extends yauzl.RandomAccessReader {
  /** What the source threw, which is no fault of the archive. */
  failure: unknown;
  private start = 0;
  private bytes: Buffer = Buffer.alloc(0);

  constructor(private readonly source: ObjectBytes) {
    super();
  }

  private held(start: number, end: number): Buffer | undefined {
    const inside = start >= this.start && end <= this.start + this.bytes.length;
    return inside ? this.bytes.subarray(start - this.start, end - this.start) : undefined;
  }

  private async slice(start: number, end: number): Promise<Buffer> {
    const { size } = this.source;
    if (end > size) throw new Error('an offset lies past its end');
    const held = this.held(start, end);
    if (held) return held;
    const from = Math.max(Math.min(start, size - WINDOW), 0);
    this.bytes = await this.source.slice(from, Math.min(Math.max(end, from + WINDOW), size)).catch((error) => {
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

  async *stream(start: number, end: number): Chunks {
    const held = this.held(start, end);
    if (held) yield held;
    else yield* copies(this.source.stream(start, end));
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
    // Names are never used as paths here, so yauzl need not decode and vet them.
    const options = { autoClose: false, decodeStrings: false };
    const archive = await yauzl.fromRandomAccessReaderPromise(reader, size, options);
    const member = await onlyMember(archive);
    if (member.isEncrypted()) throw new Error('encrypted');
    const { fileDataStart } = await archive.readLocalFileHeaderPromise(member, { minimal: true });
    return { member, start: fileDataStart };
  } catch (error) {
    if (error instanceof DamagedArchive || error === reader.failure) throw error;
    if (/encrypt/.test(messageOf(error))) throw new DamagedArchive('it is encrypted', 'Upload it without a password.');
    throw new DamagedArchive(`it is truncated or damaged (${messageOf(error).split('. ')[0]})`);
  }
}

export async function* unzip(source: ObjectBytes): Chunks {
  const reader = new WindowReader(source);
  const { member, start } = await locate(reader, source.size);
  const decode = METHODS[member.compressionMethod];
  if (!decode) {
    const method = member.compressionMethod === 9 ? 'Deflate64' : `method ${member.compressionMethod}`;
    throw new DamagedArchive(`its file is compressed with ${method}`, 'Compress it with deflate, or with gzip.');
  }
  let size = 0;
  let crc = 0;
  for await (const piece of decode(reader.stream(start, start + member.compressedSize), source)) {
    size += piece.length;
    if (size > member.uncompressedSize) break;
    crc = crc32(piece, crc);
    for (let at = 0; at < piece.length; at += MB) yield piece.subarray(at, at + MB);
  }
  if (size !== member.uncompressedSize) throw new DamagedArchive('its file is not of the size that it records');
  if (crc !== member.crc32) throw new DamagedArchive(BAD_CHECKSUM);
}
