/** Searching, comparing and copying, 16 bytes at a time. Every buffer is padded so that these may overshoot. */

export const PADDING: usize = 128;

export const TAB: u32 = 0x09;
export const LF: u32 = 0x0a;
export const CR: u32 = 0x0d;
export const SPACE: u32 = 0x20;
export const QUOTE: u32 = 0x22;
export const PLUS: u32 = 0x2b;
export const COMMA: u32 = 0x2c;
export const MINUS: u32 = 0x2d;
export const DOT: u32 = 0x2e;
export const ZERO: u32 = 0x30;
export const COLON: u32 = 0x3a;
export const EQUALS: u32 = 0x3d;
export const BACKSLASH: u32 = 0x5c;

export function byteAt(p: usize): u32 {
  return load<u8>(p);
}

export function isDigit(c: u32): bool {
  return c - ZERO < 10;
}

/** The value of a hexadecimal digit, or 16. */
export function hexValue(c: u32): u32 {
  if (isDigit(c)) return c - ZERO;
  const letter = (c | 0x20) - 0x61;
  return letter < 6 ? letter + 10 : 16;
}

/** White space as JSON and XML define it. */
export function isSpace(c: u32): bool {
  return c <= SPACE && (c === SPACE || c === LF || c === CR || c === TAB);
}

export function skipSpace(p: usize): usize {
  while (inline.always(isSpace(byteAt(p)))) p++;
  return p;
}

/** A vector with all bits set in its first `count` bytes. */
export function firstBytes(count: usize): v128 {
  return i8x16.lt_u(i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), i8x16.splat(i8(min(count, 16))));
}

/**
 * The place of the first byte that a comparison has set, or 16. It avoids `i8x16.bitmask`, whose result
 * arm64 takes several times as long to deliver.
 */
export function firstHit(hits: v128): usize {
  const low = ctz(i64x2.extract_lane(hits, 0));
  const high = ctz(i64x2.extract_lane(hits, 1));
  return usize((low + (high & -(low >> 6))) >> 3);
}

/** The first of three bytes from `p` on, or `end`. */
export function findAny(p: usize, end: usize, a: u32, b: u32, c: u32): usize {
  for (; p < end; p += 16) {
    const v = v128.load(p);
    const hits = v128.or(
      i8x16.eq(v, i8x16.splat(i8(a))),
      v128.or(i8x16.eq(v, i8x16.splat(i8(b))), i8x16.eq(v, i8x16.splat(i8(c)))),
    );
    const place = inline.always(firstHit(hits));
    if (place < 16) return min(p + place, end);
  }
  return end;
}

export function find(p: usize, end: usize, c: u32): usize {
  return inline.always(findAny(p, end, c, c, c));
}

export function equal(a: usize, b: usize, length: usize): bool {
  for (; length > 8; length -= 8) {
    if (load<u64>(a) !== load<u64>(b)) return false;
    a += 8;
    b += 8;
  }
  return length === 0 || (load<u64>(a) ^ load<u64>(b)) << (64 - u64(length) * 8) === 0;
}

/** Whether the bytes at `p` spell an ASCII word. */
export function spells(p: usize, word: string): bool {
  for (let i = 0; i < word.length; i++) if (byteAt(p + i) !== u32(word.charCodeAt(i))) return false;
  return true;
}

/** Just past the next occurrence of an ASCII word, or 0. */
export function pastWord(p: usize, end: usize, word: string): usize {
  const first = word.charCodeAt(0);
  for (p = find(p, end, first); p + word.length <= end; p = find(p + 1, end, first)) {
    if (spells(p, word)) return p + word.length;
  }
  return 0;
}

export function copy(to: usize, from: usize, length: usize): void {
  v128.store(to, v128.load(from));
  for (let i: usize = 16; i < length; i += 16) v128.store(to + i, v128.load(from + i));
}

/** Writes a code point as UTF-8, and returns where it ends. */
export function putCodePoint(to: usize, code: u32): usize {
  if (code < 0x80) {
    store<u8>(to, code);
    return to + 1;
  }
  const trailing: u32 = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  store<u8>(to, (0xff80 >> trailing) | (code >> (6 * trailing)));
  for (let i: u32 = 1; i <= trailing; i++) store<u8>(to + i, 0x80 | ((code >> (6 * (trailing - i))) & 0x3f));
  return to + 1 + trailing;
}
