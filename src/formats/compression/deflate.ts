import { pipeline, Readable } from 'node:stream';
import { createGunzip, createInflateRaw } from 'node:zlib';
import { KB } from '../../limits.js';
import { BAD_CHECKSUM, CUT_SHORT, DamagedArchive, TRAILING_BYTES } from './damage.js';

function explain(error: unknown): unknown {
  const { code, message } = error as NodeJS.ErrnoException;
  if (typeof code !== 'string' || !code.startsWith('Z_')) return error;
  if (code === 'Z_BUF_ERROR') return new DamagedArchive(CUT_SHORT);
  return new DamagedArchive(message === 'incorrect data check' ? BAD_CHECKSUM : `it is damaged (${message})`);
}

/** gzip of any number of members, or the bare deflate stream of a zip member. */
export async function* inflate(chunks: AsyncIterable<Uint8Array>, wrapper: 'gzip' | 'raw'): AsyncGenerator<Uint8Array> {
  const inflater = (wrapper === 'gzip' ? createGunzip : createInflateRaw)({ chunkSize: 256 * KB });
  let given = 0;
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      given += chunk.length;
      yield chunk;
    }
  }
  // Any failure also destroys the inflater, and so surfaces below.
  pipeline(Readable.from(counted(), { highWaterMark: 1 }), inflater, () => {});
  try {
    yield* inflater;
  } catch (error) {
    throw explain(error);
  }
  // zlib stops without a word at a zero byte where a member should start.
  if (inflater.bytesWritten < given) throw new DamagedArchive(TRAILING_BYTES);
}
