/** `min` and `max`. Of equal values the last is kept, as in PostgreSQL, which shows in a numeric's scale. */
import { VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { extremes, findExtremes } from '../expression/results';
import { KeptValue } from '../kept';
import { compareValues, isBytes } from '../scalars';
import { rowAt } from '../selection';
import { Vector } from '../vector';
import { GROUP_OF_ROW, groups } from './groups';

function offer(kept: KeptValue, greatest: bool, type: ValueType, slot: i64, scale: i32): void {
  if (kept.tag !== 0) {
    const order = compareValues(type, slot, scale, kept.slot, kept.scale);
    if (greatest ? order < 0 : order > 0) return;
  }
  if (isBytes(type)) kept.keepBytes(slot, groups.arena);
  else kept.slot = slot;
  kept.tag = scale + 1;
}

function isOrderedAsIntegers(values: Vector): bool {
  return values.type <= ValueType.Numeric && values.scale !== VARYING_SCALE;
}

export function offerEach(offset: usize, greatest: bool, values: Vector, places: usize, count: i32): void {
  // No state has the tag -1. Flipping all bits reverses the order of integers.
  const plainTag = isOrderedAsIntegers(values) ? values.scale + 1 : -1;
  const flip: i64 = greatest ? -1 : 0;
  const slots = values.values;
  for (let i = 0; i < count; i++) {
    const place = rowAt(places, i);
    const kept = changetype<KeptValue>(load<usize>(GROUP_OF_ROW + (place << 2)) + offset);
    const slot = load<i64>(slots + (place << 3));
    if (kept.tag !== plainTag) offer(kept, greatest, values.type, slot, values.scaleAt(place));
    else if ((slot ^ flip) < (kept.slot ^ flip)) kept.slot = slot;
  }
}

/** Offers all rows to one state, if they are ordered as integers are. */
export function offerAll(kept: KeptValue, greatest: bool, values: Vector, rows: i32): bool {
  if (!isOrderedAsIntegers(values)) return false;
  findExtremes(values, rows);
  offer(kept, greatest, values.type, greatest ? extremes.greatest : extremes.least, values.scale);
  return true;
}
