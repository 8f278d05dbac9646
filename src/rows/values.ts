/** Single values, as TypeScript hands them to the operators. */
import { ValueType } from './abi.js';
import type { Column } from './column.js';

/** A numeric: its digits without the point, which must fit 64 bits, and its display scale. */
export interface Decimal {
  digits: bigint;
  scale: number;
}

/**
 * A bigint is a boolean (0 or 1), an integer, a date or a time, counted as ValueType says. A number is a float.
 * A string or an array is a text or a bytea. `asText` is for the type's input function, and suits any column.
 */
export type Value = null | bigint | number | Decimal | string | Uint8Array | { asText: string };

const VALUE_TYPES: Record<string, ValueType> = {
  bool: ValueType.Bool,
  int2: ValueType.Int2,
  int4: ValueType.Int4,
  int8: ValueType.Int8,
  date: ValueType.Date,
  timestamp: ValueType.Timestamp,
  timestamptz: ValueType.TimestampTz,
  time: ValueType.Time,
  numeric: ValueType.Numeric,
  float4: ValueType.Float4,
  float8: ValueType.Float8,
  text: ValueType.Text,
  varchar: ValueType.Text,
  bytea: ValueType.Bytes,
  uuid: ValueType.Bytes,
};

export const valueTypeNamed = (name: string): ValueType => VALUE_TYPES[name] ?? ValueType.Other;

/** Text is Text even if it cannot be sent in binary, since a filter can still test it. */
export function valueTypeOf({ type, container, binary }: Column): ValueType {
  const named = container ? ValueType.Other : valueTypeNamed(type);
  return binary || named === ValueType.Text ? named : ValueType.Other;
}

const double = new Float64Array(1);
const doubleBits = new BigInt64Array(double.buffer);

export function bitsOfDouble(value: number): bigint {
  double[0] = value;
  return doubleBits[0] ?? 0n;
}
