/** What a manifest records of the values in a file's columns. */
import type { Cursor } from '../../formats/avro/cursor.js';
import { type AvroType, withoutNull } from '../../formats/avro/schema.js';
import type { AvroValue } from '../../formats/avro/values.js';
import { compareKeys } from '../../store/location.js';
import type { Summary } from '../lake/filter.js';
import type { TableType } from '../lake/table.js';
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

/** Early writers let NaN into the bounds of a float, and then neither bound can be trusted. */
export function rangeOf(bounds: ColumnStatistics, type: TableType): Pick<Summary, 'lower' | 'upper'> {
  const [lower, upper] = [fromBound(bounds.lower, type), fromBound(bounds.upper, type)];
  return Number.isNaN(lower) || Number.isNaN(upper) ? {} : { lower, upper };
}

const isAny = (count = -1): boolean | undefined => (count < 0 ? undefined : count > 0);

/** `rows` is the number in the file, if that is known. */
export function summarise(statistics: ColumnStatistics, type: TableType, rows?: number): Summary {
  const { nulls, nans } = statistics;
  const { lower, upper } = rangeOf(statistics, type);
  return {
    lower,
    upper,
    hasNulls: isAny(nulls),
    hasValues: rows && nulls === rows && !statistics.lower && !statistics.upper ? false : undefined,
    hasNaN: isAny(nans),
  };
}

/** Whether all the values of `a` come before all those of `b`. A text's upper bound may have been cut short. */
function precedes({ upper }: Summary, { lower }: Summary): boolean {
  if (typeof upper === 'bigint' && typeof lower === 'bigint') return upper < lower;
  if (typeof upper !== 'string' || typeof lower !== 'string') return false;
  return compareKeys(upper, lower) < 0 && !lower.startsWith(upper);
}

/** Whether two sets of rows may have a value in common. NULL counts as a value. */
export function mayOverlap(a: Summary, b: Summary): boolean {
  if (a.hasNulls !== false && b.hasNulls !== false) return true;
  return a.hasValues !== false && b.hasValues !== false && !precedes(a, b) && !precedes(b, a);
}
