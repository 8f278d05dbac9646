/**
 * CSV as COPY writes it, with more quotes: around whatever a reader that detects the dialect
 * could take for a delimiter, for padding or for a byte-order mark. Names that are numbers or
 * dates are quoted too, which shows any reader that they are not a row.
 */

import { QUOTE } from '../../export/literal.js';
import type { Plan } from '../../export/plan.js';
import { type Bytes, type Encoder, Output } from '../../export/rows.js';
import { isValue } from './cells.js';
import { escapeFormula } from './formulas.js';
import { DELIMITERS } from './records.js';

const SPACE = 0x20;
const LINE_FEED = 0x0a;
const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');

function byteSet(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters, 'latin1')) set[byte] = 1;
  return set;
}

/** A backslash may begin COPY's end marker, and 0xEF a byte-order mark. */
const DOUBTFUL_START = byteSet(' \\\xef');
const isAlphanumeric = (byte: number): boolean =>
  (byte >= 0x30 && byte <= 0x39) || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a);

export class CsvEncoder implements Encoder<Buffer> {
  readonly #output = new Output();
  readonly #plan: Plan;
  readonly #delimiter: number;
  readonly #null: Buffer;
  readonly #special: Uint8Array;
  readonly #isBoolean: boolean[];

  constructor(plan: Plan) {
    this.#plan = plan;
    this.#delimiter = plan.delimiter.charCodeAt(0);
    this.#null = Buffer.from(plan.nullString);
    this.#special = byteSet(`"\r\n${DELIMITERS.join('')}${plan.delimiter}`);
    this.#isBoolean = plan.columns.map(({ type, container }) => type === 'bool' && !container);
  }

  #quoted(bytes: Buffer, start: number, end: number): void {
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

  #literal(bytes: Buffer, start: number, end: number): void {
    const output = this.#output;
    const special = this.#special;
    const length = end - start;
    output.reserve(length);
    const to = output.bytes;
    let doubts = length === 0 || bytes[end - 1] === SPACE ? 1 : (DOUBTFUL_START[bytes[start] as number] as number);
    for (let index = start, at = output.length; index < end; index++) {
      const byte = bytes[index] as number;
      doubts |= special[byte] as number;
      to[at++] = byte;
    }
    if (doubts || (length === this.#null.length && this.#null.compare(bytes, start, end) === 0))
      this.#quoted(bytes, start, end);
    else output.length += length;
  }

  #field(bytes: Buffer, start: number, end: number): void {
    if (this.#plan.escapeFormulae && !isAlphanumeric(bytes[start] as number)) {
      const safe = Buffer.from(escapeFormula(bytes.toString('utf8', start, end)));
      this.#literal(safe, 0, safe.length);
    } else this.#literal(bytes, start, end);
  }

  addHeader(): void {
    for (const [index, column] of this.#plan.columns.entries()) {
      const name = Buffer.from(column.name);
      if (index > 0) this.#output.byte(this.#delimiter);
      if (isValue(column.name) && escapeFormula(column.name) === column.name) this.#quoted(name, 0, name.length);
      else this.#field(name, 0, name.length);
    }
    this.#output.byte(LINE_FEED);
  }

  add({ bytes, view }: Bytes, start: number): number {
    const output = this.#output;
    const isBoolean = this.#isBoolean;
    let at = start;
    for (let index = 0; index < isBoolean.length; index++) {
      const length = view.getInt32(at);
      at += 4;
      if (index > 0) output.byte(this.#delimiter);
      if (length < 0) {
        output.copy(this.#null);
        continue;
      }
      const word = isBoolean[index] && (bytes[at] === TRUE[0] ? TRUE : FALSE);
      if (word) this.#literal(word, 0, word.length);
      else this.#field(bytes, at, at + length);
      at += length;
    }
    output.byte(LINE_FEED);
    return at;
  }

  take(): Buffer {
    const text = this.#output.contents();
    this.#output.length = 0;
    return text;
  }
}
