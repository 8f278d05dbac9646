/** `IN`: a bitmap for integers that lie close together, and a hash set for anything else. */
import { LISTED_VALUE_BYTES, ValueType } from '../../../src/rows/abi';
import { create, reserveZeros } from '../memory';
import { isBytes, isFloat, mix, mixBytes, orderOfFloat, sameBytes } from '../scalars';
import { Truth } from '../selection';
import { Vector } from '../vector';
import { applyStates } from './logic';
import { Node } from './node';

/** A query may have many short lists, so a bitmap's size is limited by its list's length. */
const BITMAP_BITS_PER_VALUE: u64 = 1 << 14;
const MAX_BITMAP_BITS: u64 = 1 << 22;
/** A sparse table answers most probes at once, with no branch mispredicted. A long list does without that. */
const SPARSE_SLOTS_PER_VALUE = 64;
const MAX_SPARSE_SLOTS = 4096;

@unmanaged
class ValueSet {
  /** A bitmap has bits for `span` numbers from `least` on. */
  least: i64;
  span: u64;
  bitmap: usize;
  /** A hash table has the addresses of listed values. */
  table: usize;
  shift: u64;
  mask: u32;
}

/** The scale of the value that `canonical` returned last. */
let canonicalScale = 0;

/** Makes equal values identical. */
function canonical(type: ValueType, slot: i64, scale: i32): i64 {
  for (; scale > 0 && slot % 10 === 0; scale--) slot /= 10;
  canonicalScale = scale;
  if (!isFloat(type)) return slot;
  const order = orderOfFloat(slot);
  return order < 0 ? slot : order;
}

/** The place in the table that has the canonical value, or else is empty. */
function placeOf(set: ValueSet, bytes: bool, slot: i64, scale: i32): usize {
  const hash = bytes ? mixBytes(0, slot) : mix(0, slot);
  let index = u32(hash >> set.shift);
  for (; ; index = (index + 1) & set.mask) {
    const listed = load<usize>(set.table + (usize(index) << 2));
    if (listed === 0) break;
    if (bytes ? sameBytes(load<i64>(listed), slot) : load<i64>(listed) === slot && load<i32>(listed, 8) === scale)
      break;
  }
  return set.table + (usize(index) << 2);
}

function buildBitmap(set: ValueSet, start: usize, end: usize): bool {
  let least = i64.MAX_VALUE;
  let greatest = i64.MIN_VALUE;
  for (let at = start; at < end; at += LISTED_VALUE_BYTES) {
    least = min(least, load<i64>(at));
    greatest = max(greatest, load<i64>(at));
  }
  const values = u64(end - start) / u64(LISTED_VALUE_BYTES);
  if (u64(greatest - least) >= min(values * BITMAP_BITS_PER_VALUE, MAX_BITMAP_BITS)) return false;
  set.least = least;
  set.span = u64(greatest - least) + 1;
  set.bitmap = reserveZeros(usize(set.span >> 3) + 1);
  for (let at = start; at < end; at += LISTED_VALUE_BYTES) {
    const bit = usize(load<i64>(at) - least);
    store<u8>(set.bitmap + (bit >> 3), load<u8>(set.bitmap + (bit >> 3)) | (1 << u8(bit & 7)));
  }
  return true;
}

function buildSet(node: Node, type: ValueType): ValueSet {
  const set = create<ValueSet>();
  const end = node.list + usize(node.listLength * LISTED_VALUE_BYTES);
  if (type < ValueType.Numeric && buildBitmap(set, node.list, end)) return set;
  const sparseSlots = min(SPARSE_SLOTS_PER_VALUE * (node.listLength + 1), MAX_SPARSE_SLOTS);
  const bits = 32 - clz(max(2 * node.listLength, sparseSlots) - 1);
  set.shift = 64 - bits;
  set.mask = (1 << bits) - 1;
  set.table = reserveZeros(usize(4) << bits);
  for (let at = node.list; at < end; at += LISTED_VALUE_BYTES) {
    store<i64>(at, canonical(type, load<i64>(at), load<i32>(at, 8)));
    store<i32>(at, canonicalScale, 8);
    store<usize>(placeOf(set, isBytes(type), load<i64>(at), canonicalScale), at);
  }
  return set;
}

export function testIn(truths: usize, node: Node, a: Vector, rows: i32): void {
  const type = a.type;
  if (node.cache === 0) node.cache = changetype<usize>(buildSet(node, type));
  const set = changetype<ValueSet>(node.cache);
  const values = a.values;
  if (set.bitmap !== 0) {
    const bitmap = set.bitmap;
    const least = set.least;
    const span = set.span;
    for (let row: usize = 0; row < usize(rows); row++) {
      const offset = u64(load<i64>(values + (row << 3)) - least);
      const inRange = u32(offset < span);
      const bit = u32(offset) & -inRange;
      store<u8>(truths + row, ((u32(load<u8>(bitmap + (bit >> 3))) >> (bit & 7)) & inRange) << 1);
    }
  } else {
    for (let row: usize = 0; row < usize(rows); row++) {
      const slot = inline.always(canonical(type, a.slotAt(row), a.scaleAt(row)));
      const listed = load<usize>(inline.always(placeOf(set, isBytes(type), slot, canonicalScale)));
      store<u8>(truths + row, listed !== 0 ? Truth.True : Truth.False);
    }
  }
  applyStates(truths, a, rows);
}
