/** The readers' memory. Nothing is freed piecemeal: `reset` drops it all, and buffers grow by doubling. */
import { PADDING } from '../bytes';

const BATCH_BYTES: usize = 256 * 1024;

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
}

export namespace output {
  export let start: usize = 0;
  export let at: usize = 0;
  export let end: usize = 0;
  /** Parsing pauses once `at` gets here. */
  export let full: usize = 0;
  export let rows: i32 = 0;
}

/** Decoded values. They last for one record. */
namespace scratch {
  export let start: usize = 0;
  export let at: usize = 0;
  export let end: usize = 0;
}

/** One value that is put together from pieces of a record. */
export namespace pieces {
  export let start: usize = 0;
  export let length: usize = 0;
  export let capacity: usize = 0;
}

export function resetBuffers(): void {
  scratch.start = scratch.at = scratch.end = 0;
  pieces.start = pieces.length = pieces.capacity = 0;
  output.start = output.at = heap.alloc(BATCH_BYTES + 4096 + PADDING);
  output.full = output.start + BATCH_BYTES;
  output.end = output.full + 4096;
  output.rows = 0;
  input.capacity = 160 * 1024;
  input.start = input.at = input.end = heap.alloc(input.capacity + PADDING);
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
  store<u8>(input.end, 0);
  return input.start + pending;
}

/** Makes room for `length` bytes at `to`, a place in the row being written. Returns that place's new address. */
export function growOutput(to: usize, length: usize): usize {
  const old = output.start;
  const capacity = max(to - old + length + 4096, (output.end - old) * 2);
  output.start = heap.realloc(old, capacity + PADDING);
  output.at += output.start - old;
  output.full = output.start + BATCH_BYTES;
  output.end = output.start + capacity;
  return to - old + output.start;
}

export function allocateScratch(length: usize): usize {
  if (scratch.at + length > scratch.end) {
    const capacity = max(length + 4096, (scratch.end - scratch.start) * 2);
    scratch.start = scratch.at = heap.alloc(capacity + PADDING);
    scratch.end = scratch.start + capacity;
  }
  const at = scratch.at;
  scratch.at += (length + 7) & ~7;
  return at;
}

export function clearScratch(): void {
  scratch.at = scratch.start;
  pieces.length = 0;
}

export function appendPiece(from: usize, length: usize): void {
  if (pieces.length + length > pieces.capacity) {
    const old = pieces.start;
    pieces.capacity = (pieces.length + length) * 2;
    pieces.start = heap.alloc(pieces.capacity + PADDING);
    memory.copy(pieces.start, old, pieces.length);
  }
  memory.copy(pieces.start + pieces.length, from, length);
  pieces.length += length;
}
