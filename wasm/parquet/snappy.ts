/**
 * Snappy's raw format: a series of elements, each a literal or a copy of earlier output.
 *
 * Most elements are short, and are moved as one block of 16 bytes whatever their length. So the input may be read,
 * and the output written, up to 80 bytes past its end, and both must be padded.
 */

const LITERAL: u32 = 0;
const FAR_COPY: u32 = 3;
/** A literal's length, if greater than this, says how many more bytes hold the true length. */
const LONGEST_IN_TAG: u32 = 60;

/** Copies earlier output, which repeats if the two overlap. It may write up to 15 bytes more. */
export function repeat(to: usize, distance: usize, length: usize): void {
  const from = to - distance;
  if (distance >= 16) for (let i: usize = 0; i < length; i += 16) v128.store(to + i, v128.load(from + i));
  else if (distance >= 8) for (let i: usize = 0; i < length; i += 8) store<u64>(to + i, load<u64>(from + i));
  else for (let i: usize = 0; i < length; i++) store<u8>(to + i, load<u8>(from + i));
}

/** Whether the elements from `at` to `end` were valid, and made exactly `size` bytes at `output`. */
export function unsnappy(at: usize, end: usize, output: usize, size: usize): bool {
  const outputEnd = output + size;
  let to = output;
  while (at < end && to < outputEnd) {
    const tag: u32 = load<u8>(at);
    const kind = tag & 3;
    let length = (tag >> 2) + 1;
    if (kind === LITERAL) {
      if (length <= 16) {
        v128.store(to, v128.load(at, 1));
        at += length + 1;
        to += length;
        continue;
      }
      at++;
      if (length > LONGEST_IN_TAG) {
        const bytes = length - LONGEST_IN_TAG;
        length = (load<u32>(at) & (u32.MAX_VALUE >> (32 - 8 * bytes))) + 1;
        at += bytes;
      }
      if (length === 0 || at > end || length > u32(end - at) || length > u32(outputEnd - to)) return false;
      if (length <= 64) for (let i: usize = 0; i < usize(length); i += 16) v128.store(to + i, v128.load(at + i));
      else memory.copy(to, at, length);
      at += length;
      to += length;
      continue;
    }

    let distance: u32;
    if (kind === FAR_COPY) {
      distance = load<u32>(at, 1);
      at += 5;
    } else {
      // Copies with one byte of distance and with two come in no pattern, so a mask chooses in place of a branch.
      const isNear = 0 - (tag & 1);
      const next: u32 = load<u16>(at, 1);
      length ^= (length ^ (4 + ((tag >> 2) & 7))) & isNear;
      distance = next ^ ((next ^ (((tag >> 5) << 8) | (next & 255))) & isNear);
      at += kind + 1;
    }
    if (distance - 1 >= u32(to - output)) return false;
    if (length <= 16 && distance >= length) v128.store(to, v128.load(to - distance));
    else inline.always(repeat(to, distance, length));
    to += length;
  }
  return at === end && to === outputEnd;
}
