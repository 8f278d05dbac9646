/**
 * Passes over JSON values, checking them: RFC 8259, and Python's NaN and Infinity. Each function
 * returns where its value ends, or 0 after `giveUp`.
 */
import { Form } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import {
  BACKSLASH,
  byteAt,
  COLON,
  COMMA,
  DOT,
  firstHit,
  hexValue,
  MINUS,
  PLUS,
  putCodePoint,
  QUOTE,
  SPACE,
  skipSpace,
  spells,
  ZERO,
} from '../../bytes';
import { countDigits } from '../../convert/digits';
import { allocateScratch } from '../../convert/scratch';
import { blame, giveUp, settings } from '../record';

export const OPEN_LIST: u32 = 0x5b;
export const CLOSE_LIST: u32 = 0x5d;
export const OPEN_OBJECT: u32 = 0x7b;
export const CLOSE_OBJECT: u32 = 0x7d;

/** The first four letters of each literal, as `load<u32>` gives them. */
const NULL: u32 = 0x6c6c756e;
const TRUE: u32 = 0x65757274;
const FALS: u32 = 0x736c6166;

/** What the last value was. */
export namespace value {
  export let form = Form.Null;
  export let hasEscapes = false;
  export let hasNaN = false;
  /** Set when more than a single space is skipped. Only the reader of records clears it. */
  export let maySpanLines = false;
}

export function syntaxError(p: usize): usize {
  return giveUp(Cause.JsonSyntax, p, 1);
}

function pastSomeSpace(p: usize): usize {
  if (byteAt(p) === SPACE && byteAt(p + 1) > SPACE) return p + 1;
  value.maySpanLines = true;
  return inline.always(skipSpace(p));
}

export function pastSpace(p: usize): usize {
  return byteAt(p) > SPACE ? p : pastSomeSpace(p);
}

/** The value of four hexadecimal digits, or more than 0xffff. */
function codeUnit(p: usize): u32 {
  let unit: u32 = 0;
  for (let i: usize = 0; i < 4; i++) {
    const digit = hexValue(byteAt(p + i));
    if (digit > 15) return 0x10000;
    unit = unit * 16 + digit;
  }
  return unit;
}

/** What a one-letter escape stands for, or 0. */
function escaped(c: u32): u32 {
  if (c === QUOTE || c === BACKSLASH || c === 0x2f) return c;
  return c === 0x6e ? 0x0a : c === 0x74 ? 0x09 : c === 0x72 ? 0x0d : c === 0x62 ? 0x08 : c === 0x66 ? 0x0c : 0;
}

/** Marks the quotes, backslashes and control characters among 16 bytes. */
function stringStopsIn(p: usize): v128 {
  const bytes = v128.load(p);
  const ends = v128.or(i8x16.eq(bytes, i8x16.splat(i8(QUOTE))), i8x16.eq(bytes, i8x16.splat(i8(BACKSLASH))));
  return v128.or(ends, i8x16.lt_u(bytes, i8x16.splat(i8(SPACE))));
}

/** `p` is just inside the opening quote. */
export function pastString(p: usize): usize {
  value.hasEscapes = false;
  while (true) {
    const place = inline.always(firstHit(inline.always(stringStopsIn(p))));
    if (place === 16) {
      p += 16;
      continue;
    }
    p += place;
    const c = byteAt(p);
    if (c === QUOTE) return p + 1;
    if (c !== BACKSLASH) return syntaxError(p);
    value.hasEscapes = true;
    if (inline.always(escaped(byteAt(p + 1))) !== 0) p += 2;
    else if (byteAt(p + 1) === 0x75 && codeUnit(p + 2) <= 0xffff) p += 6;
    else return syntaxError(p + 1);
  }
}

export namespace decoded {
  export let at: usize = 0;
  export let length: usize = 0;
}

/** Decodes the inside of a string that `pastString` has passed. */
export function decodeString(p: usize, end: usize, column: i32): void {
  decoded.at = allocateScratch(end - p);
  let to = decoded.at;
  while (p < end) {
    if (byteAt(p) !== BACKSLASH) {
      const plain = min(inline.always(firstHit(inline.always(stringStopsIn(p)))), end - p);
      v128.store(to, v128.load(p));
      to += plain;
      p += plain;
    } else if (byteAt(p + 1) !== 0x75) {
      store<u8>(to++, escaped(byteAt(p + 1)));
      p += 2;
    } else {
      let code = codeUnit(p + 2);
      if (code - 0xd800 < 0x400 && spells(p + 6, '\\u') && codeUnit(p + 8) - 0xdc00 < 0x400) {
        code = 0x10000 + ((code - 0xd800) << 10) + codeUnit(p + 8) - 0xdc00;
        p += 6;
      } else if (code === 0 || code - 0xd800 < 0x800) blame(Cause.Surrogate, p, 6, column);
      to = putCodePoint(to, code);
      p += 6;
    }
  }
  decoded.length = to - decoded.at;
}

function pastDigits(start: usize): usize {
  let p = start;
  let count: usize;
  do {
    count = inline.always(countDigits(p));
    p += count;
  } while (count === 8);
  return p > start ? p : syntaxError(p);
}

function pastNumber(start: usize): usize {
  value.form = Form.JsonNumber;
  let p = start + usize(byteAt(start) === MINUS);
  if (byteAt(p) > 0x39) {
    value.hasNaN = true;
    return spells(p, 'Infinity') ? p + 8 : spells(start, 'NaN') ? p + 3 : syntaxError(start);
  }
  p = byteAt(p) === ZERO ? p + 1 : inline.always(pastDigits(p));
  if (p !== 0 && byteAt(p) === DOT) p = inline.always(pastDigits(p + 1));
  if (p === 0 || (byteAt(p) | 0x20) !== 0x65) return p;
  return pastDigits(p + (byteAt(p + 1) === PLUS || byteAt(p + 1) === MINUS ? 2 : 1));
}

function pastScalar(p: usize): usize {
  if (byteAt(p) === QUOTE) {
    value.form = Form.Text;
    return inline.always(pastString(p + 1));
  }
  if (byteAt(p) <= 0x39) return inline.always(pastNumber(p));
  const word = load<u32>(p);
  value.form = word === NULL ? Form.Null : Form.JsonBool;
  if (word === NULL || word === TRUE) return p + 4;
  return word === FALS && byteAt(p + 4) === 0x65 ? p + 5 : pastNumber(p);
}

/** From a member's opening quote to the start of its value. */
export function pastKey(p: usize): usize {
  p = byteAt(p) === QUOTE ? inline.always(pastString(p + 1)) : syntaxError(p);
  if (p === 0) return 0;
  p = inline.always(pastSpace(p));
  return byteAt(p) === COLON ? inline.always(pastSpace(p + 1)) : syntaxError(p);
}

/** The closing bracket of each open container. */
const closers = memory.data(4096);

function pastContainer(p: usize): usize {
  let depth = 0;
  while (true) {
    const c = byteAt(p);
    if (c === OPEN_OBJECT || c === OPEN_LIST) {
      if (++depth >= settings.maxDepth) return giveUp(Cause.TooDeep, p);
      store<u8>(closers + depth, c + 2);
      p = inline.always(pastSpace(p + 1));
      if (byteAt(p) !== c + 2) {
        if (c === OPEN_OBJECT) p = pastKey(p);
        if (p === 0) return 0;
        continue;
      }
    } else {
      p = inline.always(pastScalar(p));
      if (p === 0) return 0;
      p = inline.always(pastSpace(p));
    }

    while (byteAt(p) === byteAt(closers + depth)) {
      if (--depth === 0) return p + 1;
      p = inline.always(pastSpace(p + 1));
    }
    if (byteAt(p) !== COMMA) return syntaxError(p);
    p = inline.always(pastSpace(p + 1));
    if (byteAt(closers + depth) === CLOSE_OBJECT) p = pastKey(p);
    if (p === 0) return 0;
  }
}

export function pastValue(p: usize): usize {
  value.hasNaN = false;
  if ((byteAt(p) | 0x20) !== OPEN_OBJECT) return inline.always(pastScalar(p));
  p = pastContainer(p);
  value.form = value.hasNaN ? Form.JsonWithNaN : Form.JsonValue;
  return p;
}
