/** The numbers that the operators (wasm/rows/) and their host agree on. Both compile this file. */

/** The most rows in a batch. A batch of very many columns has a smaller capacity. */
export const MAX_BATCH_ROWS = 2048;

/** A column's type, which says what the eight bytes of a valid value's slot hold. */
export enum ValueType {
  /** An i64: 0 or 1. */
  Bool,
  /** An i64, as are the types up to Time. */
  Int2,
  Int4,
  Int8,
  /** Days from 2000-01-01. The least and the greatest i32 are the infinities. */
  Date,
  /** Microseconds from 2000-01-01. The least and the greatest i64 are the infinities. */
  Timestamp,
  TimestampTz,
  /** Microseconds from midnight. */
  Time,
  /** An i64: the digits without the point. The value's display scale says where the point goes. */
  Numeric,
  /** An f64 that a float holds exactly. */
  Float4,
  Float8,
  /** The address (u32) and then the length (u32) of valid UTF-8 with no NUL. */
  Text,
  /** The address and the length of a bytea or a uuid. */
  Bytes,
  /** Its values are never State.Valid. */
  Other,
}

/** What a slot holds. A set of states is a bit mask. */
export enum State {
  Valid = 0,
  /** The slot may hold anything. */
  Null = 1,
  /** The address and the length of UTF-8 text for the type's input function. */
  AsText = 2,
  /** The address and the length of the type's binary form. It is for a numeric that does not fit an i64. */
  Encoded = 4,
  /** The record has no such field, as opposed to a null. Only a read with no filter, aggregate or top-N asks for this. */
  Lacking = 8,
}

/** The `scale` of a vector whose values each have their own. */
export const VARYING_SCALE = -1;

/** The `magnitudeBits` of a vector whose producer knows no bound. */
export const UNBOUNDED = 64;

/** What a node of an expression does with its operands. src/rows/compile.ts builds SQL's expressions from these. */
export enum Operation {
  Column,
  Constant,
  /**
   * An expression of one column, twice. The first operand is evaluated for each row. If the column is a
   * dictionary, the second may be evaluated in its place, once for each entry.
   */
  PerEntry,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  /** Its operand, under another type. The row is in doubt unless the value lies within the node's bounds. */
  Within,
  ToFloat,
  /** Divides a timestamp by the node's `low`, which is at least a second, and rounds down. */
  FloorDivide,
  /** The DayFunction in the node's `parameter`, of a date. */
  OfDay,
  /** Adds the offset of a time zone. */
  Shift,
  /** The second operand where the first is true, and else the third. */
  Choose,
  // The rest give truths.
  Equal,
  Greater,
  And,
  Or,
  Not,
  IsNull,
  In,
  Like,
}

export enum DayFunction {
  // These give dates.
  StartOfWeek,
  StartOfMonth,
  StartOfQuarter,
  StartOfYear,
  // These give numbers.
  DayOfMonth,
  DayOfWeek,
  IsoDayOfWeek,
  DayOfYear,
  IsoWeek,
  Month,
  Quarter,
  Year,
}

export enum AggregateFunction {
  Count,
  Sum,
  Min,
  Max,
}

/** A value in a list that the host writes: its slot, and then a numeric's scale as an i32. */
export const LISTED_VALUE_BYTES = 12;

/** In the pattern of a LIKE, these bytes, which UTF-8 never has, stand for `_` and `%`. */
export const ANY_CHARACTER = 0xfe;
export const ANY_TEXT = 0xff;

/** A numeric with a larger scale is in doubt. */
export const MAX_SCALE = 250;
