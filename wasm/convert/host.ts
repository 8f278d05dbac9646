/** What conversion asks of src/formats/stream/converter.ts: the rare cases, and all wording. */

/** The named argument of the current set-up call: a number, 0 or 1 for a boolean, or a text's length. See arguments.ts. */
export declare function argument(nameAt: usize, nameLength: i32): f64;
export declare function copyArgument(nameAt: usize, nameLength: i32, to: usize): void;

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
