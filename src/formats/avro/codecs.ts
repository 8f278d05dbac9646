/** Decompresses one block. */
import { pipeline } from 'node:stream';
import { crc32, createInflateRaw, inflateRawSync } from 'node:zlib';
import { SQLSTATE } from '../../errors.js';
import { KB, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { damagedBlock, snappyBlock, snappyLength } from '../compression/blocks.js';
import { DamagedArchive } from '../compression/damage.js';
import { type Compression, unpack } from '../compression/unpack.js';
import { damaged, requireBlockSize, Unreadable, unknownCodec } from './faults.js';

export type Codec = (stored: Buffer, source: ObjectBytes) => Promise<Buffer>;
type Stream = (chunks: AsyncIterable<Uint8Array>, source: ObjectBytes) => AsyncIterable<Uint8Array>;

/** Most blocks are far smaller than this, and are decompressed without asking for more memory. */
const USUAL_BLOCK = MB;
const CHECKSUM_BYTES = 4;
/** Snappy's longest copy takes three bytes and gives 64. */
const SNAPPY_EXPANSION = 22;

/** A block is held twice while it is put together. Steps of a power of two keep the requests few. */
const holdBlock = (source: ObjectBytes, bytes: number): Promise<void> | undefined =>
  bytes > USUAL_BLOCK ? source.hold?.('avro block', 2 * 2 ** Math.ceil(Math.log2(bytes))) : undefined;

async function* only(bytes: Buffer): AsyncGenerator<Buffer> {
  yield bytes;
}

const streamed =
  (stream: Stream): Codec =>
  async (stored, source) => {
    const pieces: Uint8Array[] = [];
    let length = 0;
    for await (const piece of stream(only(stored), source)) {
      length += piece.length;
      requireBlockSize(length);
      await holdBlock(source, length);
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  };

const likeFile = (kind: Compression): Codec => streamed((chunks, source) => unpack(kind, chunks, source));

/** Python's writers leave part of zlib's checksum after the data, which the stream for zip archives would refuse. */
const largeDeflate = streamed((chunks) => pipeline(chunks, createInflateRaw({ chunkSize: 256 * KB }), () => {}));

const deflate: Codec = async (stored, source) => {
  try {
    // A stream costs more to set up than a usual block takes to inflate.
    return inflateRawSync(stored, { maxOutputLength: USUAL_BLOCK, chunkSize: 128 * KB });
  } catch {
    return largeDeflate(stored, source);
  }
};

const snappy: Codec = async (stored, source) => {
  const packed = stored.subarray(0, -CHECKSUM_BYTES);
  const length = snappyLength(packed)?.length;
  if (length === undefined || length > SNAPPY_EXPANSION * packed.length) throw damagedBlock();
  requireBlockSize(length);
  await holdBlock(source, length + packed.length);
  const bytes = snappyBlock(packed, length);
  if (crc32(bytes) !== stored.readUInt32BE(packed.length)) throw damaged('the checksum of a block does not match');
  return bytes;
};

const CODECS = new Map<string, Codec>([
  ['null', async (stored) => stored],
  ['deflate', deflate],
  ['snappy', snappy],
  ['zstandard', likeFile('zstd')],
  ['bzip2', likeFile('bzip2')],
  ['xz', likeFile('xz')],
]);

export function codecNamed(name: string): Codec {
  const codec = CODECS.get(name);
  if (!codec) throw unknownCodec(name, [...CODECS.keys()]);
  return (stored, source) =>
    codec(stored, source).catch((error) => {
      const isDamage =
        error instanceof DamagedArchive ||
        error.sqlstate === SQLSTATE.badFileFormat ||
        String(error.code).startsWith('Z_');
      throw isDamage && !(error instanceof Unreadable) ? damaged(`a block is not valid ${name}`) : error;
    });
}
