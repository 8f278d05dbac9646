import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, createInflateRaw, inflateRawSync } from 'node:zlib';
import { KB } from '../../limits.js';
import { CUT_SHORT, DAMAGED_OR_BAD_CHECKSUM, DamagedArchive, TRAILING_BYTES, WRONG_SIZE } from './damage.js';

function explain(error: unknown): unknown {
  const { code, message } = error as NodeJS.ErrnoException;
  if (typeof code !== 'string' || !code.startsWith('Z_')) return error;
  if (code === 'Z_BUF_ERROR') return new DamagedArchive(CUT_SHORT);
  return new DamagedArchive(`${DAMAGED_OR_BAD_CHECKSUM} (${message})`);
}

/** Whether the bytes from this offset on, which follow the compressed data, may be passed over. */
export type IsPadding = (start: number) => Promise<boolean>;

/** Decompresses a gzip file of any number of members, or the bare deflate stream of a file in a zip archive. */
export async function* inflate(
  chunks: AsyncIterable<Uint8Array>,
  wrapper: 'gzip' | 'raw',
  isPadding?: IsPadding,
): AsyncGenerator<Uint8Array> {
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
  // If a zero byte stands where the next member should start, zlib stops there and reports no error.
  const { bytesWritten } = inflater;
  if (bytesWritten < given && !(await isPadding?.(bytesWritten))) throw new DamagedArchive(TRAILING_BYTES);
}

/** A small deflate stream that should give `size` bytes. One call costs far less than a stream's turns on other threads. */
export async function* inflateSmall(chunks: AsyncIterable<Uint8Array>, size: number): AsyncGenerator<Uint8Array> {
  const packed: Uint8Array[] = [];
  for await (const chunk of chunks) packed.push(chunk);
  const room = size + constants.Z_MIN_CHUNK;
  try {
    yield inflateRawSync(Buffer.concat(packed), { chunkSize: room, maxOutputLength: room });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE'
      ? new DamagedArchive(WRONG_SIZE)
      : explain(error);
  }
}
