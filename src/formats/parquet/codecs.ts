/** Decompresses a page within the kernels' memory. */
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { KB, MB } from '../../limits.js';
import type { Span } from '../../rows/module.js';
import { unzstdBlock } from '../compression/zstd.js';
import { Cursor } from './cursor.js';
import { damaged, unsupported } from './faults.js';
import type { Kernels } from './kernels.js';
import type { Room } from './workspace.js';

/** Fills `page`, and returns how many bytes there were. It throws, or returns -1, if the input is not valid. */
type Codec = (kernels: Kernels, packed: Span, page: Span) => number | Promise<number>;

const INVALID = -1;

const snappy: Codec = (kernels, packed, page) => {
  const cursor = new Cursor(kernels.view(packed));
  if (cursor.varint() !== page.length) return INVALID;
  const valid = kernels.exports.unsnappy(packed.at + cursor.offset, packed.at + packed.length, page.at, page.length);
  return valid ? page.length : INVALID;
};

const lz4Block: Codec = (kernels, { at, length }, page) =>
  kernels.exports.unlz4(at, at + length, page.at, page.length, 0) === page.length ? page.length : INVALID;

/** Hadoop puts two sizes before each block. Other writers gave the same codec number to one bare block. */
const lz4Hadoop: Codec = (kernels, packed, page) => {
  const bytes = kernels.view(packed);
  let [read, written] = [0, 0];
  while (read + 8 <= packed.length) {
    const output = { at: page.at + written, length: bytes.readUInt32BE(read) };
    const block = { at: packed.at + read + 8, length: bytes.readUInt32BE(read + 4) };
    read += 8 + block.length;
    written += output.length;
    if (read > packed.length || written > page.length || lz4Block(kernels, block, output) === INVALID) break;
    if (read === packed.length && written === page.length) return written;
  }
  return lz4Block(kernels, packed, page);
};

const withZlib =
  (unpack: (packed: Buffer, options: object) => Buffer): Codec =>
  (kernels, packed, page) => {
    const options = { maxOutputLength: page.length, chunkSize: Math.min(page.length + KB, 4 * MB) };
    return unpack(kernels.view(packed), options).copy(kernels.view(page));
  };

const zstd: Codec = (kernels, packed, page) =>
  unzstdBlock(
    () => kernels.view(packed),
    () => kernels.view(page),
  );

const CODECS: Record<string, Codec> = {
  SNAPPY: snappy,
  GZIP: withZlib(gunzipSync),
  BROTLI: withZlib(brotliDecompressSync),
  ZSTD: zstd,
  LZ4: lz4Hadoop,
  LZ4_RAW: lz4Block,
};

/** The page is put in `room`, unless it was not compressed. */
export async function decompress(
  kernels: Kernels,
  codec: string,
  packed: Span,
  size: number,
  room: Room,
): Promise<Span> {
  const unpack = CODECS[codec];
  if (!unpack && codec !== 'UNCOMPRESSED')
    throw unsupported(`compression ${codec}`, 'Write the file with Snappy, zstd, gzip, Brotli or LZ4.');
  if (size === 0) return { at: packed.at, length: 0 };
  const page = unpack ? { at: await room.reserve(size), length: size } : packed;
  let produced = packed.length;
  try {
    if (unpack) produced = await unpack(kernels, packed, page);
  } catch {
    produced = INVALID;
  }
  if (produced === INVALID) throw damaged(`a page is not valid ${codec}`);
  if (produced !== size) throw damaged('a page is not of the size that it records');
  return page;
}
