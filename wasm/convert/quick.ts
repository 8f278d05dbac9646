/**
 * The commonest values, for the loops that convert a whole column. Where `parseQuickly` answers, `convertCell` would give the same.
 *
 * V8 keeps a loop's variables in registers only if the loop calls nothing, so all of this is meant to be inlined. It also
 * avoids branches that depend on a value, such as on its sign or its length, since those cannot be predicted.
 */
import { ColumnFlag, Form, Kind } from '../../src/formats/stream/abi';
import { State, ValueType } from '../../src/rows/abi';
import { byteAt, MINUS } from '../bytes';
import { slotOf } from '../rows/vector';
import { Cell, Guard } from './cell';
import { given } from './conventions';
import { parseDate } from './dates';
import { fitDecimal } from './decimals';
import { loadDigits, nonDigits, valueOfDigits, withSign } from './digits';
import { EXACT_DOUBLE_DIGITS, EXACT_FLOAT_DIGITS, exactQuotient, parseBool, parsed } from './numbers';
import { parseTimestamp } from './plain';

/** What `loadDigits` makes of a point, in one byte and in each. */
const POINT: u64 = 0x1e;
const POINTS: u64 = 0x1e1e1e1e1e1e1e1e;

/** In a number of so many bytes, with its point, a double holds every digit. So its Kind needs no closer look. */
const LONGEST_NUMBER = usize(EXACT_DOUBLE_DIGITS);

function isNumber(type: ValueType): bool {
  return (type >= ValueType.Int2 && type <= ValueType.Int8) || (type >= ValueType.Numeric && type <= ValueType.Float8);
}

/** The Form of the values that `parseQuickly` may be given for a column, or Form.Null if there is none. */
export function quickFormOf(cell: Cell): Form {
  const type = cell.type;
  if (cell.flags & (ColumnFlag.NullString | ColumnFlag.RewriteFirst)) return Form.Null;
  if (type === ValueType.Text && cell.flags & ColumnFlag.EmptyIsNull) return Form.Null;
  if (type !== ValueType.Text && !(cell.flags & ColumnFlag.Binary)) return Form.Null;
  if (given.kindsFromText || (type !== ValueType.Bool && !isNumber(type)))
    return cell.guards & Guard.Everything ? Form.Null : Form.Text;
  const kinds =
    type === ValueType.Bool ? Kind.Bool : type <= ValueType.Int8 ? Kind.Integer : Kind.Integer | Kind.Double;
  if (cell.allowedKinds !== 0 && (cell.allowedKinds & kinds) !== kinds) return Form.Null;
  return type === ValueType.Bool ? Form.JsonBool : Form.JsonNumber;
}

/** Nonzero unless `others`, the word's bytes that are not digits, are at most one point. */
function isMoreThanPoint(word: u64, others: u64): u64 {
  return (others & (others - 1)) | ((word ^ POINTS) & ((others << 1) - (others >> 7)));
}

/** Moves the digits before the point, if there is one, up by a byte into its place. */
function withoutPoint(word: u64, point: u64): u64 {
  const throughPoint = (point << 1) - u64(point !== 0);
  return (word & ~throughPoint) | ((word << 8) & throughPoint);
}

function parseNumber(type: ValueType, at: usize, length: usize, guards: i32, precision: i32, scale: i32): bool {
  const isInteger = type <= ValueType.Int8;
  const negative = byteAt(at) === MINUS;
  const count = length - usize(negative);
  if (count - 1 >= (type === ValueType.Float4 ? usize(EXACT_FLOAT_DIGITS) : LONGEST_NUMBER)) return false;

  // `low` has the last eight bytes, and `high` any before those. Both are padded with zeros in front.
  const head = inline.always(loadDigits(at + usize(negative)));
  let low = head << u64(64 - (count << 3));
  let high: u64 = 0;
  if (count > 8) {
    high = low;
    low = inline.always(loadDigits(at + length - 8));
  }
  const lowOthers = inline.always(nonDigits(low));
  let faults = isInteger ? lowOthers : inline.always(isMoreThanPoint(low, lowOthers));
  let decimals = isInteger ? 0 : i32(clz(lowOthers) >> 3) & 7;
  let digits = inline.always(valueOfDigits(isInteger ? low : inline.always(withoutPoint(low, lowOthers))));
  if (count > 8) {
    const highOthers = inline.always(nonDigits(high));
    if (isInteger || lowOthers !== 0) faults |= highOthers;
    else if (highOthers !== 0) {
      faults |= inline.always(isMoreThanPoint(high, highOthers));
      high = inline.always(withoutPoint(high, highOthers));
      decimals = 8 + i32(clz(highOthers) >> 3);
    }
    digits += inline.always(valueOfDigits(high)) * (lowOthers === 0 ? 100_000_000 : 10_000_000);
  }

  const hasLeadingZero = u32((head & 0xff) === 0) & u32(count > 1) & u32((head & 0xff00) !== POINT << 8);
  let doubts = hasLeadingZero * Guard.LeadingZero;
  if (!isInteger) {
    doubts |= u32(decimals === 3) * Guard.ThreeDecimals;
    faults |= u64((head & 0xff) === POINT);
  }
  if ((faults | u64(doubts & guards)) !== 0) return false;

  if (type === ValueType.Numeric) return inline.always(fitDecimal(digits, decimals, negative, precision, scale));
  if (!isInteger) {
    const size = inline.always(exactQuotient(digits, decimals, type === ValueType.Float4));
    parsed.bits = reinterpret<i64>(size) | (i64(negative) << 63);
    return true;
  }
  parsed.bits = inline.always(withSign(digits, negative));
  return type === ValueType.Int8 || digits <= u64(type === ValueType.Int4 ? i32.MAX_VALUE : i32(i16.MAX_VALUE));
}

/** Returns whether it has left a valid value in `parsed`. `type` must be a constant, and the last three are the cell's. */
export function parseQuickly(
  type: ValueType,
  at: usize,
  length: usize,
  cell: Cell,
  guards: i32,
  precision: i32,
  scale: i32,
): bool {
  if (type === ValueType.Text) {
    parsed.bits = inline.always(slotOf(at, length));
    return length <= usize(precision);
  }
  if (type === ValueType.Bool)
    return (length > 1 || !(guards & Guard.OneLetter)) && inline.always(parseBool(at, length));
  if (type === ValueType.Date) return length === 10 && inline.always(parseDate(at));
  if (type === ValueType.Timestamp || type === ValueType.TimestampTz)
    return inline.always(parseTimestamp(cell, type, at, length)) === State.Valid;
  return inline.always(parseNumber(type, at, length, guards, precision, scale));
}
