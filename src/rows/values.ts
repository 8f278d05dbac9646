/** Single values, as TypeScript hands them to the operators. */
import { MAX_SCALE, ValueType } from './abi.js';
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

const fitsSlot = (number: bigint): boolean => BigInt.asIntN(64, number) === number;

function parseDecimal(text: string, keepsScale: boolean): Decimal | undefined {
  const [, whole, written = ''] = /^(-?\d+)(?:\.(\d*))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  let scale = written.length;
  while (!keepsScale && written[scale - 1] === '0') scale--;
  const digits = BigInt(whole + written.slice(0, scale));
  return fitsSlot(digits) && scale <= MAX_SCALE ? { digits, scale } : undefined;
}

/**
 * Reads a constant, spelled as filter.ts says. It is `undefined` if no slot can hold it. A numeric that is only to be
 * compared need not keep its scale, so it may lose the zeros at its end.
 */
export function parseConstant(text: string, type: ValueType, keepsScale: boolean): Value | undefined {
  if (type === ValueType.Text) return text;
  if (type === ValueType.Bool) return text === 't' ? 1n : 0n;
  if (type === ValueType.Numeric) return parseDecimal(text, keepsScale);
  if (type === ValueType.Float4) return Math.fround(Number(text));
  if (type === ValueType.Float8) return Number(text);
  return type < ValueType.Numeric && /^-?\d+$/.test(text) && fitsSlot(BigInt(text)) ? BigInt(text) : undefined;
}

const SLOT_DIGITS = 18;

/** For a numeric with too many decimals for a slot: two that do fit, and that it lies between. */
export function neighboursOf(text: string): { below: Decimal; above: Decimal } | undefined {
  const [, sign, whole, fraction = ''] = /^(-?)0*(\d*)\.(\d+)$/.exec(text) ?? [];
  if (whole === undefined || whole.length > SLOT_DIGITS) return undefined;
  const kept = fraction.slice(0, SLOT_DIGITS - whole.length);
  const digits = BigInt(`${sign}0${whole}${kept}`);
  return { below: { digits: digits - 1n, scale: kept.length }, above: { digits: digits + 1n, scale: kept.length } };
}
