/** The least and the greatest of a column chunk's values, which let readers skip its row group. */
import type { Output } from '../../writing/output.js';
import type { Statistics } from './metadata.js';
import { type Leaf, widthOf } from './schema.js';

/** A longer string would make the footer large. */
const MAX_BOUND_BYTES = 60;
const PREFIX_BYTES = 4;

/** Where the two values start, in a buffer of PLAIN values. */
interface Extremes {
  least: number;
  greatest: number;
}

function compareIntegers(view: DataView, a: number, b: number, width: number): number {
  const highA = view.getInt32(a + width - 4, true);
  const highB = view.getInt32(b + width - 4, true);
  if (highA !== highB) return highA < highB ? -1 : 1;
  return view.getUint32(a, true) < view.getUint32(b, true) ? -1 : 1;
}

function compareByteArrays(view: DataView, a: number, b: number): number {
  const lengthA = view.getInt32(a, true);
  const lengthB = view.getInt32(b, true);
  const end = PREFIX_BYTES + Math.min(lengthA, lengthB);
  for (let offset = PREFIX_BYTES; offset < end; offset++) {
    const difference = view.getUint8(a + offset) - view.getUint8(b + offset);
    if (difference !== 0) return difference;
  }
  return lengthA - lengthB;
}

function extremeIntegers({ view, length }: Output, width: number): Extremes {
  let least = 0;
  let greatest = 0;
  for (let at = 0; at < length; at += width) {
    if (compareIntegers(view, at, greatest, width) > 0) greatest = at;
    else if (compareIntegers(view, at, least, width) < 0) least = at;
  }
  return { least, greatest };
}

function extremeByteArrays({ view, length }: Output): Extremes {
  let least = 0;
  let greatest = 0;
  for (let at = 0; at < length; at += PREFIX_BYTES + view.getInt32(at, true)) {
    if (compareByteArrays(view, at, greatest) > 0) greatest = at;
    else if (compareByteArrays(view, at, least) < 0) least = at;
  }
  return { least, greatest };
}

/** Only for what is stored as an integer, and for short strings. Floats have none, since readers disagree about NaN. */
export function boundsOf(values: Output, leaf: Leaf): Statistics {
  const isInteger = leaf.type === 'INT32' || leaf.type === 'INT64';
  if (values.length === 0 || !(isInteger || leaf.type === 'BYTE_ARRAY')) return {};
  const width = widthOf(leaf);
  const { least, greatest } = isInteger ? extremeIntegers(values, width) : extremeByteArrays(values);
  const valueAt = (at: number): Buffer =>
    isInteger
      ? values.bytes.subarray(at, at + width)
      : values.bytes.subarray(at + PREFIX_BYTES, at + PREFIX_BYTES + values.view.getInt32(at, true));
  const [min, max] = [valueAt(least), valueAt(greatest)];
  if (Math.max(min.length, max.length) > MAX_BOUND_BYTES) return {};
  // They are copied, since the buffer will be reused.
  const copies = { min_value: new Uint8Array(min), max_value: new Uint8Array(max) };
  return { ...copies, is_min_value_exact: true, is_max_value_exact: true };
}
