/**
 * Flat vectors as expressions give them. They have a slot for each selected row, with no gaps. A slot that is
 * not valid holds a harmless value, within the vector's bound, so that a kernel can work on it like any other.
 */
import { State, VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { gather8, gather64 } from '../gather';
import { Vector } from '../vector';

/** A result in either state is in doubt. */
export const DOUBTFUL: i32 = State.AsText | State.Encoded;

/** Starts a result in the vector's own arrays, with every row valid. */
export function beginResult(result: Vector): void {
  result.useOwnArrays();
  result.scale = 0;
}

/** A result is NULL or in doubt wherever an operand is. */
export function inheritStates(result: Vector, a: Vector, b: Vector, rows: i32): void {
  result.unusual = a.unusual | b.unusual;
  if (result.unusual === 0) return;
  const aStates = a.unusual !== 0 ? a.states : b.states;
  const bStates = b.unusual !== 0 ? b.states : a.states;
  for (let i: usize = 0; i < usize(rows); i += 16)
    v128.store(result.states + i, v128.or(v128.load(aStates + i), v128.load(bStates + i)));
}

/** The operation fails for this row. That is of no matter where an operand is NULL, since it is not called there. */
export function fail(result: Vector, row: usize, rows: i32): void {
  if (result.unusual === 0) memory.fill(result.states, u8(State.Valid), rows);
  store<i64>(result.values + (row << 3), 0);
  if (load<u8>(result.states + row) !== State.Valid) return;
  store<u8>(result.states + row, State.AsText);
  result.unusual |= State.AsText;
}

/** Fills every slot, unless the vector has this constant already. */
export function fillConstant(result: Vector, slot: i64, scale: i32, state: i32): void {
  if (!result.constant || result.slotAt(0) !== slot || result.unusual !== state) {
    beginResult(result);
    const pair = i64x2.splat(slot);
    for (let i: usize = 0; i < usize(result.capacity) << 3; i += 16) v128.store(result.values + i, pair);
    memory.fill(result.states, u8(state), result.capacity);
    result.unusual = state;
    result.magnitudeBits = max(0, 63 - i32(clz(slot ^ (slot << 1))));
    result.constant = true;
  }
  result.scale = scale;
}

/** Gives a numeric one scale for all rows, if its valid rows agree. Its `scales` must be its own. */
export function settleScale(result: Vector, rows: i32): void {
  const scales = result.scales;
  let first: usize = 0;
  while (first < usize(rows) && result.stateAt(first) !== State.Valid) first++;
  const scale = first < usize(rows) ? load<u8>(scales + first) : u8(0);
  if (result.unusual !== 0) {
    for (let i: usize = 0; i < usize(rows); i += 16) {
      const valid = i8x16.eq(v128.load(result.states + i), i8x16.splat(0));
      v128.store(scales + i, v128.bitselect(v128.load(scales + i), i8x16.splat(scale), valid));
    }
  }
  v128.store(scales + usize(rows), i8x16.splat(scale));
  let differences = i8x16.splat(0);
  for (let i: usize = 0; i < usize(rows); i += 16)
    differences = v128.or(differences, v128.xor(v128.load(scales + i), i8x16.splat(scale)));
  result.scale = v128.any_true(differences) ? VARYING_SCALE : scale;
}

/** Puts zeros in the slots that are not valid, and notes their states. */
function clearUnusualSlots(result: Vector, rows: i32): void {
  const values = result.values;
  const states = result.states;
  let seen: u64 = 0;
  for (let i: usize = 0; i < usize(rows); i += 8) {
    let eight = load<u64>(states + i);
    if (i + 8 > usize(rows)) eight &= (u64(1) << (u64(usize(rows) - i) << 3)) - 1;
    seen |= eight;
    for (; eight !== 0; eight &= eight - 1) store<i64>(values + ((i + usize(ctz(eight) >> 3)) << 3), 0);
  }
  seen |= seen >> 32;
  seen |= seen >> 16;
  result.unusual = i32(seen | (seen >> 8)) & 0xff;
}

/** Copies the slots of `source` whose numbers are listed, as values of type T. */
export function gather<T>(result: Vector, source: Vector, indexes: usize, rows: i32): void {
  beginResult(result);
  gather64<T>(result.values, source.values, indexes, rows);
  if (source.unusual !== 0) {
    gather8<T>(result.states, source.states, indexes, rows);
    clearUnusualSlots(result, rows);
  }
  result.magnitudeBits = source.magnitudeBits;
  if (result.type !== ValueType.Numeric) return;
  result.scale = source.scale;
  if (source.scale !== VARYING_SCALE) return;
  gather8<T>(result.scales, source.scales, indexes, rows);
  settleScale(result, rows);
}

/** Has a bit set wherever, in any slot, that bit differs from the one below. The highest is where the sign bits begin. */
function changesOfBit(values: usize, rows: i32): i64 {
  let changes = i64x2.splat(0);
  const end = values + (usize(rows & ~1) << 3);
  for (let at = values; at < end; at += 16) {
    const pair = v128.load(at);
    changes = v128.or(changes, v128.xor(pair, i64x2.add(pair, pair)));
  }
  const last = rows & 1 ? load<i64>(end) : 0;
  return i64x2.extract_lane(changes, 0) | i64x2.extract_lane(changes, 1) | (last ^ (last << 1));
}

/** Makes the vector's bound as tight as it can be. Its values are then below 2^magnitudeBits. */
export function measure(vector: Vector, rows: i32): i32 {
  if (!vector.constant) vector.magnitudeBits = max(0, 63 - i32(clz(changesOfBit(vector.values, rows))));
  return vector.magnitudeBits;
}

/** The least and the greatest of the slots that `findExtremes` saw last. */
export namespace extremes {
  export let least: i64 = 0;
  export let greatest: i64 = 0;
}

/** There must be a row. Slots that are not valid count too. */
export function findExtremes(vector: Vector, rows: i32): void {
  const values = vector.values;
  const last = values + (usize(rows - 1) << 3);
  let least = load<i64>(last);
  let greatest = least;
  if (vector.magnitudeBits < 31 || measure(vector, rows) <= 31) {
    // The lower half of each slot has its whole value, and 32-bit lanes have instructions for this.
    let lows = i64x2.splat(least);
    let highs = lows;
    for (let at = values; at < last; at += 16) {
      lows = i32x4.min_s(lows, v128.load(at));
      highs = i32x4.max_s(highs, v128.load(at));
    }
    least = min(i32x4.extract_lane(lows, 0), i32x4.extract_lane(lows, 2));
    greatest = max(i32x4.extract_lane(highs, 0), i32x4.extract_lane(highs, 2));
  } else {
    for (let at = values; at < last; at += 8) {
      least = min(least, load<i64>(at));
      greatest = max(greatest, load<i64>(at));
    }
  }
  extremes.least = least;
  extremes.greatest = greatest;
}
