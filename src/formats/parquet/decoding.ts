/**
 * Chooses how the kernels turn a column's stored values into a vector's slots. They decline any value that is unusual
 * or might not fit, and convert.ts then spells it as text.
 */
import { ValueType } from '../../rows/abi.js';
import { type Column, DAYS_TO_2000, numericTypmod } from '../../rows/column.js';
import { valueTypeOf } from '../../rows/values.js';
import { Reading } from './abi.js';
import { isCompatible } from './convert.js';
import { isBinary, type Scalar } from './scalars.js';
import { floorDivide } from './text.js';

export interface Decoding {
  reading: Reading;
  /** A stored integer outside these is declined. For text, `most` is the longest in bytes. */
  least: bigint;
  most: bigint;
  /** Whether the stored type can hold an integer outside them. */
  checksRange: boolean;
  /** An integer's slot is (value + offset) * factor. */
  offset: bigint;
  factor: bigint;
  /** A numeric's display scale. */
  scale: number;
}

type Range = [least: bigint, most: bigint];

const signedRange = (bits: number): Range => [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n];
const [LEAST_INT64, MOST_INT64] = signedRange(64);
/** The two extremes stand for infinity in a timestamp, and the kernels mark an integer that is too wide with the least. */
const INNER_INT64: Range = [LEAST_INT64 + 2n, MOST_INT64 - 1n];
const MICROS_IN_A_DAY = 86_400_000_000n;
/** PostgreSQL's dates, from 4714-11-24 BC to 5874897-12-31, in days from 2000. */
const DATES: Range = [-2_451_545n, 2_145_031_948n];
/** Its timestamps, from the same day to the end of 294276, in microseconds from 2000. */
const TIMESTAMPS: Range = [DATES[0] * MICROS_IN_A_DAY, 9_223_371_331_200_000_000n - 1n];
const INTEGER_BITS: Partial<Record<ValueType, number>> = {
  [ValueType.Int2]: 16,
  [ValueType.Int4]: 32,
  [ValueType.Int8]: 64,
};
/** The digits that 64 bits always hold. */
const INT64_DIGITS = 18;
const LARGEST_USUAL_SCALE = 38;
const LONGEST_TEXT = 2n ** 31n;

const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);
const smaller = (a: bigint, b: bigint): bigint => (a < b ? a : b);

const plain = (reading: Reading, most = 0n): Decoding => ({
  reading,
  least: 0n,
  most,
  checksRange: false,
  offset: 0n,
  factor: 1n,
  scale: 0,
});
const AS_TEXT = plain(Reading.None);

/** How an integer is read, all that the reading may give, and the part of that which is the stored value. */
function storedIntegers(scalar: Scalar): { reading: Reading; possible: Range; faithful: Range } {
  const possible = signedRange(64);
  if (isBinary(scalar)) return { reading: Reading.BigEndian, possible, faithful: INNER_INT64 };
  if (scalar.width === 12) return { reading: Reading.Int96, possible, faithful: INNER_INT64 };
  const unsigned = scalar.kind === 'integer' && !scalar.signed;
  if (scalar.width === 4) {
    const range: Range = unsigned ? [0n, 2n ** 32n - 1n] : signedRange(32);
    return { reading: unsigned ? Reading.Uint32 : Reading.Int32, possible: range, faithful: range };
  }
  if (!('digits' in scalar))
    return { reading: Reading.Int64, possible, faithful: unsigned ? [0n, MOST_INT64] : possible };
  return { reading: scalar.digits === 9 ? Reading.Nanoseconds : Reading.Int64, possible, faithful: INNER_INT64 };
}

/** Takes the stored integers whose slots would lie within `allowed`. */
function integers(scalar: Scalar, allowed: Range, offset = 0n, factor = 1n, scale = 0): Decoding {
  const { reading, possible, faithful } = storedIntegers(scalar);
  const least = larger(-floorDivide(-allowed[0], factor) - offset, faithful[0]);
  const most = smaller(floorDivide(allowed[1], factor) - offset, faithful[1]);
  const checksRange = offset !== 0n || least > possible[0] || most < possible[1];
  return { reading, least, most, checksRange, offset, factor, scale };
}

function numerics(scalar: Scalar, storedScale: number, typmod: number): Decoding {
  const { precision, scale } = typmod < 0 ? { precision: undefined, scale: storedScale } : numericTypmod(typmod);
  if (scale < storedScale || scale - storedScale > INT64_DIGITS || scale > LARGEST_USUAL_SCALE) return AS_TEXT;
  const most = precision === undefined || precision > INT64_DIGITS ? MOST_INT64 : 10n ** BigInt(precision) - 1n;
  return integers(scalar, [-most, most], 0n, 10n ** BigInt(scale - storedScale), scale);
}

function floats(scalar: Scalar, type: ValueType): Decoding {
  const isDouble = type === ValueType.Float8;
  if (scalar.kind === 'integer' && scalar.width === 4 && isDouble)
    return plain(scalar.signed ? Reading.Int32AsDouble : Reading.Uint32AsDouble);
  if (scalar.physical === 'FLOAT') return plain(Reading.Float);
  return scalar.physical === 'DOUBLE' && isDouble ? plain(Reading.Double) : AS_TEXT;
}

function times(scalar: Scalar, type: ValueType, typmod: number): Decoding {
  const epochDays = BigInt(-DAYS_TO_2000);
  if (scalar.kind === 'date')
    return type === ValueType.Date
      ? integers(scalar, DATES, epochDays)
      : integers(scalar, TIMESTAMPS, epochDays, MICROS_IN_A_DAY);
  if (!('digits' in scalar) || type === ValueType.Date) return AS_TEXT;
  const wouldRound = typmod >= 0 && typmod < Math.min(scalar.digits, 6);
  if (wouldRound || (scalar.digits === 9 && scalar.width === 4)) return AS_TEXT;
  const factor = scalar.digits === 3 ? 1000n : 1n;
  if (type === ValueType.Time) return integers(scalar, [0n, MICROS_IN_A_DAY - 1n], 0n, factor);
  return integers(scalar, TIMESTAMPS, (epochDays * MICROS_IN_A_DAY) / factor, factor);
}

export function decodingFor(scalar: Scalar, column: Column): Decoding {
  const type = valueTypeOf(column);
  const { kind } = scalar;
  const { typmod } = column;
  if (type === ValueType.Other || !isCompatible(scalar, column)) return AS_TEXT;
  const storedScale = kind === 'decimal' ? scalar.scale : kind === 'integer' ? 0 : undefined;
  const bits = INTEGER_BITS[type];
  if (bits) return storedScale === 0 ? integers(scalar, signedRange(bits)) : AS_TEXT;
  switch (type) {
    case ValueType.Text: {
      // No character is shorter than a byte.
      const longest = typmod < 0 ? LONGEST_TEXT : BigInt(typmod - 4);
      return kind === 'text' || kind === 'json' || kind === 'bytes' ? plain(Reading.Text, longest) : AS_TEXT;
    }
    case ValueType.Bytes:
      return plain(Reading.Bytes);
    case ValueType.Bool:
      return plain(Reading.Boolean, 1n);
    case ValueType.Numeric:
      return storedScale === undefined ? AS_TEXT : numerics(scalar, storedScale, typmod);
    case ValueType.Float4:
    case ValueType.Float8:
      return floats(scalar, type);
    default:
      return times(scalar, type, typmod);
  }
}

/** The slot for a stored integer, or undefined if it is declined. Nanoseconds must have been cut off. */
export function slotFor(stored: bigint, { least, most, offset, factor }: Decoding): bigint | undefined {
  return stored >= least && stored <= most ? (stored + offset) * factor : undefined;
}

/** Every integer that the kernels accept has a slot of at most so many bits, apart from its sign. */
export function magnitudeBitsOf({ least, most, offset, factor }: Decoding): number {
  return (larger(-(least + offset), most + offset) * factor).toString(2).length;
}
