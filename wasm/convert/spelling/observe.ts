/** While sampling: notes the kind of each value, and its clues to how its column is spelled. */

import { ColumnFlag, Form, Kind } from '../../../src/formats/stream/abi';
import { Clue, Reading } from '../../../src/rows/spelling/clues';
import { byteAt, COMMA, DOT, MINUS, SPACE, ZERO } from '../../bytes';
import { Cell } from '../cell';
import { given } from '../conventions';
import { rewriteCell } from '../convert';
import { parseInstant } from '../dates';
import { example } from '../host';
import { kindOfForm, kindOfInteger, kindOfNonFinite, kindOfWritten } from '../kinds';
import { parseBoolWord, skipDigits } from '../numbers';
import { begin, cursor } from './cursor';
import { isMissing, isNullString } from './missing';
import { moment, momentReadings, ordersDiffer, parseTime, writeMoment } from './moment';
import {
  findDigits,
  mayBeFootnote,
  mayBePhoneNumber,
  numberReadings,
  readDigits,
  readingsDiffer,
  written,
} from './number';

const NUMBERS = Kind.Integer | Kind.WideInteger | Kind.Double | Kind.Decimal;
const MOMENTS = Kind.Date | Kind.Timestamp | Kind.TimestampTz;
/** The kind of a value whose clues say all that is known of it. */
const NO_KIND = 0;
/** A column listed as numbers or dates may have some bad values, but not this many and no clue. */
const TEXTS_TO_GIVE_UP = 256;

/** `-12` or `-12.5`, as most numbers are. Kind.Text for anything that takes a closer look. */
function observePlainNumber(cell: Cell, p: usize, length: usize): Kind {
  const end = p + length;
  const digits = p + usize(byteAt(p) === MINUS);
  const point = inline.always(skipDigits(digits, end));
  if (point === digits || length > 100 || (byteAt(digits) === ZERO && point > digits + 1)) return Kind.Text;
  const clues = digits > p ? Clue.Sure | Clue.Minus : Clue.Sure;
  if (point === end) {
    cell.clues |= clues;
    return kindOfInteger(p, length);
  }
  if (byteAt(point) !== DOT || point + 1 === end || inline.always(skipDigits(point + 1, end)) !== end) return Kind.Text;
  if (given.decimal >= 0 || given.thousands >= 0) return Kind.Text;
  const mayGroup = end - point === 4 && point - digits <= 3 && byteAt(digits) !== ZERO;
  cell.clues |= clues | (mayGroup ? Clue.EitherPoint : Clue.DecimalPoint);
  return mayGroup ? NO_KIND : Kind.Decimal;
}

function separatorClues(readings: Reading): i32 {
  if (readings === Reading.Both)
    return !readingsDiffer() ? 0 : written.decimals >= 0 ? Clue.EitherPoint : Clue.EitherComma;
  const groups = written.groupMark === DOT ? Clue.PointGroups : written.groupMark === COMMA ? Clue.CommaGroups : 0;
  if (written.decimals < 0) return groups;
  if (readings === Reading.Usual) return groups | (written.decimals > 0 ? Clue.DecimalPoint : Clue.FinalPoint);
  const mayBeList = written.length === 3 && written.currency === 0 && byteAt(written.at) !== ZERO;
  return groups | Clue.DecimalComma | (mayBeList ? 0 : Clue.CommaAmount);
}

function signClues(): i32 {
  if (written.parentheses) return mayBeFootnote() ? Clue.Footnote : Clue.Parentheses;
  if (written.plus) return mayBePhoneNumber() ? Clue.PlusDigits : Clue.PlusAmount;
  return written.minus ? Clue.Minus : 0;
}

/** Clue.Sure, unless it could be a note, a code, a version, an IP address or a phone number. */
function certaintyClues(): i32 {
  if (written.currency !== 0) return Clue.Sure;
  if (written.parentheses) return 0;
  if (written.decimals >= 0) return Clue.Sure;
  if (written.exponentDigits >= 0) return written.signedExponent ? Clue.Sure : Clue.BareExponent;
  if (written.minus || given.thousands >= 0) return Clue.Sure;
  if (written.groupMark === DOT && written.groupMarks > 2) return 0;
  if (written.groupMark === DOT && written.groupMarks === 2 && given.decimal < 0) return Clue.ThreeParts;
  return written.groupMark === SPACE && written.wholeDigits >= 9 ? 0 : Clue.Sure;
}

/** Returns -1 if the value at the cursor is no number. */
function observeNumber(cell: Cell): i32 {
  if (!findDigits()) return -1;
  const only = given.decimal === DOT ? Reading.Usual : Reading.Other;
  const readings = given.decimal < 0 ? numberReadings() : readDigits(only) ? only : Reading.None;
  if (readings === Reading.None) return -1;

  const clues = separatorClues(readings) | signClues() | certaintyClues();
  cell.clues |= clues;
  if (cell.currency === 0) cell.currency = written.currency;
  else if (written.currency !== 0 && written.currency !== cell.currency) cell.clues |= Clue.MixedCurrencies;
  const kind = kindOfWritten();
  return kind !== Kind.Text && clues & (Clue.EitherPoint | Clue.EitherComma | Clue.BareExponent) ? NO_KIND : kind;
}

function orderClues(readings: Reading): i32 {
  if (readings === Reading.Other) return Clue.DayFirst;
  if (readings === Reading.Usual) return moment.dotted ? Clue.MonthFirst | Clue.DottedMonthFirst : Clue.MonthFirst;
  return !ordersDiffer() ? 0 : moment.dotted ? Clue.EitherDotted : Clue.EitherOrder;
}

/** Returns -1 if the value at the cursor is no date. */
function observeMoment(cell: Cell): i32 {
  const readings = momentReadings();
  if (readings === Reading.None) return -1;
  writeMoment(readings === Reading.Other ? Reading.Other : Reading.Usual);
  if (parseInstant(moment.at, 10, 0) !== Kind.Date) return -1;
  const kind = parseInstant(moment.at, moment.length, 6);
  if (!moment.universal && (given.dateFormat || (given.timestampFormat && kind !== Kind.Date))) return -1;
  if (moment.ordered) cell.clues |= orderClues(readings);
  if (!moment.mayBeCode) cell.clues |= Clue.Sure;
  return kind;
}

function observeUnusual(cell: Cell, from: usize, fullLength: usize): Kind {
  begin(from, fullLength);
  const p = cursor.at;
  const length = cursor.end - p;
  if (length === 0 || isMissing(p, length)) {
    cell.clues |= length === 0 ? Clue.Blank : Clue.Missing;
    return NO_KIND;
  }
  if (parseBoolWord(p, length)) {
    cell.clues |= Clue.Sure;
    return given.kindsFromText ? Kind.Bool : Kind.Text;
  }
  let kind = observeMoment(cell);
  if (kind >= 0) return kind;
  begin(p, length);
  kind = observeNumber(cell);
  if (kind >= 0) {
    if (!given.kindsFromText) cell.clues |= Clue.QuotedNumber;
    return kind;
  }
  if (!given.kindsFromText) return kindOfNonFinite(p, length) === Kind.Infinite ? Kind.Infinite : Kind.Text;
  if (!parseTime(p, length, 6)) return kindOfNonFinite(p, length);
  if (!moment.mayBeCode) cell.clues |= Clue.Sure;
  return Kind.Time;
}

function observeValue(cell: Cell): Kind {
  const p = cell.at;
  const length = cell.length;
  if (cell.form <= Form.JsonBool && given.nullLength > 0 && isNullString(p, length)) {
    cell.clues |= Clue.Missing;
    return NO_KIND;
  }
  if (cell.form !== Form.Text) {
    cell.clues |= Clue.Sure;
    return kindOfForm(cell.form, p, length);
  }
  if (length === 0) {
    cell.clues |= Clue.Blank;
    return NO_KIND;
  }
  if (length >= 10 && byteAt(p + 4) === MINUS) {
    const kind = parseInstant(p, length, 6);
    if (kind === Kind.Text) return observeUnusual(cell, p, length);
    cell.clues |= Clue.Sure;
    return kind;
  }
  const kind = inline.always(observePlainNumber(cell, p, length));
  if (kind === Kind.Text) return observeUnusual(cell, p, length);
  if (!given.kindsFromText) cell.clues |= Clue.QuotedNumber;
  return kind;
}

/** The value's kind by the given date_format or timestamp_format if one matches, and otherwise its own. */
function observeByPattern(cell: Cell, own: Kind): Kind {
  const original = cell.at;
  if (!rewriteCell(cell) || cell.at === original) {
    // The column is not one of dates, so its other values need not be tried.
    if (own & (NUMBERS | Kind.Bool)) cell.flags &= ~ColumnFlag.RewriteFirst;
    return own;
  }
  cell.form = Form.Text;
  const kind = observeValue(cell);
  if (!(kind & MOMENTS)) return own === Kind.Text || own & NUMBERS ? own : Kind.Text;
  if (own & NUMBERS) cell.clues |= own & (Kind.Integer | Kind.WideInteger) ? Clue.AlsoInteger : Clue.AlsoDecimal;
  return kind;
}

/** For a column that the current record has. */
export function observeCell(cell: Cell): void {
  const seen = cell.seenKinds;
  cell.seenKinds = seen | Kind.Present;
  const form = cell.form;
  if (form === Form.Null || (form === Form.Text && cell.texts >= TEXTS_TO_GIVE_UP)) return;
  if (!cell.hasExample && (cell.length > 0 || !given.kindsFromText)) {
    cell.hasExample = true;
    example(cell.index, cell.at, cell.length);
  }
  let kind = inline.always(observeValue(cell));
  if (cell.flags & ColumnFlag.RewriteFirst && kind !== NO_KIND && form <= Form.JsonNumber)
    kind = observeByPattern(cell, kind);
  cell.seenKinds |= kind;
  if (kind === Kind.Text && cell.clues < Clue.DecimalPoint) cell.texts++;
}
