/** Notes what a sample's rows hold: the kinds of their cells, and how the numbers and dates among their texts are spelled. */
import { Form } from '../../../src/formats/stream/abi';
import { CellKind, RowField, SHEET_COLUMNS } from '../../../src/formats/xlsx/abi';
import { Cell } from '../../convert/cell';
import { observeCell } from '../../convert/spelling/observe';
import { create } from '../../rows/memory';
import { columnOf, kindOf, lengthOf, pastCell, pastRow, tape, textOf } from './tape';

@unmanaged
class Seen extends Cell {
  /** A mask of CellKind. All that a Cell notes is of the texts alone. */
  cellKinds: i32;
}

const TABLE_BYTES = usize(4 * SHEET_COLUMNS);

/** For each column of the sheet, the address of its Seen, or 0. */
let table: usize = 0;
let width = 0;

export function resetSample(): void {
  table = 0;
}

export function beginObserving(): void {
  if (table === 0) table = heap.alloc(TABLE_BYTES);
  memory.fill(table, 0, TABLE_BYTES);
  width = 0;
}

function seenAt(column: i32): Seen {
  const entry = table + 4 * usize(column);
  if (load<usize>(entry) === 0) {
    const seen = create<Seen>();
    seen.form = Form.Text;
    seen.hasExample = true;
    store<Seen>(entry, seen);
    width = max(width, column + 1);
  }
  return load<Seen>(entry);
}

/** Takes the rows between two offsets, and returns how many those are. */
export function observeRows(from: usize, to: usize): i32 {
  let count = 0;
  for (let row = tape.start + from; row < tape.start + to; row = pastRow(row), count++) {
    for (let cell = row + RowField.Cells, end = pastRow(row); cell < end; cell = pastCell(cell)) {
      if (kindOf(cell) === CellKind.Null) continue;
      const seen = inline.always(seenAt(i32(columnOf(cell))));
      seen.cellKinds |= kindOf(cell);
      if (kindOf(cell) !== CellKind.Text) continue;
      seen.at = textOf(cell);
      seen.length = lengthOf(cell);
      observeCell(seen);
    }
  }
  return count;
}

/** Up to the last column that has a cell. It must be asked for before the four below. */
export function observedWidth(): i32 {
  return width;
}

export function observedCellKinds(column: i32): i32 {
  return seenAt(column).cellKinds;
}

export function observedTextKinds(column: i32): i32 {
  return seenAt(column).seenKinds;
}

export function observedClues(column: i32): i32 {
  return seenAt(column).clues;
}

export function observedCurrency(column: i32): u32 {
  return seenAt(column).currency;
}
