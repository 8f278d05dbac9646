/**
 * Tells a file's format from its first bytes. A binary format declares its own signature. The rules for text are
 * here together, since each must rule the others out, and each answers only where the file is plainly of its format.
 */
import Papa from 'papaparse';
import { S3FileError, SQLSTATE } from '../errors.js';
import { KB } from '../limits.js';
import type { FormatName, Options } from '../options.js';
import { DELIMITERS } from './csv/records.js';
import { declarationOf, FORMATS } from './index.js';

/** A format's name, or 'html'. 'txt' stands for anything that is not recognised. */
export type Sniffed = string;

const SNIFFED_BYTES = 64 * KB;
const SNIFFED_ROWS = 50;
const RECOGNISED_LENGTH = 4 * KB;

const formatBySignature = (bytes: Buffer): FormatName | undefined =>
  FORMATS.find((format) => format.hasSignature?.(bytes))?.name;

/** The format of a zip archive that is one document, such as a workbook, and not a bundle of files. */
export const formatOfZip = (entries: { name: string }[]): FormatName | undefined =>
  FORMATS.find(({ zipEntry }) => zipEntry && entries.some(({ name }) => zipEntry.test(name)))?.name;

export const recognisedFormat = (text: string, key: string): FormatName | undefined =>
  FORMATS.find((format) => format.recognises?.(text.slice(0, RECOGNISED_LENGTH), key))?.name;

const isHtml = (text: string): boolean =>
  /^(<\?xml[^>]*>\s*)?(<!doctype html|<html[\s>]|<head>|<body[\s>]|MIME-Version: 1\.0\s+X-Document-Type:)/i.test(text);

/** A declaration, or a start tag with an end tag somewhere after it. A header such as `<DATE>,<OPEN>` has neither. */
const isXml = (text: string): boolean =>
  /^<(\?xml|!doctype|!--)/i.test(text) || (/^<[\p{L}_][^\s<>,;]*[\s/>]/u.test(text) && /<\/|\/>/.test(text));

/** An object's first key, or an array that is more than a log's `[2024-06-01 10:00]` or a header's `[id],[name]`. */
function isJson(text: string): boolean {
  if (/^(\[\s*)*\{\s*("[^\n]*?"\s*:|\}\s*([,\]{]|$))/.test(text.slice(0, KB))) return true;
  if (!text.startsWith('[')) return false;
  const [firstLine = ''] = text.split(/[\r\n]/, 1);
  const withoutValues = firstLine.replace(/"(?:[^"\\]|\\.)*"?|-?\d[\d.]*(?:e[+-]?\d+)?|true|false|null|NaN/gi, '');
  const depth = withoutValues.split('[').length - withoutValues.split(']').length;
  // An array that closes on its first line is all that the line holds.
  return /^[\s,[\]]*$/.test(withoutValues) && (depth > 0 || isOneValue(firstLine));
}

function isOneValue(line: string): boolean {
  try {
    JSON.parse(line);
    return true;
  } catch {
    return false;
  }
}

/** In prose a comma is followed by a space, and the parts between hold several words. */
const isProse = (row: string[]): boolean =>
  row.slice(1).every((field) => field.startsWith(' ')) && row.some((field) => /\S \S+ \S/.test(field));

/** A log's time is followed by a comma and its milliseconds, or by a message with no delimiter between them. */
const isLogLine = ([first = '', second = '']: string[]): boolean =>
  (/\d\d:\d\d:\d\d$/.test(first) && /^\d{3}\b\D/.test(second)) || /\d\d:\d\d:\d\d\S{0,20}( +\S+){3}/.test(first);

/** Some delimiter cuts the lines into the same number of fields, perhaps under a title or above a footer. */
function isTable(text: string, whole: boolean): boolean {
  if (/^[ \t]*[{<]/m.test(text)) return false;
  const lines = whole ? text : text.slice(0, text.lastIndexOf('\n') + 1);
  return DELIMITERS.some((delimiter) => {
    const rows = Papa.parse<string[]>(lines, { delimiter, preview: SNIFFED_ROWS, skipEmptyLines: 'greedy' }).data;
    const width = rows[Math.floor(rows.length / 2)]?.length ?? 0;
    const even = rows.filter((row) => row.length === width);
    if (width < 2 || even.length < 2 || even.length < rows.length * (width > 2 ? 0.7 : 1)) return false;
    const [first = []] = even;
    if (delimiter === ',' && isProse(first)) return false;
    return !',;'.includes(delimiter) || !isLogLine(first);
  });
}

/** `bytes` are unpacked, and in UTF-8 if they are text. With `whole`, the file has no more. */
export function sniffFormat(bytes: Buffer, whole: boolean): Sniffed {
  const binary = formatBySignature(bytes);
  if (binary) return binary;
  const text = bytes.toString('utf8', 0, SNIFFED_BYTES).trimStart();
  if (isHtml(text)) return 'html';
  if (isXml(text)) return 'xml';
  if (isJson(text)) return 'json';
  return isTable(text, whole && bytes.length <= SNIFFED_BYTES) ? 'csv' : 'txt';
}

/** Many programs export an HTML table, or the XML of Excel 2003, under a workbook's name. */
export const posesAsWorkbook = (path: string, found: Sniffed): boolean =>
  (found === 'html' || found === 'xml') && /\.xls[xm]?$/i.test(path);

/** The error for a file that is plainly of another format than it is being read as. */
export function wrongFormat(path: string, found: Sniffed): S3FileError {
  if (posesAsWorkbook(path, found)) {
    const message = `${path} is named like a workbook, but is ${found === 'html' ? 'an HTML page' : 'HTML or XML text'}`;
    return new S3FileError(SQLSTATE.badFileFormat, message, {
      hint: 'If a spreadsheet program can open it, save it from there as an .xlsx workbook. Otherwise fetch it again.',
    });
  }
  if (found === 'html') {
    return new S3FileError(SQLSTATE.badFileFormat, `${path} is an HTML page`, {
      hint: 'It may be an error page that was saved in place of the data. Fetch the file again, or leave it out with a glob.',
    });
  }
  return new S3FileError(SQLSTATE.badFileFormat, `${path} is ${declarationOf(found).label}`, {
    hint: `Read it with ${found}_load, or with format => '${found}'. If it lies among other files, leave it out with a glob.`,
  });
}

/** Throws if the file is plainly of another format. Any text may be read as lines, or split as an argument says. */
export function requireFormat(
  expected: FormatName,
  path: string,
  bytes: Buffer,
  whole: boolean,
  options: Options,
): void {
  const binary = formatBySignature(bytes);
  if (binary && binary !== expected) throw wrongFormat(path, binary);
  if (expected === 'txt' || options.given.some((option) => option === 'delimiter' || option === 'skip_rows')) return;
  const opening = bytes.toString('utf8', 0, KB).trimStart()[0] ?? '';
  // Most files end here, with no more than a look at one character.
  if (expected === 'csv' && !'<[{'.includes(opening)) return;
  if (expected === 'json' && '[{'.includes(opening)) return;
  const found = sniffFormat(bytes, whole);
  if (found === expected || found === 'txt') return;
  if (expected === 'xml' && found === 'html' && options.given.includes('row_element')) return;
  throw wrongFormat(path, found);
}
