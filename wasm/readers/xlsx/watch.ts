/** Picks out the few rows that may be a repeat of the header or a subtotal, for the host to judge. */
import { LONG_GROUP } from '../../../src/formats/stream/abi';
import { CellKind, RowField } from '../../../src/formats/xlsx/abi';
import { byteAt, isDigit } from '../../bytes';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { isLikeWord, setLabelWords } from '../csv/label-words';
import { columnOf, kindOf, lengthOf, numberOf, pastCell, pastRow, tape, textOf } from './tape';

/** The header, and the lines of units under it. */
const MAX_REPEATED = 4;
/** Labels that were seen lately. An entry has a label's hash, and the number of its last row. */
const RECENT_ENTRIES: u32 = 256;
const HASHED_BYTES: usize = 64;

const repeated = memory.data(4 * MAX_REPEATED);
let repeatedCount = 0;
const recent = memory.data(8 * RECENT_ENTRIES);
let watchesLabels = false;
let watchesSums = false;
/** A row with nothing up to this column is picked out, unless it is -1. */
let labelColumn = -1;

/** Gives the words for a total, which last until the instance is reset. */
export function setTotalWords(): void {
  setLabelWords(textArgument('words'), lengthOfArgument('words'));
}

/** Call this first, and then `watchForRepeat`. */
export function beginWatching(): void {
  watchesLabels = boolArgument('labels');
  watchesSums = boolArgument('sums');
  labelColumn = intArgument('labelColumn');
  repeatedCount = 0;
  memory.fill(recent, 0, 8 * RECENT_ENTRIES);
}

/** FNV-1a, over the start of the cell's text. */
function hashOf(cell: usize): u32 {
  let hash = u32(columnOf(cell)) + 1;
  const text = textOf(cell);
  for (let i: usize = 0; i < min(lengthOf(cell), HASHED_BYTES); i++) hash = (hash ^ byteAt(text + i)) * 0x01000193;
  return hash;
}

export function watchForRepeat(offset: usize): void {
  if (repeatedCount < MAX_REPEATED)
    store<u32>(repeated + 4 * usize(repeatedCount++), hashOf(tape.start + offset + RowField.Cells));
}

function startsLikeHeader(cell: usize): bool {
  const hash = hashOf(cell);
  for (let i = 0; i < repeatedCount; i++) if (load<u32>(repeated + 4 * usize(i)) === hash) return true;
  return false;
}

/** Notes a label, and returns whether it was seen too recently to end a long group. */
function isRecent(hash: u32, row: u32): bool {
  const entry = recent + 8 * usize(hash % RECENT_ENTRIES);
  const wasSeen = load<u32>(entry) === hash && row - load<u32>(entry, 4) <= u32(LONG_GROUP);
  store<u32>(entry, hash);
  store<u32>(entry, row, 4);
  return wasSeen;
}

/** Whether the byte is none of the spaces and marks that people put around a label. */
function isWordByte(c: u32): bool {
  return c >= 0x41 || isDigit(c);
}

function isLikeLabel(cell: usize): bool {
  let from = textOf(cell);
  let to = from + lengthOf(cell);
  while (from < to && !inline.always(isWordByte(byteAt(from)))) from++;
  while (from < to && !inline.always(isWordByte(byteAt(to - 1)))) to--;
  return to - from >= 3 && inline.always(isLikeWord(from, to));
}

function isNotable(row: usize): bool {
  const first = row + RowField.Cells;
  if (watchesSums && load<u32>(row, RowField.SumsFrom) !== 0) return true;
  if (repeatedCount > 0 && startsLikeHeader(first)) return true;
  if (!watchesLabels) return false;
  // With other cells filled, the same label counts as another.
  let filled: u32 = 0;
  let label: usize = 0;
  for (let cell = first, end = pastRow(row); cell < end; cell = pastCell(cell)) {
    filled = filled * 31 + u32(columnOf(cell)) + 1;
    if (label === 0 && kindOf(cell) === CellKind.Text && inline.always(isLikeLabel(cell))) label = cell;
  }
  if (label !== 0) return !isRecent(hashOf(label) + filled, numberOf(row));
  return labelColumn >= 0 && i32(columnOf(first)) > labelColumn && !isRecent(filled, numberOf(row));
}

/** The offset of the first such row between two offsets, or else `to`. */
export function nextNotable(from: usize, to: usize): usize {
  let row = tape.start + from;
  while (row < tape.start + to && !inline.always(isNotable(row))) row = pastRow(row);
  return row - tape.start;
}
