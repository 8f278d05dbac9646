/**
 * CSV as COPY writes it, but with more quotes. They also go around whatever a reader that detects the dialect could
 * take for a delimiter, for padding or for a byte-order mark. Column names that are numbers or dates are quoted too,
 * which shows any reader that they are not a row.
 */
import { QUOTE } from '../writing/array-text.js';
import { Bytes, Output } from '../writing/output.js';
import { fieldLength, LENGTH_BYTES, type ResultColumn, type Rows } from '../writing/rows.js';
import { isValue } from './cells.js';
import { escapeFormula } from './formulas.js';
import { DELIMITERS } from './records.js';

export interface Dialect {
  delimiter: string;
  nullString: string;
  escapeFormulae: boolean;
}

const SPACE = 0x20;
const LINE_FEED = 0x0a;
const LOWER_T = 0x74;
const WORD_BYTES = 4;

/** A table with 1 for each of the characters' bytes, and 0 for every other byte. */
function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters, 'latin1')) set[byte] = 1;
  return set;
}

/** A field that starts with one of these is quoted. A backslash may begin COPY's end marker, and 0xEF a byte-order mark. */
const QUOTED_STARTS = byteSet(' \\\xef');
/** No formula starts with a letter or a digit. */
const FORMULA_STARTS = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/[^\da-z]/i.test(String.fromCharCode(byte))),
);

export class CsvEncoder {
  readonly #output: Output;
  readonly #columns: ResultColumn[];
  readonly #escapeFormulae: boolean;
  readonly #delimiter: number;
  readonly #null: Buffer;
  /** The bytes that make a field need quotes, wherever they are in it. */
  readonly #special: Uint8Array;
  readonly #isBoolean: Uint8Array;
  readonly #true: Buffer;
  readonly #false: Buffer;

  constructor(columns: ResultColumn[], { delimiter, nullString, escapeFormulae }: Dialect, expectedBytes: number) {
    this.#output = new Output(expectedBytes + WORD_BYTES);
    this.#columns = columns;
    this.#escapeFormulae = escapeFormulae;
    this.#delimiter = delimiter.charCodeAt(0);
    this.#null = Buffer.from(nullString);
    this.#special = byteSet(`"\r\n${DELIMITERS.join('')}${delimiter}`);
    this.#isBoolean = Uint8Array.from(columns, ({ type, container }) => Number(type === 'bool' && !container));
    this.#true = Buffer.from(nullString === 'true' ? '"true"' : 'true');
    this.#false = Buffer.from(nullString === 'false' ? '"false"' : 'false');
  }

  #putQuoted(bytes: Buffer, start: number, end: number): void {
    const output = this.#output;
    output.reserve(2 * (end - start) + 2);
    const to = output.bytes;
    let at = output.length;
    to[at++] = QUOTE;
    for (let index = start; index < end; index++) {
      const byte = bytes[index] as number;
      if (byte === QUOTE) to[at++] = QUOTE;
      to[at++] = byte;
    }
    to[at++] = QUOTE;
    output.length = at;
  }

  #needsQuotes(bytes: Buffer, start: number, end: number): boolean {
    if (start === end || QUOTED_STARTS[bytes[start] as number] || bytes[end - 1] === SPACE) return true;
    for (let at = start; at < end; at++) if (this.#special[bytes[at] as number]) return true;
    return end - start === this.#null.length && this.#null.every((byte, index) => byte === bytes[start + index]);
  }

  #putLiteral(bytes: Buffer, start: number, end: number): void {
    if (this.#needsQuotes(bytes, start, end)) this.#putQuoted(bytes, start, end);
    else this.#output.copy(bytes, start, end);
  }

  #putField(bytes: Buffer, start: number, end: number): void {
    if (this.#escapeFormulae && FORMULA_STARTS[bytes[start] as number]) {
      const safe = Buffer.from(escapeFormula(bytes.toString('utf8', start, end)));
      this.#putLiteral(safe, 0, safe.length);
    } else this.#putLiteral(bytes, start, end);
  }

  addHeader(): void {
    for (const [index, column] of this.#columns.entries()) {
      const name = Buffer.from(column.name);
      if (index > 0) this.#output.byte(this.#delimiter);
      if (isValue(column.name) && escapeFormula(column.name) === column.name) this.#putQuoted(name, 0, name.length);
      else this.#putField(name, 0, name.length);
    }
    this.#output.byte(LINE_FEED);
  }

  /**
   * Most fields are written as they are. Each is therefore copied a word at a time while its bytes are looked at, and
   * only one that turns out to need more care is written again, by `#putField`.
   *
   * A plain field and its delimiter are shorter than the field as it came. So it is enough for the output to have room
   * for the rest of the input, and for the last word to overshoot.
   */
  addRows(batch: Rows): void {
    const { bytes, view } = Bytes.of(batch.bytes);
    const output = this.#output;
    const special = this.#special;
    const isBoolean = this.#isBoolean;
    const delimiter = this.#delimiter;
    const nullLength = this.#null.length;
    const carefulStarts = this.#escapeFormulae ? FORMULA_STARTS : QUOTED_STARTS;
    const size = bytes.length | 0;
    const width = isBoolean.length | 0;
    output.reserve(size + WORD_BYTES);
    let out = output.view;
    let to = output.length | 0;

    for (let row = 0, at = 0; row < batch.rows; row++) {
      for (let column = 0; column < width; column++) {
        const length = fieldLength(view, at, size);
        const start = at + LENGTH_BYTES;
        at = length < 0 ? start : start + length;
        let needsCare = 1;
        if (length > 0 && length !== nullLength && isBoolean[column] === 0) {
          needsCare = (carefulStarts[bytes[start] as number] as number) | Number(bytes[at - 1] === SPACE);
          for (let offset = 0; offset < length; offset += WORD_BYTES) {
            // The last word is read so as to end with the field, and shifted to drop the bytes that come before its own.
            const excess = offset + WORD_BYTES - length;
            const back = excess & ~(excess >> 31);
            const word = view.getInt32(start + offset - back, true) >>> (8 * back);
            out.setInt32(to + offset, word | 0, true);
            needsCare |=
              (special[word & 0xff] as number) |
              (special[(word >>> 8) & 0xff] as number) |
              (special[(word >>> 16) & 0xff] as number) |
              (special[word >>> 24] as number);
          }
        }
        if (needsCare === 0) to += length;
        else {
          output.length = to;
          if (length < 0) output.copy(this.#null);
          else if (isBoolean[column]) output.copy(bytes[start] === LOWER_T ? this.#true : this.#false);
          else this.#putField(bytes, start, at);
          output.reserve(size - at + WORD_BYTES);
          out = output.view;
          to = output.length | 0;
        }
        out.setUint8(to++, delimiter);
      }
      out.setUint8(to - 1, LINE_FEED);
    }
    output.length = to;
  }

  contents(): Buffer {
    return this.#output.contents();
  }
}
