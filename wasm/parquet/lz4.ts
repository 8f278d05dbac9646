/** LZ4's block format: literals and copies of earlier output, by turns. As for Snappy, both buffers must be padded. */
import { copy } from '../bytes';
import { repeat } from './snappy';

/** A length of this value goes on in the bytes that follow. */
const CONTINUED: u64 = 15;
const SHORTEST_COPY: u64 = 4;

/** Whether the block from `at` to `end` was valid, and made exactly `size` bytes at `output`. */
export function unlz4(at: usize, end: usize, output: usize, size: usize): bool {
  const outputEnd = output + size;
  let to = output;
  while (at < end) {
    const token: u64 = load<u8>(at++);
    let length = token >> 4;
    if (length === CONTINUED) {
      do length += load<u8>(at);
      while (load<u8>(at++) === 255 && at < end);
    }
    if (at > end || length > u64(end - at) || length > u64(outputEnd - to)) return false;
    inline.always(copy(to, at, usize(length)));
    at += usize(length);
    to += usize(length);
    if (at === end) break;

    const distance: usize = load<u16>(at);
    at += 2;
    length = token & 15;
    if (length === CONTINUED) {
      do length += load<u8>(at);
      while (load<u8>(at++) === 255 && at < end);
    }
    length += SHORTEST_COPY;
    if (distance - 1 >= to - output || length > u64(outputEnd - to)) return false;
    inline.always(repeat(to, distance, usize(length)));
    to += usize(length);
  }
  return at === end && to === outputEnd;
}
