/** Tells a total by its formula, whatever its label says and in whichever language. */
import { byteAt, COLON, COMMA, isDigit, PLUS, spells } from '../../bytes';
import { skipDigits } from '../../convert/numbers';
import { wholeNumberIn } from './values';

const DOLLAR: u32 = 0x24;
const OPENING_PARENTHESIS: u32 = 0x28;
const CLOSING_PARENTHESIS: u32 = 0x29;
const LETTER_A: u32 = 0x41;
/** The formula in a table's row of totals names the table's column, and not its rows. */
const UNKNOWN_ROW: u32 = 0x7fffffff;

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

/** The least row that the formula has referred to so far. */
let firstRow: u32 = 0;

/** Returns 0 unless a reference to a cell in this column starts at `p`. */
function pastReferenceIn(column: i32, p: usize, end: usize): usize {
  p = pastColumn(p + usize(byteAt(p) === DOLLAR));
  p += usize(byteAt(p) === DOLLAR);
  if (reference.column !== column || p >= end || !isDigit(byteAt(p))) return 0;
  const stop = skipDigits(p, end);
  firstRow = min(firstRow, u32(wholeNumberIn(p, stop)));
  return stop;
}

function startsSummary(p: usize): bool {
  if (spells(p, 'SUM(') || spells(p, 'SUBTOTAL(') || spells(p, 'ROUND(') || spells(p, 'AVERAGE(')) return true;
  return spells(p, 'COUNT(') || spells(p, 'COUNTA(') || spells(p, 'MIN(') || spells(p, 'MAX(') || spells(p, 'MEDIAN(');
}

/**
 * For a formula that only sums up other cells of its column, as `SUM(C2:C9)`, `ROUND(AVERAGE(C2:C9),2)` or `C5+C9` do
 * in column C: the first row of those. For any other it is 0.
 */
export function firstRowSummed(p: usize, end: usize, column: i32): u32 {
  if (end - p > 15 && spells(p, 'SUBTOTAL(109,') && spells(end - 2, '])')) return UNKNOWN_ROW;
  firstRow = UNKNOWN_ROW;
  let references = 0;
  for (let before: u32 = 0; p < end; before = byteAt(p - 1)) {
    const c = byteAt(p);
    if (c === PLUS || c === COMMA || c === COLON || c === CLOSING_PARENTHESIS) p++;
    else if (isDigit(c) && (before === COMMA || before === OPENING_PARENTHESIS)) p = skipDigits(p, end);
    else if (startsSummary(p)) while (byteAt(p++) !== OPENING_PARENTHESIS);
    else {
      p = pastReferenceIn(column, p, end);
      if (p === 0) return 0;
      references++;
    }
  }
  return references > 1 ? firstRow : 0;
}
