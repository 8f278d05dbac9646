/** Drops the rows at given positions in the file, as a lake table's delete files ask. */
import { MAX_BATCH_ROWS } from '../../src/rows/abi';
import { batch } from './batch';
import { IS_TRUE, narrowSelection, Truth } from './selection';

/** Ascending f64s. */
let positions: usize = 0;
let count = 0;

const KEPT = memory.data(MAX_BATCH_ROWS + 16, 16);

export function setDeleted(at: usize, length: i32): void {
  positions = at;
  count = length;
}

function positionAt(index: i32): f64 {
  return load<f64>(positions + (usize(index) << 3));
}

/** Every row of the batch must be selected. */
export function dropDeleted(firstPosition: f64): void {
  let low = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >> 1;
    if (positionAt(middle) < firstPosition) low = middle + 1;
    else high = middle;
  }
  const end = firstPosition + f64(batch.rows);
  if (low === count || positionAt(low) >= end) return;
  memory.fill(KEPT, u8(Truth.True), batch.rows);
  for (; low < count && positionAt(low) < end; low++)
    store<u8>(KEPT + usize(positionAt(low) - firstPosition), Truth.False);
  narrowSelection(KEPT, IS_TRUE);
}
