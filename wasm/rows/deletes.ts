/** Drops the rows at given positions in the file, as a lake table's deletes ask. */
import { batch } from './batch';
import { keepUnmarked } from './selection';

/** A bit for each row, which is set if the row is deleted. */
let bitmap: usize = 0;
let bits: f64 = 0;
/** The position in the file of the row that the first bit is for. */
let origin: f64 = 0;

export function setDeleted(at: usize, length: u32, firstPosition: f64): void {
  bitmap = at;
  bits = 8 * f64(length);
  origin = firstPosition;
}

/** Every row of the batch must be selected. The bitmap has either all of its rows, or none. */
export function dropDeleted(firstPosition: f64): void {
  const first = firstPosition - origin;
  if (first < 0 || first >= bits) return;
  batch.selected = keepUnmarked(batch.selection, batch.rows, bitmap + usize(first / 8), u32(u64(first) & 7));
}
