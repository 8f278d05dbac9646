/**
 * Decompresses bzip2 a block at a time, with the decoder inside unbzip2-stream.
 *
 * The package's public stream has no back-pressure: it expands all that it is given at once, and a few kilobytes can
 * become gigabytes. So this file uses one of the package's private files, and package.json pins its exact version.
 */
import { createRequire } from 'node:module';
import { KB, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { CUT_SHORT, DAMAGED_OR_BAD_CHECKSUM, DamagedArchive, TRAILING_BYTES } from './damage.js';

/** Reads that many bits. Given `null`, it skips to the next whole byte. */
type Bits = (count: number | null) => number;

interface BlockDecoder {
  /** Returns the stream's block size, in BLOCK_SIZE_UNIT. */
  header(bits: Bits): number;
  /** Returns the checksum so far, or null at the end of the stream. */
  decompress(bits: Bits, emit: (byte: number) => void, work: Int32Array, size: number, crc: number): number | null;
}

const library: BlockDecoder = createRequire(import.meta.url)('unbzip2-stream/lib/bzip2.js');

const PIECE = 256 * KB;
/** A stream's header gives its block size in this unit. */
const BLOCK_SIZE_UNIT = 100_000;
/**
 * The decoder cannot wait for input, so it runs only once a whole block has certainly arrived. A compressed block takes
 * at most 20 bits for each byte, and its tables.
 */
const largestBlock = (size: number): number => size * 2.5 + 64 * KB;

/** The memory that the decoder's tables take for the largest block. */
const DECODER_BYTES = 4 * MB;
/** A block usually expands to less than the first of these. One that holds long runs of a byte can reach the second. */
const USUAL_OUTPUT = 2 * MB;
const LARGEST_OUTPUT = 46 * MB;

/** Decodes a file, which is one bzip2 stream or several in a row. */
class Streams {
  // The decoder keeps its tables on `this`.
  private readonly decoder: BlockDecoder = Object.create(library);
  private input: Uint8Array = new Uint8Array();
  private bit = 0;
  private work = new Int32Array();
  private crc: number | null = null;
  private finished = 0;

  get complete(): boolean {
    return this.finished > 0 && this.crc === null;
  }

  get unread(): number {
    return this.input.length - (this.bit >>> 3);
  }

  get wanted(): number {
    return largestBlock(this.work.length);
  }

  add(chunks: Uint8Array[]): void {
    this.input = Buffer.concat([this.input.subarray(this.bit >>> 3), ...chunks]);
    this.bit &= 7;
  }

  private readonly bits: Bits = (count) => {
    const { input } = this;
    const end = count === null ? (this.bit + 7) & ~7 : this.bit + count;
    if (end > input.length * 8) throw new DamagedArchive(CUT_SHORT);
    let value = 0;
    for (let bit = this.bit; bit < end; bit++) value = (value << 1) | (((input[bit >>> 3] ?? 0) >> (~bit & 7)) & 1);
    this.bit = end;
    return value;
  };

  private header(): void {
    try {
      const size = this.decoder.header(this.bits) * BLOCK_SIZE_UNIT;
      if (size !== this.work.length) this.work = new Int32Array(size);
      this.crc = 0;
    } catch (error) {
      if (error instanceof DamagedArchive) throw error;
      throw new DamagedArchive(this.finished > 0 ? TRAILING_BYTES : 'it has no bzip2 header');
    }
  }

  /** Reads a header, a block or a trailer. If it gives more than `room` bytes, it is left unread. */
  step(room: number): Uint8Array[] | undefined {
    if (this.crc === null) {
      this.header();
      return [];
    }
    const pieces: Uint8Array[] = [];
    let piece = new Uint8Array();
    let filled = 0;
    let isFull = false;
    const start = this.bit;
    const emit = (byte: number): void => {
      if (filled === piece.length) {
        isFull = pieces.length * PIECE >= room;
        if (isFull) throw new RangeError('no room');
        piece = new Uint8Array(PIECE);
        pieces.push(piece);
        filled = 0;
      }
      piece[filled++] = byte;
    };
    try {
      this.crc = this.decoder.decompress(this.bits, emit, this.work, this.work.length, this.crc);
    } catch (error) {
      this.bit = start;
      if (isFull) return undefined;
      if (error instanceof DamagedArchive) throw error;
      throw new DamagedArchive(DAMAGED_OR_BAD_CHECKSUM);
    }
    if (this.crc === null) this.finished++;
    return pieces.map((each) => (each === piece ? each.subarray(0, filled) : each));
  }
}

export async function* bunzip(chunks: AsyncIterable<Uint8Array>, object: ObjectBytes): AsyncGenerator<Uint8Array> {
  const streams = new Streams();
  let room = USUAL_OUTPUT;
  async function step(): Promise<Uint8Array[]> {
    await object.hold?.('bzip2', DECODER_BYTES + room);
    const pieces = streams.step(room);
    if (!pieces) room = LARGEST_OUTPUT;
    return pieces ?? [];
  }
  let waiting: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    waiting.push(chunk);
    bytes += chunk.length;
    if (streams.unread + bytes < streams.wanted) continue;
    streams.add(waiting);
    waiting = [];
    bytes = 0;
    while (streams.unread >= streams.wanted) yield* await step();
  }
  streams.add(waiting);
  while (streams.unread > 0 || !streams.complete) yield* await step();
}
