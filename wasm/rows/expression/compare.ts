/** `=` and `>` over vectors. The other comparisons are these with the operands swapped or the result negated. */
import { VARYING_SCALE } from '../../../src/rows/abi';
import { compareValues, isBytes, isFloat, orderOfFloat, sameBytes } from '../scalars';
import { Truth } from '../selection';
import { Vector } from '../vector';
import { atScale } from './arithmetic';
import { applyStates } from './logic';

function setTruth(truths: usize, row: usize, holds: bool): void {
  store<u8>(truths + row, i32(holds) << 1);
}

/** Four pairs of 64-bit masks, as eight truths. */
function storeEight(to: usize, a: v128, b: v128, c: v128, d: v128): void {
  const masks = i16x8.narrow_i32x4_s(i16x8.narrow_i32x4_s(a, b), i16x8.narrow_i32x4_s(c, d));
  v128.store64_lane(to, v128.and(i8x16.narrow_i16x8_s(masks, masks), i8x16.splat(i8(Truth.True))), 0);
}

/** Compares integers with a constant, eight at a time, and returns how many it has compared. */
function equalTo(truths: usize, values: usize, constant: i64, rows: usize): usize {
  const k = i64x2.splat(constant);
  for (let row: usize = 0; row + 8 <= rows; row += 8, values += 64) {
    const d = i64x2.eq(v128.load(values, 48), k);
    const c = i64x2.eq(v128.load(values, 32), k);
    const b = i64x2.eq(v128.load(values, 16), k);
    const a = i64x2.eq(v128.load(values), k);
    inline.always(storeEight(truths + row, a, b, c, d));
  }
  return rows & ~7;
}

/** The same for `>`. With all bits of `flip` set it is `<`, since flipping all bits reverses the order of integers. */
function greaterThan(truths: usize, values: usize, constant: i64, flip: i64, rows: usize): usize {
  const k = i64x2.splat(constant ^ flip);
  const flips = i64x2.splat(flip);
  for (let row: usize = 0; row + 8 <= rows; row += 8, values += 64) {
    const d = i64x2.gt_s(v128.xor(v128.load(values, 48), flips), k);
    const c = i64x2.gt_s(v128.xor(v128.load(values, 32), flips), k);
    const b = i64x2.gt_s(v128.xor(v128.load(values, 16), flips), k);
    const a = i64x2.gt_s(v128.xor(v128.load(values), flips), k);
    inline.always(storeEight(truths + row, a, b, c, d));
  }
  return rows & ~7;
}

function compareIntegers(truths: usize, equal: bool, a: Vector, b: Vector, rows: usize): void {
  const x = a.values;
  const y = b.values;
  let row: usize = 0;
  if (b.constant) row = equal ? equalTo(truths, x, load<i64>(y), rows) : greaterThan(truths, x, load<i64>(y), 0, rows);
  else if (a.constant)
    row = equal ? equalTo(truths, y, load<i64>(x), rows) : greaterThan(truths, y, load<i64>(x), -1, rows);
  if (equal) for (; row < rows; row++) setTruth(truths, row, load<i64>(x + (row << 3)) === load<i64>(y + (row << 3)));
  else for (; row < rows; row++) setTruth(truths, row, load<i64>(x + (row << 3)) > load<i64>(y + (row << 3)));
}

function compareAtOneScale(truths: usize, equal: bool, a: Vector, b: Vector, spare: Vector, rows: i32): bool {
  if (a.scale === VARYING_SCALE || b.scale === VARYING_SCALE) return false;
  const left = atScale(a, max(a.scale, b.scale), spare, rows);
  const right = atScale(b, max(a.scale, b.scale), spare, rows);
  if (!left || !right) return false;
  compareIntegers(truths, equal, left, right, usize(rows));
  return true;
}

/** Whether `a` equals `b`, or else whether it is greater. */
export function compare(truths: usize, equal: bool, a: Vector, b: Vector, spare: Vector, rows: i32): void {
  const type = a.type;
  if (isFloat(type)) {
    for (let row: usize = 0; row < usize(rows); row++) {
      const x = inline.always(orderOfFloat(a.slotAt(row)));
      const y = inline.always(orderOfFloat(b.slotAt(row)));
      setTruth(truths, row, equal ? x === y : x > y);
    }
  } else if (isBytes(type) && equal) {
    for (let row: usize = 0; row < usize(rows); row++)
      setTruth(truths, row, inline.always(sameBytes(a.slotAt(row), b.slotAt(row))));
  } else if (isBytes(type) || !compareAtOneScale(truths, equal, a, b, spare, rows)) {
    for (let row: usize = 0; row < usize(rows); row++) {
      const order = compareValues(type, a.slotAt(row), a.scaleAt(row), b.slotAt(row), b.scaleAt(row));
      setTruth(truths, row, equal ? order === 0 : order > 0);
    }
  }
  applyStates(truths, a, rows);
  applyStates(truths, b, rows);
}
