/** What a table, such as one of Iceberg's, says of its data files: what their columns mean, and which rows are deleted. */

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
  /** What a view remembers it by instead, where ids are absent or may be used again. */
  identity?: string;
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

export function childrenOf(type: TableType): TableField[] {
  if (type.kind === 'struct') return type.fields;
  if (type.kind === 'list') return [type.element];
  return type.kind === 'map' ? [type.key, type.value] : [];
}

export const keyOf = ({ id, name }: TableField): number | string => id ?? name;

/** parquet/key-set.ts describes it. */
export interface KeySet {
  entries: Uint8Array;
  /** The offset of each bucket's first entry, or 0. */
  buckets: Int32Array;
  /** A Bloom filter of the keys' hashes. */
  sieve: Uint8Array;
  /** How many bytes a delete file's number takes. */
  numberBytes: number;
}

/** What holds for all of a table's files. */
export interface TableRules {
  matching: Matching;
  /** Whether a file's `values` take the place of columns that it has too. */
  valuesOverride: boolean;
  /** No field can be found by its name, so a file without ids cannot be read. */
  needsIds: boolean;
}

/** A row is deleted if the set has its key from one of the delete files that apply to it. */
export interface KeyDeletes {
  /** For each field of the key, the structs that lead to it, and then the field. */
  keys: TableField[][];
  set: KeySet;
  /** The numbers of the set's delete files that apply. */
  files: [from: number, to: number];
}

/** What the table's metadata says of one data file. */
export interface TableFile {
  rows?: number;
  /** By `keyOf`. */
  values: Map<number | string, TableValue>;
  /** The `bits` of its deleted rows. */
  positions?: Uint8Array;
  keys: KeyDeletes[];
}
