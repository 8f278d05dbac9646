/** What a manifest records of the values in a file's columns. */
import { compareKeys } from '../../store/location.js';
import type { Summary } from '../lake/filter.js';
import type { TableType } from '../lake/table.js';
import { fromBound } from './values.js';

export interface ColumnStatistics {
  nulls?: number;
  nans?: number;
  lower?: Buffer;
  upper?: Buffer;
}

/** Early writers let NaN into the bounds of a float, and then neither bound can be trusted. */
export function rangeOf(bounds: ColumnStatistics, type: TableType): Pick<Summary, 'lower' | 'upper'> {
  const [lower, upper] = [fromBound(bounds.lower, type), fromBound(bounds.upper, type)];
  return Number.isNaN(lower) || Number.isNaN(upper) ? {} : { lower, upper };
}

const isAny = (count = -1): boolean | undefined => (count < 0 ? undefined : count > 0);

/** `rows` is the number in the file, if that is known. */
export function summarise(statistics: ColumnStatistics, type: TableType, rows?: number): Summary {
  const { nulls, nans, lower, upper } = statistics;
  return {
    ...rangeOf(statistics, type),
    hasNulls: isAny(nulls),
    hasValues: rows && nulls === rows && !lower && !upper ? false : undefined,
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
