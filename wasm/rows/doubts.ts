/** Finds the selected rows that only PostgreSQL can judge, and marks them to be sent as they are. */
import { State } from '../../src/rows/abi';
import { batch } from './batch';
import { encoder } from './encode';
import { DOUBTFUL } from './expression/results';
import { isBytes } from './scalars';
import { markAside, rowAt } from './selection';
import { lengthIn, Vector } from './vector';

/** An operator keeps no longer text than this, so that one batch cannot add much to its memory. */
export const MAX_KEPT_BYTES: usize = 4096;

function markColumn(column: Vector, states: i32, alsoValid: bool): void {
  if ((column.unusual & states) === 0 && !alsoValid) return;
  for (let i = 0; i < batch.selected; i++) {
    const row = rowAt(batch.selection, i);
    if (batch.hasInvalid && load<i64>(batch.causes + (row << 3)) !== 0) continue;
    const state = column.stateAt(column.indexOf(row));
    if (state === State.Valid ? alsoValid : (state & states) !== 0) markAside(row);
  }
}

/** Rows that are invalid, or that PostgreSQL may yet find so. */
export function markUnchecked(): void {
  for (let i = 0; batch.hasInvalid && i < batch.selected; i++) {
    const row = rowAt(batch.selection, i);
    if (load<i64>(batch.causes + (row << 3)) !== 0) markAside(row);
  }
  for (let i = 0; i < encoder.vectors.length; i++) {
    const column = encoder.vectors.at(i);
    markColumn(column, State.AsText, column.transcoded);
  }
}

/** Rows that are in doubt whatever the expressions give. */
export function markDoubtfulColumns(): void {
  for (let i = 0; i < encoder.vectors.length; i++)
    markColumn(encoder.vectors.at(i), encoder.vectors.at(i).doubtfulStates, false);
}

/** `place` counts the selected rows, as an expression's results do. */
export function markPlace(place: usize): void {
  markAside(rowAt(batch.selection, i32(place)));
}

export function markDoubtfulResults(result: Vector, places: usize, count: i32): void {
  if ((result.unusual & DOUBTFUL) === 0) return;
  for (let i = 0; i < count; i++) {
    const place = rowAt(places, i);
    if (result.stateAt(result.indexOf(place)) & DOUBTFUL) markPlace(place);
  }
}

function mayHaveLongText(result: Vector, rows: i32): bool {
  const slots = result.codes === 0 ? rows : result.entries;
  if (slots > rows) return true;
  let all: i64 = 0;
  for (let i: usize = 0; i < usize(slots); i++) all |= result.slotAt(i);
  return lengthIn(all) > MAX_KEPT_BYTES;
}

/** For a result that an operator is to keep. */
export function markLongTexts(result: Vector, places: usize, count: i32): void {
  if (!isBytes(result.type) || !mayHaveLongText(result, batch.selected)) return;
  for (let i = 0; i < count; i++) {
    const place = rowAt(places, i);
    const index = result.indexOf(place);
    if (result.stateAt(index) === State.Valid && lengthIn(result.slotAt(index)) > MAX_KEPT_BYTES) markPlace(place);
  }
}
