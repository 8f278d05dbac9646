/** Walks the pages of one column chunk, and hands out its entries a few thousand at a time. */
import { crc32 } from 'node:zlib';
import { KB, MB } from '../../limits.js';
import { decompress } from './codecs.js';
import { Cursor } from './cursor.js';
import { damaged, requirePageSize, unsupported } from './faults.js';
import type { ChunkBytes } from './fetch.js';
import type { Chunk } from './footer.js';
import { type DataPageHeader, type DataPageHeaderV2, ENCODINGS, PAGE_TYPES, PageHeader } from './metadata.js';
import { Hybrid } from './packed.js';
import type { Leaf } from './schema.js';
import { readStruct, required } from './thrift.js';
import { decodeValues, type Values } from './values.js';

export const RUN = 2048;
const LONGEST_HEADER = 16 * MB;

/** Consecutive entries of one page. */
export class Run {
  count = 0;
  /** How many have a value. */
  present = 0;
  /** Entry `i` has value `first + slots[i]` of `values`, or none if its slot is -1. */
  first = 0;
  fromDictionary = false;
  readonly slots: Int32Array;
  readonly definitions: Int32Array;
  readonly repetitions: Int32Array;

  constructor(
    public values: Values,
    size: number,
  ) {
    const all = new Int32Array(size * 3);
    this.slots = all.subarray(0, size);
    this.definitions = all.subarray(size, size * 2);
    this.repetitions = all.subarray(size * 2);
  }
}

interface Page {
  left: number;
  repetitions: Hybrid | undefined;
  definitions: Hybrid | undefined;
  values: Values;
  /** Into `values`, if they are the dictionary. Otherwise they are taken in order, from `taken` on. */
  indices: Hybrid | undefined;
  taken: number;
}

/** A data page's three sections, decompressed. */
type Sections = [repetitions: Buffer, definitions: Buffer, values: Buffer];

const scratch = new Int32Array(RUN);
const levelsOf = (bytes: Buffer, highest: number): Hybrid | undefined =>
  highest > 0 ? new Hybrid(bytes, 32 - Math.clz32(highest)) : undefined;
const encodingOf = (number: number | undefined): string => ENCODINGS[required(number)] ?? `number ${number}`;

function countEqual(levels: Int32Array, count: number, highest: number): number {
  let equal = 0;
  for (let at = 0; at < count; at++) {
    const level = levels[at] ?? 0;
    if (level === highest) equal++;
    else if (level > highest) throw damaged('a level is deeper than the schema');
  }
  return equal;
}

export class Pages {
  /** Entries not yet handed out. */
  left: number;
  private dictionary: Values | undefined;
  private page: Page | undefined;

  constructor(
    private readonly leaf: Leaf,
    private readonly chunk: Chunk,
    private readonly bytes: ChunkBytes,
  ) {
    this.left = chunk.entries;
  }

  private async header(): Promise<PageHeader> {
    // A header does not say how long it is, and its statistics can make it long.
    for (let wanted = KB; ; wanted *= 8) {
      const bytes = await this.bytes.peek(wanted);
      try {
        const { value: header, length } = readStruct(PageHeader, bytes);
        this.bytes.skip(length);
        return header;
      } catch (error) {
        if (!(error instanceof RangeError) || bytes.length >= Math.min(this.bytes.left, LONGEST_HEADER)) throw error;
      }
    }
  }

  private async body(header: PageHeader): Promise<Buffer> {
    const length = required(header.compressed_page_size);
    if (length > this.bytes.left) throw damaged('a page runs past its column');
    requirePageSize(Math.max(length, required(header.uncompressed_page_size)));
    // The part's estimate came from the footer, which need not be true. A page is held both decoded and as fields.
    await this.bytes.hold(
      `${PAGE_TYPES[required(header.type)]} ${this.leaf.index}`,
      2 * required(header.uncompressed_page_size),
    );
    const body = (await this.bytes.peek(length)).subarray(0, length);
    this.bytes.skip(length);
    const checksum = header.crc;
    if (checksum !== undefined && checksum >>> 0 !== crc32(body)) throw damaged("a page's checksum does not match");
    return body;
  }

  private async sectionsV1(details: DataPageHeader, body: Buffer, size: number): Promise<Sections> {
    const cursor = new Cursor(await decompress(this.chunk.codec, body, size));
    const levels = (highest: number, encoding: number | undefined): Buffer => {
      if (highest === 0) return cursor.take(0);
      if (encodingOf(encoding) !== 'RLE') throw unsupported(`encoding ${encodingOf(encoding)} for levels`);
      return cursor.prefixed();
    };
    return [
      levels(this.leaf.repetition, details.repetition_level_encoding),
      levels(this.leaf.definition, details.definition_level_encoding),
      cursor.rest(),
    ];
  }

  private async sectionsV2(details: DataPageHeaderV2, body: Buffer, size: number): Promise<Sections> {
    const cursor = new Cursor(body);
    const repetitions = cursor.take(required(details.repetition_levels_byte_length));
    const definitions = cursor.take(required(details.definition_levels_byte_length));
    const rest = size - cursor.offset;
    const codec = details.is_compressed === false ? 'UNCOMPRESSED' : this.chunk.codec;
    return [repetitions, definitions, await decompress(codec, cursor.rest(), rest)];
  }

  private countPresent(definitions: Buffer, entries: number): number {
    const levels = levelsOf(definitions, this.leaf.definition);
    if (!levels) return entries;
    let present = 0;
    for (let left = entries; left > 0; left -= RUN) {
      levels.read(scratch, Math.min(left, RUN));
      present += countEqual(scratch, Math.min(left, RUN), this.leaf.definition);
    }
    return present;
  }

  private open([repetitions, definitions, data]: Sections, entries: number, encoding: string): Page {
    const { leaf } = this;
    if (entries > this.left) throw damaged('a column has more values than it records');
    const indexed = encoding.endsWith('_DICTIONARY');
    // A page of NULLs may name a dictionary that was never written.
    const values = indexed
      ? (this.dictionary ?? decodeValues(data, 0, 'PLAIN', leaf.scalar))
      : decodeValues(data, this.countPresent(definitions, entries), encoding, leaf.scalar);
    return {
      left: entries,
      repetitions: levelsOf(repetitions, leaf.repetition),
      definitions: levelsOf(definitions, leaf.definition),
      values,
      indices: indexed ? new Hybrid(data.subarray(1), data[0] ?? 0) : undefined,
      taken: 0,
    };
  }

  /** Undefined for a page that is not a data page. */
  private async nextPage(): Promise<Page | undefined> {
    const header = await this.header();
    const body = await this.body(header);
    const type = PAGE_TYPES[required(header.type)];
    if (type === 'INDEX_PAGE') return undefined;
    const size = required(header.uncompressed_page_size);
    const { data_page_header: v1, data_page_header_v2: v2, dictionary_page_header: dictionary } = header;
    if (type === 'DATA_PAGE' && v1)
      return this.open(await this.sectionsV1(v1, body, size), required(v1.num_values), encodingOf(v1.encoding));
    if (type === 'DATA_PAGE_V2' && v2)
      return this.open(await this.sectionsV2(v2, body, size), required(v2.num_values), encodingOf(v2.encoding));
    if (type !== 'DICTIONARY_PAGE' || !dictionary) throw damaged('a page has a malformed header');
    const entries = required(dictionary.num_values);
    this.dictionary = decodeValues(await decompress(this.chunk.codec, body, size), entries, 'PLAIN', this.leaf.scalar);
    return undefined;
  }

  private fill(run: Run, page: Page, count: number): void {
    const { slots, definitions } = run;
    const highest = this.leaf.definition;
    page.repetitions?.read(run.repetitions, count);
    page.definitions?.read(definitions, count);
    const present = page.definitions ? countEqual(definitions, count, highest) : count;
    if (page.indices) {
      page.indices.read(slots, present);
      const size = page.values.count;
      for (let at = 0; at < present; at++) {
        if ((slots[at] ?? 0) >>> 0 >= size) throw damaged('a value is not in its dictionary');
      }
    } else {
      for (let at = 0; at < present; at++) slots[at] = at;
    }
    for (let at = count - 1, from = present - 1; at > from; at--) {
      slots[at] = definitions[at] === highest ? (slots[from--] ?? 0) : -1;
    }
    run.count = count;
    run.present = present;
    run.values = page.values;
    run.fromDictionary = page.indices !== undefined;
    run.first = page.indices ? 0 : page.taken;
    page.taken += present;
  }

  /** The next entries; there must be some `left`. They overwrite `reuse`, which came from here. */
  async next(reuse?: Run): Promise<Run> {
    if (this.left === 0) throw damaged('a column has fewer values than its row group has rows');
    while (!this.page?.left) this.page = await this.nextPage();
    const { page } = this;
    const count = Math.min(page.left, RUN);
    const run = reuse && reuse.slots.length >= count ? reuse : new Run(page.values, count);
    this.fill(run, page, count);
    page.left -= count;
    this.left -= count;
    return run;
  }
}
