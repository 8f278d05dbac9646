/** Walks the pages of one leaf's chunks, and decompresses and decodes those that are wanted. */
import { crc32 } from 'node:zlib';
import { KB, MB } from '../../limits.js';
import type { Span } from '../../rows/module.js';
import type { ChunkBytes } from './chunk-bytes.js';
import { decompress } from './codecs.js';
import { damaged, requirePageSize, unsupported } from './faults.js';
import type { Chunk, Extent } from './footer.js';
import { type DataPageHeader, type DataPageHeaderV2, ENCODINGS, PAGE_TYPES, PageHeader } from './metadata.js';
import type { Leaf } from './schema.js';
import { readStruct, required } from './thrift.js';
import { splitAt, splitPrefixed, ValueDecoder, type Values } from './values.js';
import { Room, type Workspace } from './workspace.js';

const LONGEST_HEADER = 16 * MB;
/** The format counts a page's entries in a signed 32-bit integer. */
const MOST_ENTRIES = 2 ** 31 - 1;

export type FetchExtent = (extent: Extent) => Promise<ChunkBytes>;

/** A data page's three sections, decompressed. */
interface Sections {
  repetitions: Span;
  definitions: Span;
  data: Span;
}

/** A data page, in the kernels' memory until the next is read. */
export interface Page extends Omit<Sections, 'data'> {
  /** How many of the chunk's entries come before it. */
  first: number;
  entries: number;
  /** How many of its entries have a value. */
  present: number;
  /** Its own values, or the dictionary. */
  values: Values;
  /** If `values` is the dictionary: the codes into it. */
  codes: (Span & { width: number }) | undefined;
}

const encodingOf = (number: number | undefined): string => ENCODINGS[required(number)] ?? `number ${number}`;

async function readHeader(bytes: ChunkBytes): Promise<PageHeader> {
  // A header does not say how long it is, and its statistics can make it long.
  for (let wanted = KB; ; wanted *= 8) {
    await bytes.prepare(wanted);
    const view = bytes.view();
    try {
      const { value, length } = readStruct(PageHeader, view);
      bytes.skip(length);
      return value;
    } catch (error) {
      if (!(error instanceof RangeError) || view.length >= Math.min(bytes.left, LONGEST_HEADER)) throw error;
    }
  }
}

/** Where a page of one kind is kept: as stored, decompressed and decoded. */
class PageRooms {
  readonly stored: Room;
  readonly decompressed: Room;
  readonly decoder: ValueDecoder;

  constructor(workspace: Workspace, leaf: Leaf) {
    this.stored = new Room(workspace);
    this.decompressed = new Room(workspace);
    this.decoder = new ValueDecoder(workspace, leaf.scalar);
  }
}

export class Pages {
  /** The chunk's entries that come before the next page. */
  #passed = 0;
  #chunk: Chunk = { extents: [], codec: '', entries: 0 };
  #fetch?: FetchExtent;
  #extentsRead = 0;
  #bytes?: ChunkBytes;
  #pageRows?: Iterator<number>;
  #dictionary?: Values;
  readonly #dataRooms: PageRooms;
  readonly #dictionaryRooms: PageRooms;

  constructor(
    private readonly workspace: Workspace,
    private readonly leaf: Leaf,
  ) {
    this.#dataRooms = new PageRooms(workspace, leaf);
    this.#dictionaryRooms = new PageRooms(workspace, leaf);
  }

  /** Nothing is fetched until a page is asked for. */
  begin(chunk: Chunk, fetch: FetchExtent): void {
    this.#chunk = chunk;
    this.#fetch = fetch;
    this.#passed = this.#extentsRead = 0;
    this.#bytes = this.#dictionary = undefined;
  }

  /** Entries in the pages that are still to come. */
  get left(): number {
    return this.#chunk.entries - this.#passed;
  }

  /** The bytes of the next page that may hold the entry or the dictionary. */
  async #bytesFor(entry: number): Promise<ChunkBytes> {
    const { extents } = this.#chunk;
    const isBehind = (at: number): boolean =>
      extents[at]?.pageRows?.length !== 0 && (extents[at + 1]?.firstRow ?? Number.POSITIVE_INFINITY) <= entry;
    if (this.#bytes?.left && !isBehind(this.#extentsRead - 1)) return this.#bytes;
    while (isBehind(this.#extentsRead)) this.#extentsRead++;
    const extent = extents[this.#extentsRead++];
    if (!extent || !this.#fetch) throw damaged('data ends too soon');
    this.#passed = extent.firstRow;
    this.#pageRows = extent.pageRows?.values();
    this.#bytes = await this.#fetch(extent);
    return this.#bytes;
  }

  async #body(bytes: ChunkBytes, header: PageHeader, rooms: PageRooms): Promise<Span> {
    const body = await bytes.take(required(header.compressed_page_size), rooms.stored);
    if (header.crc !== undefined && header.crc >>> 0 !== crc32(this.workspace.kernels.view(body)))
      throw damaged("a page's checksum does not match");
    return body;
  }

  #decompress(packed: Span, size: number, rooms: PageRooms, codec = this.#chunk.codec): Promise<Span> {
    return decompress(this.workspace.kernels, codec, packed, size, rooms.decompressed);
  }

  async #sectionsV1(details: DataPageHeader, body: Span, size: number): Promise<Sections> {
    const page = await this.#decompress(body, size, this.#dataRooms);
    // A page can be 100 MB, so its stored form is not kept longer than need be.
    if (page.at !== body.at) this.#dataRooms.stored.vacate();
    const levels = (highest: number, encoding: number | undefined, from: Span): [Span, Span] => {
      if (highest === 0) return splitAt(0, from);
      if (encodingOf(encoding) !== 'RLE') throw unsupported(`encoding ${encodingOf(encoding)} for levels`);
      return splitPrefixed(this.workspace.kernels, from);
    };
    const [repetitions, rest] = levels(this.leaf.repetition, details.repetition_level_encoding, page);
    const [definitions, data] = levels(this.leaf.definition, details.definition_level_encoding, rest);
    return { repetitions, definitions, data };
  }

  async #sectionsV2(details: DataPageHeaderV2, body: Span, size: number): Promise<Sections> {
    const [repetitions, rest] = splitAt(required(details.repetition_levels_byte_length), body);
    const [definitions, packed] = splitAt(required(details.definition_levels_byte_length), rest);
    const dataSize = size - repetitions.length - definitions.length;
    if (dataSize < 0) throw damaged('a page is not of the size that it records');
    const codec = details.is_compressed === false ? 'UNCOMPRESSED' : undefined;
    return { repetitions, definitions, data: await this.#decompress(packed, dataSize, this.#dataRooms, codec) };
  }

  async #decode({ repetitions, definitions, data }: Sections, entries: number, encoding: string): Promise<Page> {
    const { kernels } = this.workspace;
    const { definition, scalar } = this.leaf;
    const { at, length } = definitions;
    const present = definition === 0 ? entries : kernels.exports.countPresent(at, at + length, definition, entries);
    const first = this.#passed - entries;
    if (!encoding.endsWith('_DICTIONARY')) {
      const values = await this.#dataRooms.decoder.decode(data, present, encoding);
      return { repetitions, definitions, first, entries, present, values, codes: undefined };
    }
    // A page of NULLs may name a dictionary that was never written, and may lack even the width of its codes.
    const values = this.#dictionary ?? { at: data.at, count: 0, width: scalar.width };
    const [head, rest] = splitAt(Math.min(data.length, 1), data);
    const codes = { at: rest.at, length: rest.length, width: kernels.view(head)[0] ?? 0 };
    return { repetitions, definitions, first, entries, present, values, codes };
  }

  async #readDictionary(bytes: ChunkBytes, header: PageHeader, count: number): Promise<void> {
    const rooms = this.#dictionaryRooms;
    const body = await this.#body(bytes, header, rooms);
    const page = await this.#decompress(body, required(header.uncompressed_page_size), rooms);
    this.#dictionary = await rooms.decoder.decode(page, count, 'PLAIN');
  }

  /** The page that holds an entry, which lies after the last page read. Pages before it are not decompressed. */
  async pageWith(entry = this.#passed): Promise<Page> {
    if (entry >= this.#chunk.entries) throw damaged('a column has fewer values than its row group has rows');
    for (;;) {
      const bytes = await this.#bytesFor(entry);
      const header = await readHeader(bytes);
      const [length, size] = [required(header.compressed_page_size), required(header.uncompressed_page_size)];
      if (length > bytes.left) throw damaged('a page runs past its column');
      requirePageSize(Math.max(length, size));
      const type = PAGE_TYPES[required(header.type)];
      const v1 = type === 'DATA_PAGE' ? header.data_page_header : undefined;
      const v2 = type === 'DATA_PAGE_V2' ? header.data_page_header_v2 : undefined;
      const details = v1 ?? v2;
      if (!details) {
        if (type === 'INDEX_PAGE') bytes.skip(length);
        else if (type === 'DICTIONARY_PAGE' && header.dictionary_page_header)
          await this.#readDictionary(bytes, header, required(header.dictionary_page_header.num_values));
        else throw damaged('a page has a malformed header');
        continue;
      }

      const entries = required(details.num_values);
      if (entries > this.left) throw damaged('a column has more values than it records');
      if (entries > MOST_ENTRIES) throw damaged('a page has a malformed header');
      if (this.#passed > entry || (this.#pageRows && this.#pageRows.next().value !== entries))
        throw damaged('a page does not match the page index');
      this.#passed += entries;
      if (this.#passed <= entry) {
        bytes.skip(length);
        continue;
      }
      const body = await this.#body(bytes, header, this.#dataRooms);
      const sections = await (v2 ? this.#sectionsV2(v2, body, size) : this.#sectionsV1(details, body, size));
      return this.#decode(sections, entries, encodingOf(details.encoding));
    }
  }
}
