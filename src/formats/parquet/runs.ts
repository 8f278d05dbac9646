/** Hands out the entries of one leaf of a nested column, a few thousand at a time, with their levels. */
import type { Span } from '../../rows/module.js';
import { SPAN_BYTES } from './abi.js';
import { damaged } from './faults.js';
import type { Chunk } from './footer.js';
import { type FetchExtent, type Page, Pages } from './pages.js';
import type { Leaf } from './schema.js';
import { spanOf, type Values } from './values.js';
import { Room, type Workspace } from './workspace.js';

export const RUN = 2048;
const IN_ORDER = Int32Array.from({ length: RUN }, (_, slot) => slot);
const ZEROS = new Int32Array(RUN);

/** A page's values, copied out of the kernels' memory, since one row may span many pages. */
export class CopiedValues {
  readonly count: number;
  /** 0 if it varies. */
  readonly width: number;
  readonly bytes: Buffer;
  /** Each value's address and length, if they vary in width. */
  readonly #spans: Uint32Array;
  /** The address that `bytes` were copied from. */
  readonly #origin: number;

  /** They take the place of `spare`'s, if they fit there. Fresh memory costs more than the copy does. */
  constructor(memory: Buffer, values: Values, spare?: CopiedValues) {
    const { at, count, width } = values;
    const [first, last] = count > 0 ? [spanOf(memory, values, 0), spanOf(memory, values, count - 1)] : [];
    this.count = count;
    this.width = width;
    this.#origin = first?.at ?? 0;
    const stored = memory.subarray(this.#origin, last ? last.at + last.length : 0);
    this.bytes = spare && spare.bytes.length >= stored.length ? spare.bytes : Buffer.allocUnsafe(stored.length);
    stored.copy(this.bytes);
    this.#spans = new Uint32Array(new Uint8Array(memory.subarray(at, width > 0 ? at : at + count * SPAN_BYTES)).buffer);
  }

  get size(): number {
    return this.bytes.length + this.#spans.byteLength;
  }

  start(index: number): number {
    return this.width > 0 ? index * this.width : (this.#spans[2 * index] ?? 0) - this.#origin;
  }

  end(index: number): number {
    return this.start(index) + (this.width || (this.#spans[2 * index + 1] ?? 0));
  }

  at(index: number): Buffer {
    return this.bytes.subarray(this.start(index), this.end(index));
  }
}

/** Consecutive entries of one page. */
export interface Run {
  count: number;
  /** How many have a value. */
  present: number;
  values: CopiedValues;
  fromDictionary: boolean;
  /** Entry `i` has value `first + slots[i]` of `values`, or none if its slot is -1. */
  first: number;
  slots: Int32Array;
  definitions: Int32Array;
  repetitions: Int32Array;
}

export class Runs {
  readonly #pages: Pages;
  readonly #unpacked: Room;
  readonly #hybrids: { repetitions: number; definitions: number; codes: number };
  #page?: Page;
  #values?: CopiedValues;
  #dictionary?: { stored: Values; copy: CopiedValues };
  /** Of the current page: the entries not yet handed out, and the values that have been. */
  #entriesLeft = 0;
  #valuesTaken = 0;
  #allDefined?: Int32Array;

  /** With `overwrites`, a run is valid only until the next is asked for. */
  constructor(
    private readonly workspace: Workspace,
    private readonly leaf: Leaf,
    private readonly overwrites = false,
  ) {
    const { newHybrid } = workspace.kernels.exports;
    this.#pages = new Pages(workspace, leaf);
    this.#unpacked = new Room(workspace);
    this.#hybrids = { repetitions: newHybrid(), definitions: newHybrid(), codes: newHybrid() };
  }

  begin(chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    const chunk = chunks.get(this.leaf.index);
    if (!chunk) throw new Error('a column was left out of the plan');
    this.#pages.begin(chunk, fetch);
    this.#entriesLeft = 0;
  }

  /** Entries not yet handed out. */
  get left(): number {
    return this.#pages.left + this.#entriesLeft;
  }

  async #nextPage(): Promise<void> {
    const { kernels, source } = this.workspace;
    const page = await this.#pages.pageWith();
    const open = (hybrid: number, { at, length }: Span, width: number): void =>
      kernels.exports.openHybrid(hybrid, at, at + length, width);
    open(this.#hybrids.repetitions, page.repetitions, 32 - Math.clz32(this.leaf.repetition));
    open(this.#hybrids.definitions, page.definitions, 32 - Math.clz32(this.leaf.definition));
    if (page.codes) open(this.#hybrids.codes, page.codes, page.codes.width);
    const known = page.values === this.#dictionary?.stored ? this.#dictionary.copy : undefined;
    const spare = this.overwrites && this.#values !== this.#dictionary?.copy ? this.#values : undefined;
    this.#values = known ?? new CopiedValues(kernels.memory.bytes, page.values, spare);
    if (page.codes) this.#dictionary = { stored: page.values, copy: this.#values };
    await source.hold?.(this, this.#values.size + (this.#dictionary?.copy.size ?? 0));
    this.#page = page;
    this.#entriesLeft = page.entries;
    this.#valuesTaken = 0;
  }

  /** For entries that each start a row and have a value of their own, so that there is nothing to decode. */
  #plainRun(count: number, values: CopiedValues): Run {
    this.#allDefined ??= new Int32Array(RUN).fill(this.leaf.definition);
    const first = this.#valuesTaken;
    this.#valuesTaken += count;
    this.#entriesLeft -= count;
    const levels = { definitions: this.#allDefined, repetitions: ZEROS };
    return { count, present: count, values, fromDictionary: false, first, slots: IN_ORDER, ...levels };
  }

  async next(): Promise<Run> {
    if (this.#entriesLeft === 0) await this.#nextPage();
    const unpacked = await this.#unpacked.reserve(4 * RUN);
    const { exports } = this.workspace.kernels;
    const [page, values] = [this.#page, this.#values];
    if (!page || !values) throw new Error('a run has no page');
    const count = Math.min(this.#entriesLeft, RUN);
    if (!page.codes && page.present === page.entries && this.leaf.repetition === 0)
      return this.#plainRun(count, values);
    const all = new Int32Array(3 * count);
    const [slots, definitions, repetitions] = [
      all.subarray(0, count),
      all.subarray(count, 2 * count),
      all.subarray(2 * count),
    ];
    const read = (hybrid: number, into: Int32Array, length: number): void => {
      exports.readHybrid(hybrid, unpacked, length);
      into.set(new Int32Array(exports.memory.buffer, unpacked, length));
    };
    const highest = this.leaf.definition;
    if (this.leaf.repetition > 0) read(this.#hybrids.repetitions, repetitions, count);
    if (highest > 0) read(this.#hybrids.definitions, definitions, count);
    let present = 0;
    for (let at = 0; at < count; at++) if (definitions[at] === highest) present++;
    if (page.codes) read(this.#hybrids.codes, slots, present);
    for (let at = count - 1, from = present - 1; at >= 0; at--) {
      if (definitions[at] !== highest) slots[at] = -1;
      else if (!page.codes) slots[at] = from--;
      else if ((slots[from] ?? 0) >>> 0 < values.count) slots[at] = slots[from--] ?? 0;
      else throw damaged('a value is not in its dictionary');
    }
    const first = page.codes ? 0 : this.#valuesTaken;
    this.#valuesTaken += present;
    this.#entriesLeft -= count;
    return { count, present, values, fromDictionary: page.codes !== undefined, first, slots, definitions, repetitions };
  }
}
