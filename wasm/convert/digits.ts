/**
 * Reads up to eight digits at once, as the bytes of one 64-bit word. The first digit is the lowest byte.
 * That takes no branch, where a loop over a number's digits would mispredict its end.
 */

const ZEROS: u64 = 0x3030303030303030;
const HIGH_BITS: u64 = 0x8080808080808080;
/** Added to a byte of more than 9, this sets its highest bit. */
const PAST_NINE: u64 = 0x7676767676767676;

/** The eight bytes at `p`, in which each digit has become its value. Any other byte is more than 9. */
export function loadDigits(p: usize): u64 {
  return load<u64>(p) ^ ZEROS;
}

/** The same for one to eight bytes, with zeros in front of them. */
export function loadPaddedDigits(p: usize, length: usize): u64 {
  return inline.always(loadDigits(p)) << u64(64 - (length << 3));
}

/** Sets the highest bit of each byte that is no digit. After a byte that is not ASCII, it may set one more. */
export function nonDigits(word: u64): u64 {
  return ((word + PAST_NINE) | word) & HIGH_BITS;
}

/** How many of the eight bytes at `p` are digits, before the first that is not. */
export function countDigits(p: usize): usize {
  return usize(ctz(inline.always(nonDigits(inline.always(loadDigits(p))))) >> 3);
}

/** Each byte becomes the value of the two digits that start there. */
export function pairsIn(word: u64): u64 {
  return word * 10 + (word >> 8);
}

export function valueOfDigits(word: u64): u64 {
  const twos = inline.always(pairsIn(word)) & 0x00ff00ff00ff00ff;
  const fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffff;
  return (fours & 0xffff) * 10_000 + (fours >> 32);
}

export function withSign(value: u64, negative: bool): i64 {
  return (value ^ -u64(negative)) + u64(negative);
}
