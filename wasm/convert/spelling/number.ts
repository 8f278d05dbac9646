/** Takes apart a number as people write it, such as `($1,249.00)` or `1 249,00 €`, and writes it plainly. */
import { Reading } from '../../../src/rows/spelling/clues';
import { byteAt, COMMA, DOT, isDigit, MINUS, PLUS, SPACE, ZERO } from '../../bytes';
import { given } from '../conventions';
import { allocateScratch } from '../scratch';
import { atEnd, cursor, peek, take, takeCharacter, takeDigits } from './cursor';

const DOLLAR: u32 = 0x24;
const APOSTROPHE: u32 = 0x27;
const OPEN: u32 = 0x28;
const CLOSE: u32 = 0x29;
const CURLY_APOSTROPHE: u32 = 0x2019;
const MINUS_SIGN: u32 = 0x2212;
/** No numeric is longer than this. */
const LONGEST: usize = 256 * 1024;

export namespace written {
  // From `findDigits`.
  export let minus = false;
  export let plus = false;
  export let parentheses = false;
  /** The sign's bytes, or 0. */
  export let currency: u32 = 0;

  // From `readDigits`.
  export let at: usize = 0;
  export let length: usize = 0;
  export let groupMark: u32 = 0;
  export let groupMarks = 0;
  export let wholeDigits = 0;
  /** -1 if there is no decimal separator. */
  export let decimals = -1;
  export let leadingZero = false;
  /** -1 if there is no exponent. */
  export let exponentDigits = -1;
  export let signedExponent = false;
}

let digitsStart: usize = 0;
let digitsEnd: usize = 0;
let minusFollows = false;

function isCurrencySign(c: u32): bool {
  return c === DOLLAR || c === 0xa3 || c === 0xa5 || c === 0xe3f || c - 0x20a0 < 0x30 || c === 0xffe5;
}

/** A currency sign, or a dollar sign after one or two capitals, as in `R$` and `US$`. */
function takeCurrency(): bool {
  const start = cursor.at;
  while (cursor.at < start + 2 && peek() - 0x41 < 26) cursor.at++;
  if (written.currency === 0 && (cursor.at > start ? take(DOLLAR) : isCurrencySign(takeCharacter()))) {
    written.currency = load<u32>(start) & (u32.MAX_VALUE >> (32 - 8 * u32(cursor.at - start)));
    return true;
  }
  cursor.at = start;
  return false;
}

function isDecimalMark(c: u32): bool {
  return c === DOT || c === COMMA || i32(c) === given.decimal;
}

/** Takes the signs off both ends of the value at the cursor. False if it has anything else there. */
export function findDigits(): bool {
  if (cursor.end - cursor.at > LONGEST) return false;
  written.minus = written.plus = written.parentheses = minusFollows = false;
  written.currency = 0;
  let signed = false;
  let spaced = false;
  while (true) {
    digitsStart = cursor.at;
    if (atEnd()) return false;
    if (isDigit(peek())) break;
    if (takeCurrency()) continue;
    const c = takeCharacter();
    if (isDecimalMark(c)) break;
    if (c === SPACE) spaced = true;
    else {
      written.minus = c === MINUS || c === MINUS_SIGN;
      written.plus = c === PLUS;
      written.parentheses = c === OPEN;
      if (signed || !(written.minus || written.plus || written.parentheses)) return false;
      signed = true;
    }
  }

  digitsEnd = cursor.end;
  while (digitsEnd > digitsStart && !isDigit(byteAt(digitsEnd - 1))) digitsEnd--;
  if (digitsEnd === digitsStart) return false;
  let open = written.parentheses;
  for (cursor.at = digitsEnd; !atEnd(); ) {
    const adjoins = cursor.at === digitsEnd;
    if (takeCurrency()) continue;
    const c = takeCharacter();
    if (adjoins && isDecimalMark(c)) digitsEnd = cursor.at;
    else if (c === CLOSE && open) open = false;
    else if (c === MINUS && !signed) signed = minusFollows = written.minus = true;
    else if (c !== SPACE) return false;
  }
  // Without a currency, `- 5` is more likely an item of a list.
  return !open && (!spaced || written.currency !== 0);
}

function mayGroup(c: u32): bool {
  if (given.thousands >= 0) return i32(c) === given.thousands;
  return c === COMMA || c === DOT || c === SPACE || c === APOSTROPHE || c === CURLY_APOSTROPHE;
}

let to: usize = 0;

function copyDigits(): i32 {
  const start = cursor.at;
  let p = start;
  for (; p < cursor.end && isDigit(byteAt(p)); p++) store<u8>(to++, byteAt(p));
  cursor.at = p;
  return i32(p - start);
}

/** Groups are of three digits, or of two before the last as in India. Anything else is another number than it seems. */
function readWhole(decimal: u32): bool {
  const first = copyDigits();
  let run = first;
  let threes = first <= 3;
  let twos = first <= 2;
  written.wholeDigits = first;
  written.groupMark = written.groupMarks = 0;
  written.leadingZero = first > 1 && byteAt(digitsStart) === ZERO;
  while (!atEnd()) {
    const markAt = cursor.at;
    const c = takeCharacter();
    if (c === decimal || !mayGroup(c)) {
      cursor.at = markAt;
      break;
    }
    if (written.groupMarks++ > 0) {
      if (c !== written.groupMark) return false;
      threes = threes && run === 3;
      twos = twos && run === 2;
    }
    written.groupMark = c;
    run = copyDigits();
    written.wholeDigits += run;
  }
  if (written.groupMarks === 0) return true;
  const indian = twos && (written.groupMark === COMMA || given.thousands >= 0);
  return first > 0 && byteAt(digitsStart) !== ZERO && run === 3 && (threes || indian);
}

function readExponent(): bool {
  const start = cursor.at;
  if (!take(0x65) && !take(0x45)) return false;
  written.signedExponent = take(PLUS) || take(MINUS);
  takeDigits();
  written.exponentDigits = cursor.digits;
  memory.copy(to, start, cursor.at - start);
  to += cursor.at - start;
  return cursor.digits > 0 && atEnd();
}

/** After `findDigits`: whether the value is a number by this reading. If so, `written` has it. */
export function readDigits(reading: Reading): bool {
  const decimal = reading === Reading.Usual ? DOT : given.decimal > 0 && given.decimal !== DOT ? given.decimal : COMMA;
  if (i32(decimal) === given.thousands) return false;
  cursor.at = digitsStart;
  cursor.end = digitsEnd;
  to = written.at = allocateScratch(digitsEnd - digitsStart + 2);
  if (written.minus || written.parentheses) store<u8>(to++, MINUS);
  if (!readWhole(decimal)) return false;
  if (written.wholeDigits === 0) store<u8>(to++, ZERO);

  written.decimals = written.exponentDigits = -1;
  const wholeEnd = cursor.at;
  if (!atEnd() && takeCharacter() === u32(decimal)) {
    store<u8>(to++, DOT);
    written.decimals = copyDigits();
  } else cursor.at = wholeEnd;
  if (written.decimals <= 0 && written.wholeDigits === 0) return false;
  // `5.` is a number, but `5,` is the start of a list.
  if (written.decimals === 0 && decimal === COMMA && given.decimal < 0) return false;
  if (!atEnd() && !readExponent()) return false;
  written.length = to - written.at;
  // `12,50-` is how ledgers write a debit, but `5-` is a grade or an open range.
  return !minusFollows || written.decimals > 0;
}

/** After `findDigits`: the readings by which the value is a number. `written` has the last of them. */
export function numberReadings(): Reading {
  const other = readDigits(Reading.Other);
  if (readDigits(Reading.Usual)) return other ? Reading.Both : Reading.Usual;
  return other && readDigits(Reading.Other) ? Reading.Other : Reading.None;
}

/** For a value with both readings: whether they differ, as for `1.200` but not for `1 200`. */
export function readingsDiffer(): bool {
  return written.decimals >= 0 || written.groupMark === COMMA;
}

/** Whether the number could be a footnote's mark, such as `(1)`. */
export function mayBeFootnote(): bool {
  return written.parentheses && written.currency === 0 && written.wholeDigits === 1 && written.decimals < 0;
}

/** Whether the number could be a phone number: `+4930123`, or `+49.301234567` as registries write them. */
export function mayBePhoneNumber(): bool {
  return written.plus && written.currency === 0 && written.exponentDigits < 0 && u32(written.decimals) > 6;
}
