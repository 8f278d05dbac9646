/** What the writers of text files share. Such a file is a series of pieces, each of which is compressed on its own. */
import { MB } from '../../limits.js';
import type { Codec } from '../compression/compress.js';
import type { FileWriter, Writer } from './writer.js';

export const TEXT_WRITER = {
  codecs: ['none', 'gzip', 'zstd'],
  compressesWholeFile: true,
  pieceBytes: MB,
  wantsBinary: () => false,
} satisfies Partial<Writer>;

export const textContentType = (uncompressed: string, compression: Codec): string =>
  compression === 'none' ? uncompressed : `application/${compression}`;

export const textFile = (header: Uint8Array): FileWriter => ({
  header,
  emptyFooterBytes: 0,
  add: ({ bytes }) => bytes,
  end: () => new Uint8Array(),
});
