/** What a row group's statistics say for certain about one column's values, in the order that a filter uses. */
import { type Column, DAYS_TO_2000, INTEGER_TYPES, numericTypmod } from '../../rows/column.js';
import { isCompatible, scientific } from './convert.js';
import type { Footer } from './footer.js';
import type { Statistics } from './metadata.js';
import { isBinary, type Scalar } from './scalars.js';
import type { Leaf } from './schema.js';
import { floatOf, floorDivide, infinitySign, integerOf } from './text.js';

/** Whether some value of the column may be below, equal to, or above a filter's value. */
export interface Possible {
  below: boolean;
  equal: boolean;
  above: boolean;
}

export interface Bounds {
  /** Undefined if nothing is known. */
  compare(value: string): Possible | undefined;
  mayStartWith?(prefix: string): boolean;
}

/** What a footer says of how its statistics were found. */
export type Ordering = Pick<Footer, 'orders' | 'writer'>;

const LONGEST_NUMBER = 1024;
/** These compared the bytes of a decimal wrongly. */
const BAD_DECIMAL_ORDER = /^parquet-cpp(-arrow version [0-3]\.| version)/;

/** The least and greatest stored values, if they were found in the type's own order. */
export function extremesOf(
  statistics: Statistics,
  { index, scalar }: Leaf,
  footer: Ordering,
): [Buffer, Buffer] | undefined {
  const order = footer.orders[index];
  if ((order && !order.TYPE_ORDER) || scalar.physical === 'INT96') return undefined;
  // Until files named an order, writers compared everything as signed.
  const signed = !isBinary(scalar) && !(scalar.kind === 'integer' && !scalar.signed);
  if (!signed && order === undefined) return undefined;
  let [min, max] = [statistics.min_value, statistics.max_value];
  if (signed && !min && !max) [min, max] = [statistics.min, statistics.max];
  if (!min || !max || (scalar.width > 0 && (min.length !== scalar.width || max.length !== scalar.width)))
    return undefined;
  if (scalar.kind === 'decimal' && isBinary(scalar)) {
    const shortened = statistics.is_max_value_exact === false || statistics.is_min_value_exact === false;
    const odd = [min, max].some(({ length }) => length === 0 || length > LONGEST_NUMBER);
    if (shortened || odd || BAD_DECIMAL_ORDER.test(footer.writer)) return undefined;
  }
  return [min, max];
}

/** The bounds are in units of 10^-scale. */
function exactBounds(min: bigint, max: bigint, scale = 0): Bounds | undefined {
  if (min > max) return undefined;
  return {
    compare(text) {
      const number = scientific(text);
      if (!number) return undefined;
      const shift = number.exponent + scale;
      const value = number.digits * 10n ** BigInt(Math.max(shift, 0));
      const factor = 10n ** BigInt(Math.max(-shift, 0));
      const [low, high] = [min * factor, max * factor];
      return { below: low < value, equal: low <= value && value <= high, above: high > value };
    },
  };
}

/** Statistics leave out NaN, which PostgreSQL puts above everything. */
function floatBounds(min: number, max: number, single: boolean, mayHoldNaN: boolean): Bounds | undefined {
  if (!(min <= max)) return undefined;
  return {
    compare(text) {
      if (Number.isNaN(Number(text))) return undefined;
      // The text may be that of a real or of a double.
      const values = single ? [Number(text), Math.fround(Number(text))] : [Number(text)];
      const equal = values.some((value) => min <= value && value <= max);
      return {
        below: values.some((value) => min < value),
        equal,
        above: mayHoldNaN || values.some((value) => max > value),
      };
    },
  };
}

/** Unless the file says that `max` is whole, it may be only the start of the greatest value. */
function stringBounds(min: Buffer, max: Buffer, whole: boolean): Bounds | undefined {
  const againstMax = (value: Buffer): number =>
    whole ? value.compare(max) : value.subarray(0, max.length).compare(max) || -1;
  if (againstMax(min) > 0) return undefined;
  return {
    compare(text) {
      const value = Buffer.from(text);
      const [low, high] = [value.compare(min), againstMax(value)];
      return { below: low > 0, equal: low >= 0 && high <= 0, above: high < 0 };
    },
    mayStartWith(text) {
      const prefix = Buffer.from(text);
      return prefix.compare(min.subarray(0, prefix.length)) >= 0 && againstMax(prefix) <= 0;
    },
  };
}

/** Days or microseconds from 2000, with infinity as PostgreSQL stores it. */
function instantOf(value: Buffer, scalar: Scalar): bigint {
  const ticks = integerOf(value, scalar);
  const infinite = infinitySign(ticks, scalar);
  const extreme = 2n ** BigInt(scalar.width * 8 - 1);
  if (infinite) return infinite > 0 ? extreme - 1n : -extreme;
  if (!('digits' in scalar)) return ticks - BigInt(DAYS_TO_2000);
  return floorDivide(ticks * 1_000_000n, 10n ** BigInt(scalar.digits)) - BigInt(DAYS_TO_2000) * 86_400_000_000n;
}

/** Undefined unless every value reaches the column unchanged, and keeps its order there. */
export function boundsOf(statistics: Statistics, leaf: Leaf, column: Column, footer: Ordering): Bounds | undefined {
  const { scalar } = leaf;
  const { type, typmod } = column;
  const [min, max] = extremesOf(statistics, leaf, footer) ?? [];
  if (!min || !max || !isCompatible(scalar, column)) return undefined;
  switch (scalar.kind) {
    case 'boolean': {
      const bounds = type === 'bool' ? exactBounds(min[0] ? 1n : 0n, max[0] ? 1n : 0n) : undefined;
      return bounds && { compare: (text) => bounds.compare({ f: '0', t: '1' }[text] ?? '') };
    }
    case 'integer':
    case 'decimal': {
      const scale = scalar.kind === 'decimal' ? scalar.scale : 0;
      const kept =
        type === 'numeric' ? typmod < 0 || numericTypmod(typmod).scale >= scale : INTEGER_TYPES.includes(type);
      return kept ? exactBounds(integerOf(min, scalar), integerOf(max, scalar), scale) : undefined;
    }
    case 'float': {
      const kept = type === 'float8' || (type === 'float4' && scalar.width < 8);
      return kept ? floatBounds(floatOf(min), floatOf(max), type === 'float4', statistics.nan_count !== 0) : undefined;
    }
    case 'date':
    case 'timestamp': {
      const kept = type.startsWith(scalar.kind) && (typmod < 0 || typmod >= 6);
      return kept ? exactBounds(instantOf(min, scalar), instantOf(max, scalar)) : undefined;
    }
    case 'text':
    case 'bytes':
      // varchar(n) drops excess spaces.
      return type !== 'bytea' && typmod < 0
        ? stringBounds(min, max, statistics.is_max_value_exact === true)
        : undefined;
    default:
      return undefined;
  }
}
