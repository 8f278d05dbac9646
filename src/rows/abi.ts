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
}

/** The `scale` of a vector whose values each have their own. */
export const VARYING_SCALE = -1;

/** The `magnitudeBits` of a vector whose producer knows no bound. */
export const UNBOUNDED = 64;
