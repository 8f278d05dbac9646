/** Says what a file is, when it is no workbook that can be read. */
import { S3FileError, SQLSTATE } from '../../errors.js';
import { GB, KB, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { sniffFormat, wrongFormat } from '../sniff.js';

const HEAD_BYTES = 64 * KB;

/** The container of old Office files, which also wraps an encrypted workbook. The rest are offsets in its header. */
const OLE = { magic: 'd0cf11e0a1b11ae1', headerBytes: 512, sectorShiftAt: 30, directoryAt: 48 };

const SAVE_AS_XLSX = 'Open it in a spreadsheet program, and save it as an .xlsx workbook.';

export const unsupported = (path: string, what: string, hint = SAVE_AS_XLSX): S3FileError =>
  new S3FileError(SQLSTATE.badFileFormat, `${path} is ${what}, which is not supported`, { hint });

export const damaged = (path: string, cause: string): S3FileError =>
  new S3FileError(SQLSTATE.badFileFormat, `cannot read ${path} as xlsx: ${cause}`, {
    hint: 'Upload the file again. If a spreadsheet program can open it, save it from there.',
  });

export const pastLimit = (path: string, what: string, limit: string): S3FileError =>
  new S3FileError(SQLSTATE.limitExceeded, `${path}: ${what} past the limit of ${limit}`);

export const sizeText = (bytes: number): string => (bytes >= GB ? `${bytes / GB} GB` : `${bytes / MB} MB`);

/** The names of the streams in its directory tell which it is. */
async function oleRefusal(object: ObjectBytes, header: Buffer): Promise<S3FileError> {
  const { path, size } = object;
  const hasHeader = header.length >= OLE.headerBytes;
  const at = hasHeader ? (header.readUInt32LE(OLE.directoryAt) + 1) * 2 ** header.readUInt8(OLE.sectorShiftAt) : size;
  const names = at < size ? (await object.slice(at, Math.min(at + HEAD_BYTES, size))).toString('utf16le') : '';
  if (/Encrypt(edPackage|ionInfo)|DataSpaces/.test(names))
    return unsupported(path, 'a workbook that is encrypted with a password', 'Save it without the password.');
  if (/(Workbook|Book)\0/.test(names)) return unsupported(path, 'an old Excel workbook (.xls)');
  return unsupported(path, 'an old Office document (such as .xls), or one that is encrypted with a password');
}

/** For a file that could not be opened as a workbook. It is `undefined` if its first bytes explain nothing. */
export async function refusalByContent(object: ObjectBytes): Promise<S3FileError | undefined> {
  const { path, size } = object;
  if (size === 0) return damaged(path, 'it is empty');
  const head = await object.slice(0, Math.min(size, HEAD_BYTES));
  if (head.toString('hex', 0, 8) === OLE.magic) return oleRefusal(object, head);
  if (head.toString('latin1', 0, 2) === 'PK') return undefined;
  const found = sniffFormat(head, size <= HEAD_BYTES);
  return found === 'txt' ? damaged(path, 'it is not a zip archive, as every workbook is') : wrongFormat(path, found);
}
