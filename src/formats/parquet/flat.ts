/** Reads a column that has one value a row. A dictionary's entries are converted once, not once a row. */
import { S3FileError } from '../../errors.js';
import { State } from '../../rows/abi.js';
import { SPAN_BYTES } from './abi.js';
import { type ColumnContext, type ColumnReader, takesText, textSetter } from './column.js';
import { ConstantPages } from './constant.js';
import { type Converter, converterFor } from './convert.js';
import { decodingFor, magnitudeBitsOf } from './decoding.js';
import { damaged, requirePageSize } from './faults.js';
import type { Chunk } from './footer.js';
import type { Kernels } from './kernels.js';
import { type FetchExtent, type Page, Pages } from './pages.js';
import type { Leaf } from './schema.js';
import { evidenceOf } from './text.js';
import { spanOf, type Values } from './values.js';
import { Room } from './workspace.js';

/** The kernels may write a few slots more than a dictionary has, and one is for NULL. */
const SPARE_SLOTS = 4;
/** A dictionary's entries are tried as the rows of a batch, but they are no rows of the file, so none is deleted. */
const NO_POSITION = -1;

export class FlatReader implements ColumnReader {
  loadedUntil = 0;
  hasText = false;

  readonly #kernels: Kernels;
  /** The kernels' own record of the column. */
  readonly #handle: number;
  readonly #pages: Pages | ConstantPages;
  readonly #convert: Converter;
  readonly #setText: ReturnType<typeof textSetter>;
  readonly #dictionarySlots: Room;
  readonly #dictionaryTexts: Room;
  #page?: Page;
  #dictionary?: Values;
  #dictionaryFails?: boolean;
  /** Why values are invalid, by their number in the dictionary and in the page. */
  readonly #dictionaryProblems = new Map<number, S3FileError>();
  readonly #pageProblems = new Map<number, S3FileError>();

  constructor(
    private readonly context: ColumnContext,
    private readonly leaf: Leaf,
  ) {
    const { workspace, column, vector, onNanoseconds } = context;
    const { newColumn, setRange } = workspace.kernels.exports;
    const decoding = decodingFor(leaf.scalar, column);
    const { reading, scale, checksRange, least, most, offset, factor } = decoding;
    this.#kernels = workspace.kernels;
    this.#handle = newColumn(vector, reading, leaf.scalar.width, scale, magnitudeBitsOf(decoding));
    setRange(this.#handle, checksRange, least, most, offset, factor);
    this.#pages = leaf.constant
      ? new ConstantPages(workspace, leaf.constant, leaf.scalar.width)
      : new Pages(workspace, leaf);
    this.#convert = converterFor(leaf.scalar, column, onNanoseconds);
    this.#setText = textSetter(context);
    this.#dictionarySlots = new Room(workspace);
    this.#dictionaryTexts = new Room(workspace);
  }

  begin(rows: number, chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    const chunk = chunks.get(this.leaf.index);
    if (!chunk) throw new Error('a column was left out of the plan');
    if (chunk.entries > rows) throw damaged('a column has more values than its row group has rows');
    this.#pages.begin(chunk, fetch);
    this.loadedUntil = 0;
  }

  #stored(values: Values, index: number): Buffer {
    return this.#kernels.view(spanOf(this.#kernels.memory.bytes, values, index));
  }

  /** The text for a value that the kernels declined. If it has none, the reason is noted. */
  #textOf(values: Values, index: number, problems: Map<number, S3FileError>): string | undefined {
    try {
      return this.#convert(this.#stored(values, index));
    } catch (error) {
      if (!(error instanceof S3FileError)) throw error;
      problems.set(index, error);
      return undefined;
    }
  }

  async #useDictionary(dictionary: Values): Promise<void> {
    const { exports, memory } = this.#kernels;
    const { count } = dictionary;
    requirePageSize(count * 4);
    const slots = await this.#dictionarySlots.reserve((count + SPARE_SLOTS) * (SPAN_BYTES + 1));
    const states = slots + (count + SPARE_SLOTS) * SPAN_BYTES;
    this.#dictionary = dictionary;
    this.#dictionaryFails = undefined;
    this.#dictionaryProblems.clear();
    if (!exports.setDictionary(this.#handle, dictionary.at, count, slots, states)) return;

    const texts = new Map<number, string | undefined>();
    let size = 0;
    for (let entry = 0; entry < count; entry++) {
      if (memory.bytes[states + entry] !== State.AsText) continue;
      const text = this.#textOf(dictionary, entry, this.#dictionaryProblems);
      texts.set(entry, text);
      size += Buffer.byteLength(text ?? '');
      requirePageSize(size);
    }
    let at = await this.#dictionaryTexts.reserve(size);
    for (const [entry, text] of texts) {
      const length = memory.bytes.write(text ?? '', at);
      memory.bytes.writeUInt32LE(at, slots + entry * SPAN_BYTES);
      memory.bytes.writeUInt32LE(length, slots + entry * SPAN_BYTES + 4);
      if (takesText(this.context.column) && text !== undefined) memory.bytes[states + entry] = State.Valid;
      at += length;
    }
  }

  async load(row: number): Promise<void> {
    const { openPage, useCodes, useValues } = this.#kernels.exports;
    const page = await this.#pages.pageWith(row);
    const { definitions, values, codes } = page;
    if (codes && values !== this.#dictionary) await this.#useDictionary(values);
    if (page.present < page.entries) openPage(this.#handle, definitions.at, definitions.at + definitions.length);
    else openPage(this.#handle, 0, 0);
    if (codes) useCodes(this.#handle, codes.at, codes.at + codes.length, codes.width);
    else useValues(this.#handle, values.at);
    this.#page = page;
    this.loadedUntil = page.first + page.entries;
  }

  #someEntryPasses(entries: number): boolean {
    const { operators } = this.context;
    for (let first = 0; first < entries; first += operators.capacity) {
      operators.open(Math.min(entries - first, operators.capacity), 0, NO_POSITION);
      this.#kernels.exports.fillWithEntries(this.#handle, first);
      const passed = operators.runStage();
      operators.shorten(0);
      if (passed > 0) return true;
    }
    return false;
  }

  dictionaryFails(): boolean {
    if (!this.#page?.codes) return false;
    // NULL is one more entry.
    this.#dictionaryFails ??= !this.#someEntryPasses(this.#page.values.count + 1);
    return this.#dictionaryFails;
  }

  #fillTexts(values: Values, selected: number): void {
    const { operators } = this.context;
    const { isDeclined, valueIndex } = this.#kernels.exports;
    for (const row of operators.selection(selected).slice()) {
      if (!isDeclined(this.#handle, row)) continue;
      const text = this.#textOf(values, valueIndex(this.#handle, row), this.#pageProblems);
      this.#setText(row, text);
    }
  }

  fill(row: number, selected: number): void {
    const { fillColumn, cutNanoseconds } = this.#kernels.exports;
    const page = this.#page;
    if (!page) throw new Error('a column was filled before it was loaded');
    if (this.#pageProblems.size > 0) this.#pageProblems.clear();
    this.hasText = fillColumn(this.#handle, row - page.first) !== 0;
    if (this.hasText && !page.codes) this.#fillTexts(page.values, selected);
    if (cutNanoseconds(this.#handle)) this.context.onNanoseconds();
  }

  get #problems(): Map<number, S3FileError> {
    return this.#page?.codes ? this.#dictionaryProblems : this.#pageProblems;
  }

  get hasProblems(): boolean {
    return this.#problems.size > 0;
  }

  problemAt(rowInBatch: number): S3FileError | undefined {
    return this.#problems.get(this.#kernels.exports.valueIndex(this.#handle, rowInBatch));
  }

  jsonAt(rowInBatch: number): string {
    const index = this.#kernels.exports.valueIndex(this.#handle, rowInBatch);
    return index < 0 || !this.#page ? 'null' : evidenceOf(this.#stored(this.#page.values, index), this.leaf.scalar);
  }
}
