/** What is made of a chunk's PLAIN values and levels: packed runs, a dictionary, and the least and the greatest. */

import { Output } from '../../../export/rows.js';
import { MB } from '../../../limits.js';
import type { Leaf, Statistics } from './schema.js';

const MAX_DICTIONARY_BYTES = MB;
const MAX_DICTIONARY_ENTRIES = 1 << 15;
const MAX_BOUND_BYTES = 64;

function putVarint(output: Output, value: number): void {
  let rest = value;
  for (; rest > 0x7f; rest >>>= 7) output.byte((rest & 0x7f) | 0x80);
  output.byte(rest);
}

/** Lowest bit first, padded to whole groups of eight values. `width` is 16 at most. */
export function putBits(output: Output, values: Uint8Array | Uint16Array, width: number): void {
  let at = output.claim(Math.ceil(values.length / 8) * width);
  const { bytes } = output;
  let pending = 0;
  let bits = 0;
  for (let index = 0; index < values.length; index++) {
    pending |= (values[index] as number) << bits;
    for (bits += width; bits >= 8; bits -= 8, pending >>>= 8) bytes[at++] = pending;
  }
  for (; at < output.length; pending = 0) bytes[at++] = pending;
}

/** Parquet's hybrid encoding, as one run: repeated if it can be, and otherwise bit-packed. */
export function putRun(output: Output, values: Uint8Array | Uint16Array, width: number): void {
  const first = values[0] ?? 0;
  let same = 0;
  while (values[same] === first) same++;
  if (same === values.length) {
    putVarint(output, same * 2);
    for (let shift = 0; shift < width; shift += 8) output.byte(first >>> shift);
  } else {
    putVarint(output, Math.ceil(values.length / 8) * 2 + 1);
    putBits(output, values, width);
  }
}

export interface Dictionary {
  entries: Output;
  size: number;
  indices: Uint16Array;
}

/** `width` is 0 for byte arrays. There is none if too few values repeat. */
export function dictionaryOf({ bytes, view }: Output, count: number, width: number): Dictionary | undefined {
  const most = Math.min(count >> 1, MAX_DICTIONARY_ENTRIES);
  if (most === 0) return undefined;
  const mask = (4 << Math.log2(most)) - 1;
  /** Open addressing: each slot is an entry's index plus one. */
  const slots = new Uint16Array(mask + 1);
  const starts = new Int32Array(most);
  const entries = new Output();
  const indices = new Uint16Array(count);
  let size = 0;
  let probes = 0;
  for (let index = 0, at = 0; index < count; index++) {
    const length = width || 4 + view.getInt32(at, true);
    let hash = 0;
    for (let offset = 0; offset < length; offset++) hash = Math.imul(hash ^ (bytes[at + offset] as number), 0x01000193);
    let slot = (hash ^ (hash >>> 15)) & mask;
    for (; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const start = starts[(slots[slot] as number) - 1] as number;
      let same = 0;
      while (same < length && bytes[start + same] === bytes[at + same]) same++;
      if (same === length) break;
      // Values that were chosen to collide must not make this quadratic.
      if (++probes > 8 * count) return undefined;
    }
    if (slots[slot] === 0) {
      if (size === most || entries.length + length > MAX_DICTIONARY_BYTES) return undefined;
      starts[size] = at;
      slots[slot] = ++size;
      entries.copy(bytes, at, at + length);
    }
    indices[index] = (slots[slot] as number) - 1;
    at += length;
  }
  return { entries, size, indices };
}

/** Negative if the value at `a` comes before that at `b`. */
type Order = (a: number, b: number) => number;

function orderOf({ bytes, view }: Output, { type }: Leaf): Order | undefined {
  const word = (at: number): number => view.getInt32(at, true);
  if (type === 'INT32') return (a, b) => word(a) - word(b);
  if (type === 'INT64') return (a, b) => word(a + 4) - word(b + 4) || (word(a) >>> 0) - (word(b) >>> 0);
  if (type !== 'BYTE_ARRAY') return undefined;
  return (a, b) => {
    const end = 4 + Math.min(word(a), word(b));
    for (let at = 4; at < end; at++)
      if (bytes[a + at] !== bytes[b + at]) return (bytes[a + at] as number) - (bytes[b + at] as number);
    return word(a) - word(b);
  };
}

/** For integers, what is stored as one, and short strings. Floats have none, since readers disagree about NaN. */
export function boundsOf(values: Output, leaf: Leaf, width: number): Statistics {
  const { bytes, view, length } = values;
  const order = orderOf(values, leaf);
  if (!order || length === 0) return {};
  const sizeAt = (at: number): number => width || 4 + view.getInt32(at, true);
  let least = 0;
  let greatest = 0;
  for (let at = 0; at < length; at += sizeAt(at)) {
    if (order(at, greatest) > 0) greatest = at;
    else if (order(at, least) < 0) least = at;
  }
  if (Math.max(sizeAt(least), sizeAt(greatest)) > MAX_BOUND_BYTES) return {};
  // hyparquet-writer takes a decimal's digits as a bigint, and would scale a number.
  const word = (at: number): number | bigint =>
    leaf.converted_type === 'DECIMAL' ? BigInt(view.getInt32(at, true)) : view.getInt32(at, true);
  const valueAt = (at: number): number | bigint | Uint8Array =>
    width === 0
      ? Uint8Array.from(bytes.subarray(at + 4, at + sizeAt(at)))
      : width === 8
        ? view.getBigInt64(at, true)
        : word(at);
  return { min_value: valueAt(least), max_value: valueAt(greatest) };
}
