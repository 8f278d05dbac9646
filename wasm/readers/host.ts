/** What the readers ask of src/formats/stream/reader.ts: the rare cases, and all wording. */

/** The named argument of the current set-up call: a number, 0 or 1 for a boolean, or a text's length. See arguments.ts. */
export declare function argument(nameAt: usize, nameLength: i32): f64;
export declare function copyArgument(nameAt: usize, nameLength: i32, to: usize): void;

/** The index of the name's column, with EXACT_NAME added if the two are spelled alike; or an Answer. */
export declare function resolveName(place: i32, at: usize, length: usize, parentAt: usize, parentLength: usize): i32;

/** The length of the new value, which is left in the last `allocate`d bytes; or an Answer. */
export declare function rewrite(column: i32, form: i32, at: usize, length: usize): i32;

/** Whether PostgreSQL would read this date or time in only one way, whatever the session's settings. */
export declare function isUnambiguous(column: i32, at: usize, length: usize): bool;

/** Whether to read a value although its column's rules do not cover it. The host may also end the read. */
export declare function allows(column: i32, doubt: i32, at: usize, length: usize): bool;

export declare function parseDouble(at: usize, length: usize): f64;
export declare function isExactDouble(at: usize, length: usize): bool;

/** The first value that a column was seen to hold. */
export declare function example(column: i32, at: usize, length: usize): void;

/**
 * Reports an invalid record. The host appends a row for it, skips it or throws. The fault is the part of the
 * record that the cause is about, and `faultColumn` is -1 if that is no column's value.
 */
export declare function invalidRecord(
  cause: i32,
  line: f64,
  recordStart: usize,
  recordEnd: usize,
  faultAt: usize,
  faultLength: usize,
  faultColumn: i32,
): void;

/** Reports that the rest of the file cannot be read. The host throws. */
export declare function brokenFile(cause: i32, line: f64, faultAt: usize, faultLength: usize): void;

/** An XML tag outside any row. */
export declare function element(opens: bool, closes: bool, at: usize, length: usize, line: f64): void;

/** A CSV record that could be a subtotal, and the line after it. `record` counts the records before it. */
export declare function labelled(
  labelAt: usize,
  labelLength: usize,
  at: usize,
  length: usize,
  line: f64,
  record: f64,
): void;
