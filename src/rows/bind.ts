/** Sets the operators up with a target's filter, and with its aggregate or its top-N. */

import { MB } from '../limits.js';
import { AggregateFunction, MAX_BATCH_ROWS, State, ValueType } from './abi.js';
import type { Compiler } from './compile.js';
import { NO_NODE, type OperatorExports } from './module.js';
import { type Aggregate, type Expression, ranksByFirstKey, type Top, type TypeName } from './query.js';
import { allOf, conditionsOf, splitWhere, stagesOf } from './stages.js';
import type { RowTarget } from './target.js';
import { valueTypeOf } from './values.js';

/** The groups are sent at either limit. The first keeps their hash table within a million places. */
const MAX_GROUPS = 2 ** 19 - MAX_BATCH_ROWS;
const MAX_GROUP_BYTES = 32 * MB;

const FUNCTIONS = {
  count: AggregateFunction.Count,
  sum: AggregateFunction.Sum,
  min: AggregateFunction.Min,
  max: AggregateFunction.Max,
};

export interface Bound {
  /** The vectors that each stage of the filter reads. */
  stages: number[][];
  aggregate?: Aggregate;
  /** Its keys are all vectors. */
  top?: Top;
}

/** Whether every row is in doubt, for the sake of its constants or of the database's encoding. */
function doubtsAll({ columns, constants }: RowTarget, notNull: number[]): boolean {
  return (
    constants.needOrigin ||
    columns.some((column) => column.send && !column.binary && valueTypeOf(column) === ValueType.Text) ||
    notNull.some((column) => column >= columns.length && constants.values[column - columns.length] === null)
  );
}

function bindAggregate(exports: OperatorExports, compiler: Compiler, { groups, aggregates }: Aggregate): void {
  const optional = (expression: Expression | undefined): number =>
    expression ? compiler.compile(expression) : NO_NODE;
  exports.beginAggregation(MAX_GROUPS, MAX_GROUP_BYTES);
  for (const key of groups) exports.addGroupKey(compiler.compile(key));
  for (const call of aggregates)
    exports.addAggregateCall(FUNCTIONS[call.function], optional(call.argument), optional(call.filter));
}

function bindTop(exports: OperatorExports, compiler: Compiler, { columns }: RowTarget, top: Top): void {
  exports.beginRanking(top.count, top.ties, ranksByFirstKey(top));
  for (const { column, descending, nullsFirst } of top.keys) {
    const type = columns[column]?.type as TypeName;
    exports.addSortKey(compiler.compile({ type, op: 'column', column }), descending, nullsFirst);
  }
  const { computedKeys = [] } = top;
  for (const { value, descending, nullsFirst } of computedKeys)
    exports.addSortKey(compiler.compile(value), descending, nullsFirst);
  // With no key to tell them apart, any rows will do.
  if (top.keys.length + computedKeys.length === 0) exports.addSortKey(compiler.compile(allOf([])), false, false);
}

/** With `ranksEarly`, the threshold of a top-N is the filter's first stage. */
export function bindOperators(
  exports: OperatorExports,
  compiler: Compiler,
  target: RowTarget,
  ranksEarly: boolean,
): Bound {
  const { columns } = target;
  const asked = target.aggregate ?? target.top;
  const query = asked && !doubtsAll(target, asked.notNull) ? asked : undefined;
  const conditions = conditionsOf(target.filter, columns);
  const bound: Bound = { stages: [] };

  if (query && 'groups' in query) {
    bound.aggregate = query;
    bindAggregate(exports, compiler, query);
  } else if (query) {
    // A constant is the same for all rows of the file.
    bound.top = { ...query, keys: query.keys.filter(({ column }) => column < columns.length) };
    bindTop(exports, compiler, target, bound.top);
    const [first] = bound.top.keys;
    if (first && ranksEarly && ranksByFirstKey(query)) {
      exports.addThresholdStage(query.notNull.includes(first.column));
      bound.stages.push([first.column]);
    }
  }

  for (const stage of stagesOf(conditions)) {
    exports.addFilterStage(compiler.compile(stage));
    bound.stages.push(compiler.vectorsOf(stage));
  }
  if (!query) return bound;

  const { tested, rest } = splitWhere(query.where, conditions);
  if (rest.length > 0) exports.setWhere(compiler.compile(allOf(rest)));
  // The filter lets a wide numeric through untested. If `where` leaves its test to the filter, its row is in doubt.
  const leftToFilter = new Set(compiler.vectorsOf(allOf(tested)));
  for (const column of columns.keys()) {
    const states = (leftToFilter.has(column) ? State.Encoded : 0) | (query.notNull.includes(column) ? State.Null : 0);
    exports.setDoubtfulStates(column, states | State.AsText);
  }
  return bound;
}
