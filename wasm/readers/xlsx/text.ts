/** The text of a string item, which is an `si` among the shared strings or an `is` in a cell. */
import { Stop } from '../../../src/formats/xlsx/abi';
import { byteAt, CR, copy, find, findAny, hexValue, putCodePoint } from '../../bytes';
import { input } from '../buffers';
import { AMPERSAND, closedItself, content, LESS, pastContent, SLASH } from '../xml/markup';
import { decodeText } from '../xml/text';
import { fail, isNamed, letterOfName, pastNextTagName, pastRestOfTag, tag } from './tags';

const UNDERSCORE: u32 = 0x5f;
const LETTER_T: u32 = 0x74;
const LETTER_X: u32 = 0x78;
/** `_x000D_` */
const ESCAPE_BYTES: usize = 7;

/** Where the next decoded byte goes. Decoding never makes a text longer. */
export namespace decoded {
  export let end: usize = 0;
}

/** The UTF-16 code unit of the escape at `p`, or 0 if there is none. */
function escapeAt(p: usize, end: usize): u32 {
  if (p + ESCAPE_BYTES > end || byteAt(p) !== UNDERSCORE) return 0;
  if (byteAt(p + 1) !== LETTER_X || byteAt(p + ESCAPE_BYTES - 1) !== UNDERSCORE) return 0;
  let unit: u32 = 0;
  for (let i: usize = 2; i < ESCAPE_BYTES - 1; i++) {
    const digit = hexValue(byteAt(p + i));
    if (digit === 16) return 0;
    unit = unit * 16 + digit;
  }
  return unit;
}

/**
 * Replaces each `_xHHHH_` in place, and returns the new end. That of a NUL or of half a surrogate pair stays as it
 * is written, since PostgreSQL has no such characters.
 */
export function decodeEscapes(start: usize, end: usize): usize {
  let to = inline.always(find(start, end, UNDERSCORE));
  for (let p = to; p < end; ) {
    let code = escapeAt(p, end);
    let length = ESCAPE_BYTES;
    if (code - 0xd800 < 0x800) {
      const low = escapeAt(p + ESCAPE_BYTES, end) - 0xdc00;
      code = code < 0xdc00 && low < 0x400 ? 0x10000 + ((code - 0xd800) << 10) + low : 0;
      length *= 2;
    }
    if (code === 0) store<u8>(to++, byteAt(p++));
    else {
      to = putCodePoint(to, code);
      p += length;
    }
  }
  return to;
}

/** From the end of the name in an element's start tag to the end of the element. Its text goes to `decoded.end`. */
export function pastTextElement(p: usize): usize {
  const qualified = tag.start + 1;
  const length = p - qualified;
  p = inline.always(pastRestOfTag(p));
  if (p === 0 || closedItself(p)) return p;

  const special = inline.always(findAny(p, input.end, LESS, AMPERSAND, CR));
  if (byteAt(special) === LESS && byteAt(special + 1) === SLASH) {
    inline.always(copy(decoded.end, p, special - p));
    decoded.end += special - p;
    const end = inline.always(pastNextTagName(special));
    return end === 0 ? 0 : inline.always(pastRestOfTag(end));
  }
  const end = pastContent(p, qualified, length);
  if (end === 0) return 0;
  if (content.hasElements) return fail(Stop.CellType);
  decoded.end = decodeText(p, content.end, decoded.end, false);
  return decoded.end === 0 ? fail(Stop.Entity) : end;
}

/** From the end of the name in an element's start tag to the end of the element. */
export function pastElement(p: usize): usize {
  const qualified = tag.start + 1;
  const end = pastRestOfTag(p);
  return end === 0 || closedItself(end) ? end : pastContent(end, qualified, p - qualified);
}

/** As `pastTextElement`, for a string item. Its runs are joined, and their phonetic readings are left out. */
export function pastStringItem(p: usize): usize {
  p = inline.always(pastRestOfTag(p));
  if (p === 0 || closedItself(p)) return p;
  for (let openRuns = 0; p !== 0; ) {
    p = inline.always(pastNextTagName(p));
    if (p === 0) break;
    if (tag.closes) {
      p = inline.always(pastRestOfTag(p));
      if (openRuns-- === 0) return p;
    } else if (letterOfName() === LETTER_T) {
      const start = decoded.end;
      p = pastTextElement(p);
      if (p !== 0) decoded.end = decodeEscapes(start, decoded.end);
    } else if (isNamed('r')) {
      p = pastRestOfTag(p);
      if (p !== 0 && !closedItself(p)) openRuns++;
    } else p = pastElement(p);
  }
  return 0;
}
