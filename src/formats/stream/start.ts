/** Opens a file at its start, and settles its compression, encoding and layout. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../format.js';
import { type ByteSource, copies } from '../source.js';
import { recordTooLarge } from './causes.js';
import { type Charset, charsetOf, UTF8_BOM } from './charset.js';
import { decoded, Lookahead, type Piece, storedBytes } from './feed.js';
import type { Grammar, Layout } from './grammar.js';
import { type Compression, sniffCompression, unpack } from './unpack.js';

export const HEAD_BYTES = 64 * KB;

export interface Start<L> {
  layout: L;
  charset: Charset;
  compression?: Compression;
  /** Other ranges of the file can be read on their own. If so, `text` has its BOUNDARY. */
  splittable: boolean;
  /** From the first byte. */
  text: Lookahead<Piece>;
  /** How many stored bytes have been taken so far. */
  taken(): number;
}

async function layoutOf<L extends Layout>(
  text: Lookahead<Piece>,
  grammar: Grammar<L>,
  options: Options,
  path: string,
): Promise<L> {
  for (let length = HEAD_BYTES; length <= LIMITS.recordBytes; length *= 4) {
    const { bytes, whole } = await text.peek(length);
    const mark = UTF8_BOM.equals(bytes.subarray(0, 3)) ? 3 : 0;
    const layout = grammar.layout({ path, bytes: bytes.subarray(mark), whole }, options);
    if (layout) return { ...layout, start: layout.start + mark };
  }
  const error = recordTooLarge();
  throw new RowError(error.sqlstate, error.message, 0, error);
}

/** A few stored bytes can unpack to hours of work. */
async function* cancellable(chunks: AsyncIterable<Uint8Array>, source: ByteSource): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    source.checkpoint?.();
    yield chunk;
  }
}

/** The caller must read `text` or close it. */
export async function openStart<L extends Layout>(
  source: ByteSource,
  grammar: Grammar<L>,
  options: Options,
  boundary: number,
): Promise<Start<L>> {
  let taken = 0;
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of storedBytes(source, 0, boundary)) {
      taken += chunk.length;
      yield chunk;
    }
  }
  const stored = new Lookahead(counted());
  let plain = stored;
  try {
    const { bytes: magic } = await stored.peek(32);
    const named = options.compression === 'none' || source.size === 0 ? undefined : options.compression;
    const compression = named === 'auto' ? sniffCompression(magic) : named;
    if (compression) plain = new Lookahead(cancellable(unpack(compression, copies(stored), source), source));

    const { bytes: first } = await plain.peek(KB);
    if (first.toString('latin1', 0, 5) === 'PAR1\x15') {
      throw new S3FileError(SQLSTATE.badFileFormat, `${source.path} is a Parquet file`, {
        hint: 'Read it with parquet_load.',
      });
    }
    const charset = charsetOf(options.encoding ?? grammar.declaredEncoding?.(first) ?? 'UTF-8', first, source.path);
    const splittable =
      !compression && charset.family !== 'stateful' && (source.size <= boundary || !source.sequential());
    const text = new Lookahead(decoded(plain, charset, splittable ? boundary : Number.POSITIVE_INFINITY));
    const layout = await layoutOf(text, grammar, options, source.path);
    return { layout, charset, compression, splittable, text, taken: () => taken };
  } catch (error) {
    await plain.close();
    await stored.close();
    throw error;
  }
}
