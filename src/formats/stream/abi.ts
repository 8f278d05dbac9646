/** The numbers that the WebAssembly readers (wasm/) and their host agree on. Both compile this file. */

export enum Syntax {
  Csv,
  Json,
  Xml,
  Text,
  Log,
}

export enum Mode {
  /** Turn the records into rows. */
  Emit,
  /** Note what kinds of value each column holds. */
  Observe,
  /** Only find where records end. */
  Skim,
  /** Try out a guess at a record's start, and stop at the first doubt. */
  Probe,
}

/** Why `parse` returned. */
export enum Status {
  NeedsInput,
  /** The batch or the output is full. */
  Paused,
  /** The next record starts past the limit. */
  AtLimit,
  AtEnd,
}

export enum ColumnFlag {
  Send = 1,
  /** Its values are converted to see whether they are valid, even if they are not sent. */
  Check = 2,
  Binary = 4,
  /** The host sees every value first: it has a date format to undo. */
  RewriteFirst = 8,
  /** Before a value is left to PostgreSQL, the host checks that it has only one reading. */
  RefuseAmbiguous = 16,
  EmptyIsNull = 32,
  Array = 64,
  /** `NA` and the like are NULL, unless a null_string replaces them. */
  MissingWords = 128,
  /** The given null_string is NULL, even in quotes. */
  NullString = 256,
  /** Its values may be numbers as people write them. */
  Numbers = 512,
  /** Its values may be dates and timestamps as people write them. */
  Moments = 1024,
  /** Converted before the filter is tested, since any row could disprove its spelling. */
  Guarded = 2048,
  /** Its type is json or jsonb, so it takes a JSON value with its quotes and brackets. */
  Json = 4096,
}

/** What a cell holds before it is converted. */
export enum Form {
  Null,
  Text,
  JsonNumber,
  JsonBool,
  JsonValue,
  // The host turns each of the rest into Text.
  JsonWithNaN,
  XmlWithEntities,
  XmlAttributeWithEntities,
  /** From a child's first occurrence to the end of its last. */
  XmlFragment,
  /** DynamoDB's binary type. */
  Base64,
}

/** What a value could be read as with nothing lost. A set of them is a bit mask. */
export enum Kind {
  Bool = 1,
  Integer = 2,
  /** Fits bigint, but not a double. */
  WideInteger = 4,
  Double = 8,
  Decimal = 16,
  Date = 32,
  Timestamp = 64,
  TimestampTz = 128,
  Json = 256,
  Text = 512,
  /** The field was there, if only as NULL. */
  Present = 1024,
  Time = 2048,
  /** `Infinity`, which both numbers and dates have. */
  Infinite = 4096,
  Bytes = 8192,
}

/** Where a name was found. */
export enum Place {
  /** A JSON key or an XML child. */
  Member,
  RowAttribute,
  ChildAttribute,
}

/** What the host may answer for a name or a value, besides a result. */
export enum Answer {
  /** The name has no column; the value is invalid. */
  No = -1,
  /** The name's column is not needed; the value is to stay as it is. */
  Leave = -2,
}

export const MAX_COLUMNS = 4096;

/** Added to a column's index when a name in the file is spelled exactly as the column is. */
export const EXACT_NAME = 2 << 16;
/** Likewise, when they differ only in case. With neither, they differ in their separators too. */
export const SIMILAR_NAME = 1 << 16;

/** A CSV field of this many bytes is more than a blank, `NULL` or `"Total"`. */
export const SHORTEST_DETAIL = 8;

/** At most this many fields of a CSV record can be watched for a subtotal's label. */
export const MAX_LABEL_FIELDS = 16;

/** A subtotal of more CSV rows than this may lie beyond the first and the last lines, which are judged whole. */
export const LONG_GROUP = 50;
