/** Opens a file at its start, and settles its compression, encoding and layout. */
import { KB, LIMITS } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../../rows/target.js';
import { copies, type ObjectBytes } from '../bytes.js';
import { type Compression, sniffCompression, unpack } from '../compression/unpack.js';
import { requireFormat } from '../sniff.js';
import { recordTooLarge } from './causes.js';
import { type Charset, charsetOf, UTF8_BOM } from './charset.js';
import type { FooterRules } from './ending.js';
import { decoded, Lookahead, type Piece, storedBytes } from './feed.js';
import type { Grammar, Head, Layout } from './grammar.js';
import { refuseUnreadable } from './unreadable.js';

export const HEAD_BYTES = 64 * KB;
/** A long head is held several times: as it arrived, joined into one buffer, and as text. */
const MEMORY_PER_HEAD_BYTE = 4;

export interface FileHead extends Head {
  /** Set if `unload` wrote the file. */
  exported?: { header?: boolean };
}

export interface StreamGrammar<L extends Layout> extends Grammar<L> {
  footer?: FooterRules<L>;
}

export interface Start<L> {
  layout: L;
  charset: Charset;
  compression?: Compression;
  /** Other ranges of the file can be read on their own. If so, `text` has its BOUNDARY. */
  splittable: boolean;
  /** The file's text, from its first byte. */
  text: Lookahead<Piece>;
  /** How many stored bytes have been taken so far. */
  taken(): number;
}

async function layoutOf<L extends Layout>(
  text: Lookahead<Piece>,
  grammar: StreamGrammar<L>,
  options: Options,
  object: ObjectBytes,
): Promise<L> {
  const { path } = object;
  for (let length = HEAD_BYTES; length <= LIMITS.recordBytes; length *= 4) {
    if (length > HEAD_BYTES) await object.hold?.('head', MEMORY_PER_HEAD_BYTE * length);
    const { bytes, whole } = await text.peek(length);
    const mark = UTF8_BOM.equals(bytes.subarray(0, 3)) ? 3 : 0;
    const head: FileHead = { path, bytes: bytes.subarray(mark), whole, exported: object.exported?.() };
    if (length === HEAD_BYTES) requireFormat(grammar.name, path, head.bytes, whole, options);
    const layout = grammar.layout(head, options);
    if (layout) return { ...layout, start: layout.start + mark };
  }
  const error = recordTooLarge();
  throw new RowError(error.sqlstate, error.message, 0, error);
}

/** Lets the read be cancelled between chunks, since a few stored bytes can unpack to hours of work. */
async function* cancellable(chunks: AsyncIterable<Uint8Array>, object: ObjectBytes): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    object.checkpoint?.();
    yield chunk;
  }
}

/** The caller must read `text` or close it. */
export async function openStart<L extends Layout>(
  object: ObjectBytes,
  grammar: StreamGrammar<L>,
  options: Options,
  boundary: number,
): Promise<Start<L>> {
  let taken = 0;
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of storedBytes(object, 0, boundary)) {
      taken += chunk.length;
      yield chunk;
    }
  }
  const stored = new Lookahead(counted());
  let plain = stored;
  try {
    const { bytes: magic } = await stored.peek(32);
    const named = options.compression === 'none' || object.size === 0 ? undefined : options.compression;
    const compression = named === 'auto' ? sniffCompression(magic, object.path) : named;
    if (!compression && options.compression !== 'none') refuseUnreadable(magic, object.path);
    if (compression) plain = new Lookahead(cancellable(unpack(compression, copies(stored), object), object));

    const { bytes: first } = await plain.peek(KB);
    if (options.compression !== 'none') refuseUnreadable(first, object.path);
    const charset = charsetOf(options.encoding ?? grammar.declaredEncoding?.(first) ?? 'UTF-8', first, object.path);
    const splittable =
      !compression && charset.family !== 'stateful' && (object.size <= boundary || !object.sequential());
    const text = new Lookahead(decoded(plain, charset, splittable ? boundary : Number.POSITIVE_INFINITY));
    const layout = await layoutOf(text, grammar, options, object);
    return { layout, charset, compression, splittable, text, taken: () => taken };
  } catch (error) {
    await plain.close();
    await stored.close();
    throw error;
  }
}
