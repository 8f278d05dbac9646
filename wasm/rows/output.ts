/** The buffer of encoded rows that the host takes. */
import { PADDING } from '../bytes';

const FULL_BYTES: usize = 256 * 1024;
const SPARE_BYTES: usize = 4096;

export namespace output {
  export let start: usize = 0;
  export let at: usize = 0;
  /** PADDING more bytes may be written after it. */
  export let end: usize = 0;
  /** Once `at` gets here, the host should take the rows. */
  export let full: usize = 0;
  export let rows: i32 = 0;
}

export function resetOutput(): void {
  output.start = output.at = heap.alloc(FULL_BYTES + SPARE_BYTES + PADDING);
  output.full = output.start + FULL_BYTES;
  output.end = output.full + SPARE_BYTES;
  output.rows = 0;
}

/** Makes room for `length` bytes at `to`, a place in the row being written. Returns that place's new address. */
export function growOutput(to: usize, length: usize): usize {
  const old = output.start;
  const capacity = max(to - old + length + SPARE_BYTES, (output.end - old) * 2);
  output.start = heap.realloc(old, capacity + PADDING);
  output.at += output.start - old;
  output.full = output.start + FULL_BYTES;
  output.end = output.start + capacity;
  return to - old + output.start;
}

export function outputStart(): usize {
  return output.start;
}

export function outputLength(): usize {
  return output.at - output.start;
}

/** Empties the output, and returns how many rows it held. */
export function takeOutput(): i32 {
  const rows = output.rows;
  output.at = output.start;
  output.rows = 0;
  return rows;
}
