/** JSON Lines, with values as to_json gives them, except that a composite is its text: that is what reads back. */
import { BACKSLASH, CLOSE, countsFromOne, OPEN, QUOTE, walkArray } from '../../export/literal.js';
import type { Plan, ResultColumn } from '../../export/plan.js';
import { type Bytes, type Encoder, Output } from '../../export/rows.js';

type Writer = (output: Output, bytes: Buffer, start: number, end: number) => void;

const SPACE = 0x20;
const NULL = Buffer.from('null');
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');
const MINUTES = Buffer.from(':00');
const END = Buffer.from('}\n');
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

const isDigit = (byte = 0): boolean => byte >= 0x30 && byte <= 0x39;

const string: Writer = (output, bytes, start, end) => {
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
const number: Writer = (output, bytes, start, end) =>
  isDigit(bytes[end - 1]) ? output.copy(bytes, start, end) : string(output, bytes, start, end);

/** In valid JSON, a line break can only be white space. */
const json: Writer = (output, bytes, start, end) => {
  output.copy(bytes, start, end);
  const to = output.bytes;
  for (let at = output.length - (end - start); at < output.length; at++) if ((to[at] as number) < SPACE) to[at] = SPACE;
};

/** RFC 3339, for the years that it has. */
const timestamp =
  (hasZone: boolean): Writer =>
  (output, bytes, start, end) => {
    if (!isDigit(bytes[end - 1]) || bytes[start + 10] !== SPACE) return string(output, bytes, start, end);
    output.byte(QUOTE);
    output.copy(bytes, start, end);
    output.bytes[output.length - (end - start) + 10] = 0x54;
    if (hasZone && !isDigit(bytes[end - 3]) && bytes[end - 3] !== MINUTES[0]) output.copy(MINUTES);
    output.byte(QUOTE);
  };

const WRITERS: Record<string, Writer> = {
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

function writerOf({ type, container }: ResultColumn): Writer {
  const scalar = WRITERS[type] ?? string;
  if (!container) return scalar;
  return (output, bytes, start, end) => {
    // A JSON array would lose the bounds.
    if (!countsFromOne(bytes, start)) return string(output, bytes, start, end);
    walkArray(bytes, start, end, {
      mark: (byte) => output.byte(byte === OPEN ? 0x5b : byte === CLOSE ? 0x5d : byte),
      nullElement: () => output.copy(NULL),
      element: (element, from, to) => scalar(output, element, from, to),
    });
  };
}

export class JsonEncoder implements Encoder<Buffer> {
  readonly #output = new Output();
  readonly #members: { key: Buffer; write: Writer }[];

  constructor({ columns }: Plan) {
    this.#members = columns.map((column, index) => ({
      key: Buffer.from(`${index === 0 ? '{' : ','}${JSON.stringify(column.name)}:`),
      write: writerOf(column),
    }));
  }

  add({ bytes, view }: Bytes, start: number): number {
    const output = this.#output;
    let at = start;
    for (const { key, write } of this.#members) {
      const length = view.getInt32(at);
      at += 4;
      output.copy(key);
      if (length < 0) output.copy(NULL);
      else write(output, bytes, at, at + length);
      at += Math.max(length, 0);
    }
    output.copy(END);
    return at;
  }

  take(): Buffer {
    const text = this.#output.contents();
    this.#output.length = 0;
    return text;
  }
}
