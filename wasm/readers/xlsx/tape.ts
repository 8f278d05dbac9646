/**
 * The rows that have been parsed and not yet used. They wait here so that the host can look at a sheet's first and
 * last rows before any of those is sent. The tape moves when it grows, so the host knows a row by its offset.
 */
import { CellField, CellKind, RowField } from '../../../src/formats/xlsx/abi';
import { PADDING } from '../../bytes';

const FIRST_CAPACITY: usize = 64 * 1024;

export namespace tape {
  export let start: usize = 0;
  export let capacity: usize = 0;
  /** Of the rows that are complete. */
  export let length: usize = 0;
}

export function resetTape(): void {
  tape.capacity = FIRST_CAPACITY;
  tape.start = heap.alloc(tape.capacity + PADDING);
  tape.length = 0;
}

export function growTape(capacity: usize): void {
  tape.capacity = max(capacity, 2 * tape.capacity);
  tape.start = heap.realloc(tape.start, tape.capacity + PADDING);
}

export function tapeStart(): usize {
  return tape.start;
}

export function tapeLength(): usize {
  return tape.length;
}

/** Takes out the rows between two offsets. */
export function cutTape(from: usize, to: usize): void {
  memory.copy(tape.start + from, tape.start + to, tape.length - to);
  tape.length -= to - from;
}

// The rest take the address of a row or of a cell.

export function pastRow(row: usize): usize {
  return row + load<usize>(row, RowField.Size);
}

export function numberOf(row: usize): u32 {
  return load<u32>(row, RowField.Number);
}

export function pastCell(cell: usize): usize {
  return cell + load<usize>(cell, CellField.Size);
}

export function columnOf(cell: usize): usize {
  return load<u16>(cell, CellField.Column);
}

export function kindOf(cell: usize): CellKind {
  return load<u16>(cell, CellField.Kind);
}

export function textOf(cell: usize): usize {
  const shared = load<usize>(cell, CellField.Shared);
  return shared === 0 ? cell + CellField.Text : shared;
}

export function lengthOf(cell: usize): usize {
  return load<usize>(cell, CellField.Length);
}
