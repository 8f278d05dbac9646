/** Names the compression and the archives that are not read, which would otherwise be blamed on the encoding. */
import { isUtf8 } from 'node:buffer';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { OPEN_BUNDLE } from '../compression/damage.js';

const REPACK = 'Unpack it, and store it as it is or compressed with gzip, zstd, bzip2, xz, lz4 or zip.';

/** Over the first bytes in hexadecimal: what the file is, and what to do. */
const MAGIC: [RegExp, string, string?][] = [
  [/^5d0000(?!00)..00/, 'compressed with lzma'],
  [/^02214c18/, "compressed in lz4's legacy format"],
  [/^(ff060000734e61507059|82534e4150505900)/, "compressed with Snappy in another framing than Hadoop's"],
  [/^1f9d/, 'compressed with Unix compress (.Z)'],
  [/^4c5a495001/, 'compressed with lzip'],
  [/^894c5a4f000d0a1a0a/, 'compressed with lzop'],
  [/^377abcaf271c/, 'a 7z archive'],
  [/^526172211a07/, 'a rar archive'],
  [
    /^d0cf11e0a1b11ae1/,
    'an old Excel workbook (.xls), or an Office document that is old or has a password',
    'Save it as an .xlsx workbook with no password, and read that with xlsx_load.',
  ],
];

/** A tar that reaches a reader was not opened as a bundle. */
const TAR = /^.{514}7573746172(00|202000)/;

/** As Hadoop and web servers write them, these have no magic number. */
const EXTENSIONS: Record<string, string> = {
  snappy: "Snappy in another framing than Hadoop's",
  deflate: 'deflate',
  zz: 'deflate',
  br: 'Brotli',
};

function byExtension(first: Buffer, path: string): string | undefined {
  const name = /\.(snappy|deflate|zz|br)$/.exec(path)?.[1];
  const isBinary = !isUtf8(first) && first.some((byte) => byte > 0 && byte < 8);
  return name && (isBinary || first.subarray(0, 2).equals(Buffer.alloc(2)))
    ? `compressed with ${EXTENSIONS[name]}`
    : undefined;
}

export function refuseUnreadable(first: Buffer, path: string): void {
  const hex = first.toString('hex', 0, 270);
  if (TAR.test(hex)) throw new S3FileError(SQLSTATE.badFileFormat, `${path} is a tar archive`, { hint: OPEN_BUNDLE });
  const [, what = byExtension(first, path), hint = REPACK] = MAGIC.find(([magic]) => magic.test(hex)) ?? [];
  if (what) throw new S3FileError(SQLSTATE.badFileFormat, `${path} is ${what}, which is not supported`, { hint });
}
