/** Steps through one value, and never past its end. */
import { byteAt, isDigit, isSpace, SPACE, ZERO } from '../../bytes';

export namespace cursor {
  export let at: usize = 0;
  export let end: usize = 0;
  /** How many digits `takeDigits` last took. */
  export let digits = 0;
}

/** Puts the cursor on a value, without the white space around it. */
export function begin(p: usize, length: usize): void {
  let end = p + length;
  while (p < end && isSpace(byteAt(p))) p++;
  while (p < end && isSpace(byteAt(end - 1))) end--;
  cursor.at = p;
  cursor.end = end;
}

export function atEnd(): bool {
  return cursor.at >= cursor.end;
}

/** The next byte, or 0. */
export function peek(): u32 {
  return cursor.at < cursor.end ? byteAt(cursor.at) : 0;
}

export function take(c: u32): bool {
  const found = inline.always(peek()) === c;
  cursor.at += usize(found);
  return found;
}

/** The next character, with a space for a no-break space, as spreadsheets write them. */
export function takeCharacter(): u32 {
  let c = byteAt(cursor.at++);
  if (c < 0x80) return c;
  const trailing: u32 = c < 0xe0 ? 1 : c < 0xf0 ? 2 : 3;
  c &= 0x3f >> trailing;
  for (let i: u32 = 0; i < trailing; i++) c = (c << 6) | (byteAt(cursor.at++) & 0x3f);
  return c === 0xa0 || c === 0x202f || c === 0x2009 ? SPACE : c;
}

export function takeSpaces(): bool {
  const start = cursor.at;
  let past = start;
  while (!atEnd() && takeCharacter() === SPACE) past = cursor.at;
  cursor.at = past;
  return past > start;
}

/** The value of a run of digits. It means nothing if there are more than nine. */
export function takeDigits(): u32 {
  let p = cursor.at;
  let value: u32 = 0;
  for (; p < cursor.end && isDigit(byteAt(p)); p++) value = value * 10 + byteAt(p) - ZERO;
  cursor.digits = i32(p - cursor.at);
  cursor.at = p;
  return value;
}

export function isLetter(c: u32): bool {
  return (c | 0x20) - 0x61 < 26;
}

/**
 * Takes a word in any case, and returns its number among the lower-case `words`, from 1; or 0.
 * Each of those ends in a space. With `shortest`, a word may be cut to that many letters or more.
 */
export function takeWord(words: string, shortest: i32 = 99): u32 {
  const p = cursor.at;
  let length = 0;
  while (p + length < cursor.end && length < 10 && isLetter(byteAt(p + length))) length++;
  let count: u32 = 1;
  for (let i = 0; length > 0 && i < words.length; count++) {
    let same = 0;
    while (same < length && (byteAt(p + same) | 0x20) === u32(words.charCodeAt(i + same))) same++;
    i += same;
    if (same === length && (length >= shortest || words.charCodeAt(i) === SPACE)) {
      cursor.at += length;
      return count;
    }
    while (words.charCodeAt(i) !== SPACE) i++;
    i++;
  }
  return 0;
}
