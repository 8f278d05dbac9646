/** Reads Avro's binary encoding from the bytes of one block. Every length and count is checked before it is used. */
import { LIMITS } from '../../limits.js';
import { AVRO_LIMITS, damaged, pastLimit } from './faults.js';

export const LONGEST_LONG = 10;
/** So many bytes of a varint hold 49 bits, which a number counts exactly. */
const EXACT_BYTES = 7;

const endsTooSoon = (): Error => damaged('a value runs past the end of its block');
const tooWide = (): Error => damaged('an integer has more than 64 bits');

export class Cursor {
  offset = 0;
  #blockValues: number;
  /** How many values the row has had so far. */
  rowValues = 0;
  #depth = 0;

  constructor(readonly bytes: Buffer) {
    this.#blockValues = AVRO_LIMITS.blockValues + AVRO_LIMITS.valuesPerByte * bytes.length;
  }

  #byte(): number {
    const byte = this.bytes[this.offset++];
    if (byte === undefined) throw endsTooSoon();
    return byte;
  }

  boolean(): boolean {
    const byte = this.#byte();
    if (byte > 1) throw damaged('a boolean is neither true nor false');
    return byte === 1;
  }

  /** A number if that is exact, and otherwise a bigint. */
  long(): number | bigint {
    const first = this.#byte();
    return first < 0x80 ? (first >>> 1) ^ -(first & 1) : this.#longer(first);
  }

  /** The lowest bit is the sign, and a negative number is stored with its bits inverted. */
  #longer(first: number): number | bigint {
    let low = (first & 0x7f) >>> 1;
    let high = 0;
    let weight = 64;
    for (let count = 1, byte = first; byte >= 0x80; count++) {
      byte = this.#byte();
      if (count < EXACT_BYTES) {
        low += (byte & 0x7f) * weight;
        weight *= 128;
      } else if (count === LONGEST_LONG - 1 && byte > 1) throw tooWide();
      else high |= (byte & 0x7f) << (7 * (count - EXACT_BYTES));
    }
    const magnitude = high * weight + low;
    if (magnitude + (first & 1) <= Number.MAX_SAFE_INTEGER) return first & 1 ? -magnitude - 1 : magnitude;
    const exact = (BigInt(high) << 48n) + BigInt(low);
    return first & 1 ? ~exact : exact;
  }

  /** Writes a long as two 32-bit words, the lower first. It makes no bigint, which is slow. */
  longInto(words: Int32Array, index: number): void {
    let low = 0;
    let high = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = this.#byte();
      if (shift === 63 && byte > 1) throw tooWide();
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) high |= shift === 28 ? bits >>> 4 : bits << (shift - 32);
    }
    const sign = -(low & 1);
    words[index] = ((low >>> 1) | (high << 31)) ^ sign;
    words[index + 1] = (high >>> 1) ^ sign;
  }

  passLong(): void {
    while (this.#byte() >= 0x80);
  }

  int(): number {
    const value = this.long();
    if (typeof value !== 'number' || (value | 0) !== value) throw damaged('an int has more than 32 bits');
    return value;
  }

  /** A length or a count. */
  size(): number {
    const value = this.long();
    if (typeof value !== 'number' || value < 0) throw damaged('a length is impossible');
    return value;
  }

  /** Reads the position of a union's branch or of an enum's symbol. */
  choose<Choice>(choices: Choice[]): Choice {
    const choice = choices[this.int()];
    if (choice === undefined) throw damaged('a union or an enum has a value that its schema lacks');
    return choice;
  }

  /** Passes so many bytes, and returns where they start. */
  pass(length: number): number {
    const start = this.offset;
    if (length > this.bytes.length - start) throw endsTooSoon();
    this.offset += length;
    return start;
  }

  /** A view of the next bytes. */
  take(length: number): Buffer {
    return this.bytes.subarray(this.pass(length), this.offset);
  }

  /** Four bytes, such as half of a double. */
  word(): number {
    return this.bytes.readInt32LE(this.pass(4));
  }

  float(): number {
    return this.bytes.readFloatLE(this.pass(4));
  }

  double(): number {
    return this.bytes.readDoubleLE(this.pass(8));
  }

  string(): string {
    return this.bytes.toString('utf8', this.pass(this.size()), this.offset);
  }

  /** An array or a map comes in runs. This gives the number of items in the next, or 0 after the last. */
  run(): number {
    const count = Number(this.long());
    // A negative count is followed by the run's size in bytes.
    if (count < 0) this.size();
    this.count(Math.abs(count));
    return Math.abs(count);
  }

  /** Goes to a value that another cursor has passed, and so has counted. */
  revisit(offset: number): void {
    this.offset = offset;
    this.rowValues = this.#depth = 0;
    this.#blockValues = AVRO_LIMITS.rowValues;
  }

  startRow(): void {
    this.rowValues = this.#depth = 0;
    this.count(1);
  }

  /** Call it before reading so many values of the row. */
  count(values: number): void {
    this.rowValues += values;
    this.#blockValues -= values;
    if (this.#blockValues < 0) throw damaged('a block claims far more values than it has bytes');
    if (this.rowValues > AVRO_LIMITS.rowValues)
      throw pastLimit('a row', `${AVRO_LIMITS.rowValues.toLocaleString('en-US')} values`);
  }

  /** Call these around a record, an array or a map. */
  enter(): void {
    if (++this.#depth > LIMITS.depth) throw pastLimit('the nesting of a value', `${LIMITS.depth} levels`);
  }

  leave(): void {
    this.#depth--;
  }

  /** After a block's last record. */
  requireEnd(): void {
    if (this.offset < this.bytes.length) throw damaged('a block has bytes left over');
  }
}
