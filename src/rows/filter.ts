import { z } from 'zod';

export const COMPARISONS = ['=', '<>', '<', '<=', '>', '>='] as const;
export type Comparison = (typeof COMPARISONS)[number];

/**
 * A condition that lets a scan skip rows and files. PostgreSQL checks every row again, so
 * keeping a row is always safe; skipping one is safe only when the condition is certainly not true.
 *
 * `column` is an index into the request's columns. A value is text: `t` or `f`; an integer; a
 * float or numeric as PostgreSQL prints it (NaN equals itself and is the largest); a date as days
 * and a timestamp as microseconds from 2000-01-01; text as itself, ordered by its UTF-8 bytes.
 *
 * A NULL passes only the test `null`. The `pattern` of `like` and `notlike` is PostgreSQL's, which
 * `parseLike` takes apart. An `in` may have some 100,000 values, in any order: they are a join's keys.
 */
export type Filter =
  | { op: 'and' | 'or'; args: Filter[] }
  | { op: Comparison | 'prefix'; column: number; value: string }
  | { op: 'like' | 'notlike'; column: number; pattern: string }
  | { op: 'in'; column: number; values: string[] }
  | { op: 'null' | 'notnull'; column: number };

const index = z.number().int().nonnegative();

export const filter: z.ZodType<Filter> = z.lazy(() =>
  z.discriminatedUnion('op', [
    z.object({ op: z.enum(['and', 'or']), args: z.array(filter) }),
    z.object({ op: z.enum([...COMPARISONS, 'prefix']), column: index, value: z.string() }),
    z.object({ op: z.enum(['like', 'notlike']), column: index, pattern: z.string() }),
    z.object({ op: z.literal('in'), column: index, values: z.array(z.string()) }),
    z.object({ op: z.enum(['null', 'notnull']), column: index }),
  ]),
);

/** What a LIKE pattern has between one `%` and the next: literal texts, and counts of characters that may be any. */
export type LikeSegment = (string | number)[];

/**
 * Cuts a LIKE pattern at each `%`, and resolves its backslashes. A text matches if it starts with the first segment,
 * ends with the last, and has the others in between, in order and without overlap. A lone segment must be the whole text.
 * So `a%` is `[['a'], []]`, and `%a__\%` is `[[], ['a', 2, '%']]`. A character is a code point.
 */
export function parseLike(pattern: string): LikeSegment[] {
  let segment: LikeSegment = [];
  const segments = [segment];
  for (const [token] of pattern.matchAll(/%+|_+|[^%_\\]+|\\./gsu)) {
    if (token.startsWith('%')) {
      segment = [];
      segments.push(segment);
    } else if (token.startsWith('_')) segment.push(token.length);
    else {
      const before = typeof segment.at(-1) === 'string' ? segment.pop() : '';
      segment.push(`${before}${token.startsWith('\\') ? token.slice(1) : token}`);
    }
  }
  return segments;
}

/**
 * The part of a filter that the kept columns can decide, with those renumbered. It is true
 * wherever the whole is. `undefined` is always true. A part that needs no change is not copied.
 */
export function narrow(
  whole: Filter | undefined,
  renumber: (column: number) => number | undefined,
): Filter | undefined {
  if (!whole) return undefined;
  if ('column' in whole) {
    const column = renumber(whole.column);
    return column === undefined ? undefined : column === whole.column ? whole : { ...whole, column };
  }
  const args = whole.args.map((arg) => narrow(arg, renumber)).filter((arg) => arg !== undefined);
  if (args.length === 0 || (whole.op === 'or' && args.length < whole.args.length)) return undefined;
  return whole.args.every((arg, index) => arg === args[index]) ? whole : { op: whole.op, args };
}

interface Costed {
  filter: Filter;
  tests: number;
}

function within(filter: Filter, mostTests: number, valuesPerTest: number): Costed | undefined {
  if (!('args' in filter)) {
    const tests = 'values' in filter ? Math.max(filter.values.length / valuesPerTest, 1) : 1;
    return tests <= mostTests ? { filter, tests } : undefined;
  }
  // A few values of a long NOT IN would skip too few rows to pay for their tests.
  const others = filter.args.filter((arg) => arg.op !== '<>');
  const worthwhile = filter.args.length - others.length > mostTests ? others : filter.args;
  const parts = worthwhile.map((arg) => within(arg, mostTests, valuesPerTest)).filter((part) => part !== undefined);
  const args: Filter[] = [];
  let tests = 0;
  for (const part of parts.sort((a, b) => a.tests - b.tests)) {
    if (tests + part.tests > mostTests) break;
    args.push(part.filter);
    tests += part.tests;
  }
  const alwaysTrue = filter.op === 'or' ? args.length < filter.args.length : args.length === 0;
  return alwaysTrue ? undefined : { filter: { op: filter.op, args }, tests };
}

/**
 * The cheapest parts of a filter that together take at most so many tests. It is true wherever
 * the whole is. `undefined` is always true. So many values of an `in` count as one test.
 */
export function affordable(whole: Filter | undefined, mostTests: number, valuesPerTest = 1): Filter | undefined {
  return whole && within(whole, mostTests, valuesPerTest)?.filter;
}
