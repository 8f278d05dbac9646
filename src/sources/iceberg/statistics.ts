/** What a manifest records of the values in a file's columns. */
import type { Cursor } from '../../formats/avro/cursor.js';
import { type AvroType, withoutNull } from '../../formats/avro/schema.js';
import type { AvroValue } from '../../formats/avro/values.js';
import { compareKeys } from '../../store/location.js';
import type { Summary } from '../lake/filter.js';
import type { TableType, TableValue } from '../lake/table.js';
import { fromBound } from './values.js';

const COLUMN_BYTES = 100;

export interface ColumnStatistics {
  nulls?: number;
  nans?: number;
  lower?: Buffer;
  upper?: Buffer;
}

/** About how much memory these take. */
export function bytesOf(columns: Iterable<ColumnStatistics>): number {
  let bytes = 0;
  for (const { lower, upper } of columns) bytes += COLUMN_BYTES + (lower?.length ?? 0) + (upper?.length ?? 0);
  return bytes;
}

/** Field ids. */
export type ColumnIds = Pick<Set<number>, 'has'>;

export const ALL_COLUMNS: ColumnIds = { has: () => true };

/**
 * Reads a map from field ids to counts or bounds, as pairs of `key` and `value`, and keeps those of `columns`. A table
 * has millions of these pairs, and this passes over one several times as fast as Avro's general reader does.
 * Undefined if the type is not such a map.
 */
export function mapReader(type: AvroType, columns: ColumnIds): ((cursor: Cursor) => AvroValue) | undefined {
  const array = withoutNull(type);
  const [key, value, more] = array.kind === 'array' && array.item.kind === 'record' ? array.item.fields : [];
  const isBytes = value?.type.kind === 'bytes';
  if (key?.type.kind !== 'int' || more || !(isBytes || value?.type.kind === 'long')) return undefined;
  return (cursor) => {
    if (type.kind === 'union' && cursor.choose(type.branches).kind === 'null') return null;
    const pairs: AvroValue[] = [];
    for (let left = cursor.run(); left > 0; left = left - 1 || cursor.run()) {
      const id = cursor.int();
      if (columns.has(id))
        pairs.push({ key: id, value: isBytes ? Buffer.from(cursor.take(cursor.size())) : cursor.long() });
      else if (isBytes) cursor.pass(cursor.size());
      else cursor.passLong();
    }
    return pairs;
  };
}

/** Whether `upper` is certainly less than `lower`. A text's upper bound may have been cut short. */
function isBelow(upper: TableValue | undefined, lower: TableValue | undefined): boolean {
  if (typeof upper === 'string' && typeof lower === 'string')
    return compareKeys(upper, lower) < 0 && !lower.startsWith(upper);
  return upper !== undefined && upper !== null && lower !== undefined && lower !== null && upper < lower;
}

/** If one bound is malformed, or is NaN as early writers allowed, or they are the wrong way round, neither is trusted. */
export function rangeOf(bounds: ColumnStatistics, type: TableType): Pick<Summary, 'lower' | 'upper'> {
  const [lower, upper] = [fromBound(bounds.lower, type), fromBound(bounds.upper, type)];
  const isMalformed = (bounds.lower && lower === undefined) || (bounds.upper && upper === undefined);
  return isMalformed || Number.isNaN(lower) || Number.isNaN(upper) || isBelow(upper, lower) ? {} : { lower, upper };
}

/** Delta's UniForm copies the greatest timestamp from Delta's statistics, which cut it to milliseconds. */
const widened = (upper: TableValue | undefined, { kind }: TableType): TableValue | undefined =>
  kind === 'timestamp' && typeof upper === 'bigint' && upper % 1000n === 0n ? upper + 999n : upper;

const isAny = (count = -1): boolean | undefined => (count < 0 ? undefined : count > 0);

/** `rows` is the number in the file, if that is known. */
export function summarise(statistics: ColumnStatistics, type: TableType, rows?: number): Summary {
  const { nulls, nans } = statistics;
  const { lower, upper } = rangeOf(statistics, type);
  return {
    lower,
    upper: widened(upper, type),
    hasNulls: isAny(nulls),
    hasValues: rows && nulls === rows && !statistics.lower && !statistics.upper ? false : undefined,
    hasNaN: isAny(nans),
  };
}

/** Whether two sets of rows may have a value in common. NULL counts as a value. NaN lies outside any bounds. */
export function mayOverlap(a: Summary, b: Summary): boolean {
  if (a.hasNulls !== false && b.hasNulls !== false) return true;
  if (typeof a.lower === 'number' || typeof a.upper === 'number') return true;
  return a.hasValues !== false && b.hasValues !== false && !isBelow(a.upper, b.lower) && !isBelow(b.upper, a.lower);
}
