/** Decides which rows of a row group may pass a filter, without reading them. In doubt, they may. */
import type { Column } from '../../rows/column.js';
import type { Comparison, Filter } from '../../rows/filter.js';
import { type Bounds, boundsOf, type Ordering, type Possible } from './bounds.js';
import { scientific } from './convert.js';
import type { Statistics } from './metadata.js';
import type { Leaf } from './schema.js';

/** Some rows of a row group, counted from its start. A list of them is in order, and no two touch. */
export type RowRange = [from: number, to: number];

/** A filter's test of one column. */
export type Condition = Exclude<Filter, { args: Filter[] }>;

/** So many values of an `in` are tried one by one, which usually finds a match, before the list is sorted. */
const TRIED_IN_TURN = 32;

const SATISFIED_BY: Record<Comparison, (keyof Possible)[]> = {
  '=': ['equal'],
  '<>': ['below', 'above'],
  '<': ['below'],
  '<=': ['below', 'equal'],
  '>': ['above'],
  '>=': ['above', 'equal'],
};

/** Null for a list that has something other than finite numbers. */
const sortedLists = new WeakMap<string[], string[] | null>();

function compareExactly(a: string, b: string): number {
  const [first, second] = [scientific(a), scientific(b)];
  if (!first || !second) return 0;
  const shift = first.exponent - second.exponent;
  return Number(first.digits * 10n ** BigInt(Math.max(shift, 0)) - second.digits * 10n ** BigInt(Math.max(-shift, 0)));
}

function sorted(values: string[], isText: boolean): string[] | null {
  if (isText)
    return values
      .map((value) => Buffer.from(value))
      .sort(Buffer.compare)
      .map(String);
  const numbers = values.map((text) => ({ text, nearest: Number(text) }));
  if (!numbers.every(({ nearest }) => Number.isFinite(nearest))) return null;
  return numbers.sort((a, b) => a.nearest - b.nearest || compareExactly(a.text, b.text)).map(({ text }) => text);
}

function mayHoldAny(bounds: Bounds, values: string[]): boolean {
  if (values.slice(0, TRIED_IN_TURN).some((value) => bounds.compare(value)?.equal ?? true)) return true;
  if (values.length <= TRIED_IN_TURN) return false;
  if (!sortedLists.has(values)) sortedLists.set(values, sorted(values, bounds.mayStartWith !== undefined));
  const list = sortedLists.get(values);
  if (!list) return true;
  for (let low = 0, high = list.length; low < high; ) {
    const middle = (low + high) >>> 1;
    const possible = bounds.compare(list[middle] ?? '');
    if (!possible || possible.equal) return true;
    if (possible.below) high = middle;
    else low = middle + 1;
  }
  return false;
}

/** Whether any of so many rows, which have these statistics, may pass. They are a row group's or a page's. */
export function mayPass(
  condition: Condition,
  column: Column,
  leaf: Leaf,
  footer: Ordering,
  rows: number,
  statistics: Statistics = {},
): boolean {
  const nulls = leaf.definition === 0 ? 0 : statistics.null_count;
  // A composite value IS NULL when its fields are.
  if (condition.op === 'null') return nulls !== 0 || column.type === 'other';
  if (nulls === rows) return false;
  const bounds = boundsOf(statistics, leaf, column, footer);
  if (!bounds) return true;
  if ('values' in condition) return mayHoldAny(bounds, condition.values);
  // A LIKE with a literal start comes with a `prefix` beside it.
  if (!('value' in condition)) return true;
  if (condition.op === 'prefix') return bounds.mayStartWith?.(condition.value) ?? true;
  const possible = bounds.compare(condition.value);
  return !possible || SATISFIED_BY[condition.op].some((relation) => possible[relation]);
}

/** The rows that are in at least `needed` of the lists. */
function overlapOf(lists: RowRange[][], needed: number): RowRange[] {
  const changes = new Map<number, number>();
  for (const [from, to] of lists.flat()) {
    changes.set(from, (changes.get(from) ?? 0) + 1);
    changes.set(to, (changes.get(to) ?? 0) - 1);
  }
  const ranges: RowRange[] = [];
  let depth = 0;
  let start = 0;
  for (const [row, change] of [...changes].sort(([a], [b]) => a - b)) {
    if (depth < needed) start = row;
    else if (depth + change < needed) ranges.push([start, row]);
    depth += change;
  }
  return ranges;
}

/** The rows that may pass a filter, given those that may pass each of its conditions. These may touch one another. */
export function wantedRows(filter: Filter, rows: number, rowsFor: (condition: Condition) => RowRange[]): RowRange[] {
  if (!('args' in filter)) return overlapOf([rowsFor(filter)], 1);
  const lists = filter.args.map((arg) => wantedRows(arg, rows, rowsFor));
  return filter.op === 'or' ? overlapOf(lists, 1) : overlapOf([[[0, rows]], ...lists], lists.length + 1);
}

/** Whether a filter may be true, given whether each of its conditions may be. */
export function mayBeTrue(filter: Filter, mayHold: (condition: Condition) => boolean): boolean {
  if (!('args' in filter)) return mayHold(filter);
  return filter.args[filter.op === 'or' ? 'some' : 'every']((arg) => mayBeTrue(arg, mayHold));
}

export const conditionsOf = (filter: Filter): Condition[] =>
  'args' in filter ? filter.args.flatMap(conditionsOf) : [filter];
