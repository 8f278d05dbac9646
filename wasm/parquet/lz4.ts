/** LZ4's block format: literals and copies of earlier output, by turns. As for Snappy, both buffers must be padded. */
import { copy } from '../bytes';
import { repeat } from './snappy';

/** A length of this value goes on in the bytes that follow. */
const CONTINUED: u64 = 15;
const SHORTEST_COPY: u64 = 4;

const INVALID: isize = -1;

/**
 * Decodes the block from `at` to `end` into the `room` bytes at `output`, and returns how many it made. It may copy from
 * the `history` bytes before `output`.
 */
export function unlz4(at: usize, end: usize, output: usize, room: usize, history: usize): isize {
  const outputEnd = output + room;
  let to = output;
  while (at < end) {
    const token: u64 = load<u8>(at++);
    let length = token >> 4;
    if (length === CONTINUED) {
      do length += load<u8>(at);
      while (load<u8>(at++) === 255 && at < end);
    }
    if (at > end || length > u64(end - at) || length > u64(outputEnd - to)) return INVALID;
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
    if (distance - 1 >= to - output + history || length > u64(outputEnd - to)) return INVALID;
    inline.always(repeat(to, distance, usize(length)));
    to += usize(length);
  }
  return at === end ? isize(to - output) : INVALID;
}
