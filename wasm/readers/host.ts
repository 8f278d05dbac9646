/** What the readers ask of src/formats/stream/reader.ts: the rare cases, and all wording. */

/** The index of the name's column, perhaps with EXACT_NAME or SIMILAR_NAME added; or an Answer. */
export declare function resolveName(place: i32, at: usize, length: usize, parentAt: usize, parentLength: usize): i32;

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
