/** Restates a request's filter, aggregate and top-N over the columns that a format sees. */
import type { TargetColumn } from '../../formats/format.js';
import { type Filter, narrow } from '../../rows/filter.js';
import { type Aggregate, type Expression, renumbered, type Top } from '../../rows/query.js';
import { needsValue } from './inference/absent.js';

/** A column, with its index among the request's. */
export interface RequestedColumn extends TargetColumn {
  index: number;
}

export function filterOver(whole: Filter | undefined, columns: RequestedColumn[]): Filter | undefined {
  const positions = new Map(
    // The sidecar does not know what takes the place of an absent field.
    columns.map((column, position) => [column.index, column.send && !needsValue(column) ? position : undefined]),
  );
  return narrow(whole, (index) => positions.get(index));
}

/** The request's other columns are those for invalid rows and their reasons, which are NULL in a valid row. */
class Renumbering {
  readonly #positions: Map<number, number>;

  constructor(readonly columns: RequestedColumn[]) {
    this.#positions = new Map(columns.map(({ index }, position) => [index, position]));
  }

  position = (index: number): number | undefined => this.#positions.get(index);

  expression = (expression: Expression): Expression => renumbered(expression, this.position);

  optional = (expression: Expression | undefined): Expression | undefined => expression && this.expression(expression);

  /** A NULL may stand for a missing_value, which only PostgreSQL knows. Undefined if a column is NULL in every valid row. */
  notNull(requested: number[]): number[] | undefined {
    const positions = [...requested, ...this.columns.filter(needsValue).map(({ index }) => index)].map(this.position);
    return positions.every((position) => position !== undefined) ? positions : undefined;
  }
}

export function aggregateOver(aggregate: Aggregate | undefined, columns: RequestedColumn[]): Aggregate | undefined {
  const to = new Renumbering(columns);
  const notNull = aggregate && to.notNull(aggregate.notNull);
  if (!aggregate || !notNull) return undefined;
  return {
    where: to.optional(aggregate.where),
    groups: aggregate.groups.map(to.expression),
    aggregates: aggregate.aggregates.map((call) => ({
      function: call.function,
      argument: to.optional(call.argument),
      filter: to.optional(call.filter),
    })),
    notNull,
  };
}

export function topOver(top: Top | undefined, columns: RequestedColumn[]): Top | undefined {
  const to = new Renumbering(columns);
  const notNull = top && to.notNull(top.notNull);
  if (!top || !notNull) return undefined;
  const keys = top.keys.flatMap((key) => {
    const column = to.position(key.column);
    return column === undefined ? [] : [{ ...key, column }];
  });
  const computedKeys = top.computedKeys?.map((key) => ({ ...key, value: to.expression(key.value) }));
  return { ...top, where: to.optional(top.where), keys, computedKeys, notNull };
}
