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

function comparePair(equal: bool, x: usize, y: usize, offset: usize): v128 {
  const a = v128.load(x + offset);
  const b = v128.load(y + offset);
  return equal ? i64x2.eq(a, b) : i64x2.gt_s(a, b);
}

/** Eight results, as 16-bit masks. */
function compareEight(equal: bool, x: usize, y: usize): v128 {
  const first = i16x8.narrow_i32x4_s(
    inline.always(comparePair(equal, x, y, 0)),
    inline.always(comparePair(equal, x, y, 16)),
  );
  const second = i16x8.narrow_i32x4_s(
    inline.always(comparePair(equal, x, y, 32)),
    inline.always(comparePair(equal, x, y, 48)),
  );
  return i16x8.narrow_i32x4_s(first, second);
}

function compareIntegers(truths: usize, equal: bool, a: Vector, b: Vector, rows: i32): void {
  // A constant is read from one place, so that it takes no room in the cache.
  const xStep: usize = a.constant ? 0 : 64;
  const yStep: usize = b.constant ? 0 : 64;
  const truth = i8x16.splat(i8(Truth.True));
  let row: usize = 0;
  for (let x = a.values, y = b.values; row + 8 <= usize(rows); row += 8, x += xStep, y += yStep) {
    const masks = inline.always(compareEight(equal, x, y));
    v128.store64_lane(truths + row, v128.and(i8x16.narrow_i16x8_s(masks, masks), truth), 0);
  }
  for (; row < usize(rows); row++)
    setTruth(truths, row, equal ? a.slotAt(row) === b.slotAt(row) : a.slotAt(row) > b.slotAt(row));
}

function compareAtOneScale(truths: usize, equal: bool, a: Vector, b: Vector, spare: Vector, rows: i32): bool {
  if (a.scale === VARYING_SCALE || b.scale === VARYING_SCALE) return false;
  const left = atScale(a, max(a.scale, b.scale), spare, rows);
  const right = atScale(b, max(a.scale, b.scale), spare, rows);
  if (!left || !right) return false;
  if (equal) inline.always(compareIntegers(truths, true, left, right, rows));
  else inline.always(compareIntegers(truths, false, left, right, rows));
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
