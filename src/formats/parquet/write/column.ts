/** Gathers one column of a row group: its values, and the levels that say where NULLs and lists are. */
import { type ArrayVisitor, countsFromOne, OPEN, walkArray } from '../../../export/literal.js';
import type { ResultColumn } from '../../../export/plan.js';
import { Output } from '../../../export/rows.js';
import { type Leaf, leafOf, wantsBinary } from './schema.js';
import { unwritable, type ValueWriter, valueWriter } from './values.js';

/** The definition levels of a list's column. Any other has 0 for NULL and 1 for a value. */
enum Defined {
  Nothing,
  List,
  Place,
  Element,
}

/** In an array's binary form: the dimensions, a flag and the type, then a length and a lower bound. */
const ARRAY_HEAD_BYTES = 20;

export class ColumnBuffer implements ArrayVisitor {
  readonly leaf: Leaf;
  readonly values = new Output();
  readonly definitions = new Output();
  readonly repetitions = new Output();
  /** The values, without NULLs. */
  count = 0;

  readonly #write: ValueWriter;
  /** What the current array has had. */
  #elements = 0;
  #braces = 0;

  constructor(readonly column: ResultColumn) {
    this.leaf = leafOf(column);
    this.#write = valueWriter(column, this.leaf);
  }

  /** `length` is -1 for NULL. */
  add(bytes: Buffer, start: number, length: number): void {
    if (this.column.container) this.#addList(bytes, start, length);
    else if (length < 0) this.definitions.byte(0);
    else {
      this.definitions.byte(1);
      this.#write(this.values, bytes, start, start + length);
      this.count++;
    }
  }

  #entry(defined: Defined): void {
    this.repetitions.byte(this.#elements++ > 0 ? 1 : 0);
    this.definitions.byte(defined);
  }

  #addList(bytes: Buffer, start: number, length: number): void {
    this.#elements = 0;
    this.#braces = 0;
    if (length < 0) this.#entry(Defined.Nothing);
    else if (wantsBinary(this.column)) this.#walkBinary(bytes, start, start + length);
    else {
      this.#requirePlain(1, countsFromOne(bytes, start));
      walkArray(bytes, start, start + length, this);
    }
    if (this.#elements === 0) this.#entry(Defined.List);
  }

  #walkBinary(bytes: Buffer, start: number, end: number): void {
    const dimensions = bytes.readInt32BE(start);
    if (dimensions > 0) this.#requirePlain(dimensions, bytes.readInt32BE(start + ARRAY_HEAD_BYTES - 4) === 1);
    for (let at = start + ARRAY_HEAD_BYTES; at < end; ) {
      const length = bytes.readInt32BE(at);
      if (length < 0) this.nullElement();
      else this.element(bytes, at + 4, at + 4 + length);
      at += 4 + Math.max(length, 0);
    }
  }

  #requirePlain(dimensions: number, fromOne: boolean): void {
    if (dimensions > 1) throw unwritable(this.column, 'an array of several dimensions');
    if (!fromOne) throw unwritable(this.column, 'an array whose subscripts do not start at 1');
  }

  mark(byte: number): void {
    if (byte === OPEN) this.#requirePlain(++this.#braces, true);
  }

  nullElement(): void {
    this.#entry(Defined.Place);
  }

  element(bytes: Buffer, start: number, end: number): void {
    this.#entry(Defined.Element);
    this.#write(this.values, bytes, start, end);
    this.count++;
  }

  clear(): void {
    this.count = this.values.length = this.definitions.length = this.repetitions.length = 0;
  }
}
