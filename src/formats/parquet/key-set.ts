/**
 * The keys of a table's equality deletes, as a hash set in shared memory, which every thread reads without a copy.
 *
 * An entry is the offset of the next in its bucket, the number of its delete file, and the key. No key is the start
 * of another, so a lookup needs no lengths. Until the buckets are made, the first of these holds the key's length.
 */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB, MB } from '../../limits.js';

import type { KeySet } from '../table.js';

const LINK_BYTES = 4;
const FIRST_ENTRY = 4;
/** Offsets must fit 31 bits. */
const MOST_BYTES = 2047 * MB;
const LEAST_GROWTH = 64 * KB;
const ENTRIES_IN_A_STEP = 16_384;

/** FNV-1a. Its last multiplication leaves the low bits weak, so the high ones are folded in. */
function hashOf(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  return hash ^ (hash >>> 15);
}

function integerAt(bytes: Uint8Array, at: number, length: number): number {
  let value = 0;
  for (let byte = 0; byte < length; byte++) value |= (bytes[at + byte] as number) << (8 * byte);
  return value;
}

function putInteger(bytes: Uint8Array, at: number, length: number, value: number): void {
  for (let byte = 0; byte < length; byte++) bytes[at + byte] = value >>> (8 * byte);
}

/** Whether one of the delete files that `files` marks has the key, which is the first `length` bytes of `key`. */
export function hasKey(
  { entries, buckets, numberBytes }: KeySet,
  files: Uint8Array,
  key: Uint8Array,
  length: number,
): boolean {
  let entry = buckets[hashOf(key, 0, length) & (buckets.length - 1)] as number;
  for (; entry !== 0; entry = integerAt(entries, entry, LINK_BYTES)) {
    const start = entry + LINK_BYTES + numberBytes;
    let same = 0;
    while (same < length && entries[start + same] === key[same]) same++;
    if (same === length && files[integerAt(entries, entry + LINK_BYTES, numberBytes)]) return true;
  }
  return false;
}

/** From ES2024, which Node 20 has. It grows in place, so the entries are never held twice. */
interface GrowableBuffer extends SharedArrayBuffer {
  grow(length: number): void;
}
const GrowableBuffer = SharedArrayBuffer as unknown as new (
  length: number,
  options: { maxByteLength: number },
) => GrowableBuffer;

export class KeySetBuilder {
  readonly #buffer: GrowableBuffer;
  readonly #numberBytes: number;
  readonly #mostBytes: number;
  #entries: Uint8Array = new Uint8Array(0);
  #end = FIRST_ENTRY;
  #count = 0;

  /** `charge` is told of the memory that it takes. */
  constructor(
    files: number,
    mostBytes: number,
    private readonly charge: (bytes: number) => void,
  ) {
    this.#mostBytes = Math.floor(Math.min(mostBytes, MOST_BYTES));
    this.#buffer = new GrowableBuffer(0, { maxByteLength: this.#mostBytes });
    this.#numberBytes = Math.ceil(Math.log2(files) / 8);
  }

  /** One for every one or two entries. */
  get #bucketCount(): number {
    return 2 ** Math.ceil(Math.log2(this.#count / 2 + 1));
  }

  #grow(needed: number): void {
    const room = this.#mostBytes - Int32Array.BYTES_PER_ELEMENT * this.#bucketCount;
    if (needed > room) {
      const message = `the table's equality deletes are past the limit of ${Math.floor(this.#mostBytes / MB)} MB`;
      throw new S3FileError(SQLSTATE.limitExceeded, message, {
        hint: "Compact the table, or filter on a partition column. The limit is half of the sidecar's memory budget.",
      });
    }
    const length = Math.min(needed + Math.max(LEAST_GROWTH, needed >>> 4), room);
    this.charge(length - this.#entries.length);
    this.#buffer.grow(length);
    this.#entries = new Uint8Array(this.#buffer, 0, length);
  }

  add(file: number, key: Uint8Array, length: number): void {
    const start = this.#end + LINK_BYTES + this.#numberBytes;
    if (start + length > this.#entries.length) this.#grow(start + length);
    const entries = this.#entries;
    putInteger(entries, this.#end, LINK_BYTES, length);
    putInteger(entries, this.#end + LINK_BYTES, this.#numberBytes, file);
    for (let at = 0; at < length; at++) entries[start + at] = key[at] as number;
    this.#end = start + length;
    this.#count++;
  }

  /** `pace` is awaited between steps. */
  async finish(pace: () => Promise<void> | undefined): Promise<KeySet> {
    const [entries, numberBytes] = [this.#entries, this.#numberBytes];
    const buckets = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * this.#bucketCount));
    this.charge(buckets.byteLength);
    for (let entry = FIRST_ENTRY, done = 1; entry < this.#end; done++) {
      const start = entry + LINK_BYTES + numberBytes;
      const end = start + integerAt(entries, entry, LINK_BYTES);
      const bucket = hashOf(entries, start, end) & (buckets.length - 1);
      putInteger(entries, entry, LINK_BYTES, buckets[bucket] as number);
      buckets[bucket] = entry;
      entry = end;
      if (done % ENTRIES_IN_A_STEP === 0) await pace();
    }
    return { entries, buckets, numberBytes };
  }
}
