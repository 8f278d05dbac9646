/**
 * The keys of a table's equality deletes, as a hash set in shared memory, which every thread reads without a copy.
 *
 * An entry is the offset of the next in its bucket, the number of its delete file, and the key, as keys.ts writes it.
 * Until the buckets are made, the first of these holds the key's hash. No key is the start of another, so a lookup needs
 * no lengths. Most rows are not deleted, and a Bloom filter of the hashes turns those away before their keys are
 * written.
 */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB, MB } from '../../limits.js';
import type { KeyDeletes, KeySet } from '../table.js';
import { endOfKey, type KeyReader, mixed } from './keys.js';
import { RUN } from './runs.js';

const LINK_BYTES = 4;
/** The offset 0 stands for no entry, and reads as a link to none. */
const FIRST_ENTRY = LINK_BYTES;
/** Offsets must fit 31 bits. */
const MOST_BYTES = 2047 * MB;
const FIRST_BYTES = 64 * KB;
/** The system gives a large buffer memory only as it is written, so growing in large steps costs nothing. */
const GROWTH = 8;
const FEW_BUCKETS = 2 ** 18;
const SIEVE_BYTES_FOR_A_KEY = 4;
const LARGEST_SIEVE = 8 * MB;
const ENTRIES_IN_A_STEP = 16_384;

/** The keys of some rows. */
type Keys = Pick<KeyReader, 'hashes' | 'keyOf' | 'key'>;

const powerOfTwoFrom = (number: number): number => 2 ** Math.ceil(Math.log2(Math.max(number, 1)));

function integerAt(bytes: Uint8Array, at: number, length: number): number {
  let value = 0;
  for (let byte = 0; byte < length; byte++) value |= (bytes[at + byte] as number) << (8 * byte);
  return value;
}

function putInteger(bytes: Uint8Array, at: number, length: number, value: number): void {
  for (let byte = 0; byte < length; byte++) bytes[at + byte] = value >>> (8 * byte);
}

/** For each row that passes the sieve: its number, the entry that it is to be compared with, and the one after that. */
const candidates = new Int32Array(RUN);
const nextEntries = new Int32Array(RUN);
const links = new Int32Array(RUN);

/** A hash's low bits choose a byte of the sieve, and its high bits choose two bits of that byte. */
const sieveBits = (hash: number): number => (1 << (hash >>> 29)) | (1 << ((hash >>> 26) & 7));

/** Mixed again, so that a hash which has passed the sieve by chance seldom finds its bucket in use. */
const bucketOf = (hash: number, { length }: Int32Array): number => mixed(hash, 0) & (length - 1);

function sift(hashes: Int32Array, count: number, sieve: Uint8Array): number {
  const mask = sieve.length - 1;
  // V8 would look these up in the module again for every row.
  const [bitsOf, passing] = [sieveBits, candidates];
  let passed = 0;
  for (let row = 0; row < count; row++) {
    const hash = hashes[row] as number;
    if ((bitsOf(hash) & ~(sieve[hash & mask] as number)) === 0) passing[passed++] = row;
  }
  return passed;
}

function hasKeyAt(entries: Uint8Array, start: number, keys: Keys, row: number): boolean {
  const length = keys.keyOf(row);
  const { key } = keys;
  for (let at = 0; at < length; at++) if (entries[start + at] !== key[at]) return false;
  return true;
}

/**
 * Of the first `count` rows, those whose keys are in one of the delete files that apply. All rows take each step
 * together, so that the processor waits for many parts of a large set at once.
 */
export function deletedAmong(keys: Keys, count: number, set: KeySet, [from, to]: KeyDeletes['files']): number[] {
  const { entries, buckets, numberBytes } = set;
  const { hashes } = keys;
  const deleted: number[] = [];
  let left = sift(hashes, count, set.sieve);
  for (let at = 0; at < left; at++)
    nextEntries[at] = buckets[bucketOf(hashes[candidates[at] as number] as number, buckets)] as number;
  while (left > 0) {
    for (let at = 0; at < left; at++) links[at] = integerAt(entries, nextEntries[at] as number, LINK_BYTES);
    let kept = 0;
    for (let at = 0; at < left; at++) {
      const row = candidates[at] as number;
      const entry = nextEntries[at] as number;
      const file = integerAt(entries, entry + LINK_BYTES, numberBytes);
      const applies = entry !== 0 && file >= from && file < to;
      if (applies && hasKeyAt(entries, entry + LINK_BYTES + numberBytes, keys, row)) deleted.push(row);
      else if (links[at] !== 0) {
        candidates[kept] = row;
        nextEntries[kept++] = links[at] as number;
      }
    }
    left = kept;
  }
  return deleted;
}

export class KeySetBuilder {
  readonly #numberBytes: number;
  readonly #mostBytes: number;
  #entries: Uint8Array = new Uint8Array(0);
  #end = FIRST_ENTRY;
  #count = 0;

  /** The keys have so many fields, and come from so many files. `charge` is told of the memory that they take. */
  constructor(
    private readonly fields: number,
    files: number,
    mostBytes: number,
    private readonly charge: (bytes: number) => void,
  ) {
    this.#mostBytes = Math.floor(Math.min(mostBytes, MOST_BYTES));
    this.#numberBytes = Math.ceil(Math.log2(files) / 8);
  }

  /** A large set has a bucket for every one or two entries. A small one can afford more, and so compares fewer keys. */
  get #bucketBytes(): number {
    const buckets = Math.max(this.#count / 2, Math.min(2 * this.#count, FEW_BUCKETS));
    return Int32Array.BYTES_PER_ELEMENT * powerOfTwoFrom(buckets);
  }

  get #sieveBytes(): number {
    return Math.min(powerOfTwoFrom(SIEVE_BYTES_FOR_A_KEY * this.#count), LARGEST_SIEVE);
  }

  #requireRoom(bytes: number): void {
    if (bytes + this.#bucketBytes + this.#sieveBytes <= this.#mostBytes) return;
    const message = `the table's equality deletes are past the limit of ${Math.floor(this.#mostBytes / MB)} MB`;
    throw new S3FileError(SQLSTATE.limitExceeded, message, {
      hint: "Compact the table, or filter on a partition column. The limit is half of the sidecar's memory budget.",
    });
  }

  #grow(needed: number): void {
    this.#requireRoom(needed);
    const length = Math.min(Math.max(GROWTH * this.#entries.length, FIRST_BYTES, needed), this.#mostBytes);
    const larger = new Uint8Array(new SharedArrayBuffer(length));
    larger.set(this.#entries);
    this.#entries = larger;
  }

  /** Adds the first `count` rows, as those of the delete file with this number. */
  add(keys: Keys, count: number, file: number): void {
    const before = this.#end;
    for (let row = 0; row < count; row++) {
      const length = keys.keyOf(row);
      const start = this.#end + LINK_BYTES + this.#numberBytes;
      if (start + length > this.#entries.length) this.#grow(start + length);
      const entries = this.#entries;
      const { key } = keys;
      putInteger(entries, this.#end, LINK_BYTES, keys.hashes[row] as number);
      putInteger(entries, this.#end + LINK_BYTES, this.#numberBytes, file);
      for (let at = 0; at < length; at++) entries[start + at] = key[at] as number;
      this.#end = start + length;
    }
    this.#count += count;
    this.#requireRoom(this.#end);
    this.charge(this.#end - before);
  }

  /** Links some entries from this one on into their buckets, and returns the next. */
  #link({ entries, buckets, sieve, numberBytes }: KeySet, entry: number): number {
    for (let done = 0; done < ENTRIES_IN_A_STEP && entry < this.#end; done++) {
      const hash = integerAt(entries, entry, LINK_BYTES);
      const bucket = bucketOf(hash, buckets);
      const byte = hash & (sieve.length - 1);
      sieve[byte] = (sieve[byte] as number) | sieveBits(hash);
      putInteger(entries, entry, LINK_BYTES, buckets[bucket] as number);
      buckets[bucket] = entry;
      entry = endOfKey(entries, entry + LINK_BYTES + numberBytes, this.fields);
    }
    return entry;
  }

  /** `pace` is awaited between steps. */
  async finish(pace: () => Promise<void> | undefined): Promise<KeySet> {
    this.charge(this.#bucketBytes + this.#sieveBytes);
    const set = {
      entries: this.#entries,
      buckets: new Int32Array(new SharedArrayBuffer(this.#bucketBytes)),
      sieve: new Uint8Array(new SharedArrayBuffer(this.#sieveBytes)),
      numberBytes: this.#numberBytes,
    };
    for (let entry = FIRST_ENTRY; entry < this.#end; await pace()) entry = this.#link(set, entry);
    return set;
  }
}
