/** Turns a cell into its column's binary form, or into text for PostgreSQL to convert. */

import { Answer, ColumnFlag, Form, Kind, Type } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { Reading } from '../../src/rows/spelling/clues';
import { byteAt, DOT, MINUS, ZERO } from '../bytes';
import { allocateScratch } from '../readers/buffers';
import { Column, Held } from '../readers/columns';
import { isUnambiguous, rewrite } from '../readers/host';
import { blame, record, settings } from '../readers/record';
import { MICROSECONDS_PER_DAY, parseInstant } from './dates';
import { kindOfForm } from './kinds';
import { parseBool, parseBoolWord, parsed, parseFloating, parseInteger, parseNumeric } from './numbers';
import { begin, cursor } from './spelling/cursor';
import { isMissing, isNullString } from './spelling/missing';
import { parseTime } from './spelling/moment';
import { REFUSED, respellMoment, respellNumber } from './spelling/respell';

let lastAllocated: usize = 0;

/** For the host: room for a value that lasts until the next record. */
export function allocate(length: usize): usize {
  lastAllocated = allocateScratch(length);
  return lastAllocated;
}

/** Lets the host replace the cell's text. False if it refuses the value. */
export function rewriteCell(column: Column): bool {
  const length = rewrite(column.index, column.form, column.at, column.length);
  if (length >= 0) {
    column.at = lastAllocated;
    column.length = length;
  }
  return length !== Answer.No;
}

function bits(column: Column, width: usize): Held {
  column.bits = parsed.bits;
  if (column.flags & ColumnFlag.Binary) column.length = width;
  return Held.Bits;
}

function instant(column: Column): Held {
  const kind = parseInstant(column.at, column.length, column.scale);
  const type = column.type;
  if (column.allowedKinds !== 0 && (column.allowedKinds & kind) === 0) return Held.Invalid;
  if (type === Type.Date) return kind === Kind.Date ? bits(column, 4) : Held.Invalid;
  if (kind === Kind.Text || (kind === Kind.TimestampTz && type === Type.Timestamp)) return Held.Invalid;
  // A local time means what the session's time zone says, and only PostgreSQL knows its rules.
  if (kind !== Kind.TimestampTz && type === Type.TimestampTz && !settings.utc) return Held.AsText;
  if (kind === Kind.Date) parsed.bits *= MICROSECONDS_PER_DAY;
  return bits(column, 8);
}

/** Held.Invalid here means only that the value is not in a spelling that we know. */
function parse(column: Column): Held {
  const at = column.at;
  const length = column.length;
  switch (column.type) {
    case Type.Text:
      return column.precision < 0 || length <= usize(column.precision) ? Held.Bytes : Held.AsText;
    case Type.Bool:
      return parseBool(at, length) ? bits(column, 1) : Held.Invalid;
    case Type.Int2:
      return parseInteger(at, length, i16.MAX_VALUE) ? bits(column, 2) : Held.Invalid;
    case Type.Int4:
      return inline.always(parseInteger(at, length, i32.MAX_VALUE)) ? bits(column, 4) : Held.Invalid;
    case Type.Int8:
      return inline.always(parseInteger(at, length, i64.MAX_VALUE)) ? bits(column, 8) : Held.Invalid;
    case Type.Float4:
      return parseFloating(at, length, true) ? bits(column, 4) : Held.Invalid;
    case Type.Float8:
      return parseFloating(at, length, false) ? bits(column, 8) : Held.Invalid;
    case Type.Numeric:
      if (!(column.flags & ColumnFlag.Binary) || !parseNumeric(at, length, column.precision, column.scale))
        return Held.Invalid;
      column.at = parsed.at;
      column.length = parsed.length;
      return Held.Bytes;
    case Type.Date:
    case Type.Timestamp:
    case Type.TimestampTz:
      return instant(column);
    case Type.Time:
      return parseTime(at, length, column.scale) ? bits(column, 8) : Held.Invalid;
    default:
      return Held.Invalid;
  }
}

function refuse(column: Column, cause: Cause, at: usize, length: usize): Held {
  blame(cause, at, length, column.index);
  return Held.Invalid;
}

/** Whether `parse` can be left to read this text, though PostgreSQL would read more. */
function isPlain(column: Column): bool {
  const at = column.at;
  const length = column.length;
  const inferred = column.allowedKinds !== 0;
  if (!(column.flags & ColumnFlag.Numbers))
    return !inferred || column.type !== Type.Bool || (length > 1 && settings.kindsFromText);
  if (inferred) {
    const digits = at + usize(byteAt(at) === MINUS);
    const padded = byteAt(digits) === ZERO && digits + 1 < at + length && byteAt(digits + 1) !== DOT;
    if (padded || !settings.kindsFromText) return false;
  }
  if (column.assumed === Reading.Usual || column.type <= Type.Int8) return true;
  return (column.accepted & Reading.Usual) !== 0 && (length < 5 || byteAt(at + length - 4) !== DOT);
}

/** For a cell whose text is final. `at` and `length` are its text in the file. */
function convertAs(column: Column, kind: i32, at: usize, length: usize): Held {
  if (column.allowedKinds !== 0 && (column.allowedKinds & kind) === 0) return refuse(column, Cause.Misfit, at, length);
  const held = parse(column);
  if (held !== Held.Invalid) return column.flags & ColumnFlag.Binary ? held : Held.AsText;
  if (column.flags & ColumnFlag.RefuseAmbiguous && !isUnambiguous(column.index, column.at, column.length))
    return refuse(column, Cause.Value, at, length);
  return Held.AsText;
}

function respell(column: Column): i32 {
  if (column.flags & ColumnFlag.Moments) return respellMoment(column);
  // In JSON, a string is not what an inferred number or boolean was.
  if (column.allowedKinds !== 0 && !settings.kindsFromText) return Kind.Text;
  if (column.flags & ColumnFlag.Numbers) return respellNumber(column);
  if (column.type === Type.Time) return parseTime(column.at, column.length, 6) ? Kind.Time : Kind.Text;
  return parseBoolWord(column.at, column.length) ? Kind.Bool : Kind.Text;
}

/** For text that is padded, stands for NULL, is spelled as people write, or is not for us to read. */
function convertUnusual(column: Column, at: usize, length: usize): Held {
  if (column.flags & ColumnFlag.MissingWords) {
    begin(column.at, column.length);
    column.at = cursor.at;
    column.length = cursor.end - cursor.at;
    if (column.length === 0 ? column.flags & ColumnFlag.EmptyIsNull : isMissing(column.at, column.length))
      return Held.Null;
  }
  const kind = respell(column);
  return kind === REFUSED ? refuse(column, Cause.Value, at, length) : convertAs(column, kind, at, length);
}

function convertCell(column: Column): Held {
  let form = column.form;
  if (column.record !== record.id || form === Form.Null) return Held.Null;
  const flags = column.flags;
  const at = column.at;
  const length = column.length;
  if (length === 0 && flags & ColumnFlag.EmptyIsNull) return Held.Null;
  if (flags & ColumnFlag.NullString && form <= Form.JsonBool && isNullString(at, length)) return Held.Null;

  const isList = form === Form.JsonValue && (flags & ColumnFlag.Array) !== 0 && byteAt(at) === 0x5b;
  if (form >= Form.JsonWithNaN || isList || (form <= Form.JsonNumber && flags & ColumnFlag.RewriteFirst)) {
    if (!rewriteCell(column)) return refuse(column, Cause.Value, at, length);
    const decoded = form === Form.XmlWithEntities || form === Form.XmlAttributeWithEntities;
    if (decoded || (form === Form.JsonNumber && column.at !== at)) form = Form.Text;
  }
  if (form !== Form.Text) {
    const kind = column.allowedKinds === 0 ? 0 : kindOfForm(form, column.at, column.length);
    return inline.always(convertAs(column, kind, at, length));
  }

  const held = inline.always(isPlain(column)) ? inline.always(parse(column)) : Held.Invalid;
  if (held === Held.Invalid) return convertUnusual(column, at, length);
  return flags & ColumnFlag.Binary ? held : Held.AsText;
}

/** `convert` for the last use of a cell, with a shorter way for the commonest values. Meant to be inlined. */
export function convertToSend(column: Column): Held {
  const special = ColumnFlag.Binary | ColumnFlag.NullString | ColumnFlag.RewriteFirst;
  const ordinary = (column.flags & special) === ColumnFlag.Binary && column.form === Form.Text && column.length > 0;
  if (ordinary && column.record === record.id && column.converted !== record.id && inline.always(isPlain(column))) {
    const held = inline.always(parse(column));
    if (held !== Held.Invalid) return held;
  }
  return convert(column);
}

export function convert(column: Column): Held {
  if (column.converted !== record.id) {
    column.converted = record.id;
    column.held = inline.always(convertCell(column));
  }
  return column.held;
}
