/** Writes JSON Lines. Values are as to_json gives them, except that a composite is its text, since that reads back. */
import { BACKSLASH, CLOSE, countsFromOne, OPEN, QUOTE, walkArray } from '../writing/array-text.js';
import { Bytes, Output } from '../writing/output.js';
import { countBytes, countRows, fieldLength, LENGTH_BYTES, type ResultColumn, type Rows } from '../writing/rows.js';
import { TEXT_WRITER, textContentType, textFile } from '../writing/text-file.js';
import type { Writer } from '../writing/writer.js';

type ValueWriter = (output: Output, bytes: Buffer, start: number, end: number) => void;

const SPACE = 0x20;
const UPPER_T = 0x54;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const DATE_LENGTH = 'YYYY-MM-DD'.length;
const NULL = Buffer.from('null');
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');
const MINUTES = Buffer.from(':00');
const END = Buffer.from('}\n');
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

const isDigit = (byte = 0): boolean => byte >= 0x30 && byte <= 0x39;

const string: ValueWriter = (output, bytes, start, end) => {
  let from = start;
  output.byte(QUOTE);
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH) continue;
    output.copy(bytes, from, at);
    output.copy(ESCAPES[byte] as Buffer);
    from = at + 1;
  }
  output.copy(bytes, from, end);
  output.byte(QUOTE);
};

/** NaN and Infinity are strings. */
const number: ValueWriter = (output, bytes, start, end) =>
  isDigit(bytes[end - 1]) ? output.copy(bytes, start, end) : string(output, bytes, start, end);

/** Line breaks become spaces. That changes no value, since valid JSON has them only between its tokens. */
const json: ValueWriter = (output, bytes, start, end) => {
  output.copy(bytes, start, end);
  const to = output.bytes;
  for (let at = output.length - (end - start); at < output.length; at++) if ((to[at] as number) < SPACE) to[at] = SPACE;
};

/** In RFC 3339's form. A time that has none, such as infinity or one before year 1, keeps PostgreSQL's text. */
const timestamp =
  (hasZone: boolean): ValueWriter =>
  (output, bytes, start, end) => {
    if (!isDigit(bytes[end - 1]) || bytes[start + DATE_LENGTH] !== SPACE) return string(output, bytes, start, end);
    output.byte(QUOTE);
    output.copy(bytes, start, end);
    output.bytes[output.length - (end - start) + DATE_LENGTH] = UPPER_T;
    // PostgreSQL leaves out the minutes of an offset such as +00.
    if (hasZone && !isDigit(bytes[end - 3]) && bytes[end - 3] !== MINUTES[0]) output.copy(MINUTES);
    output.byte(QUOTE);
  };

const WRITERS: Record<string, ValueWriter> = {
  bool: (output, bytes, start) => output.copy(bytes[start] === TRUE[0] ? TRUE : FALSE),
  int2: number,
  int4: number,
  int8: number,
  float4: number,
  float8: number,
  numeric: number,
  json,
  jsonb: json,
  timestamp: timestamp(false),
  timestamptz: timestamp(true),
};

function writerOf({ type, container }: ResultColumn): ValueWriter {
  const scalar = WRITERS[type] ?? string;
  if (!container) return scalar;
  return (output, bytes, start, end) => {
    // A JSON array would lose the bounds.
    if (!countsFromOne(bytes, start)) return string(output, bytes, start, end);
    walkArray(bytes, start, end, {
      punctuation: (byte) => output.byte(byte === OPEN ? OPEN_BRACKET : byte === CLOSE ? CLOSE_BRACKET : byte),
      nullElement: () => output.copy(NULL),
      element: (element, from, to) => scalar(output, element, from, to),
    });
  };
}

/** What to write for a column: the text that comes before its value, and then the value. */
interface Property {
  key: Buffer;
  write: ValueWriter;
}

function putRows(output: Output, batch: Rows, properties: Property[]): void {
  const { bytes, view } = Bytes.of(batch.bytes);
  for (let row = 0, at = 0; row < batch.rows; row++) {
    for (const { key, write } of properties) {
      const length = fieldLength(view, at, bytes.length);
      at += LENGTH_BYTES;
      output.copy(key);
      if (length < 0) output.copy(NULL);
      else write(output, bytes, at, at + length);
      at += Math.max(length, 0);
    }
    output.copy(END);
  }
}

export const writer: Writer = {
  ...TEXT_WRITER,
  title: 'JSON Lines',
  arguments: {},
  allowsRepeatedNames: false,
  parseOptions: () => undefined,
  contentType: ({ compression }) => textContentType('application/x-ndjson', compression),

  encode(batches, { columns }, compress) {
    const properties = columns.map((column, index) => ({
      key: Buffer.from(`${index === 0 ? '{' : ','}${JSON.stringify(column.name)}:`),
      write: writerOf(column),
    }));
    const rows = countRows(batches);
    const keyBytes = properties.reduce((sum, { key }) => sum + key.length, 0);
    const output = new Output(countBytes(batches) + rows * keyBytes);
    for (const batch of batches) putRows(output, batch, properties);
    return { bytes: compress(output.contents()), rows };
  },

  // Even a file without rows must be valid gzip or zstd.
  startFile: (_settings, compress) => textFile(compress(new Uint8Array())),
};
