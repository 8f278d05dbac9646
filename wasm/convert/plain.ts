/**
 * Reads values in their plain spellings, such as `-12.5` and `2024-03-05`. Nothing here asks the host or has
 * any other effect, and a value that is not plain is only reported as UNKNOWN.
 */
import { Kind } from '../../src/formats/stream/abi';
import { State, ValueType } from '../../src/rows/abi';
import { byteAt, DOT, MINUS, ZERO } from '../bytes';
import { slotOf } from '../rows/vector';
import { Cell, Guard } from './cell';
import { given } from './conventions';
import { MICROSECONDS_PER_DAY, parseDate, parseInstant } from './dates';
import { encodeWideNumeric, parseDecimal } from './decimals';
import { parseBool, parsed, parseFloating, parseInteger } from './numbers';
import { parseTime } from './spelling/moment';

/** Stands beside the values of State, for text in a spelling that is not known here. */
export const UNKNOWN = -1;

/** Makes text the result. */
export function leaveText(state: State, at: usize, length: usize): State {
  parsed.bits = inline.always(slotOf(at, length));
  return state;
}

function validIf(isValid: bool): i32 {
  return isValid ? State.Valid : UNKNOWN;
}

export function parseTimestamp(cell: Cell, type: ValueType, at: usize, length: usize): i32 {
  const scale = cell.scale;
  const kind = inline.always(parseInstant(at, length, scale));
  if (cell.allowedKinds !== 0 && (cell.allowedKinds & kind) === 0) return UNKNOWN;
  if (kind === Kind.Text || (kind === Kind.TimestampTz && type === ValueType.Timestamp)) return UNKNOWN;
  // A local time means what the session's time zone says, and only PostgreSQL knows its rules.
  if (kind !== Kind.TimestampTz && type === ValueType.TimestampTz && !given.utc)
    return leaveText(State.AsText, at, length);
  if (kind === Kind.Date) parsed.bits *= MICROSECONDS_PER_DAY;
  return State.Valid;
}

/** Returns the value's State and leaves its slot in `parsed`, or returns UNKNOWN. */
export function parsePlain(cell: Cell): i32 {
  const type = cell.type;
  const at = cell.at;
  const length = cell.length;
  if (type === ValueType.Text) {
    const fits = cell.precision < 0 || length <= usize(cell.precision);
    return inline.always(leaveText(fits ? State.Valid : State.AsText, at, length));
  }
  if (type === ValueType.Bool) return validIf(inline.always(parseBool(at, length)));
  if (type <= ValueType.Int8) {
    const largest: i64 =
      type === ValueType.Int8 ? i64.MAX_VALUE : type === ValueType.Int4 ? i32.MAX_VALUE : i16.MAX_VALUE;
    return validIf(inline.always(parseInteger(at, length, largest)));
  }
  if (type === ValueType.Numeric) {
    const precision = cell.precision;
    const scale = cell.scale;
    if (inline.always(parseDecimal(at, length, precision, scale))) return State.Valid;
    return encodeWideNumeric(at, length, precision, scale) ? State.Encoded : UNKNOWN;
  }
  if (type === ValueType.Float4 || type === ValueType.Float8)
    return validIf(inline.always(parseFloating(at, length, type === ValueType.Float4)));
  if (type === ValueType.Date) return validIf(length === 10 && inline.always(parseDate(at)));
  if (type === ValueType.Timestamp || type === ValueType.TimestampTz)
    return inline.always(parseTimestamp(cell, type, at, length));
  return validIf(type === ValueType.Time && parseTime(at, length, cell.scale));
}

/** Whether the text must be judged by its column's spelling, even if `parsePlain` could read it. */
export function isGuarded(cell: Cell): bool {
  const guards = cell.guards;
  const end = cell.at + cell.length;
  const digits = cell.at + usize(byteAt(cell.at) === MINUS);
  if (guards & Guard.LeadingZero && byteAt(digits) === ZERO && digits + 1 < end && byteAt(digits + 1) !== DOT)
    return true;
  if (guards & Guard.ThreeDecimals && cell.length >= 5 && byteAt(end - 4) === DOT) return true;
  return (guards & Guard.Everything) !== 0 || ((guards & Guard.OneLetter) !== 0 && cell.length <= 1);
}
