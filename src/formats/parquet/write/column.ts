/** Gathers one column of a row group: its values, and the levels that say where NULLs and lists are. */
import { type ArrayVisitor, countsFromOne, OPEN, walkArray } from '../../writing/array-text.js';
import { Bytes, type Output } from '../../writing/output.js';
import { fieldLength, LENGTH_BYTES, type ResultColumn } from '../../writing/rows.js';
import { type Leaf, leafOf, wantsBinary } from './schema.js';
import { MAX_GROWTH_BYTES, unwritable, type ValueWriter, valueWriter } from './values.js';

/** The definition levels of a column of lists. Any other column has 0 for NULL and 1 for a value. */
enum ListLevel {
  NullList,
  EmptyList,
  NullElement,
  Element,
}

/** An array's binary form starts with its number of dimensions. These offsets hold if there is one dimension. */
const ARRAY_OFFSETS = { lowerBound: 16, elements: 20 };

export class ColumnBuffer implements ArrayVisitor {
  readonly leaf: Leaf;
  /** In PLAIN encoding, without the NULLs. */
  readonly values: Output;
  /** The levels take a byte each. */
  readonly definitions: Output;
  readonly repetitions: Output;
  /** How many values there are, not counting NULLs. */
  count = 0;

  readonly #write: ValueWriter;
  /** How many elements and opening braces the current array has had. */
  #elements = 0;
  #braces = 0;
  /** The buffer that the last element was in. */
  #elementInput?: Bytes;

  constructor(
    readonly column: ResultColumn,
    newBuffer: () => Output,
  ) {
    this.leaf = leafOf(column);
    this.values = newBuffer();
    this.definitions = newBuffer();
    this.repetitions = newBuffer();
    this.#write = valueWriter(column, this.leaf);
  }

  /** Adds the field at each of `positions`, and moves that position on to the next field of its row. */
  addFields(input: Bytes, positions: Int32Array): void {
    if (this.column.container) this.#addLists(input, positions);
    else this.#addScalars(input, positions);
  }

  #addScalars(input: Bytes, positions: Int32Array): void {
    const { values } = this;
    const { view } = input;
    const write = this.#write;
    const size = input.bytes.length | 0;
    const rows = positions.length | 0;
    const firstLevel = this.definitions.claim(rows);
    const levels = this.definitions.bytes.fill(1, firstLevel, firstLevel + rows);
    let to = values.length | 0;
    let capacity = values.bytes.length | 0;
    let nulls = 0;
    for (let row = 0; row < rows; row++) {
      const at = positions[row] as number;
      const length = fieldLength(view, at, size);
      const start = at + LENGTH_BYTES;
      if (length < 0) {
        levels[firstLevel + row] = 0;
        positions[row] = start;
        nulls++;
        continue;
      }
      if (to + length + MAX_GROWTH_BYTES > capacity) {
        values.length = to;
        values.reserve(length + MAX_GROWTH_BYTES);
        capacity = values.bytes.length | 0;
      }
      to = write(input, start, start + length, values, to);
      positions[row] = start + length;
    }
    values.length = to;
    this.count += rows - nulls;
  }

  #addLists({ bytes, view }: Bytes, positions: Int32Array): void {
    const isBinary = wantsBinary(this.column);
    for (let row = 0; row < positions.length; row++) {
      const length = fieldLength(view, positions[row] as number, bytes.length);
      const start = (positions[row] as number) + LENGTH_BYTES;
      const end = start + Math.max(length, 0);
      positions[row] = end;
      this.#elements = 0;
      this.#braces = 0;
      if (length < 0) this.#addLevels(ListLevel.NullList);
      else if (isBinary) this.#walkBinary(bytes, view, start, end);
      else {
        this.#requireList(1, countsFromOne(bytes, start));
        walkArray(bytes, start, end, this);
      }
      if (this.#elements === 0) this.#addLevels(ListLevel.EmptyList);
    }
  }

  #addLevels(definition: ListLevel): void {
    this.repetitions.byte(this.#elements++ > 0 ? 1 : 0);
    this.definitions.byte(definition);
  }

  #walkBinary(bytes: Buffer, view: DataView, start: number, end: number): void {
    const dimensions = view.getInt32(start);
    if (dimensions > 0) this.#requireList(dimensions, view.getInt32(start + ARRAY_OFFSETS.lowerBound) === 1);
    for (let at = start + ARRAY_OFFSETS.elements; at < end; ) {
      const length = fieldLength(view, at, end);
      at += LENGTH_BYTES;
      if (length < 0) this.nullElement();
      else this.element(bytes, at, at + length);
      at += Math.max(length, 0);
    }
  }

  /** A Parquet list has one dimension, and no bounds. */
  #requireList(dimensions: number, startsAtOne: boolean): void {
    if (dimensions > 1) throw unwritable(this.column, 'an array of several dimensions');
    if (!startsAtOne) throw unwritable(this.column, 'an array whose subscripts do not start at 1');
  }

  punctuation(byte: number): void {
    if (byte === OPEN) this.#requireList(++this.#braces, true);
  }

  nullElement(): void {
    this.#addLevels(ListLevel.NullElement);
  }

  element(bytes: Buffer, start: number, end: number): void {
    const { values } = this;
    if (this.#elementInput?.bytes !== bytes) this.#elementInput = new Bytes(bytes);
    this.#addLevels(ListLevel.Element);
    values.reserve(end - start + MAX_GROWTH_BYTES);
    values.length = this.#write(this.#elementInput, start, end, values, values.length);
    this.count++;
  }
}
