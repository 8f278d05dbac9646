/** Streaming decompression. A file that is cut short or damaged is an error, and never just gives fewer bytes. */

import { quoted } from '../../errors.js';
import { MB } from '../../limits.js';
import { withoutMacFolder } from '../bundle/member.js';
import type { ObjectBytes } from '../bytes.js';
import { formatOfZip, wrongFormat } from '../sniff.js';
import { bunzip } from './bzip2.js';
import { DamagedArchive, damagedError, OPEN_BUNDLE } from './damage.js';
import { type IsPadding, inflate } from './deflate.js';
import { Intake } from './intake.js';
import { openZip } from './zip.js';
import { unzstd } from './zstd.js';

export type Compression = 'gzip' | 'zstd' | 'bzip2' | 'xz' | 'lz4' | 'snappy' | 'zip';

/**
 * These match a file's first bytes, written in hexadecimal. A text could start with bzip2's magic number, "BZh", so
 * the magic number of its first block must follow.
 */
const MAGIC: [Compression, RegExp][] = [
  ['gzip', /^1f8b/],
  ['zstd', /^(28b52ffd|5.2a4d18)/],
  ['bzip2', /^425a683[1-9](314159265359|177245385090)/],
  ['xz', /^fd377a585a00/],
  ['lz4', /^04224d18/],
  ['zip', /^504b(0304|0506)/],
];

/** Hadoop's framing starts with a length in four bytes, which is at most 64 MB. */
const HADOOP_START = /^0[0-4]/;

/**
 * `head` is the first 16 bytes or more, or all of a shorter file. Hadoop's framing has no magic number, so it takes the
 * extension in `path` too.
 */
export function sniffCompression(head: Uint8Array, path = ''): Compression | undefined {
  const hex = Buffer.from(head.subarray(0, 16)).toString('hex');
  const hadoop = /\.(snappy|lz4)$/i.exec(path)?.[1]?.toLowerCase() as Compression | undefined;
  return MAGIC.find(([, magic]) => magic.test(hex))?.[0] ?? (HADOOP_START.test(hex) ? hadoop : undefined);
}

/** These are rare, so their libraries are loaded at first use. */
async function* rare(kind: 'xz' | 'lz4' | 'snappy', intake: Intake, object: ObjectBytes): AsyncIterable<Uint8Array> {
  try {
    if (kind === 'xz') yield* (await import('./xz.js')).unxz(intake, object);
    else if (kind === 'lz4') yield* inPieces((await import('./lz4.js')).unlz4(intake, object));
    else yield* inPieces((await import('./hadoop.js')).unsnappy(intake, object));
  } finally {
    await intake.close();
  }
}

async function* inPieces(blocks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  for await (const block of blocks) for (let at = 0; at < block.length; at += MB) yield block.subarray(at, at + MB);
}

const MOST_LISTED = 20;

async function* unzip(object: ObjectBytes): AsyncIterable<Uint8Array> {
  const zip = await openZip(object);
  const format = formatOfZip(zip.entries);
  if (format) throw wrongFormat(object.path, format);
  const members = withoutMacFolder(zip.entries);
  const [member, another] = members;
  if (member && !another) return yield* zip.read(member);
  const names = members.slice(0, MOST_LISTED).map(({ name }) => quoted(name));
  throw new DamagedArchive(
    member
      ? `it holds several files: ${names.join(', ')}${members.length > MOST_LISTED ? ' and more' : ''}`
      : 'it holds no file',
    member ? OPEN_BUNDLE : 'Pack the files again.',
  );
}

/** `chunks` are the stored bytes of `object`, from the first to the last. Pieces are at most 1 MB. Only gzip asks `isPadding`. */
export async function* unpack(
  kind: Compression,
  chunks: AsyncIterable<Uint8Array>,
  object: ObjectBytes,
  isPadding?: IsPadding,
): AsyncIterable<Uint8Array> {
  try {
    if (kind === 'gzip') yield* inflate(chunks, 'gzip', isPadding);
    else if (kind === 'zstd') yield* unzstd(chunks, object);
    else if (kind === 'bzip2') yield* bunzip(chunks, object);
    else if (kind !== 'zip') yield* rare(kind, new Intake(chunks), object);
    else {
      // A zip is read by ranges instead. `chunks` must be started in order to end it, or its clean-up would not run.
      for await (const _ of chunks) break;
      yield* unzip(object);
    }
  } catch (error) {
    throw error instanceof DamagedArchive ? damagedError(object.path, kind, error) : error;
  }
}
