/** What a filter allows of each named folder, in a form from which keys can be written. */
import { type Column, DAYS_TO_2000, takesAnyText } from '../../../rows/column.js';
import type { Filter } from '../../../rows/filter.js';
import { type Calendar, FIRST_MOMENT, LAST_MOMENT } from './calendar.js';
import type { FolderField } from './pattern.js';

/** The first and the last of some periods in a row. */
export type Periods = [first: number, last: number];

/** Every row that passes the filter is within it. With neither member, only a test of each folder's name can tell. */
export interface Bound {
  texts?: string[];
  /** In order, and with gaps between them. */
  periods?: Periods[];
}

/** By the field's name, for the fields that the filter tests. */
export type Bounds = Map<string, Bound>;

type Test = Exclude<Filter, { args: Filter[] }>;

/** Sets of values. `undefined` is the set of all. */
interface Sets<T> {
  passing(test: Test): T[] | undefined;
  both(a: T[], b: T[]): T[];
  any(sets: T[][]): T[];
}

function allowedBy<T>(filter: Filter, column: number, sets: Sets<T>): T[] | undefined {
  if (!('args' in filter)) return filter.column === column ? sets.passing(filter) : undefined;
  const bounded = filter.args.map((arg) => allowedBy(arg, column, sets)).filter((set) => set !== undefined);
  if (filter.op === 'or') return bounded.length < filter.args.length ? undefined : sets.any(bounded);
  return bounded.length === 0 ? undefined : bounded.sort((a, b) => a.length - b.length).reduce(sets.both);
}

const TEXTS: Sets<string> = {
  passing: (test) => (test.op === '=' ? [test.value] : test.op === 'in' ? [...new Set(test.values)] : undefined),
  both(a, b) {
    const inB = new Set(b);
    return a.filter((text) => inB.has(text));
  },
  any: (sets) => [...new Set(sets.flat())],
};

function united(ranges: Periods[]): Periods[] {
  const result: Periods[] = [];
  for (const [first, last] of ranges.filter(([from, to]) => from <= to).sort(([a], [b]) => a - b)) {
    const before = result.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else result.push([first, last]);
  }
  return result;
}

function intersected(a: Periods[], b: Periods[]): Periods[] {
  const result: Periods[] = [];
  for (let i = 0, j = 0; ; ) {
    const [one, other] = [a[i], b[j]];
    if (!one || !other) return united(result);
    result.push([Math.max(one[0], other[0]), Math.min(one[1], other[1])]);
    if (one[1] < other[1]) i++;
    else j++;
  }
}

const DAY_MS = 86_400_000;

/** A filter counts a date in days, and a timestamp in microseconds. */
function periodSets(calendar: Calendar, isDate: boolean): Sets<Periods> {
  const [first, last] = calendar.extent;
  /** The first period that starts at the value or after it, and the last that starts at it or before it. */
  const around = (value: string): Periods => {
    const moment = (isDate ? Number(value) * DAY_MS : Number(value) / 1000) + DAYS_TO_2000 * DAY_MS;
    if (moment < FIRST_MOMENT) return [first, first - 1];
    if (moment > LAST_MOMENT) return [last + 1, last];
    const period = calendar.periodAt(moment);
    return [calendar.startOf(period) === moment ? period : period + 1, period];
  };
  return {
    passing(test) {
      if (test.op === 'in') return united(test.values.map(around));
      if (!('value' in test) || test.op === '<>' || test.op === 'prefix') return undefined;
      const [from, to] = around(test.value);
      const ranges: Record<typeof test.op, Periods> = {
        '=': [from, to],
        '<': [first, from - 1],
        '<=': [first, to],
        '>': [to + 1, last],
        '>=': [from, last],
      };
      return united([ranges[test.op]]);
    },
    both: intersected,
    any: (sets) => united(sets.flat()),
  };
}

/** The caller may have given the column another type, whose values do not follow from a folder's name so simply. */
function boundOf(filter: Filter, index: number, field: FolderField, column: Column, utc: boolean): Bound {
  const { calendar } = field;
  if (field.type === 'text' && takesAnyText(column)) return { texts: allowedBy(filter, index, TEXTS) };
  if (!calendar || column.container) return {};
  const isStart = ['timestamp', field.type].includes(column.type) || (column.type === 'timestamptz' && utc);
  return isStart ? { periods: allowedBy(filter, index, periodSets(calendar, column.type === 'date')) } : {};
}

const tests = (filter: Filter, column: number): boolean =>
  'args' in filter ? filter.args.some((arg) => tests(arg, column)) : filter.column === column;

/** `columns` are those that the filter's indexes refer to. */
export function boundsOf(filter: Filter, columns: { column: Column; field?: FolderField }[], utc: boolean): Bounds {
  const bounds: Bounds = new Map();
  for (const [index, { column, field }] of columns.entries())
    if (field && tests(filter, index)) bounds.set(field.name, boundOf(filter, index, field, column, utc));
  return bounds;
}
