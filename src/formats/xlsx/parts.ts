/** The parts of a workbook, which are the files in its zip archive, and the parsing of their XML. */
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import iconv from 'iconv-lite';
import { quoted } from '../../errors.js';
import { KB, LIMITS, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import type { Zip, ZipEntry } from '../compression/zip.js';
import { hasUtf16Bom } from '../stream/charset.js';
import type { Wasm } from '../stream/wasm.js';
import { Content, Stop } from './abi.js';
import { type SheetExports, sheetExports } from './exports.js';
import { damaged, pastLimit, sizeText } from './refusals.js';

/** XML is parsed in slices of this size however it arrives, so that a task that is run again makes the same batches. */
const SLICE_BYTES = 128 * KB;
/** Memory is asked for in steps of this size. */
const MEMORY_STEP = MB;
const PIECES_AHEAD = 4;
const MAX_RELATIONSHIPS = LIMITS.members;

const FAULTS: Partial<Record<Stop, string>> = {
  [Stop.Syntax]: 'is malformed or cut short',
  [Stop.Encoding]: 'has a NUL, or a byte that is not valid UTF-8',
  [Stop.Entity]: 'has a DTD, or an entity that XML does not define',
  [Stop.Reference]: 'has a row or a cell that lies outside any sheet',
  [Stop.RowOrder]: 'has its rows out of order',
  [Stop.StringIndex]: 'refers to a shared string that the workbook lacks',
  [Stop.CellType]: 'has a malformed cell',
};

export interface Tag {
  /** How many elements are open around it. */
  depth: number;
  /** Whatever the attribute's prefix is. */
  attribute(name: string): string | undefined;
}

/** What to do at the start tags of these names, whatever their prefixes are. */
export type TagHandlers = Record<string, (tag: Tag) => void>;

export interface Relationship {
  id: string;
  /** The last word of its type, which is the same in the strict and the transitional standard. */
  type: string;
  target: string;
}

/** Names of parts ignore case, and a target may escape characters as a URL does. */
const keyOf = (name: string): string =>
  name
    .replace(/^\//, '')
    .replace(/%([2-7][\da-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .toLowerCase();

/** Nearly every part is in UTF-8, but the standard allows UTF-16, and some programs declare a code page. */
async function* inUtf8(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let decoder: ReturnType<typeof iconv.getDecoder> | null | undefined;
  for await (const { buffer, byteOffset, length } of pieces) {
    const piece = Buffer.from(buffer, byteOffset, length);
    if (decoder === undefined) {
      const declared = /^<\?xml[^>]*encoding=["'](?!utf)([\w-]+)/i.exec(piece.toString('latin1', 0, 100))?.[1];
      const encoding = hasUtf16Bom(piece) ? 'UTF-16' : declared;
      decoder = encoding && iconv.encodingExists(encoding) ? iconv.getDecoder(encoding) : null;
    }
    yield decoder ? Buffer.from(decoder.write(piece)) : piece;
  }
  if (decoder) yield Buffer.from(decoder.end() ?? '');
}

/** zlib has threads of its own, so a long part is unpacked while its earlier pieces are parsed. */
const readAhead = (pieces: AsyncIterable<Uint8Array>, { size }: ZipEntry): AsyncIterable<Uint8Array> =>
  size > MB ? Readable.from(pieces, { highWaterMark: PIECES_AHEAD }) : pieces;

export class Parts {
  readonly path: string;
  readonly exports: SheetExports;
  readonly #entries: Map<string, ZipEntry>;
  /** The address of each attribute name that has been looked for. */
  readonly #names = new Map<string, number>();

  constructor(
    readonly object: ObjectBytes,
    readonly zip: Zip,
    readonly wasm: Wasm,
  ) {
    this.path = object.path;
    this.exports = sheetExports(wasm);
    this.#entries = new Map(zip.entries.map((entry) => [keyOf(entry.name), entry]));
  }

  find(name: string): ZipEntry | undefined {
    return this.#entries.get(keyOf(name));
  }

  requireSize(entry: ZipEntry, limit: number): void {
    if (entry.size > limit)
      throw pastLimit(this.path, `its part ${quoted(entry.name)} unpacks to a size`, sizeText(limit));
  }

  #attribute(name: string): string | undefined {
    const nameAt = this.#names.get(name) ?? this.wasm.put(name)[0];
    this.#names.set(name, nameAt);
    const at = this.exports.findAttribute(nameAt, name.length);
    return at === 0 ? undefined : this.wasm.text(at, this.exports.endOfAttribute() - at);
  }

  #parseInput(entry: ZipEntry, content: Content, handlers: TagHandlers[string][], atEof: boolean): void {
    const { exports } = this;
    const attribute = (name: string): string | undefined => this.#attribute(name);
    let stop = exports.parsePart(atEof);
    for (; stop === Stop.Tag; stop = exports.parsePart(atEof))
      handlers[exports.foundName()]?.({ depth: exports.depthOfFound(), attribute });
    if (stop === Stop.LongRow)
      throw pastLimit(
        this.path,
        `row ${exports.currentRow()} in ${quoted(entry.name)} is`,
        sizeText(LIMITS.recordBytes),
      );
    const fault = FAULTS[stop];
    const near = content === Content.Rows && exports.currentRow() > 0 ? `, near row ${exports.currentRow()}` : '';
    if (fault) throw damaged(this.path, `its part ${quoted(entry.name)} ${fault}${near}`);
  }

  /** Parses a part, and pauses after each slice of it. It yields the share of the part that has been read. */
  async *slices(entry: ZipEntry, content: Content, handlers: TagHandlers = {}): AsyncGenerator<number> {
    const { wasm, exports, object } = this;
    const { extendInput, pending } = wasm.exports;
    const hold = (more: number): Promise<void> | undefined =>
      object.hold?.('workbook', Math.floor((exports.heapBytes() + more) / MEMORY_STEP) * MEMORY_STEP);
    const wanted = Object.keys(handlers).map((name) => `${name} `);
    wasm.call(exports.beginPart, { content, wanted: wanted.join('') });
    let room = SLICE_BYTES;
    let read = 0;
    for await (let piece of readAhead(inUtf8(this.zip.read(entry)), entry)) {
      while (piece.length > 0) {
        const [, length] = wasm.put(piece.subarray(0, room), extendInput);
        piece = piece.subarray(length);
        read += length;
        room -= length;
        if (room > 0) break;
        this.#parseInput(entry, content, Object.values(handlers), false);
        if (pending() > LIMITS.recordBytes)
          throw pastLimit(this.path, `a row or a text in ${quoted(entry.name)} is`, sizeText(LIMITS.recordBytes));
        // A long row is parsed again with each slice, so the slices grow with it.
        room = Math.max(SLICE_BYTES, Math.min(pending(), LIMITS.recordBytes - pending()));
        await hold(4 * (pending() + room));
        // The decompressor and the thread's other tasks get a turn.
        await setImmediate();
        yield Math.min(read / entry.size, 1);
      }
    }
    this.#parseInput(entry, content, Object.values(handlers), true);
    yield 1;
  }

  /** Parses a whole part for some of its tags. */
  async visit(entry: ZipEntry, handlers: TagHandlers): Promise<void> {
    this.requireSize(entry, LIMITS.workbookPartBytes);
    for await (const _ of this.slices(entry, Content.Nothing, handlers));
  }

  /** What a part refers to. With an empty name, what the package itself does. */
  async relationshipsOf(name: string): Promise<Relationship[]> {
    const folder = posix.dirname(`/${name}`);
    const entry = this.find(posix.join(folder, '_rels', `${posix.basename(name)}.rels`));
    const found: Relationship[] = [];
    const add = ({ attribute }: Tag): void => {
      const type = attribute('Type') ?? '';
      const target = posix.resolve(folder, (attribute('Target') ?? '').replaceAll('\\', '/'));
      if (found.push({ id: attribute('Id') ?? '', type: posix.basename(type), target }) > MAX_RELATIONSHIPS)
        throw pastLimit(this.path, 'the number of its parts is', String(MAX_RELATIONSHIPS));
    };
    if (entry) await this.visit(entry, { Relationship: add });
    return found;
  }
}
