/**
 * Reads some leaves row by row, as keys: strings of bytes that are equal if the rows' values are, however each file
 * stores them. Each field is a 0 for NULL, or else its length plus one and then its value as the table's type.
 */
import { damaged } from './faults.js';
import type { Chunk } from './footer.js';
import type { FetchExtent } from './pages.js';
import { type Run, Runs } from './runs.js';
import type { Scalar } from './scalars.js';
import type { Leaf } from './schema.js';
import type { KeyPart } from './table.js';
import { bytesFor } from './table-values.js';
import { restated } from './text.js';
import type { Workspace } from './workspace.js';

const LONGEST_LENGTH = 5;

/** Hands out the entries of a leaf that has one for each row. */
export class LeafCursor {
  readonly #runs: Runs;
  #run?: Run;
  /** The next entry of `run`. */
  at = 0;

  constructor(workspace: Workspace, leaf: Leaf) {
    if (leaf.repetition > 0) throw damaged('a column that should have one value a row is a list');
    this.#runs = new Runs(workspace, leaf);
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

interface Field {
  cursor?: LeafCursor;
  run?: Run;
  /** For a stored value that is not yet of the table's type. */
  restate?(value: Buffer): Buffer;
  /** For a field that is not stored, unless it is NULL. */
  constant?: Buffer;
}

export class KeyReader {
  readonly #fields: Field[];
  #key = new Uint8Array(256);
  #length = 0;

  constructor(workspace: Workspace, parts: KeyPart[]) {
    this.#fields = parts.map((part): Field => {
      if ('value' in part) return { constant: part.value === null ? undefined : bytesFor(part.value, part.as) };
      const { scalar } = part.leaf;
      const restate = isAlike(scalar, part.as) ? undefined : (value: Buffer) => restated(value, scalar, part.as);
      return { cursor: new LeafCursor(workspace, part.leaf), restate };
    });
  }

  begin(chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    for (const { cursor } of this.#fields) cursor?.begin(chunks, fetch);
  }

  #append(bytes: Uint8Array | undefined, start = 0, end = bytes?.length ?? 0): void {
    if (this.#length + LONGEST_LENGTH + end - start > this.#key.length) {
      const longer = new Uint8Array(2 * (this.#length + LONGEST_LENGTH + end - start));
      longer.set(this.#key);
      this.#key = longer;
    }
    const key = this.#key;
    let length = this.#length;
    let rest = bytes ? end - start + 1 : 0;
    for (; rest >= 128; rest >>>= 7) key[length++] = rest | 128;
    key[length++] = rest;
    if (bytes) for (let at = start; at < end; at++) key[length++] = bytes[at] as number;
    this.#length = length;
  }

  #appendNext({ cursor, run, restate, constant }: Field): void {
    const slot = cursor && run ? (run.slots[cursor.at++] as number) : -1;
    if (!run || slot < 0) this.#append(constant);
    else if (restate) this.#append(restate(run.values.at(run.first + slot)));
    else this.#append(run.values.bytes, run.values.start(run.first + slot), run.values.end(run.first + slot));
  }

  /** Shows `visit` the keys of the next rows, at most so many, and returns how many. A key lasts until the next. */
  async read(most: number, visit: (key: Uint8Array, length: number) => void): Promise<number> {
    let count = most;
    for (const field of this.#fields) {
      if (!field.cursor) continue;
      field.run = await field.cursor.run();
      count = Math.min(count, field.run.count - field.cursor.at);
    }
    for (let row = 0; row < count; row++) {
      this.#length = 0;
      for (const field of this.#fields) this.#appendNext(field);
      visit(this.#key, this.#length);
    }
    return count;
  }
}

export const leavesIn = (parts: KeyPart[]): Leaf[] => parts.flatMap((part) => ('leaf' in part ? part.leaf : []));
