/** What the operators can make of a file's statistics, with no rows read. */
import { isDeepStrictEqual } from 'node:util';
import type { Compiler } from './compile.js';
import type { Aggregate, AggregateCall, Expression, Top } from './query.js';
import { conjunctsOf } from './stages.js';
import type { Value } from './values.js';

/** What a file says of one column in some rows that have not been read. */
export interface ColumnStatistics {
  /** How many are NULL, if that is known. */
  nulls?: number;
  /** No value that is not NULL lies outside these, and every one of them would be State.Valid. */
  bounds?: { min: Value; max: Value };
  /** Both bounds are values of the rows. */
  exact?: boolean;
}

export interface Statistics {
  rows: number;
  of(column: number): ColumnStatistics;
}

/** A value of the first key that none of the rows sorts before. `undefined` if the statistics give none. */
export function earliestKey({ keys: [key], notNull }: Top, statistics: Statistics): Value | undefined {
  if (!key) return undefined;
  const { nulls, bounds } = statistics.of(key.column);
  if (nulls !== 0 && notNull.includes(key.column)) return undefined;
  if (nulls === statistics.rows) return null;
  if (!bounds) return undefined;
  return nulls !== 0 && key.nullsFirst ? null : key.descending ? bounds.max : bounds.min;
}

/** Two rows that give the same least and greatest values as all the rows would, and pass `where` only if all do. */
export interface StandIns {
  values: Map<number, [Value, Value]>;
  /** For each aggregate, the NULLs that it must leave out of its count, beyond any in these two rows. */
  moreLeftOut: number[];
}

/** The bounds of a float say nothing of NaN, or of the sign of a zero. */
const isFloat = (value: Value): boolean => typeof value === 'number';

class Evidence {
  readonly values = new Map<number, [Value, Value]>();

  constructor(
    readonly statistics: Statistics,
    readonly compiler: Compiler,
  ) {}

  /** Notes a column's two values, if its statistics give them. */
  of(column: number): ColumnStatistics | undefined {
    const known = this.statistics.of(column);
    const { nulls, bounds } = known;
    if (nulls === this.statistics.rows) this.values.set(column, [null, null]);
    else if (bounds && !isFloat(bounds.min)) this.values.set(column, [bounds.min, bounds.max]);
    else return undefined;
    return known;
  }

  /** Whether an expression has the same value in every row. */
  isUniform = (expression: Expression | undefined): boolean =>
    !expression ||
    this.compiler.vectorsOf(expression).every((column) => {
      const known = this.of(column);
      if (known?.nulls === this.statistics.rows) return true;
      return known?.nulls === 0 && isDeepStrictEqual(known.bounds?.min, known.bounds?.max);
    });

  /** Whether a condition that holds for both bounds holds for every row. */
  holdsBetween = (condition: Expression): boolean => {
    if (this.isUniform(condition)) return true;
    const hasNoNulls = (side: Expression): boolean => side.op === 'column' && this.of(side.column)?.nulls === 0;
    if (condition.op === 'not') return condition.arg.op === 'null' && hasNoNulls(condition.arg.arg);
    if (!('left' in condition) || condition.op === '<>') return false;
    const { left, right } = condition;
    return (this.isUniform(right) && hasNoNulls(left)) || (this.isUniform(left) && hasNoNulls(right));
  };

  /** `undefined` if the statistics do not give the aggregate. */
  moreLeftOut({ function: name, argument, filter }: AggregateCall): number | undefined {
    if (name === 'sum' || filter) return undefined;
    if (!argument) return 0;
    if (argument.op !== 'column') return undefined;
    const { rows } = this.statistics;
    const { vectors, constants } = this.compiler.inputs;
    const known =
      argument.column < vectors.length
        ? this.of(argument.column)
        : { nulls: constants[argument.column - vectors.length] === null ? rows : 0, exact: true };
    if (name !== 'count') return known?.exact || known?.nulls === rows ? 0 : undefined;
    return known?.nulls === rows ? rows - 2 : known?.nulls;
  }
}

/** `undefined` if the rows must be read. */
export function standInsFor(aggregate: Aggregate, statistics: Statistics, compiler: Compiler): StandIns | undefined {
  if (aggregate.aggregates.some((call) => call.function === 'sum' || call.filter)) return undefined;
  const evidence = new Evidence(statistics, compiler);
  const moreLeftOut = aggregate.aggregates.map((call) => evidence.moreLeftOut(call));
  const isEnough =
    aggregate.groups.every(evidence.isUniform) &&
    conjunctsOf(aggregate.where).every(evidence.holdsBetween) &&
    aggregate.notNull.every(
      (column) => compiler.inputs.vectors[column] === undefined || statistics.of(column).nulls === 0,
    );
  return isEnough && moreLeftOut.every((more) => more !== undefined)
    ? { values: evidence.values, moreLeftOut }
    : undefined;
}
