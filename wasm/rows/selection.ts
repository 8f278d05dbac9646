/** Lists of rows, as ascending u16s, and the truths that narrow them. */
import { MAX_BATCH_ROWS } from '../../src/rows/abi';
import { ALL_ROWS, batch } from './batch';

/** What a condition says of a row, in one byte. In this order, OR is the larger of two and AND the smaller. */
export enum Truth {
  False = 0,
  Null = 1,
  True = 2,
  /** This bit outweighs the others. Only PostgreSQL can tell. */
  Doubt = 4,
}

/** For each set of eight rows, the shuffle that moves them to the front. */
const SHUFFLES = memory.data(256 * 16, 16);
for (let mask: usize = 0; mask < 256; mask++) {
  let to = SHUFFLES + (mask << 4);
  for (let row: usize = 0; row < 8; row++) {
    if (((mask >> row) & 1) === 0) continue;
    store<u8>(to++, 2 * row);
    store<u8>(to++, 2 * row + 1);
  }
}

function packEight(to: usize, rows: v128, mask: i32): usize {
  v128.store(to, i8x16.swizzle(rows, v128.load(SHUFFLES + (usize(mask) << 4))));
  return to + (usize(popcnt(mask)) << 1);
}

/** A set of truths: a bit for each value of the byte. */
export const IS_FALSE = 1 << Truth.False;
export const IS_NULL = 1 << Truth.Null;
export const IS_TRUE = 1 << Truth.True;
export const IS_DOUBT = 0xff & (-1 << Truth.Doubt);

/** Copies those of `count` rows whose truth is in the set, and returns how many. `to` may be `rows`. */
export function keepRows(to: usize, rows: usize, count: i32, truths: usize, wanted: i32): i32 {
  const bits = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0);
  const verdicts = i8x16.ne(v128.and(bits, i8x16.splat(i8(wanted))), i8x16.splat(0));
  const start = to;
  for (let i = 0; i < count; i += 16) {
    let mask = i8x16.bitmask(i8x16.swizzle(verdicts, v128.load(truths + usize(i))));
    if (count - i < 16) mask &= (1 << (count - i)) - 1;
    if (mask === 0) continue;
    const first = v128.load(rows + (usize(i) << 1));
    const second = v128.load(rows + (usize(i) << 1), 16);
    to = inline.always(packEight(to, first, mask & 0xff));
    to = inline.always(packEight(to, second, mask >> 8));
  }
  return i32((to - start) >> 1);
}

/** Keeps those of `count` rows whose bit in `marks` is clear, and returns how many. The first row has bit `shift`. */
export function keepUnmarked(rows: usize, count: i32, marks: usize, shift: u32): i32 {
  let to = rows;
  for (let i = 0; i < count; i += 8) {
    let mask = ~(i32(load<u16>(marks + usize(i >> 3))) >> shift) & 0xff;
    if (count - i < 8) mask &= (1 << (count - i)) - 1;
    to = inline.always(packEight(to, v128.load(rows + (usize(i) << 1)), mask));
  }
  return i32((to - rows) >> 1);
}

export function rowAt(rows: usize, place: i32): usize {
  return usize(load<u16>(rows + (usize(place) << 1)));
}

/** `truths` has a byte for each selected row. */
export function narrowSelection(truths: usize, wanted: i32): void {
  batch.selected = keepRows(batch.selection, batch.selection, batch.selected, truths, wanted);
}

/** Rows that leave the selection, but are sent as ordinary rows at the batch's end. */
export namespace aside {
  /** A Truth for each row of the batch. All are false between batches. */
  export const rows = memory.data(MAX_BATCH_ROWS + 16, 16);
  export let any = false;
}

export function resetAside(): void {
  if (aside.any) memory.fill(aside.rows, u8(Truth.False), MAX_BATCH_ROWS);
  aside.any = false;
}

export function markAside(row: usize): void {
  store<u8>(aside.rows + row, Truth.True);
  aside.any = true;
}

/** Takes the rows that have been marked out of the selection. Returns whether there were any. */
export function unselectAside(): bool {
  if (!aside.any) return false;
  const count = batch.selected;
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const row = rowAt(batch.selection, i);
    store<u16>(batch.selection + (usize(kept) << 1), row);
    kept += i32(load<u8>(aside.rows + row) === Truth.False);
  }
  batch.selected = kept;
  return kept < count;
}

/** Adds the rows that were set aside to the selection. */
export function selectAside(): void {
  if (!aside.any) return;
  for (let i = 0; i < batch.selected; i++) markAside(rowAt(batch.selection, i));
  batch.selected = keepRows(batch.selection, ALL_ROWS, batch.rows, aside.rows, IS_TRUE);
  resetAside();
}
