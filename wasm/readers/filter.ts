/** Skips the records for which a pushed-down condition is certainly not true. See src/rows/filter.ts. */
import { Op, Type } from '../../src/formats/stream/abi';
import { equal, PADDING } from '../bytes';
import { convert } from '../convert/cell';
import { compareNumerics, parsed, parseNumeric } from '../convert/numbers';
import { Column, columnIn, columns, Held } from './columns';

@unmanaged
class Condition {
  bits: i64;
  op: Op;
  column: Column;
  at: usize;
  length: usize;
  /** For And and Or. */
  firstArgument: usize;
  next: usize;
}

export namespace filter {
  export let root: usize = 0;
}

/**
 * Adds a condition under `parent`, or as the root if that is 0. Its value is `bits`, or the text
 * at `at`, which must be a plain decimal for a numeric column.
 */
export function addCondition(parent: usize, op: Op, column: i32, bits: i64, at: usize, length: usize): usize {
  const address = heap.alloc(offsetof<Condition>());
  const condition = changetype<Condition>(address);
  condition.op = op;
  condition.bits = bits;
  condition.firstArgument = condition.next = 0;
  if (op !== Op.And && op !== Op.Or) {
    condition.column = columnIn(columns.all, column);
    if (condition.column.type === Type.Numeric && parseNumeric(at, length, -1, 0)) {
      at = parsed.at;
      length = parsed.length;
    }
    condition.at = heap.alloc(length + PADDING);
    condition.length = length;
    memory.copy(condition.at, at, length);
  }
  if (parent === 0) filter.root = address;
  else {
    condition.next = changetype<Condition>(parent).firstArgument;
    changetype<Condition>(parent).firstArgument = address;
  }
  return address;
}

function compare(column: Column, to: Condition): i32 {
  if (column.type === Type.Numeric) return compareNumerics(column.at, column.length, to.at, to.length);
  if (column.type === Type.Text) {
    const common = memory.compare(column.at, to.at, min(column.length, to.length));
    return common !== 0 ? common : i32(column.length) - i32(to.length);
  }
  if (column.type === Type.Float4 || column.type === Type.Float8) {
    // A cell that we converted is never NaN, and NaN is above all else.
    const value = reinterpret<f64>(column.bits);
    const other = reinterpret<f64>(to.bits);
    return value === other ? 0 : value > other ? 1 : -1;
  }
  return i32(column.bits > to.bits) - i32(column.bits < to.bits);
}

/** Text that PostgreSQL will put into the database's encoding, but will not cut to a length. */
function isOnlyTranscoded(column: Column): bool {
  return column.type === Type.Text && (column.precision < 0 || column.length <= usize(column.precision));
}

export function mayHold(address: usize): bool {
  const condition = changetype<Condition>(address);
  const op = condition.op;
  if (op === Op.And || op === Op.Or) {
    for (let argument = condition.firstArgument; argument !== 0; argument = changetype<Condition>(argument).next) {
      if (mayHold(argument) === (op === Op.Or)) return op === Op.Or;
    }
    return op === Op.And;
  }

  const column = condition.column;
  const held = convert(column);
  if (held === Held.Invalid || (held === Held.AsText && !isOnlyTranscoded(column))) return true;
  if (held === Held.Null || op === Op.IsNull) return held === Held.Null && op === Op.IsNull;
  if (op === Op.NotNull) return true;
  if (op === Op.Prefix) return column.length >= condition.length && equal(column.at, condition.at, condition.length);
  if (op === Op.Equal && column.type === Type.Text) {
    return column.length === condition.length && equal(column.at, condition.at, condition.length);
  }
  const order = compare(column, condition);
  if (order === 0) return op === Op.Equal || op === Op.LessOrEqual || op === Op.GreaterOrEqual;
  return (
    op === Op.NotEqual ||
    (order < 0 ? op === Op.Less || op === Op.LessOrEqual : op === Op.Greater || op === Op.GreaterOrEqual)
  );
}
