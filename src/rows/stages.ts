/** Cuts a filter into stages, each of which narrows the selection before the next one's columns are decoded. */
import { ValueType } from './abi.js';
import type { Column } from './column.js';
import type { Filter } from './filter.js';
import { isQuickToMatch } from './nodes.js';
import { columnsOf, type Expression, operandsOf, type TypeName } from './query.js';
import { parseConstant, valueTypeNamed, valueTypeOf } from './values.js';

export const allOf = (args: Expression[]): Expression => ({ type: 'bool', op: 'and', args });
const not = (arg: Expression): Expression => ({ type: 'bool', op: 'not', arg });

export const conjunctsOf = (condition: Expression | undefined): Expression[] =>
  condition?.op === 'and' ? condition.args.flatMap(conjunctsOf) : condition ? [condition] : [];

/** `undefined` is always true. */
function conditionOf(filter: Filter, columns: Column[]): Expression | undefined {
  if ('args' in filter) {
    const args = filter.args.flatMap((arg) => conditionOf(arg, columns) ?? []);
    if (filter.op === 'or' ? args.length < filter.args.length : args.length === 0) return undefined;
    return { type: 'bool', op: filter.op, args };
  }
  const column = columns[filter.column];
  if (!column) return undefined;
  const type = valueTypeOf(column);
  const arg: Expression = { type: column.type as TypeName, op: 'column', column: filter.column };
  if (filter.op === 'null') return { type: 'bool', op: 'null', arg };
  if (filter.op === 'notnull') return not({ type: 'bool', op: 'null', arg });
  if (type > ValueType.Text) return undefined;
  if (filter.op === 'in') return { type: 'bool', op: 'in', arg, values: filter.values };
  if ('pattern' in filter) {
    if (type !== ValueType.Text || !isQuickToMatch(filter.pattern)) return undefined;
    const like: Expression = { type: 'bool', op: 'like', arg, pattern: filter.pattern };
    return filter.op === 'like' ? like : not(like);
  }
  if (!('value' in filter)) return undefined;
  if (filter.op === 'prefix') {
    const pattern = `${filter.value.replace(/[%_\\]/g, '\\$&')}%`;
    return type === ValueType.Text ? { type: 'bool', op: 'like', arg, pattern } : undefined;
  }
  const right: Expression = { type: arg.type === 'float4' ? 'float8' : arg.type, op: 'constant', value: filter.value };
  return { type: 'bool', op: filter.op, left: arg, right };
}

/** The conditions of a filter that must all hold. */
export const conditionsOf = (filter: Filter | undefined, columns: Column[]): Expression[] =>
  conjunctsOf(filter && conditionOf(filter, columns));

/** Stages run in this order: tests for equality leave the fewest rows, and searches take the longest. */
function rankOf(conditions: Expression[]): number {
  if (conditions.some(({ op }) => op === '=' || op === 'in')) return 0;
  if (conditions.some((condition) => (condition.op === 'not' ? condition.arg : condition).op === 'like')) return 3;
  // Two bounds on a column leave fewer rows than one.
  return conditions.length > 1 ? 1 : 2;
}

/** The conditions on the same columns make one stage. */
export function stagesOf(conditions: Expression[]): Expression[] {
  const byColumns = new Map<string, Expression[]>();
  for (const condition of conditions) {
    const columns = [...new Set(columnsOf(condition))].sort().join();
    const stage = byColumns.get(columns) ?? [];
    stage.push(condition);
    byColumns.set(columns, stage);
  }
  return [...byColumns.values()].sort((a, b) => rankOf(a) - rankOf(b)).map(allOf);
}

const MOST_COMPARED_VALUES = 1000;

/** The spelling of a float says less than its type does, and a very long list is not worth comparing. */
const isComparable = (expression: Expression): boolean =>
  !expression.type.startsWith('float') &&
  (expression.op !== 'in' || expression.values.length <= MOST_COMPARED_VALUES) &&
  operandsOf(expression).every(isComparable);

/** A constant that no slot can hold may put a row in doubt, though all of that row's values are valid. */
const constantsFitSlots = (expression: Expression): boolean =>
  expression.op === 'constant'
    ? parseConstant(expression.value ?? '', valueTypeNamed(expression.type), false) !== undefined
    : operandsOf(expression).every(constantsFitSlots);

const spelling = (condition: Expression): string =>
  JSON.stringify(condition, ['op', 'column', 'value', 'values', 'pattern', 'left', 'right', 'arg', 'args']);

/** Sorts the parts of an exact condition into those that the filter has tested already, and the rest. */
export function splitWhere(
  where: Expression | undefined,
  filter: Expression[],
): { tested: Expression[]; rest: Expression[] } {
  const parts = conjunctsOf(where);
  // A stage lets a row in doubt through untested. That is safe only if the doubt shows in the states of its values.
  if (parts.length === 0 || !filter.every(constantsFitSlots)) return { tested: [], rest: parts };
  const known = new Set(filter.filter(isComparable).map(spelling));
  const tested = new Set(parts.filter((part) => isComparable(part) && known.has(spelling(part))));
  return { tested: [...tested], rest: parts.filter((part) => !tested.has(part)) };
}
