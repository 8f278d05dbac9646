/**
 * Reads some leaves row by row, as keys: strings of bytes that are equal if the rows' values are, however each file
 * stores them. Each field is a 0 for NULL, or else its length plus one and then its value as the table's type.
 */
import { damaged } from './faults.js';
import type { Chunk } from './footer.js';
import type { FetchExtent } from './pages.js';
import { RUN, type Run, Runs } from './runs.js';
import type { Scalar } from './scalars.js';
import type { Leaf } from './schema.js';
import type { KeyPart } from './table.js';
import { bytesFor } from './table-values.js';
import { restated } from './text.js';
import type { Workspace } from './workspace.js';

/** A length is written seven bits to a byte. */
const LONGEST_LENGTH = 5;
/** Any word will do to mark this in a hash. */
const NULL = 0x27d4eb2f;

/** Hands out the entries of a leaf that has one for each row. */
export class LeafCursor {
  readonly #runs: Runs;
  #run?: Run;
  /** The next entry of `run`. */
  at = 0;

  constructor(workspace: Workspace, leaf: Leaf) {
    if (leaf.repetition > 0) throw damaged('a column that should have one value a row is a list');
    this.#runs = new Runs(workspace, leaf, true);
  }

  begin(chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    this.#runs.begin(chunks, fetch);
    this.#run = undefined;
  }

  /** A run that has entries left. */
  async run(): Promise<Run> {
    while (!this.#run || this.at === this.#run.count) {
      this.#run = await this.#runs.next();
      this.at = 0;
    }
    return this.#run;
  }
}

/** Whether values of the two have the same bytes. */
function isAlike(stored: Scalar, wanted: Scalar): boolean {
  if (stored.widened) return false;
  if (wanted.width === 0) return true;
  const sameUnit = !('digits' in stored && 'digits' in wanted) || stored.digits === wanted.digits;
  return stored.physical === wanted.physical && stored.width === wanted.width && sameUnit;
}

/** Where a key of so many fields ends. */
export function endOfKey(bytes: Uint8Array, at: number, fields: number): number {
  for (let field = 0; field < fields; field++) {
    let length = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = bytes[at++] as number;
      length |= (byte & 127) << shift;
    }
    at += Math.max(length - 1, 0);
  }
  return at;
}

const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView => new DataView(buffer, byteOffset, length);

/** One step of a multiplicative hash, over eight bytes. The shift brings the well-mixed high bits down to the low ones. */
export const mixed = (hash: number, low: number, high = 0): number => {
  const product = Math.imul(hash ^ low ^ Math.imul(high, 0x5bd1e995), 0x9e3779b1);
  return product ^ (product >>> 15);
};

function hashed(hash: number, view: DataView, start: number, end: number): number {
  for (; start + 8 <= end; start += 8) hash = mixed(hash, view.getInt32(start, true), view.getInt32(start + 4, true));
  for (; start + 4 <= end; start += 4) hash = mixed(hash, view.getInt32(start, true));
  for (; start < end; start++) hash = mixed(hash, view.getUint8(start));
  return hash;
}

/** The same for consecutive values of eight bytes. The commonest key is such an id. */
function hashLongs(hashes: Int32Array, count: number, { buffer, byteOffset }: Uint8Array, first: number): void {
  const words = new Int32Array(buffer, byteOffset + 8 * first, 2 * count);
  // V8 would look the function up in the module again for every row.
  const mix = mixed;
  for (let row = 0; row < count; row++)
    hashes[row] = mix(hashes[row] as number, words[2 * row] as number, words[2 * row + 1] as number);
}

/** One field of the rows that were read last. */
class Field {
  readonly cursor?: LeafCursor;
  /** For a field that is not stored, unless it is NULL. */
  readonly #constant?: Buffer;
  /** For stored values that are not yet of the table's type. */
  readonly #restate?: (value: Buffer) => Buffer;
  run?: Run;
  /** The first row's entry in `run`. */
  #first = 0;
  /** Where `find` found a value. */
  bytes: Uint8Array = new Uint8Array(0);
  start = 0;
  end = 0;

  constructor(workspace: Workspace, part: KeyPart) {
    if ('value' in part) {
      this.#constant = part.value === null ? undefined : bytesFor(part.value, part.as);
      return;
    }
    const { scalar } = part.leaf;
    this.cursor = new LeafCursor(workspace, part.leaf);
    if (!isAlike(scalar, part.as)) this.#restate = (value) => restated(value, scalar, part.as);
  }

  /** False if the row's value is NULL. */
  find(row: number): boolean {
    const { run } = this;
    const index = run ? (run.slots[this.#first + row] as number) : -1;
    if (run && index >= 0 && !this.#restate) {
      this.bytes = run.values.bytes;
      this.start = run.values.start(run.first + index);
      this.end = run.values.end(run.first + index);
      return true;
    }
    const value = run && index >= 0 ? this.#restate?.(run.values.at(run.first + index)) : this.#constant;
    if (!value) return false;
    [this.bytes, this.start, this.end] = [value, 0, value.length];
    return true;
  }

  /** Passes the next rows, and mixes their values into their hashes. */
  advance(count: number, hashes: Int32Array): void {
    const { cursor, run } = this;
    if (cursor) {
      this.#first = cursor.at;
      cursor.at += count;
    }
    if (!run || this.#restate) {
      for (let row = 0; row < count; row++) {
        const hash = hashes[row] as number;
        hashes[row] = this.find(row) ? hashed(hash, viewOf(this.bytes), 0, this.end) : mixed(hash, NULL);
      }
      return;
    }
    const { values, first } = run;
    if (values.width === 8 && run.present === run.count && !run.fromDictionary) {
      hashLongs(hashes, count, values.bytes, first + this.#first);
      return;
    }
    const [view, slots] = [viewOf(values.bytes), run.slots.subarray(this.#first)];
    for (let row = 0; row < count; row++) {
      const hash = hashes[row] as number;
      const slot = slots[row] as number;
      hashes[row] =
        slot < 0 ? mixed(hash, NULL) : hashed(hash, view, values.start(first + slot), values.end(first + slot));
    }
  }
}

export class KeyReader {
  /** Of the keys of the rows that were read last. */
  readonly hashes = new Int32Array(RUN);
  /** What `keyOf` has written. */
  key = new Uint8Array(256);
  readonly #fields: Field[];

  constructor(workspace: Workspace, parts: KeyPart[]) {
    this.#fields = parts.map((part) => new Field(workspace, part));
  }

  begin(chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    for (const { cursor } of this.#fields) cursor?.begin(chunks, fetch);
  }

  /** Reads some more rows, at most so many, and returns how many. */
  async read(most: number): Promise<number> {
    let count = Math.min(most, RUN);
    for (const field of this.#fields) {
      if (!field.cursor) continue;
      field.run = await field.cursor.run();
      count = Math.min(count, field.run.count - field.cursor.at);
    }
    this.hashes.fill(0);
    for (const field of this.#fields) field.advance(count, this.hashes);
    return count;
  }

  /** Writes the key of one of those rows, and returns its length. */
  keyOf(row: number): number {
    let length = 0;
    for (const field of this.#fields) {
      const size = field.find(row) ? field.end - field.start : -1;
      if (length + LONGEST_LENGTH + size >= this.key.length) {
        const longer = new Uint8Array(2 * (length + LONGEST_LENGTH + size));
        longer.set(this.key);
        this.key = longer;
      }
      const { key } = this;
      const { bytes, start } = field;
      let rest = size + 1;
      for (; rest >= 128; rest >>>= 7) key[length++] = rest | 128;
      key[length++] = rest;
      for (let at = 0; at < size; at++) key[length++] = bytes[start + at] as number;
    }
    return length;
  }
}

export const leavesIn = (parts: KeyPart[]): Leaf[] => parts.flatMap((part) => ('leaf' in part ? part.leaf : []));
