/** What the readers ask of src/formats/stream/reader.ts: the rare cases, and all wording. */

/** Twice the column's index, plus 1 if the name matches exactly; or an Answer. */
export declare function resolveName(place: i32, at: usize, length: usize, parentAt: usize, parentLength: usize): i32;

/** The length of the new value, which is left in the last `allocate`d bytes; or an Answer. */
export declare function rewrite(column: i32, form: i32, at: usize, length: usize): i32;

/** Whether PostgreSQL may be left to read the value. */
export declare function vet(column: i32, at: usize, length: usize): bool;

/** Whether to read a value although its column's rules do not cover it. The host may also end the read. */
export declare function allows(column: i32, doubt: i32, at: usize, length: usize): bool;

export declare function parseDouble(at: usize, length: usize): f64;
export declare function isExactDouble(at: usize, length: usize): bool;

/** The first value that a column was seen to hold. */
export declare function example(column: i32, at: usize, length: usize): void;

/** A bad record. The host appends a row for it, skips it or throws. */
export declare function invalid(
  cause: i32,
  line: f64,
  start: usize,
  end: usize,
  at: usize,
  length: usize,
  column: i32,
): void;

/** The file cannot be read on from here. The host throws. */
export declare function broken(cause: i32, line: f64, at: usize, length: usize): void;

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
