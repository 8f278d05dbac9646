/** The schema of a table whose rows lie in Parquet files. It decides what the files' columns are called and mean. */

export type TableType =
  /** `time` is in microseconds. `null` is a type that has no values. */
  | { kind: 'boolean' | 'date' | 'time' | 'text' | 'bytes' | 'uuid' | 'null' }
  | { kind: 'integer'; bits: 8 | 16 | 32 | 64 }
  | { kind: 'float'; bits: 32 | 64 }
  | { kind: 'decimal'; precision: number; scale: number }
  /** `digits` is the unit, as places of a second. */
  | { kind: 'timestamp'; zone: 'utc' | 'local'; digits: 6 | 9 }
  | { kind: 'struct'; fields: TableField[] }
  | { kind: 'list'; element: TableField }
  | { kind: 'map'; key: TableField; value: TableField }
  /** A query that reads such a column fails, with `name` in the message. Other queries work. */
  | { kind: 'unsupported'; name: string };

/**
 * A bigint is an integer, a decimal's digits without the point, a time of day, or the days or a timestamp's units from
 * 1970. A number is a float. Bytes are a binary value or a UUID. An array holds a list's elements, a struct's fields in
 * the schema's order, or a map's entries as pairs.
 */
export type TableValue = null | boolean | bigint | number | string | Uint8Array | TableValue[];

export interface TableField {
  /** Stays the same when the field is renamed, and is never used again once it is dropped. */
  id?: number;
  name: string;
  /**
   * What a file may call it, where it is not found by id. The default is `name`. A list's element and a map's key and
   * value are found by their places.
   */
  storedNames?: string[];
  type: TableType;
  /** Its value in files that were written before it was added. The default is NULL. */
  initialDefault?: TableValue;
}

/** How a field is found in a file. With `id`, a file that has no ids at all is still read by `storedNames`. */
export type Matching = 'id' | 'name';
