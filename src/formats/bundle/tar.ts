/** Finds the members of a tar archive. tar-stream reads the headers, and the data is only passed over. */
import { isUtf8 } from 'node:buffer';
import { extract, type Header } from 'tar-stream';
import { messageOf } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import { copies, type ObjectBytes } from '../bytes.js';
import { CUT_SHORT, DamagedArchive, tooManyMembers } from '../compression/damage.js';
import { type Member, plainName, tooLargeToUnpack } from './member.js';

export const BLOCK = 512;
const MAGIC_AT = 257;
const CHECKSUM = { start: 148, end: 156 };
/** A new request costs less than passing over a member of this size. */
const SKIPPED_BYTES = 4 * MB;
/** Headers and padding never take this much between two members, or after the last. */
const LONGEST_GAP = 16 * MB;
/** What a member takes in memory, beside its name. */
const MEMBER_BYTES = 200;

/** The types leave out these options, and that a header of an unknown type has none. */
const OPTIONS: object = { filenameEncoding: 'latin1', allowUnknownFormat: true };
type Entry = Omit<Header, 'type' | 'pax'> & { type: Header['type'] | null; pax?: Record<string, string> | null };

/** Each byte equals the next, which is far quicker to test than each in turn. */
const isZeros = (bytes: Uint8Array): boolean =>
  bytes[0] === 0 && Buffer.compare(bytes.subarray(1), bytes.subarray(0, -1)) === 0;

/** The oldest headers, and a volume's label, have no magic number. The checksum counts its own bytes as spaces. */
function hasChecksum(head: Buffer): boolean {
  const { start, end } = CHECKSUM;
  const [, octal] = /^ *([0-7]+) ?\0/.exec(head.toString('latin1', start, end)) ?? [];
  if (octal === undefined || head.length < BLOCK) return false;
  const block = Buffer.from(head.subarray(0, BLOCK)).fill(' ', start, end);
  return block.reduce((sum, byte) => sum + byte, 0) === Number.parseInt(octal, 8);
}

/** `head` is the first block, or all of a shorter file. An archive with no members is only zeros. */
export const isTar = (head: Buffer): boolean =>
  /^ustar(\0| {2}\0)/.test(head.toString('latin1', MAGIC_AT, MAGIC_AT + 8)) ||
  hasChecksum(head) ||
  (head.length >= BLOCK && isZeros(head.subarray(0, BLOCK)));

/** Only an extended header says that a name is UTF-8. Other names are taken as UTF-8 if they can be, or as Latin-1. */
function decoded(name: string, extended: string | undefined): string {
  const bytes = Buffer.from(name, 'latin1');
  return plainName(extended || (isUtf8(bytes) ? bytes.toString() : name));
}

function whyUnreadable({ type, pax }: Entry): string | undefined {
  if (Object.keys(pax ?? {}).some((key) => key.startsWith('GNU.sparse.'))) return 'a sparse file';
  if (type === 'file' || type === 'contiguous-file') return undefined;
  if (type === 'symlink') return 'a symbolic link';
  return type === 'link' ? 'a link to a file that the archive lacks' : 'a sparse or special file';
}

class Index {
  /** Of two members with one name the later counts, as when the archive is extracted. */
  readonly #members = new Map<string, Member>();
  #count = 0;
  #nameBytes = 0;
  /** Where the header after the last one seen starts. */
  next = 0;

  constructor(
    readonly object: ObjectBytes,
    readonly kind: 'tar' | 'compressed tar',
  ) {}

  get members(): Member[] {
    return [...this.#members.values()];
  }

  /** `offset` is that of the entry's data. */
  #add(entry: Entry, offset: number): void {
    const { object, kind } = this;
    const size = entry.type === 'directory' ? 0 : entry.size;
    const name = decoded(entry.name, entry.pax?.['GNU.sparse.name'] ?? entry.pax?.path);
    this.next = offset + BLOCK * Math.ceil(size / BLOCK);
    this.#nameBytes += name.length;
    if (++this.#count > LIMITS.members) throw tooManyMembers(object.path);
    if (this.#nameBytes > LIMITS.memberNameBytes) throw tooManyMembers(object.path, 'names');
    if (kind === 'tar' && this.next > object.size) throw new DamagedArchive(CUT_SHORT);
    if (kind === 'compressed tar' && this.next > LIMITS.temporaryBytes) throw tooLargeToUnpack(object.path);
    // An incremental archive's folders are of a type of their own.
    if (entry.type === 'directory' || name === '' || name.endsWith('/')) return;
    // A hard link is how tar stores a file that it has already stored under another name.
    const linked = entry.type === 'link' && this.#members.get(decoded(entry.linkname ?? '', entry.pax?.linkpath));
    const own = { size, place: { kind, offset }, unreadable: whyUnreadable(entry) };
    this.#members.set(name, { ...(linked || own), name });
  }

  /** Takes the bytes from `next` on. False if it has stopped at a member that `skips` chose not to pass over. */
  async read(chunks: AsyncIterable<Uint8Array>, skips: (bytesLeft: number) => boolean): Promise<boolean> {
    const start = this.next;
    let [position, zerosFrom] = [start, start];
    let failure: unknown;
    const parser = extract(OPTIONS);
    let wake = (): void => {};
    const parsed = (): Promise<void> =>
      new Promise((resolve) => {
        wake = resolve;
      });
    parser.on('drain', () => wake());
    parser.on('close', () => wake());
    parser.on('error', (error) => {
      failure ??= new DamagedArchive(`it is truncated or damaged (${messageOf(error).split('. ')[0]})`);
    });
    parser.on('entry', (entry, data, goOn) => {
      try {
        this.#add(entry as Entry, start + data.offset + BLOCK);
      } catch (error) {
        failure ??= error;
        return goOn(new Error('stopped'));
      }
      data.on('end', () => goOn(null)).resume();
    });
    try {
      for await (const chunk of chunks) {
        const last = isZeros(chunk) ? -1 : chunk.findLastIndex((byte) => byte !== 0);
        if (last >= 0) zerosFrom = position + last + 1;
        position += chunk.length;
        if (!failure && !parser.write(chunk)) await parsed();
        if (failure) throw failure;
        if (position - this.next > LONGEST_GAP)
          throw new DamagedArchive(
            `it has over ${LONGEST_GAP / MB} MB that belong to no member`,
            'Pack the files again.',
          );
        if (skips(this.next - position)) return false;
        await this.object.hold?.(this, MB * Math.floor((this.#count * MEMBER_BYTES + this.#nameBytes) / MB));
      }
      parser.end(undefined);
      while (!parser.destroyed) await parsed();
      if (failure) throw failure;
      // An archive ends with blocks of zeros. Without one, it may have been cut between two members.
      if (zerosFrom > this.next || position < this.next + BLOCK) throw new DamagedArchive(CUT_SHORT);
      return true;
    } finally {
      parser.destroy();
    }
  }
}

/** Reads an uncompressed archive from start to end, but jumps over its large members. */
export async function listTar(object: ObjectBytes): Promise<Member[]> {
  const index = new Index(object, 'tar');
  const skips = (bytesLeft: number): boolean => bytesLeft >= SKIPPED_BYTES && !object.sequential();
  while (!(await index.read(copies(object.stream(index.next, object.size)), skips)));
  return index.members;
}

/** `chunks` are all that the compressed archive `object` unpacks to. */
export async function listUnpackedTar(chunks: AsyncIterable<Uint8Array>, object: ObjectBytes): Promise<Member[]> {
  const index = new Index(object, 'compressed tar');
  await index.read(chunks, () => false);
  return index.members;
}
