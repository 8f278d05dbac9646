/** Turns a file's bytes into UTF-8. A byte that is invalid becomes a NUL, which the readers report with its line. */
import iconv from 'iconv-lite';
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { NAME_THE_ENCODING } from './causes.js';

export interface Charset {
  /** As the user or the file named it. */
  name: string;
  /** All but 'stateful' can be decoded from any even offset. */
  family: 'utf8' | 'single-byte' | 'utf16le' | 'utf16be' | 'stateful';
}

export type Decoder = (bytes: Uint8Array | undefined) => Uint8Array;

export const UTF8_BOM = Buffer.from([0xef, 0xbb, 0xbf]);

export function hasUtf16Bom(bytes: Buffer): boolean {
  return bytes.length >= 2 && (bytes.readUInt16BE() === 0xfeff || bytes.readUInt16LE() === 0xfeff);
}

function familyOf(name: string, start: Buffer): Charset['family'] {
  const is = (other: string): boolean => iconv.getCodec(name) === iconv.getCodec(other);
  if (is('utf8')) return 'utf8';
  if (is('utf16le')) return 'utf16le';
  if (is('utf16be')) return 'utf16be';
  // Ranges in mid-file have no byte-order mark, so the order is settled here, once.
  if (is('utf16')) return /^(\xfe\xff|\0.\0)/s.test(start.toString('latin1', 0, 3)) ? 'utf16be' : 'utf16le';
  return 'decodeBuf' in iconv.getCodec(name) ? 'single-byte' : 'stateful';
}

/** Nothing is guessed, but a byte-order mark of another encoding is an error. */
export function charsetOf(name: string, start: Buffer, path: string): Charset {
  const refuse = (why: string, hint: string): S3FileError =>
    new S3FileError(SQLSTATE.badEncoding, `${path}, line 1: ${why}`, { hint });
  if (!iconv.encodingExists(name))
    throw refuse(`the file declares an unknown encoding, ${quoted(name)}`, NAME_THE_ENCODING);
  const family = familyOf(name, start);
  const marked = hasUtf16Bom(start) ? 'UTF-16' : UTF8_BOM.equals(start.subarray(0, 3)) ? 'UTF-8' : undefined;
  const expected = { utf8: /^efbbbf/, utf16le: /^fffe/, utf16be: /^feff/, stateful: /^fffe0000/, 'single-byte': /^$/ }[
    family
  ];
  if (marked && !expected.test(start.toString('hex', 0, 4))) {
    throw refuse(
      `the file begins with the byte-order mark of ${marked}, but its encoding is taken to be ${name}`,
      `Pass encoding => '${marked}'.`,
    );
  }
  return { name, family };
}

/** iconv-lite's UTF-16 has no choice of replacement, so each U+FFFD is looked up in the source. */
function utf16Decoder(family: 'utf16le' | 'utf16be'): Decoder {
  let held = Buffer.alloc(0);
  return (bytes) => {
    const all = bytes ? Buffer.concat([held, bytes]) : held;
    const unitAt = (index: number): number => {
      if (index * 2 + 2 > all.length) return 0;
      return family === 'utf16le' ? all.readUInt16LE(index * 2) : all.readUInt16BE(index * 2);
    };
    const units = all.length >> 1;
    const unpaired = units > 0 && (unitAt(units - 1) & 0xfc00) === 0xd800;
    const end = bytes ? (units - Number(unpaired)) * 2 : all.length;
    held = all.subarray(end);
    const text = iconv.decode(all.subarray(0, end), family, { stripBOM: false });
    return Buffer.from(
      text.replace(/\uFFFD/g, (character, index: number) => (unitAt(index) === 0xfffd ? character : '\0')),
    );
  };
}

/** The decoder is called with each piece of the file, and then with `undefined`. */
export function decoderFor({ name, family }: Charset): Decoder {
  if (family === 'utf8') return (bytes) => bytes ?? new Uint8Array();
  if (family === 'utf16le' || family === 'utf16be') return utf16Decoder(family);
  const decoder = iconv.getDecoder(name, { defaultCharUnicode: '\0' });
  return (bytes) => Buffer.from((bytes ? decoder.write(bytes) : decoder.end()) ?? '');
}
