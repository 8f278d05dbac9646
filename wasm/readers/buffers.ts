/** The readers' memory. Nothing is freed piecemeal: `reset` drops it all, and buffers grow by doubling. */
import { PADDING } from '../bytes';
import { allocateScratch } from '../convert/scratch';

/** Room for a slice of input, and for the unfinished record before it. */
const FIRST_CAPACITY: usize = 160 * 1024;

/** The bytes not yet parsed. A NUL follows them, so that a scan for anything else stops there. */
export namespace input {
  export let start: usize = 0;
  export let capacity: usize = 0;
  /** Where the next record starts. It moves only past whole records, so parsing resumes from here. */
  export let at: usize = 0;
  export let end: usize = 0;
  /** A record that starts after this belongs to the next range. */
  export let limit: usize = 0;
  export let atEof = false;
  /** The record at `at` has outgrown the limit on size, so no more input will come for it. */
  export let overflowed = false;
  /** The bytes from `at` up to here are known to be valid text. */
  export let valid: usize = 0;
  /** Changes whenever the bytes do, which outdates any address that was kept of them. */
  export let version: u32 = 0;
}

/** One value that is put together from pieces of a record. It lies in the scratch memory. */
export namespace pieces {
  export let start: usize = 0;
  export let length: usize = 0;
  export let capacity: usize = 0;
}

export function resetInput(): void {
  input.capacity = FIRST_CAPACITY;
  input.start = input.at = input.end = heap.alloc(input.capacity + PADDING);
  input.valid = 0;
  input.version++;
}

/** Makes room for `length` more bytes of input, and returns where they go. */
export function extendInput(length: usize): usize {
  const pending = input.end - input.at;
  if (input.at !== input.start) memory.copy(input.start, input.at, pending);
  if (pending + length > input.capacity) {
    input.capacity = max(pending + length, input.capacity * 2);
    input.start = heap.realloc(input.start, input.capacity + PADDING);
  }
  input.at = input.start;
  input.end = input.start + pending + length;
  input.valid = 0;
  input.version++;
  store<u8>(input.end, 0);
  return input.start + pending;
}

export function appendPiece(from: usize, length: usize): void {
  if (pieces.length + length > pieces.capacity) {
    const old = pieces.start;
    pieces.capacity = (pieces.length + length) * 2;
    pieces.start = allocateScratch(pieces.capacity);
    memory.copy(pieces.start, old, pieces.length);
  }
  memory.copy(pieces.start + pieces.length, from, length);
  pieces.length += length;
}
