/** References in the A1 style. */
import { SHEET_COLUMNS } from './abi.js';

/** Rows count from 1, and columns from 0. A side that is absent is open. */
export interface Range {
  top?: number;
  bottom?: number;
  left?: number;
  right?: number;
}

const LETTERS = 26;
const CODE_OF_A = 65;

export function columnLetters(column: number): string {
  const last = String.fromCharCode(CODE_OF_A + (column % LETTERS));
  return column < LETTERS ? last : columnLetters(Math.floor(column / LETTERS) - 1) + last;
}

export const cellName = (row: number, column: number): string => `${columnLetters(column)}${row}`;

const columnNumber = (letters: string): number =>
  [...letters.toUpperCase()].reduce((sum, letter) => sum * LETTERS + letter.charCodeAt(0) - CODE_OF_A + 1, 0) - 1;

const CORNER = '(?:\\$?([a-z]{1,3}))?(?:\\$?([1-9]\\d{0,8}))?';
const RANGE = new RegExp(`^(?=\\$?[a-z]+\\$?\\d|.+:)${CORNER}(?::${CORNER})?$`, 'i');

/** Takes `B2:D10`, `A3:F`, `B:D` or `3:10`. One corner, as in `A3`, is where an open range starts. */
export function parseRange(text: string): Range | undefined {
  const match = RANGE.exec(text.trim());
  if (!match) return undefined;
  const [left, right] = [match[1], match[3]].map((letters) => (letters ? columnNumber(letters) : undefined));
  const [top, bottom] = [match[2], match[4]].map((digits) => (digits ? Number(digits) : undefined));
  const isBackwards = (left ?? 0) > (right ?? SHEET_COLUMNS) || (top ?? 0) > (bottom ?? Number.POSITIVE_INFINITY);
  return isBackwards || Math.max(left ?? 0, right ?? 0) >= SHEET_COLUMNS ? undefined : { top, bottom, left, right };
}
