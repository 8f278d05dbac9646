/**
 * Of merged cells only the first has a value. Excel empties the others, but LibreOffice and many libraries leave in
 * them what they held, where nobody sees it.
 */
import { MERGE_FIELDS, SHEET_COLUMNS } from '../../../src/formats/xlsx/abi';

const MERGE_BYTES = usize(4 * MERGE_FIELDS);
const TABLE_BYTES = usize(8 * SHEET_COLUMNS);

/** The ranges that begin below the current row, in order. */
let next: usize = 0;
let end: usize = 0;
/** For each column, the first and the last row in which the latest range covers it. */
let covered: usize = 0;

export namespace merges {
  export let any = false;
}

export function resetMerges(): void {
  covered = 0;
}

/** The ranges are in the order of their first rows. */
export function useMerges(at: usize, count: usize): void {
  next = at;
  end = at + count * MERGE_BYTES;
  merges.any = count > 0;
  if (count === 0) return;
  if (covered === 0) covered = heap.alloc(TABLE_BYTES);
  memory.fill(covered, 0, TABLE_BYTES);
}

/** Cells must be asked for row by row. */
export function isCovered(row: u32, column: u32): bool {
  for (; next < end && load<u32>(next) <= row; next += MERGE_BYTES) {
    const first = load<u32>(next, 8);
    for (let each = first; each <= load<u32>(next, 12); each++) {
      store<u32>(covered + usize(each) * 8, load<u32>(next) + u32(each === first));
      store<u32>(covered + usize(each) * 8, load<u32>(next, 4), 4);
    }
  }
  const entry = covered + usize(column) * 8;
  return row >= load<u32>(entry) && row <= load<u32>(entry, 4);
}
