/**
 * Exact arithmetic. Where the operands' bounds rule out an overflow, and each has one scale,
 * whole vectors are computed with no checks. Otherwise each row is checked.
 */
import { MAX_SCALE, Operation, VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { bitsOfDigits, fitsWithZeros, MAX_POWER_OF_TEN, powerOfTen } from '../scalars';
import { Vector } from '../vector';
import { beginResult, fail, fillConstant, inheritStates, measure, settleScale } from './results';

/** An i64 holds every value with this bound, which includes both its ends. */
const SAFE_BITS = 62;

/** Below 2^63 by far more than the error of a product of doubles. */
const SAFE_PRODUCT: f64 = 9.2e18;

function hasRoom(vector: Vector, moreBits: i32, rows: i32): bool {
  return vector.magnitudeBits + moreBits <= SAFE_BITS || measure(vector, rows) + moreBits <= SAFE_BITS;
}

/** The same numbers at a scale that is at least theirs, in `spare` if need be. Null if they might not fit. */
export function atScale(vector: Vector, scale: i32, spare: Vector, rows: i32): Vector | null {
  const zeros = scale - vector.scale;
  if (zeros === 0) return vector;
  if (!hasRoom(vector, bitsOfDigits(zeros), rows)) return null;
  const factor = powerOfTen(zeros);
  if (vector.constant) {
    fillConstant(spare, vector.slotAt(0) * factor, scale, vector.unusual);
    return spare;
  }
  beginResult(spare);
  for (let i: usize = 0; i < usize(rows) << 3; i += 8)
    store<i64>(spare.values + i, load<i64>(vector.values + i) * factor);
  spare.scale = scale;
  spare.magnitudeBits = vector.magnitudeBits + bitsOfDigits(zeros);
  return spare;
}

function addUnchecked(result: Vector, subtracts: bool, a: Vector, b: Vector, spare: Vector, rows: i32): bool {
  if (a.scale === VARYING_SCALE || b.scale === VARYING_SCALE) return false;
  const scale = max(a.scale, b.scale);
  const left = atScale(a, scale, spare, rows);
  const right = atScale(b, scale, spare, rows);
  if (!left || !right || !hasRoom(left, 1, rows) || !hasRoom(right, 1, rows)) return false;
  const x = left.values;
  const y = right.values;
  const to = result.values;
  const end = usize(rows) << 3;
  if (subtracts)
    for (let i: usize = 0; i < end; i += 16) v128.store(to + i, i64x2.sub(v128.load(x + i), v128.load(y + i)));
  else for (let i: usize = 0; i < end; i += 16) v128.store(to + i, i64x2.add(v128.load(x + i), v128.load(y + i)));
  result.scale = scale;
  result.magnitudeBits = max(left.magnitudeBits, right.magnitudeBits) + 1;
  return true;
}

function multiplyUnchecked(result: Vector, a: Vector, b: Vector, rows: i32): bool {
  if (a.scale === VARYING_SCALE || b.scale === VARYING_SCALE || a.scale + b.scale > MAX_SCALE) return false;
  if (!hasRoom(a, b.magnitudeBits, rows) && !hasRoom(b, a.magnitudeBits, rows)) return false;
  const x = a.values;
  const y = b.values;
  const to = result.values;
  for (let i: usize = 0; i < usize(rows) << 3; i += 16) {
    store<i64>(to + i, load<i64>(x + i) * load<i64>(y + i));
    store<i64>(to + i, load<i64>(x + i, 8) * load<i64>(y + i, 8), 8);
  }
  result.scale = a.scale + b.scale;
  result.magnitudeBits = a.magnitudeBits + b.magnitudeBits;
  return true;
}

/** Stores one row's result, and returns whether it has one. */
function computeRow(result: Vector, operation: Operation, a: Vector, b: Vector, row: usize): bool {
  let x = a.slotAt(row);
  let y = b.slotAt(row);
  const xScale = a.scaleAt(row);
  const yScale = b.scaleAt(row);
  let scale = max(xScale, yScale);
  let value: i64;
  if (operation === Operation.Multiply) {
    scale = xScale + yScale;
    if (scale > MAX_SCALE || abs(f64(x) * f64(y)) > SAFE_PRODUCT) return false;
    value = x * y;
  } else if (operation === Operation.Divide || operation === Operation.Remainder) {
    if (y === 0 || (y === -1 && x === i64.MIN_VALUE)) return false;
    value = operation === Operation.Divide ? x / y : x % y;
  } else {
    if (!fitsWithZeros(x, scale - xScale) || !fitsWithZeros(y, scale - yScale)) return false;
    x *= powerOfTen(scale - xScale);
    y *= powerOfTen(scale - yScale);
    if (operation === Operation.Subtract) y = -y;
    value = x + y;
    if (((x ^ value) & (y ^ value)) < 0) return false;
  }
  store<i64>(result.values + (row << 3), value);
  store<u8>(result.scales + row, scale);
  return true;
}

/** For integers, which count as numerics of scale 0, and for numerics, which are never divided. */
export function computeExact(
  result: Vector,
  operation: Operation,
  a: Vector,
  b: Vector,
  spare: Vector,
  rows: i32,
): void {
  beginResult(result);
  inheritStates(result, a, b, rows);
  if (operation === Operation.Multiply && multiplyUnchecked(result, a, b, rows)) return;
  if (operation <= Operation.Subtract && addUnchecked(result, operation === Operation.Subtract, a, b, spare, rows))
    return;
  for (let row: usize = 0; row < usize(rows); row++)
    if (!inline.always(computeRow(result, operation, a, b, row))) fail(result, row, rows);
  if (result.type === ValueType.Numeric) settleScale(result, rows);
}

export function computeFloats(result: Vector, operation: Operation, a: Vector, b: Vector, rows: i32): void {
  beginResult(result);
  inheritStates(result, a, b, rows);
  const single = result.type === ValueType.Float4;
  for (let row: usize = 0; row < usize(rows); row++) {
    const x = reinterpret<f64>(a.slotAt(row));
    const y = reinterpret<f64>(b.slotAt(row));
    let value: f64;
    if (operation === Operation.Add) value = x + y;
    else if (operation === Operation.Subtract) value = x - y;
    else value = operation === Operation.Multiply ? x * y : x / y;
    if (single) value = f64(f32(value));
    store<f64>(result.values + (row << 3), value);
    const underflows = operation >= Operation.Multiply && value === 0 && x !== 0 && y !== 0;
    if (value - value !== 0 || underflows) fail(result, row, rows);
  }
}

/** A quotient of two exact doubles is rounded only once, so it is the double nearest to the numeric. */
export function toFloats(result: Vector, a: Vector, rows: i32): void {
  beginResult(result);
  inheritStates(result, a, a, rows);
  for (let i: usize = 0; i < usize(rows) << 3; i += 8) store<f64>(result.values + i, f64(load<i64>(a.values + i)));
  if (a.scale === 0) return;
  for (let row: usize = 0; row < usize(rows); row++) {
    const digits = load<f64>(result.values + (row << 3));
    const scale = a.scaleAt(row);
    if (scale > MAX_POWER_OF_TEN || abs(digits) > f64.MAX_SAFE_INTEGER) fail(result, row, rows);
    else store<f64>(result.values + (row << 3), digits / f64(powerOfTen(scale)));
  }
}

function isBoundedBy(bits: i32, low: i64, high: i64): bool {
  return bits <= SAFE_BITS && -(i64(1) << bits) >= low && i64(1) << bits <= high;
}

/** The values from `low` to `high`. Any other is in doubt. */
export function requireWithin(result: Vector, a: Vector, low: i64, high: i64, rows: i32): void {
  const anyFits = low === i64.MIN_VALUE && high === i64.MAX_VALUE;
  if (anyFits || isBoundedBy(a.magnitudeBits, low, high) || isBoundedBy(measure(a, rows), low, high)) {
    result.alias(a);
    return;
  }
  beginResult(result);
  inheritStates(result, a, a, rows);
  for (let row: usize = 0; row < usize(rows); row++) {
    const value = a.slotAt(row);
    store<i64>(result.values + (row << 3), value);
    if (value < low || value > high) fail(result, row, rows);
  }
}
