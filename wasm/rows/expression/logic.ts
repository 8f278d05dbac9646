/** SQL's three-valued logic over arrays of Truth, and what joins them to vectors. */
import { Operation, State, VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { Truth } from '../selection';
import { Vector } from '../vector';
import { beginResult, settleScale } from './results';

function all(byte: i32): v128 {
  return i8x16.splat(i8(byte));
}

/** Makes a test's result NULL or doubtful wherever its operand is. */
export function applyStates(truths: usize, operand: Vector, rows: i32): void {
  if (operand.unusual === 0) return;
  for (let i: usize = 0; i < usize(rows); i += 16) {
    const states = v128.load(operand.states + i);
    const unusual = v128.bitselect(all(Truth.Null), all(Truth.Doubt), i8x16.eq(states, all(State.Null)));
    const doubt = v128.and(v128.load(truths + i), all(Truth.Doubt));
    const valid = i8x16.eq(states, all(State.Valid));
    v128.store(truths + i, v128.bitselect(v128.load(truths + i), v128.or(unusual, doubt), valid));
  }
}

export function combine(truths: usize, operation: Operation, a: usize, b: usize, rows: i32): void {
  for (let i: usize = 0; i < usize(rows); i += 16) {
    const x = v128.load(a + i);
    const y = v128.load(b + i);
    const both = v128.or(i8x16.min_u(x, y), v128.and(v128.or(x, y), all(Truth.Doubt)));
    v128.store(truths + i, operation === Operation.And ? both : i8x16.max_u(x, y));
  }
}

export function negate(truths: usize, a: usize, rows: i32): void {
  const opposites = i8x16(2, 1, 0, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4);
  for (let i: usize = 0; i < usize(rows); i += 16) v128.store(truths + i, i8x16.swizzle(opposites, v128.load(a + i)));
}

export function testNull(truths: usize, a: Vector, rows: i32): void {
  if (a.unusual === 0) {
    memory.fill(truths, u8(Truth.False), rows);
    return;
  }
  // By State: valid is false, NULL is true, and any other is in doubt.
  const verdicts = i8x16(0, 2, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4);
  for (let i: usize = 0; i < usize(rows); i += 16)
    v128.store(truths + i, i8x16.swizzle(verdicts, v128.load(a.states + i)));
}

export function truthsOfBooleans(truths: usize, a: Vector, rows: i32): void {
  for (let i: usize = 0; i < usize(rows); i++) store<u8>(truths + i, load<u8>(a.values + (i << 3)) << 1);
  applyStates(truths, a, rows);
}

export function booleansOfTruths(result: Vector, truths: usize, rows: i32): void {
  beginResult(result);
  result.magnitudeBits = 1;
  for (let i: usize = 0; i < usize(rows); i++) {
    const truth = i32(load<u8>(truths + i));
    const state = truth >= Truth.Doubt ? State.AsText : truth & Truth.Null;
    store<i64>(result.values + (i << 3), i64(truth === Truth.True));
    store<u8>(result.states + i, state);
    result.unusual |= state;
  }
}

/** Sixteen bytes of an array, or else of one value. */
function bytesOr(array: usize, i: usize, hasArray: bool, value: i32): v128 {
  return hasArray ? v128.load(array + i) : all(value);
}

/** A CASE of one arm. A row is in doubt only for its condition, or for the branch that it takes. */
export function choose(result: Vector, when: usize, then: Vector, otherwise: Vector, rows: i32): void {
  beginResult(result);
  const x = then.values;
  const y = otherwise.values;
  const to = result.values;
  // A mask takes the place of a branch, which would often be mispredicted. Two truths become one for each slot.
  const spread = i8x16(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
  const isTrue = all(Truth.True);
  for (let i: usize = 0; i < usize(rows) << 3; i += 16) {
    const taken = i8x16.eq(i8x16.swizzle(v128.load16_splat(when + (i >> 3)), spread), isTrue);
    v128.store(to + i, v128.bitselect(v128.load(x + i), v128.load(y + i), taken));
  }
  result.magnitudeBits = max(then.magnitudeBits, otherwise.magnitudeBits);

  const scalesDiffer =
    result.type === ValueType.Numeric && (then.scale !== otherwise.scale || then.scale === VARYING_SCALE);
  let doubts = 0;
  for (let i: usize = 0; i < usize(rows); i += 16) {
    const truths = v128.load(when + i);
    const taken = i8x16.eq(truths, all(Truth.True));
    const doubtful = i8x16.ge_u(truths, all(Truth.Doubt));
    const thenStates = bytesOr(then.states, i, then.unusual !== 0, State.Valid);
    const otherStates = bytesOr(otherwise.states, i, otherwise.unusual !== 0, State.Valid);
    const states = v128.bitselect(thenStates, otherStates, taken);
    v128.store(result.states + i, v128.bitselect(all(State.AsText), states, doubtful));
    doubts |= i8x16.bitmask(doubtful) & ((1 << min(rows - i32(i), 16)) - 1);
    if (!scalesDiffer) continue;
    const thenScales = bytesOr(then.scales, i, then.scale === VARYING_SCALE, then.scale);
    const otherScales = bytesOr(otherwise.scales, i, otherwise.scale === VARYING_SCALE, otherwise.scale);
    v128.store(result.scales + i, v128.bitselect(thenScales, otherScales, taken));
  }
  result.unusual = then.unusual | otherwise.unusual | (doubts !== 0 ? State.AsText : 0);
  if (scalesDiffer) settleScale(result, rows);
  else result.scale = then.scale;
}
