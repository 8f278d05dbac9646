/** Tells a total by its formula, whatever its label says and in whichever language. */
import { byteAt, COLON, COMMA, isDigit, spells } from '../../bytes';
import { skipDigits } from '../../convert/numbers';

const DOLLAR: u32 = 0x24;
const CLOSING_PARENTHESIS: u32 = 0x29;
const CLOSING_BRACKET: u32 = 0x5d;
const LETTER_A: u32 = 0x41;

/** The column of the last reference, from 0. It is -1 if the reference had no letters. */
export namespace reference {
  export let column = 0;
}

/** Reads the letters of a reference such as `AB12`. More than four are no column, and are left unread. */
export function pastColumn(start: usize): usize {
  let p = start;
  let column = 0;
  for (; (byteAt(p) & ~0x20) - LETTER_A < 26 && p < start + 4; p++)
    column = column * 26 + i32((byteAt(p) & ~0x20) - LETTER_A) + 1;
  reference.column = column - 1;
  return p;
}

/** Returns 0 unless a reference to a cell in this column starts at `p`. */
function pastReferenceIn(column: i32, p: usize, end: usize): usize {
  p = pastColumn(p + usize(byteAt(p) === DOLLAR));
  p += usize(byteAt(p) === DOLLAR);
  return reference.column === column && isDigit(byteAt(p)) ? skipDigits(p, end) : 0;
}

/** Whether the formula is like `SUM(C2:C9)` in column C, or is the sum in a table's row of totals. */
export function sumsOwnColumn(p: usize, end: usize, column: i32): bool {
  if (end - p < 10 || byteAt(end - 1) !== CLOSING_PARENTHESIS) return false;
  if (spells(p, 'SUBTOTAL(109,') && byteAt(end - 2) === CLOSING_BRACKET) return true;
  if (spells(p, 'SUBTOTAL(9,') || spells(p, 'SUBTOTAL(109,')) {
    while (byteAt(p++) !== COMMA);
  } else if (spells(p, 'SUM(')) p += 4;
  else return false;
  p = pastReferenceIn(column, p, end);
  return p !== 0 && byteAt(p) === COLON && pastReferenceIn(column, p + 1, end) === end - 1;
}
