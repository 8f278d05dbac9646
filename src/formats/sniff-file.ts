/** Fetches, unpacks and decodes the start of a file, for its format to be told. */
import iconv from 'iconv-lite';
import { KB } from '../limits.js';
import type { Options } from '../options.js';
import { copies, type ObjectBytes } from './bytes.js';
import { sniffCompression, unpack } from './compression/unpack.js';
import { openZip } from './compression/zip.js';
import type { Sample } from './format.js';
import { formatOfZip, recognisedFormat, sniffFormat } from './sniff.js';
import { hasUtf16Bom } from './stream/charset.js';
import { Lookahead, storedBytes } from './stream/feed.js';

const HEAD_BYTES = 64 * KB;

/** The sample has no fields. `detected.format` is a Sniffed, and `detected.recognised` a more particular format, if any. */
export async function sniffFile(source: ObjectBytes, options: Options): Promise<Sample> {
  const stored = new Lookahead(storedBytes(source, 0, HEAD_BYTES));
  let plain = stored;
  try {
    const compression =
      options.compression === 'none' ? undefined : sniffCompression((await stored.peek(32)).bytes, source.path);
    const zipped = compression === 'zip' && formatOfZip((await openZip(source)).entries);
    if (zipped) return { fields: [], rows: 0, detected: { format: zipped } };
    if (compression) plain = new Lookahead(unpack(compression, copies(stored), source));
    const { bytes, whole } = await plain.peek(HEAD_BYTES);
    const encoding = options.encoding ?? (hasUtf16Bom(bytes) ? 'UTF-16' : 'UTF-8');
    const text = iconv.decode(bytes, encoding);
    const detected = { format: sniffFormat(Buffer.from(text), whole), recognised: recognisedFormat(text, source.path) };
    return { fields: [], rows: 0, detected };
  } finally {
    await plain.close();
    await stored.close();
  }
}
