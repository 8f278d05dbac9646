/**
 * Evaluates expressions a vector at a time, for the rows in `scope`. No operation traps: where PostgreSQL
 * would raise an error, or a result does not fit, the row is in doubt. src/rows/query.ts has the rules.
 */
import { Operation, ValueType } from '../../../src/rows/abi';
import { batch, vectorOf } from '../batch';
import { gather8 } from '../gather';
import { reserve } from '../memory';
import { isFloat } from '../scalars';
import { Vector } from '../vector';
import { computeExact, computeFloats, requireWithin, toFloats } from './arithmetic';
import { applyToDays, floorDivide, shiftByZone } from './calendar';
import { loadColumn, overEntries, resumeSelection, scope, selectedCodes } from './columns';
import { compare } from './compare';
import { EntryResults, entryResultsOf } from './entries';
import { testLike } from './like';
import { booleansOfTruths, choose, combine, negate, testNull, truthsOfBooleans } from './logic';
import { Node } from './node';
import { fillConstant, gather } from './results';
import { testIn } from './sets';

/** Its results are found as truths, and made into booleans only if need be. */
function isCondition(node: Node): bool {
  return node.operation >= Operation.Equal || (node.operation === Operation.PerEntry && node.type === ValueType.Bool);
}

/** For PerEntry: the results for all entries of its column's dictionary, or null if it is better evaluated by rows. */
function evaluateEntries(node: Node): EntryResults | null {
  const column = vectorOf(node.parameter);
  if (column.codes === 0) return null;
  const entries = entryResultsOf(node);
  if (!entries.prepare(column, scope.rows, isCondition(node))) return null;
  const id = scope.id;
  while (entries.done < column.entries) {
    const count = min(column.entries - entries.done, batch.capacity);
    overEntries(entries.done, count);
    if (isCondition(node)) entries.addTruths(test(node.second), count);
    else entries.addValues(column, flat(node.second), count);
  }
  resumeSelection(id);
  return entries;
}

function computePerEntry(node: Node): void {
  const entries = evaluateEntries(node);
  node.result.alias(entries ? entries.results : evaluate(node.first));
  if (!entries) return;
  const column = vectorOf(node.parameter);
  node.result.codes = selectedCodes(node, column);
  node.result.unusual = column.unusual === 0 ? entries.statesOfValid : entries.statesOfAll;
}

function compute(node: Node): void {
  const result = node.result;
  const rows = scope.rows;
  const operation = node.operation;
  if (isCondition(node)) booleansOfTruths(result, test(node), rows);
  else if (operation === Operation.Column) loadColumn(node);
  else if (operation === Operation.Constant) fillConstant(result, node.low, node.parameter, node.state);
  else if (operation === Operation.PerEntry) computePerEntry(node);
  else if (operation === Operation.Within) requireWithin(result, flat(node.first), node.low, node.high, rows);
  else if (operation === Operation.ToFloat) toFloats(result, flat(node.first), rows);
  else if (operation === Operation.FloorDivide) floorDivide(result, flat(node.first), node.low, rows);
  else if (operation === Operation.OfDay) applyToDays(node, flat(node.first), rows);
  else if (operation === Operation.Shift) shiftByZone(node, flat(node.first), rows);
  else if (operation === Operation.Choose) choose(result, test(node.first), flat(node.second), flat(node.third), rows);
  else if (isFloat(node.type)) computeFloats(result, operation, flat(node.first), flat(node.second), rows);
  else computeExact(result, operation, flat(node.first), flat(node.second), node.rescaled, rows);
}

/** The result may be a dictionary vector, whose codes have no gaps. It lasts until the scope changes. */
export function evaluate(node: Node): Vector {
  if (node.resultOf !== scope.id) {
    compute(node);
    node.resultOf = scope.id;
  }
  return node.result;
}

/** The same, as results.ts describes it. */
export function flat(node: Node): Vector {
  const result = evaluate(node);
  if (result.codes === 0) return result;
  if (node.flatOf !== scope.id) {
    gather<u32>(node.flat, result, result.codes, scope.rows);
    node.flatOf = scope.id;
  }
  return node.flat;
}

function testPerEntry(truths: usize, node: Node): void {
  const entries = evaluateEntries(node);
  if (entries) gather8<u32>(truths, entries.truths, selectedCodes(node, vectorOf(node.parameter)), scope.rows);
  else memory.copy(truths, test(node.first), scope.rows);
}

function computeTruths(truths: usize, node: Node): void {
  const rows = scope.rows;
  const operation = node.operation;
  if (!isCondition(node)) truthsOfBooleans(truths, flat(node), rows);
  else if (operation === Operation.PerEntry) testPerEntry(truths, node);
  else if (operation === Operation.Not) negate(truths, test(node.first), rows);
  else if (operation === Operation.IsNull) testNull(truths, flat(node.first), rows);
  else if (operation === Operation.In) testIn(truths, node, flat(node.first), rows);
  else if (operation === Operation.Like) testLike(truths, node, flat(node.first), rows);
  else if (operation >= Operation.And) combine(truths, operation, test(node.first), test(node.second), rows);
  else compare(truths, operation === Operation.Equal, flat(node.first), flat(node.second), node.rescaled, rows);
}

/** The address of a Truth for each row. It lasts until the scope changes. */
export function test(node: Node): usize {
  if (node.truths === 0) node.truths = reserve(batch.capacity);
  if (node.truthsOf !== scope.id) {
    computeTruths(node.truths, node);
    node.truthsOf = scope.id;
  }
  return node.truths;
}
