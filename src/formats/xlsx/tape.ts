/** Looks at the parsed rows that wait in the instance's memory. abi.ts describes their layout. */

import { KB } from '../../limits.js';
import { COLUMNS_JUDGED } from '../csv/layout.js';
import type { HeadRecord } from '../csv/records.js';
import { CellField, CellKind, RowField } from './abi.js';
import type { Parts } from './parts.js';

/** The rules for CSV see only so many bytes of a cell. */
const BYTES_JUDGED = 300;
const NAME_BYTES = 4 * KB;

export interface Cell {
  column: number;
  kind: CellKind;
  text: string;
}

/** The columns of the sheet that a table's fields are in. */
export interface Span {
  left: number;
  width: number;
}

/** Rows and cells are known by their offsets. */
export class Tape {
  constructor(readonly parts: Parts) {}

  #read(offset: number, bytes = 4): number {
    return this.parts.wasm.memory.readUIntLE(this.parts.exports.tapeStart() + offset, bytes);
  }

  get length(): number {
    return this.parts.exports.tapeLength();
  }

  pastRow(row: number): number {
    return row + this.#read(row + RowField.Size);
  }

  /** From 1. */
  numberOf(row: number): number {
    return this.#read(row + RowField.Number);
  }

  /** The first row that a total's formula covers, or 0 if the row is no such total. */
  sumsFrom(row: number): number {
    return this.#read(row + RowField.SumsFrom);
  }

  #cellsOf(row: number): number[] {
    const cells: number[] = [];
    for (
      let cell = row + RowField.Cells, end = this.pastRow(row);
      cell < end;
      cell += this.#read(cell + CellField.Size)
    )
      cells.push(cell);
    return cells;
  }

  #columnOf(cell: number): number {
    return this.#read(cell + CellField.Column, 2);
  }

  /** The columns in which the row has cells. */
  columnsOf(row: number): number[] {
    return this.#cellsOf(row).map((cell) => this.#columnOf(cell));
  }

  cellAt(cell: number, mostBytes = BYTES_JUDGED): Cell {
    const at = this.#read(cell + CellField.Shared) || this.parts.exports.tapeStart() + cell + CellField.Text;
    const text = this.parts.wasm.text(at, Math.min(this.#read(cell + CellField.Length), mostBytes));
    return { column: this.#columnOf(cell), kind: this.#read(cell + CellField.Kind, 2), text };
  }

  cells(row: number, mostBytes = BYTES_JUDGED): Cell[] {
    return this.#cellsOf(row).map((cell) => this.cellAt(cell, mostBytes));
  }

  /** The texts of a header, up to the last that is not empty. */
  names(row: number, left: number): string[] {
    const names: string[] = [];
    for (const { column, text } of this.cells(row, NAME_BYTES)) if (column >= left) names[column - left] = text;
    return Array.from(names, (name) => name ?? '');
  }

  /** The row as the record that it would be in a CSV file, in which text alone is quoted. */
  record(row: number, { left, width }: Span): HeadRecord {
    const fields: string[] = new Array(Math.min(width, COLUMNS_JUDGED)).fill('');
    const quoted: boolean[] = [];
    const missing: number[] = [];
    for (const cell of this.#cellsOf(row)) {
      // A note or a total's label may stand left of the table.
      const position = Math.max(this.#columnOf(cell) - left, 0);
      if (position >= COLUMNS_JUDGED) continue;
      const { kind, text } = this.cellAt(cell);
      while (fields.length < position) fields.push('');
      fields[position] = text;
      quoted[position] = kind === CellKind.Text;
      if (kind === CellKind.Error || kind === CellKind.Null) missing.push(position);
    }
    const line = this.numberOf(row) - 1;
    const text = fields.slice(0, quoted.length).join(',');
    // The rules would take an error or the null_string for a name or a label.
    for (const position of missing) fields[position] = '#N/A';
    return { fields, quoted, line, nextLine: line + 1, text, malformed: false };
  }
}
