/** Each call gives a whole gzip member or zstd frame. A run of those is one valid file, so pieces compress apart. */
import { gzipSync } from 'node:zlib';
import type { Compression } from '../../export/options.js';

export type Compress = (bytes: Uint8Array) => Uint8Array;

const LOADERS: Record<Compression, () => Promise<Compress>> = {
  none: async () => (bytes) => bytes,
  gzip: async () => (bytes) => gzipSync(bytes),
  snappy: async () => (await import('hysnappy')).snappyCompressor(),
  async zstd() {
    const { init, compress } = await import('@bokuweb/zstd-wasm');
    await init();
    return (bytes) => compress(bytes);
  },
};

const loaded = new Map<Compression, Promise<Compress>>();

export function compressorFor(compression: Compression): Promise<Compress> {
  const compress = loaded.get(compression) ?? LOADERS[compression]();
  loaded.set(compression, compress);
  return compress;
}
