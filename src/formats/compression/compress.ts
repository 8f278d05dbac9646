/**
 * Compression for writing. Each call gives a whole gzip member or zstd frame. A series of those is one valid file, so
 * the pieces of a file can be compressed separately.
 *
 * WebAssembly memory never shrinks, and threads live long. So the rare very large input is kept out of the compressors
 * that a thread holds on to.
 */
import { gzipSync } from 'node:zlib';
import { snappyCompress, snappyCompressor } from 'hysnappy';
import { MB } from '../../limits.js';

export const CODECS = ['none', 'gzip', 'zstd', 'snappy'] as const;
export type Codec = (typeof CODECS)[number];

export type Compress = (bytes: Uint8Array) => Uint8Array;

const LARGE_INPUT_BYTES = 12 * MB;

let keptSnappy: Compress | undefined;

export function snappy(bytes: Uint8Array): Uint8Array {
  keptSnappy ??= snappyCompressor();
  return bytes.length > LARGE_INPUT_BYTES ? snappyCompress(bytes) : keptSnappy(bytes);
}

/** This package cannot decompress a stream, and the one that can, in zstd.ts, cannot compress. */
async function loadZstd(): Promise<Compress> {
  const { init, compress } = await import('@bokuweb/zstd-wasm');
  await init();
  return (bytes) => {
    if (bytes.length <= LARGE_INPUT_BYTES) return compress(bytes);
    const frames: Uint8Array[] = [];
    for (let at = 0; at < bytes.length; at += LARGE_INPUT_BYTES)
      frames.push(compress(bytes.subarray(at, at + LARGE_INPUT_BYTES)));
    return Buffer.concat(frames);
  };
}

let zstd: Promise<Compress> | undefined;

export async function compressorFor(codec: Codec): Promise<Compress> {
  if (codec !== 'zstd') return { none: (bytes: Uint8Array) => bytes, gzip: gzipSync, snappy }[codec];
  zstd ??= loadZstd();
  return zstd;
}
