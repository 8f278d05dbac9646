/**
 * The work that PostgreSQL may ask a scan to do beside reading: partial aggregation and top-N.
 * fdw/expression.c and fdw/partial_scan.c write these requests.
 *
 * Unlike a filter, an expression is exact: PostgreSQL does not evaluate it again. So a row is *in
 * doubt* wherever the sidecar cannot be sure of PostgreSQL's result, and is then sent as an ordinary
 * row, for PostgreSQL to evaluate or to raise its own error. Putting a row in doubt is always safe.
 * These rows must be:
 *
 * - a row that is invalid, or that has any field that goes as text, even one that no expression reads;
 * - every row of a file that lacks a column that is read and whose `whenMissing` is 'value';
 * - a row for which an expression that PostgreSQL would evaluate fails, or gives a value that the
 *   sidecar cannot hold. A CASE evaluates only the arm that it takes, `coalesce` stops at the first
 *   value, and an aggregate's argument is evaluated only where its filter is true.
 *
 * A row that the request's filter rules out is not looked at further. Nor is one that a top-N can rule out by its
 * first key alone, in a format that stores values with their types.
 */
import { z } from 'zod';
import { COMPARISONS, type Comparison } from './filter.js';

/** Names in pg_catalog. A varchar is 'text'. The last three occur only in a bare `column`. */
export const TYPE_NAMES = [
  'bool',
  'int2',
  'int4',
  'int8',
  'float4',
  'float8',
  'numeric',
  'date',
  'timestamp',
  'timestamptz',
  'text',
  'time',
  'uuid',
  'bytea',
] as const;
export type TypeName = (typeof TYPE_NAMES)[number];

export const ARITHMETIC = ['+', '-', '*', '/', '%'] as const;
export type Arithmetic = (typeof ARITHMETIC)[number];

/** A week starts on Monday. */
export const UNITS = ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'] as const;
export type Unit = (typeof UNITS)[number];

/** `dow` is 0 for Sunday to 6, `isodow` is 1 for Monday to 7, `doy` starts at 1, and `week` is the ISO week. */
export const DATE_PARTS = [
  'minute',
  'hour',
  'day',
  'dow',
  'isodow',
  'doy',
  'week',
  'month',
  'quarter',
  'year',
] as const;
export type DatePart = (typeof DATE_PARTS)[number];

/**
 * `type` is that of the result. The result is NULL if an operand is, except where noted. The two
 * operands of a comparison or of arithmetic, and the branches of a CASE, are of one kind: all
 * integers (of any widths), all floats, all numerics, and so on. The extension adds the casts.
 */
export type Expression = { type: TypeName } & (
  | /**
   * An index into the request's columns, of one that is `used` and `binary`. It may be a folder's
   * value or the file's path, or the column for invalid rows or their reasons, which is NULL in a valid row.
   */
  { op: 'column'; column: number }
  /** Spelled as a filter's values are. A numeric has the scale that it is written with. It is finite, but may be of any size. */
  | { op: 'constant'; value: string | null }
  /**
   * - Integers: the result must fit `type`. `/` rounds toward zero, `%` has the sign of `left`, and both fail for 0.
   * - Numerics: only `+`, `-` and `*`, which are exact. The scale is the larger of the two, or for `*` their sum.
   * - Floats: not `%`. A float4 result is rounded to float4. The row is in doubt if the result is not finite, or
   *   if `*` or `/` gives zero though no operand is zero.
   * - Dates and timestamps: only `+` and `-`, with each other or with an integer, on their counts of days or
   *   microseconds. The row is in doubt unless every date or timestamp involved is in the years 1 to 9999.
   */
  | { op: Arithmetic; left: Expression; right: Expression }
  /** By value: 1.0 equals 1.00, 0 equals -0, NaN equals itself and is the largest, and text is ordered by its UTF-8 bytes. */
  | { op: Comparison; left: Expression; right: Expression }
  /** SQL's three-valued logic, with at least one argument. */
  | { op: 'and' | 'or'; args: Expression[] }
  | { op: 'not'; arg: Expression }
  /** IS NULL, which is never NULL itself. */
  | { op: 'null'; arg: Expression }
  /** Whether `arg` equals one of the values, which are spelled as constants of its kind. There is at least one, and none is NULL. */
  | { op: 'in'; arg: Expression; values: string[] }
  /** `%` is any text, `_` is one character, and a backslash makes the next character plain. No backslash is left over at the end. */
  | { op: 'like'; arg: Expression; pattern: string }
  /** The `result` of the first arm whose `when` is true, or else `otherwise`. A numeric keeps the scale of its branch. */
  | { op: 'case'; arms: { when: Expression; result: Expression }[]; otherwise: Expression }
  /** The first value that is not NULL. */
  | { op: 'coalesce'; args: Expression[] }
  /**
   * - From an integer or a bool (0 or 1) to an integer, which must fit `type`.
   * - From an integer to a numeric of scale 0, or to the nearest float8. From float4 to float8.
   * - From a numeric to the nearest float8. The row may be in doubt if it has more than 15 digits or 18 decimals.
   * - From a date to its midnight as a timestamp, and from a timestamp to its date. The row is in doubt
   *   outside the years 1 to 9999.
   */
  | { op: 'cast'; arg: Expression }
  /** The start of the unit that a timestamp is in, with no time zone. The row is in doubt outside the years 1 to 9999. */
  | { op: 'truncate'; unit: Unit; arg: Expression }
  /** A part of a date or a timestamp, as an int4, with no time zone. The row is in doubt outside the years 1 to 9999. */
  | { op: 'extract'; part: DatePart; arg: Expression }
  /**
   * Converts between timestamp and timestamptz, by a table of the session's time zone. If `arg`, in whole
   * seconds from 2000 and rounded down, is at least `bounds[i]` and less than `bounds[i + 1]`, then
   * `offsets[i]` seconds are added to it. The bounds ascend, and the row is in doubt outside them.
   */
  | { op: 'shift'; arg: Expression; bounds: number[]; offsets: number[] }
);

const index = z.number().int().nonnegative();
const type = z.enum(TYPE_NAMES);
const seconds = z.array(z.number().int());

export const expression: z.ZodType<Expression> = z.lazy(() =>
  z.discriminatedUnion('op', [
    z.object({ type, op: z.literal('column'), column: index }),
    z.object({ type, op: z.literal('constant'), value: z.string().nullable() }),
    z.object({ type, op: z.enum(ARITHMETIC), left: expression, right: expression }),
    z.object({ type, op: z.enum(COMPARISONS), left: expression, right: expression }),
    z.object({ type, op: z.enum(['and', 'or']), args: z.array(expression).min(1) }),
    z.object({ type, op: z.literal('not'), arg: expression }),
    z.object({ type, op: z.literal('null'), arg: expression }),
    z.object({ type, op: z.literal('in'), arg: expression, values: z.array(z.string()).min(1) }),
    z.object({ type, op: z.literal('like'), arg: expression, pattern: z.string() }),
    z.object({
      type,
      op: z.literal('case'),
      arms: z.array(z.object({ when: expression, result: expression })).min(1),
      otherwise: expression,
    }),
    z.object({ type, op: z.literal('coalesce'), args: z.array(expression).min(1) }),
    z.object({ type, op: z.literal('cast'), arg: expression }),
    z.object({ type, op: z.literal('truncate'), unit: z.enum(UNITS), arg: expression }),
    z.object({ type, op: z.literal('extract'), part: z.enum(DATE_PARTS), arg: expression }),
    z.object({ type, op: z.literal('shift'), arg: expression, bounds: seconds.min(2), offsets: seconds.min(1) }),
  ]),
);

/**
 * Each takes the rows for which `filter` is true and `argument` is not NULL. Its state is one field of a partial row:
 *
 * - `count`, which may have no argument: an int8, never NULL.
 * - `sum` of integers or numerics: 18 bytes, big-endian. The first 16 are a signed integer, and the last 2 are the
 *   scale: the sum is that integer divided by 10 to the scale. The scale is the largest among the values added,
 *   and 0 for integers. NULL if there were none.
 * - `sum` of floats: a value of the argument's type, rounded to it after each addition. NULL if there were none.
 *   A sum of only -0 is -0. A row is in doubt if its value is finite and beyond 1e100, or 1e25 for a float4.
 * - `min` and `max`: a value of the argument's type, in the order of comparisons, with false before true. Of equal
 *   values the last is kept. NULL if there were none.
 *
 * The extension asks for an average as a sum and a count, and for bool_and and bool_or as `min` and `max`.
 */
export const aggregateCall = z.object({
  function: z.enum(['count', 'sum', 'min', 'max']),
  argument: expression.optional(),
  filter: expression.optional(),
});
export type AggregateCall = z.infer<typeof aggregateCall>;

/**
 * Each row that the request's `filter` lets through is either sent as an ordinary row, or dropped because `where`
 * is certainly not true, or counted in exactly one partial row.
 *
 * A partial row is a tuple of binary COPY, with no text fields and no origin: the values of `groups`, each in the
 * binary format of its `type`, and then the states of `aggregates`. It stands for at least one row, so an empty
 * input gives none, even with no `groups`. Either list may be empty. A group may have any number of partial rows.
 *
 * Rows share a partial row only if their `groups` are identical, since PostgreSQL may apply any function to
 * them: 1.0 is apart from 1.00, and 0 from -0. Groups are best sent in the order in which they first appeared.
 */
export const aggregate = z.object({
  where: expression.optional(),
  groups: z.array(expression),
  aggregates: z.array(aggregateCall),
  /** A row with NULL in one of these columns is in doubt, since PostgreSQL must refuse it. */
  notNull: z.array(index).default([]),
});
export type Aggregate = z.infer<typeof aggregate>;

const direction = z.object({ descending: z.boolean(), nullsFirst: z.boolean() });

/**
 * The query wants only the first `count` rows, in the order of `keys`, of those for which `where` is true. A task
 * may drop a row if `where` is certainly not true of it, or if the task sends `count` rows that are not in doubt,
 * pass `where`, and do not sort after it. Keys are ordered as comparisons are. A row in doubt is always sent.
 */
export const top = z.object({
  where: expression.optional(),
  /** The first keys, as long as they are bare columns, of which a file may have statistics. */
  keys: z.array(direction.extend({ column: index })),
  /** The keys after those. */
  computedKeys: z.array(direction.extend({ value: expression })).optional(),
  count: z.int32().positive(),
  /** Those `count` rows must sort strictly before a row that is dropped: for WITH TIES, or if the query has more keys. */
  ties: z.boolean().default(false),
  /** As for `aggregate`. */
  notNull: z.array(index).default([]),
});
export type Top = z.infer<typeof top>;

/** The expressions directly inside one. */
export function operandsOf(expression: Expression): Expression[] {
  if ('left' in expression) return [expression.left, expression.right];
  if ('arms' in expression)
    return [...expression.arms.flatMap(({ when, result }) => [when, result]), expression.otherwise];
  if ('args' in expression) return expression.args;
  return 'arg' in expression ? [expression.arg] : [];
}

/** Each column as often as it is read. */
export function columnsOf(expression: Expression): number[] {
  return expression.op === 'column' ? [expression.column] : operandsOf(expression).flatMap(columnsOf);
}

const sizeOf = (expressions: (Expression | undefined)[]): number =>
  expressions.reduce((size, each) => size + (each ? 1 + sizeOf(operandsOf(each)) : 0), 0);

/** How many operations, columns and constants there are in all of its expressions. */
export function operationsIn(query: Aggregate | Top): number {
  const others =
    'groups' in query
      ? [...query.groups, ...query.aggregates.flatMap(({ argument, filter }) => [argument, filter])]
      : (query.computedKeys ?? []).map(({ value }) => value);
  return sizeOf([query.where, ...others]);
}

const FALLIBLE: string[] = [...ARITHMETIC, 'cast'];

const mayFail = (expression: Expression): boolean =>
  FALLIBLE.includes(expression.op) || operandsOf(expression).some(mayFail);

/** Whether its first key is enough to rule a row out. It is not if PostgreSQL might raise an error for that row. */
export const ranksByFirstKey = ({ where, computedKeys = [] }: Top): boolean =>
  !(where && mayFail(where)) && !computedKeys.some(({ value }) => mayFail(value));

/** The same expression over other numbers for its columns. A column that has none is NULL. */
export function renumbered(whole: Expression, renumber: (column: number) => number | undefined): Expression {
  const visit = (part: Expression): Expression => {
    if (part.op === 'column') {
      const column = renumber(part.column);
      return column === undefined ? { type: part.type, op: 'constant', value: null } : { ...part, column };
    }
    if ('left' in part) return { ...part, left: visit(part.left), right: visit(part.right) };
    if ('arms' in part) {
      const arms = part.arms.map(({ when, result }) => ({ when: visit(when), result: visit(result) }));
      return { ...part, arms, otherwise: visit(part.otherwise) };
    }
    if ('args' in part) return { ...part, args: part.args.map(visit) };
    return 'arg' in part ? { ...part, arg: visit(part.arg) } : part;
  };
  return visit(whole);
}
