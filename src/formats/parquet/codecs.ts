import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { snappyUncompress } from 'hyparquet';
import { snappyUncompressor } from 'hysnappy';
import { KB, MB } from '../../limits.js';
import { unzstdBlock } from '../compression/zstd.js';
import { bufferOf, Cursor } from './cursor.js';
import { damaged, unsupported } from './faults.js';

type Codec = (packed: Buffer, size: number) => Uint8Array | Promise<Uint8Array>;

let fastSnappy: Codec | undefined;

function snappy(packed: Buffer, size: number): Uint8Array | Promise<Uint8Array> {
  if (new Cursor(packed).varint() !== size) throw new Error('wrong size');
  fastSnappy ??= snappyUncompressor();
  if (size <= 16 * MB) return fastSnappy(packed, size);
  // The faster decoder is WebAssembly, which would keep this much memory for good.
  const page = new Uint8Array(size);
  snappyUncompress(packed, page);
  return page;
}

const atMost = (size: number): object => ({ maxOutputLength: size, chunkSize: Math.min(size + KB, 4 * MB) });

const CODECS: Record<string, Codec> = {
  UNCOMPRESSED: (packed) => packed,
  SNAPPY: snappy,
  GZIP: (packed, size) => gunzipSync(packed, atMost(size)),
  BROTLI: (packed, size) => brotliDecompressSync(packed, atMost(size)),
  ZSTD: unzstdBlock,
  // Loaded on demand, since the package is slow to load and LZ4 is rare.
  LZ4: async (packed, size) => (await import('hyparquet-compressors')).decompressLz4(packed, size),
  LZ4_RAW: async (packed, size) => (await import('hyparquet-compressors')).decompressLz4Raw(packed, size),
};

export async function decompress(codec: string, packed: Buffer, size: number): Promise<Buffer> {
  const unpack = CODECS[codec];
  if (!unpack) throw unsupported(`compression ${codec}`, 'Write the file with Snappy, zstd, gzip, Brotli or LZ4.');
  if (size === 0) return Buffer.alloc(0);
  let page: Uint8Array;
  try {
    page = await unpack(packed, size);
  } catch {
    throw damaged(`a page is not valid ${codec}`);
  }
  if (page.length !== size) throw damaged('a page is not of the size that it records');
  return bufferOf(page);
}
