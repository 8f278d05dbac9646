/** Finds the distinct values of a column chunk, with a hash table over their PLAIN encoding. */
import { MB } from '../../../limits.js';
import type { Output } from '../../writing/output.js';

const MAX_DICTIONARY_BYTES = MB;
const MAX_DICTIONARY_ENTRIES = 1 << 15;
/** Values that were chosen to collide must not make the search quadratic, so it gives up at this average. */
const MAX_PROBES_PER_VALUE = 8;
/** The search gives up early if so many of the first values are distinct, as with ids, prices and times. */
const SAMPLE = { values: 6400, distinct: 6000 };
/** An odd number near 2^32 divided by the golden ratio. Multiplying by it mixes a word into its high bits. */
const HASH_MULTIPLIER = 0x9e3779b1 | 0;
const WORD_BYTES = 4;

/** The hash table. Each slot is 0, or an entry's index plus one. It is never more than half full. */
const slots = new Uint16Array(4 * MAX_DICTIONARY_ENTRIES);
/** Where each entry first occurs among the values. */
const starts = new Int32Array(MAX_DICTIONARY_ENTRIES);

export interface Dictionary {
  /** The distinct values, in PLAIN encoding, and their number. */
  entries: Output;
  size: number;
  /** For each value, the index of its entry. */
  indices: Uint16Array;
}

export interface DictionarySpace {
  entries: Output;
  indices: Output;
}

// Every value is at least a word long, since a byte array starts with its length. So these two functions go a word at
// a time, and let the last word overlap the one before it.

function hashOf(view: DataView, at: number, length: number): number {
  const last = at + length - WORD_BYTES;
  let hash = 0;
  for (let word = at; word < last; word += WORD_BYTES) {
    hash = Math.imul(hash ^ view.getInt32(word, true), HASH_MULTIPLIER);
    hash ^= hash >>> 15;
  }
  return Math.imul(hash ^ view.getInt32(last, true), HASH_MULTIPLIER);
}

function isEqual(view: DataView, a: number, b: number, length: number): boolean {
  const last = length - WORD_BYTES;
  for (let offset = 0; offset < last; offset += WORD_BYTES)
    if (view.getInt32(a + offset, true) !== view.getInt32(b + offset, true)) return false;
  return view.getInt32(a + last, true) === view.getInt32(b + last, true);
}

/**
 * `width` is 0 for byte arrays. Returns nothing if more than half of the values are distinct, or those are too large.
 * The dictionary lies in the buffers of `space`.
 */
export function dictionaryOf(
  { bytes, view }: Output,
  count: number,
  width: number,
  space: DictionarySpace,
): Dictionary | undefined {
  const maxSize = Math.min(count >> 1, MAX_DICTIONARY_ENTRIES);
  if (maxSize === 0) return undefined;
  const shift = Math.clz32(maxSize) - 1;
  const mask = (-1 >>> shift) | 0;
  slots.fill(0, 0, mask + 1);
  space.indices.reserve(count * Uint16Array.BYTES_PER_ELEMENT);
  const indices = new Uint16Array(space.indices.bytes.buffer, 0, count);
  let size = 0;
  let entryBytes = 0;
  let probesLeft = MAX_PROBES_PER_VALUE * count;
  for (let index = 0, at = 0; index < count; index++) {
    const length = width || WORD_BYTES + view.getInt32(at, true);
    let slot = hashOf(view, at, length) >>> shift;
    let entry = slots[slot] as number;
    while (entry !== 0 && !isEqual(view, starts[entry - 1] as number, at, length)) {
      if (--probesLeft < 0) return undefined;
      slot = (slot + 1) & mask;
      entry = slots[slot] as number;
    }
    if (entry === 0) {
      entryBytes += length;
      if (size === maxSize || entryBytes > MAX_DICTIONARY_BYTES) return undefined;
      if (size === SAMPLE.distinct && index < SAMPLE.values) return undefined;
      starts[size] = at;
      slots[slot] = entry = ++size;
    }
    indices[index] = entry - 1;
    at += length;
  }
  const { entries } = space;
  entries.length = 0;
  for (const start of starts.subarray(0, size))
    entries.copy(bytes, start, start + (width || WORD_BYTES + view.getInt32(start, true)));
  return { entries, size, indices };
}
