/**
 * Reads the deletion vectors of Delta and Iceberg, which are 64-bit Roaring bitmaps of row positions.
 *
 * A bitmap is a series of buckets, one for each value of a position's top 32 bits. A bucket is a series of containers,
 * one for each value of the next 16 bits, which hold the low 16 bits as an array, as a bitset or as runs. Six bytes can
 * stand for 65,536 positions, so the caller says how many it expects, and reading stops at the first one too many.
 */
import { crc32 } from 'node:zlib';
import { pacer } from '../../engine/pace.js';
import { S3FileError, SQLSTATE } from '../../errors.js';

const PORTABLE_MAGIC = 1681511377;
/** Delta's older form, whose buckets are numbered by their order and start with their lengths. */
const NATIVE_MAGIC = 1681511376;
const COOKIE_WITHOUT_RUNS = 12346;
const COOKIE_WITH_RUNS = 12347;
/** A bucket with runs and fewer containers than this has no table of their offsets. */
const MIN_CONTAINERS_WITH_OFFSETS = 4;
const MAX_ARRAY_VALUES = 4096;
const CONTAINER_VALUES = 2 ** 16;
const BUCKET_VALUES = 2 ** 32;

/** In a file, a vector has its length before it and its checksum after it. */
export const VECTOR_FRAME_BYTES = 8;

/** What a table's metadata says of a vector. */
export interface ExpectedVector {
  /** Starts an error's message, as in "the deletion vector of s3://bucket/key". */
  name: string;
  /** How many positions it has. */
  cardinality: number;
  signal?: AbortSignal;
}

/** Is given the positions in ascending order. */
interface Positions {
  add(position: number): void;
}

const damaged = (name: string, cause: string): S3FileError =>
  new S3FileError(SQLSTATE.badFileFormat, `${name} is damaged: ${cause}`);

class BitmapReader {
  readonly #bytes: Buffer;
  readonly #name: string;
  readonly #cardinality: number;
  readonly #into: Positions;
  readonly #pace: () => Promise<void> | undefined;
  #at = 0;
  #count = 0;
  #last = -1;

  constructor(bytes: Buffer, { name, cardinality, signal }: ExpectedVector, into: Positions) {
    this.#bytes = bytes;
    this.#name = name;
    this.#cardinality = cardinality;
    this.#into = into;
    this.#pace = pacer(signal);
  }

  /** Passes over `length` bytes, and gives their offset. */
  #take(length: number): number {
    const at = this.#at;
    if (length > this.#bytes.length - at) throw damaged(this.#name, 'it is cut short');
    this.#at += length;
    return at;
  }

  #uint16 = (): number => this.#bytes.readUInt16LE(this.#take(2));
  #uint32 = (): number => this.#bytes.readUInt32LE(this.#take(4));

  #add(position: number): void {
    if (position <= this.#last) throw damaged(this.#name, 'its row positions are out of order');
    if (this.#count >= this.#cardinality)
      throw damaged(this.#name, `it has more than the ${this.#count} rows that the table records`);
    this.#into.add(position);
    this.#count++;
    this.#last = position;
  }

  #readArray(base: number, values: number): void {
    for (let left = values; left > 0; left--) this.#add(base + this.#uint16());
  }

  #readBitset(base: number): void {
    for (let first = 0; first < CONTAINER_VALUES; first += 32) {
      for (let word = this.#uint32(); word !== 0; word &= word - 1)
        this.#add(base + first + 31 - Math.clz32(word & -word));
    }
  }

  #readRuns(base: number): void {
    for (let runs = this.#uint16(); runs > 0; runs--) {
      const first = this.#uint16();
      const last = first + this.#uint16();
      if (last >= CONTAINER_VALUES) throw damaged(this.#name, 'a run passes the end of its container');
      for (let low = first; low <= last; low++) this.#add(base + low);
    }
  }

  async #readBucket(key: number): Promise<void> {
    await this.#pace();
    if (!Number.isSafeInteger(key * BUCKET_VALUES)) throw damaged(this.#name, 'a row position is impossibly large');
    const bytes = this.#bytes;
    const cookie = this.#uint32();
    const hasRuns = (cookie & 0xffff) === COOKIE_WITH_RUNS;
    if (!hasRuns && cookie !== COOKIE_WITHOUT_RUNS) throw damaged(this.#name, 'it is not a Roaring bitmap');
    const containers = hasRuns ? (cookie >>> 16) + 1 : this.#uint32();
    const runFlags = this.#take(hasRuns ? Math.ceil(containers / 8) : 0);
    const headers = this.#take(4 * containers);
    if (!hasRuns || containers >= MIN_CONTAINERS_WITH_OFFSETS) this.#take(4 * containers);

    for (let index = 0; index < containers; index++) {
      const base = key * BUCKET_VALUES + bytes.readUInt16LE(headers + 4 * index) * CONTAINER_VALUES;
      const values = bytes.readUInt16LE(headers + 4 * index + 2) + 1;
      const countBefore = this.#count;
      if (hasRuns && (bytes.readUInt8(runFlags + (index >> 3)) >> (index & 7)) & 1) this.#readRuns(base);
      else if (values <= MAX_ARRAY_VALUES) this.#readArray(base, values);
      else this.#readBitset(base);
      if (this.#count - countBefore !== values) throw damaged(this.#name, 'a container disagrees with its header');
      await this.#pace();
    }
  }

  async #readPortable(): Promise<void> {
    const buckets = this.#uint32() + this.#uint32() * BUCKET_VALUES;
    for (let left = buckets; left > 0; left--) await this.#readBucket(this.#uint32());
  }

  async #readNative(buckets: number): Promise<void> {
    for (let key = 0; key < buckets; key++) {
      this.#take(4);
      await this.#readBucket(key);
    }
  }

  async read(): Promise<void> {
    const bytes = this.#bytes;
    const magic = this.#uint32();
    if (magic === PORTABLE_MAGIC) await this.#readPortable();
    else if (magic === NATIVE_MAGIC) await this.#readNative(this.#uint32());
    // The inline vector in Delta's specification has the native form with a big-endian header.
    else if (bytes.readUInt32BE(0) === NATIVE_MAGIC) await this.#readNative(bytes.readUInt32BE(this.#take(4)));
    else throw damaged(this.#name, 'it does not start with the magic number of a deletion vector');
    if (this.#count !== this.#cardinality)
      throw damaged(this.#name, `it has ${this.#count} rows, and the table records ${this.#cardinality}`);
  }
}

/** Reads a magic number and the bitmap that follows it. */
export function readVector(bytes: Buffer, expected: ExpectedVector, into: Positions): Promise<void> {
  return new BitmapReader(bytes, expected, into).read();
}

/** Reads a vector with its length and its checksum, as Delta's vector files and Iceberg's Puffin files store it. */
export async function readFramedVector(bytes: Buffer, expected: ExpectedVector, into: Positions): Promise<void> {
  const length = bytes.length - VECTOR_FRAME_BYTES;
  if (length < 0 || bytes.readUInt32BE(0) !== length)
    throw damaged(expected.name, 'its length is not the one that the table records');
  const vector = bytes.subarray(4, 4 + length);
  if (crc32(vector) !== bytes.readUInt32BE(4 + length)) throw damaged(expected.name, 'its checksum is wrong');
  await readVector(vector, expected, into);
}
