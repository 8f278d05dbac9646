/** What a range of partition values says of the column that they were computed from. */
import murmurhash from 'murmurhash';
import type { Summary } from '../lake/filter.js';
import type { TableType, TableValue } from '../lake/table.js';
import { daysToMonth, SECONDS_IN_DAY, unitsInSecond } from './values.js';

export interface Transform {
  /** The type of the partition's values. */
  result: TableType;
  /** What is known of the column where the partition's values lie between these two, which are not NULL. */
  invert(lower: TableValue, upper: TableValue): Summary;
}

const INT: TableType = { kind: 'integer', bits: 32 };
const EPOCH_YEAR = 1970;
const SECONDS_IN_HOUR = 3600n;

function shortestBigEndian(value: bigint): Buffer {
  let length = 1;
  while (BigInt.asIntN(8 * length, value) !== value) length++;
  const hex = BigInt.asUintN(8 * length, value).toString(16);
  return Buffer.from(hex.padStart(2 * length, '0'), 'hex');
}

/** The bytes that the specification hashes for a value. Every integer, date and time is hashed as a long. */
function hashed(value: TableValue, type: TableType): Uint8Array | undefined {
  if (typeof value === 'string') return Buffer.from(value);
  if (typeof value !== 'bigint') return value instanceof Uint8Array ? value : undefined;
  if (type.kind === 'decimal') return shortestBigEndian(value);
  if (type.kind === 'timestamp' && type.digits === 9) return undefined;
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64LE(BigInt.asIntN(64, value));
  return bytes;
}

function bucket(count: number, type: TableType): Transform {
  // A filter asks about the same values for every file.
  const buckets = new Map<TableValue, number | undefined>();
  const bucketOf = (value: TableValue): number | undefined => {
    if (!buckets.has(value)) {
      const bytes = hashed(value, type);
      buckets.set(value, bytes && (murmurhash.v3(bytes, 0) & 0x7fffffff) % count);
    }
    return buckets.get(value);
  };
  return {
    result: INT,
    invert: (lower, upper) => ({
      mayEqual(value) {
        const found = bucketOf(value);
        return found === undefined || (found >= Number(lower) && found <= Number(upper));
      },
    }),
  };
}

function truncate(width: bigint, type: TableType): Transform {
  // Truncating a number that is near the least int or long wraps around to near the greatest.
  const mayHaveWrapped = (value: bigint): boolean =>
    type.kind === 'integer' && [2n ** 31n, 2n ** 63n].some((end) => value < end && value >= end - width);
  return {
    result: type,
    invert(lower, upper) {
      if (typeof upper === 'string') return { lower, upper };
      return typeof upper === 'bigint' && !mayHaveWrapped(upper) ? { lower, upper: upper + width - 1n } : {};
    },
  };
}

/** For each transform of a date or a timestamp: the second, from 1970, at which its period number `n` starts. */
const PERIODS = new Map<string, (n: bigint) => bigint | undefined>([
  ['year', (n) => secondsToMonth(12n * n)],
  ['month', (n) => secondsToMonth(n)],
  ['day', (n) => n * SECONDS_IN_DAY],
  ['hour', (n) => n * SECONDS_IN_HOUR],
]);

function secondsToMonth(months: bigint): bigint | undefined {
  const days = daysToMonth(EPOCH_YEAR, Number(months));
  return days === undefined ? undefined : days * SECONDS_IN_DAY;
}

function period(startOf: (n: bigint) => bigint | undefined, type: TableType): Transform {
  const inUnits = (seconds: bigint): bigint =>
    type.kind === 'timestamp' ? seconds * unitsInSecond(type.digits) : seconds / SECONDS_IN_DAY;
  return {
    result: INT,
    invert(lower, upper) {
      if (typeof lower !== 'bigint' || typeof upper !== 'bigint') return {};
      // Iceberg 0.10 and earlier rounded times before 1970 up to the next period, and their files are still in tables.
      const [start, end] = [startOf(lower > 0n ? lower : lower - 1n), startOf(upper + 1n)];
      return start === undefined || end === undefined ? {} : { lower: inUnits(start), upper: inUnits(end) - 1n };
    },
  };
}

/** Undefined for `void`, and for a transform that we do not know: the specification says to read on without it. */
export function transformOf(name: string, type: TableType): Transform | undefined {
  if (name === 'identity') return { result: type, invert: (lower, upper) => ({ lower, upper }) };
  const startOf = PERIODS.get(name);
  if (startOf && (type.kind === 'timestamp' || (type.kind === 'date' && name !== 'hour'))) return period(startOf, type);
  const [, kind, size = ''] = /^(bucket|truncate)\[\s*([1-9]\d{0,9})\s*\]$/.exec(name) ?? [];
  if (kind === 'bucket') return bucket(Number(size), type);
  return kind === 'truncate' ? truncate(BigInt(size), type) : undefined;
}
