/** Turns what a cell stores into its kind and its text. */
import { CellField, CellKind, Shown, Stop } from '../../../src/formats/xlsx/abi';
import { byteAt, copy, equal, isDigit, isSpace, spells, ZERO } from '../../bytes';
import { given } from '../../convert/conventions';
import { putIsoMoment, putMoment } from './moments';
import { kindOfPlain, LONGEST_NUMBER, putNumber, readNumber, storedValue, written } from './numbers';
import { stringAt, stringLength, strings } from './strings';
import { fail } from './tags';
import { decodeEscapes } from './text';

/** A cell's `t` attribute. */
export enum CellType {
  Number,
  SharedString,
  /** A formula's text. */
  String,
  /** Its `is` element has been decoded. */
  InlineString,
  Bool,
  Error,
  Date,
}

/** No writer stores a number or a date in more bytes. */
const LONGEST_STORED: usize = 128;
/** The most that a value's text can grow by. */
export const GROWTH = LONGEST_NUMBER + LONGEST_STORED;

/** The stored text, while its place on the tape is written over. */
const original = memory.data(2 * i32(LONGEST_STORED));

/** The whole number from `p` to `end`, or -1. */
export function wholeNumberIn(p: usize, end: usize): i32 {
  if (end - p - 1 >= 9) return -1;
  let value = 0;
  for (; p < end; p++) {
    if (!isDigit(byteAt(p))) return -1;
    value = value * 10 + i32(byteAt(p) - ZERO);
  }
  return value;
}

/** Completes a cell's header. `end` is where the cell ends on the tape. */
export function finish(cell: usize, kind: CellKind, shared: usize, length: usize, end: usize): usize {
  const text = shared === 0 ? cell + CellField.Text : shared;
  const isNullString = i32(length) === i32(given.nullLength) && length > 0 && equal(text, given.nullText, length);
  store<u16>(cell, isNullString ? CellKind.Null : kind, CellField.Kind);
  store<usize>(cell, end - cell, CellField.Size);
  store<usize>(cell, length, CellField.Length);
  store<usize>(cell, shared, CellField.Shared);
  return end;
}

function finishAs(cell: usize, kind: CellKind, end: usize): usize {
  return inline.always(finish(cell, kind, 0, end - cell - CellField.Text, end));
}

function finishBool(cell: usize, text: usize, end: usize): usize {
  const isOne = end - text === 1;
  const isTrue = isOne ? spells(text, '1') : end - text === 4 && (spells(text, 'true') || spells(text, 'TRUE'));
  const isFalse = isOne ? spells(text, '0') : end - text === 5 && (spells(text, 'false') || spells(text, 'FALSE'));
  if (!isTrue && !isFalse) return finishAs(cell, CellKind.Error, end);
  const word = isTrue ? 'true' : 'false';
  for (let i = 0; i < word.length; i++) store<u8>(text + usize(i), word.charCodeAt(i));
  return finishAs(cell, CellKind.Bool, text + usize(word.length));
}

function finishRewritten(cell: usize, text: usize, end: usize, type: CellType, shown: Shown): usize {
  const length = end - text;
  if (length > LONGEST_STORED) return finishAs(cell, CellKind.Error, end);
  inline.always(copy(original, text, length));
  store<u8>(original + length, 0);
  if (type === CellType.Date) {
    const kind = putIsoMoment(text, original, original + length, shown);
    if (kind !== CellKind.Null) return finishAs(cell, kind, written.end);
  }
  if (!readNumber(original, original + length)) return finishAs(cell, CellKind.Error, end);
  const moment = shown === Shown.Number ? CellKind.Null : putMoment(text, storedValue(), shown);
  if (moment !== CellKind.Null) return finishAs(cell, moment, written.end);
  const kind = putNumber(text, original, length);
  inline.always(copy(written.end, original, length));
  return finish(cell, kind, 0, written.end - text, written.end + length);
}

/**
 * What the cell stores lies after its header on the tape, up to `end`. Returns where the cell ends there, which is
 * where it starts if it is empty. A fault gives 0.
 */
export function finishCell(cell: usize, end: usize, type: CellType, shown: Shown): usize {
  const text = cell + CellField.Text;
  if (end === text) return cell;
  if (type === CellType.String) return finishAs(cell, CellKind.Text, decodeEscapes(text, end));
  if (type === CellType.InlineString) return finishAs(cell, CellKind.Text, end);

  if (isSpace(byteAt(text)) || isSpace(byteAt(end - 1))) {
    let start = text;
    while (start < end && isSpace(byteAt(start))) start++;
    while (start < end && isSpace(byteAt(end - 1))) end--;
    if (start === end) return cell;
    memory.copy(text, start, end - start);
    end -= start - text;
  }
  if (type === CellType.SharedString) {
    const number = u32(inline.always(wholeNumberIn(text, end)));
    if (number >= strings.count) return fail(Stop.StringIndex);
    const length = stringLength(number);
    return length === 0 ? cell : inline.always(finish(cell, CellKind.Text, stringAt(number), length, text));
  }
  if (type === CellType.Bool) return finishBool(cell, text, end);
  if (type === CellType.Error) return finishAs(cell, CellKind.Error, end);
  const plain = shown === Shown.Number ? inline.always(kindOfPlain(text, end)) : CellKind.Null;
  return plain === CellKind.Null ? finishRewritten(cell, text, end, type, shown) : finishAs(cell, plain, end);
}
