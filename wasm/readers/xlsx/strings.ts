/** The workbook's shared strings. Cells point to them, so they stay where they are until the instance is reset. */
import { copy, PADDING } from '../../bytes';
import { input } from '../buffers';
import { decoded, pastStringItem } from './text';

/** Each entry of the index is a string's address and then its length. */
const ENTRY_BYTES: usize = 8;
const BLOCK_BYTES: usize = 64 * 1024;

export namespace strings {
  export let count: u32 = 0;
  /** Their text together, and the index. */
  export let bytes: f64 = 0;
}

let index: usize = 0;
let indexCapacity: u32 = 0;
let free: usize = 0;
let blockEnd: usize = 0;
/** An item is decoded here first, since its length is not known until then. */
let draft: usize = 0;
let draftCapacity: usize = 0;

export function resetStrings(): void {
  strings.count = indexCapacity = 0;
  strings.bytes = 0;
  free = blockEnd = draftCapacity = 0;
}

export function stringAt(number: u32): usize {
  return load<usize>(index + usize(number) * ENTRY_BYTES);
}

export function stringLength(number: u32): usize {
  return load<usize>(index + usize(number) * ENTRY_BYTES, 4);
}

function add(from: usize, length: usize): void {
  if (length >= blockEnd - free) {
    const size = max(BLOCK_BYTES, length + 1);
    free = heap.alloc(size + PADDING);
    blockEnd = free + size;
  }
  if (strings.count === indexCapacity) {
    indexCapacity = max<u32>(1024, 2 * indexCapacity);
    const larger = heap.alloc(usize(indexCapacity) * ENTRY_BYTES);
    memory.copy(larger, index, usize(strings.count) * ENTRY_BYTES);
    index = larger;
  }
  const entry = index + usize(strings.count++) * ENTRY_BYTES;
  store<usize>(entry, free);
  store<usize>(entry, length, 4);
  copy(free, from, length);
  free += length;
  strings.bytes += f64(length + ENTRY_BYTES);
}

/** From the end of the name in an `si` tag to the end of the element. */
export function pastSharedString(p: usize): usize {
  if (draftCapacity < input.capacity) {
    draftCapacity = input.capacity;
    draft = heap.alloc(draftCapacity + PADDING);
  }
  decoded.end = draft;
  p = pastStringItem(p);
  if (p !== 0) add(draft, decoded.end - draft);
  return p;
}
