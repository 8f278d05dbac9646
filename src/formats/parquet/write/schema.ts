/** The Parquet type of each PostgreSQL type. One that Parquet cannot hold exactly is written as its text. */
import { numericTypmod } from '../../../rows/column.js';
import type { ResultColumn } from '../../writing/rows.js';
import type { SchemaElement } from './metadata.js';

/** The type of a column's values. */
export type Leaf = Omit<SchemaElement, 'name'>;

/** A type that PostgreSQL does not have: an instant to the millisecond, given as a bigint that counts from 1970. */
export const EPOCH_MILLISECONDS = 'epoch milliseconds';

const TEXT: Leaf = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logicalType: { STRING: {} } };
const JSON_TEXT: Leaf = { type: 'BYTE_ARRAY', converted_type: 'JSON', logicalType: { JSON: {} } };

/** The types that are written from their binary form. */
const BINARY: Record<string, Leaf> = {
  bool: { type: 'BOOLEAN' },
  int2: { type: 'INT32', converted_type: 'INT_16' },
  int4: { type: 'INT32' },
  int8: { type: 'INT64' },
  float4: { type: 'FLOAT' },
  float8: { type: 'DOUBLE' },
  date: { type: 'INT32', converted_type: 'DATE', logicalType: { DATE: {} } },
  time: { type: 'INT64', logicalType: { TIME: { isAdjustedToUTC: false, unit: { MICROS: {} } } } },
  timestamp: { type: 'INT64', logicalType: { TIMESTAMP: { isAdjustedToUTC: false, unit: { MICROS: {} } } } },
  timestamptz: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MICROS',
    logicalType: { TIMESTAMP: { isAdjustedToUTC: true, unit: { MICROS: {} } } },
  },
  [EPOCH_MILLISECONDS]: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logicalType: { TIMESTAMP: { isAdjustedToUTC: true, unit: { MILLIS: {} } } },
  },
  uuid: { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logicalType: { UUID: {} } },
  bytea: { type: 'BYTE_ARRAY' },
};

export const wantsBinary = ({ type }: ResultColumn): boolean => Object.hasOwn(BINARY, type);

/** The most digits that each physical type holds. Most readers take no decimal of more than 16 bytes. */
const MAX_DIGITS = { int32: 9, int64: 18, int128: 38 };

function decimal(typmod: number): Leaf | undefined {
  const { precision, scale } = numericTypmod(typmod);
  if (typmod < 0 || precision > MAX_DIGITS.int128 || scale < 0 || scale > precision) return undefined;
  const storage: Leaf =
    precision > MAX_DIGITS.int64
      ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 }
      : { type: precision > MAX_DIGITS.int32 ? 'INT64' : 'INT32' };
  return {
    ...storage,
    precision,
    scale,
    converted_type: 'DECIMAL',
    logicalType: { DECIMAL: { precision, scale } },
  };
}

/** For an array, it is the type of the elements. */
export function leafOf({ type, typmod }: ResultColumn): Leaf {
  if (type === 'numeric') return decimal(typmod) ?? TEXT;
  return BINARY[type] ?? (type === 'json' || type === 'jsonb' ? JSON_TEXT : TEXT);
}

const WIDTHS: Record<string, number> = { BOOLEAN: 1, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8 };

/** How many bytes each value takes, or 0 if each starts with its own length. */
export const widthOf = ({ type = '', type_length }: Leaf): number => type_length ?? WIDTHS[type] ?? 0;

export const pathInSchema = ({ name, container }: ResultColumn): string[] =>
  container ? [name, 'list', 'element'] : [name];

export function schemaOf(columns: ResultColumn[]): SchemaElement[] {
  const elements = columns.flatMap((column): SchemaElement[] => {
    const own = { name: column.name, repetition_type: 'OPTIONAL' } as const;
    if (!column.container) return [{ ...own, ...leafOf(column) }];
    return [
      { ...own, converted_type: 'LIST', logicalType: { LIST: {} }, num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      { ...own, name: 'element', ...leafOf(column) },
    ];
  });
  return [{ name: 'schema', num_children: columns.length }, ...elements];
}
