/** Lines that are skipped wherever they stand, such as the header in files that were joined end to end. */
import { equal } from '../../bytes';

const MAX_LINES: usize = 8;

/** For each line, its address and its length. */
const entries = memory.data(i32(MAX_LINES) * 8);
let count: usize = 0;
/** A bit for each line's length modulo 64, which rules most records out at once. */
let lengths: u64 = 0;

export function forgetRepeats(): void {
  count = 0;
  lengths = 0;
}

export function skipCsvLine(at: usize, length: usize): void {
  if (count === MAX_LINES) return;
  store<usize>(entries + count * 8, at);
  store<usize>(entries + count * 8, length, 4);
  lengths |= u64(1) << u64(length);
  count++;
}

function matchesAny(start: usize, length: usize): bool {
  for (let entry = entries; entry < entries + count * 8; entry += 8) {
    if (load<usize>(entry, 4) === length && equal(start, load<usize>(entry), length)) return true;
  }
  return false;
}

export function isRepeat(start: usize, length: usize): bool {
  return ((lengths >> u64(length)) & 1) !== 0 && matchesAny(start, length);
}
