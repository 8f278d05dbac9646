/** Turns a cell into its column's binary form, or into text for PostgreSQL to convert. */
import { Answer, ColumnFlag, Form, Kind, Type } from '../src/formats/stream/abi';
import { Cause } from '../src/formats/stream/cause';
import { allocateScratch } from './buffers';
import { byteAt } from './bytes';
import { Column, Held } from './columns';
import { MICROSECONDS_PER_DAY, parseInstant } from './dates';
import { rewrite, vet } from './host';
import { kindOfForm, kindOfText } from './kinds';
import { parseBool, parsed, parseFloating, parseInteger, parseNumeric } from './numbers';
import { blame, record, settings } from './record';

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

export function kindOfCell(column: Column): Kind {
  return settings.kindsFromText
    ? kindOfText(column.at, column.length)
    : kindOfForm(column.form, column.at, column.length);
}

function bits(column: Column, width: usize): Held {
  column.bits = parsed.bits;
  if (column.flags & ColumnFlag.Binary) column.length = width;
  return Held.Bits;
}

function instant(column: Column): Held {
  const kind = parseInstant(column.at, column.length, column.scale);
  const type = column.type;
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
    default:
      return Held.Invalid;
  }
}

function refuse(column: Column, cause: Cause, at: usize, length: usize): Held {
  blame(cause, at, length, column.index);
  return Held.Invalid;
}

function convertCell(column: Column): Held {
  const form = column.form;
  if (column.record !== record.id || form === Form.Null) return Held.Null;
  const flags = column.flags;
  const at = column.at;
  const length = column.length;
  if (length === 0 && flags & ColumnFlag.EmptyIsNull) return Held.Null;

  const isList = form === Form.JsonValue && (flags & ColumnFlag.Array) !== 0 && byteAt(at) === 0x5b;
  if (form >= Form.JsonWithNaN || isList || (form === Form.Text && flags & ColumnFlag.RewriteFirst)) {
    if (!rewriteCell(column)) return refuse(column, Cause.Value, at, length);
  }
  if (column.allowedKinds !== 0 && (column.allowedKinds & kindOfCell(column)) === 0) {
    return refuse(column, Cause.Misfit, at, length);
  }

  const held = inline.always(parse(column));
  if (held !== Held.Invalid) return flags & ColumnFlag.Binary ? held : Held.AsText;
  if (flags & ColumnFlag.Vet && !vet(column.index, column.at, column.length))
    return refuse(column, Cause.Value, at, length);
  return Held.AsText;
}

export function convert(column: Column): Held {
  if (column.converted !== record.id) {
    column.converted = record.id;
    column.held = inline.always(convertCell(column));
  }
  return column.held;
}
