/** Which rows an expression is being evaluated for, and a column's values in them. */
import { State, VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { ALL_ROWS, batch, vectorOf } from '../batch';
import { gather32 } from '../gather';
import { reserve } from '../memory';
import { Vector } from '../vector';
import { Node } from './node';
import { DOUBTFUL, gather } from './results';

const NO_ENTRY = -1;

export namespace scope {
  /** Tells this evaluation's results from earlier ones. */
  export let id: u32 = 0;
  export let rows = 0;
  /** The rows are a dictionary's entries, from this one on. With NO_ENTRY they are the selected rows of the batch. */
  export let firstEntry = NO_ENTRY;
}

let lastId: u32 = 0;

/** To be called whenever the selection has changed. Earlier results are then forgotten. */
export function overSelection(): void {
  scope.id = ++lastId;
  scope.rows = batch.selected;
  scope.firstEntry = NO_ENTRY;
}

export function overEntries(first: i32, count: i32): void {
  scope.id = ++lastId;
  scope.rows = count;
  scope.firstEntry = first;
}

/** Goes on with an evaluation over the selection, after one over entries. */
export function resumeSelection(id: u32): void {
  overSelection();
  scope.id = id;
}

/** The codes of a dictionary vector's selected rows, with no gaps. */
export function selectedCodes(node: Node, column: Vector): usize {
  if (batch.selected === batch.rows) return column.codes;
  if (node.codes === 0) node.codes = reserve(4 * usize(batch.capacity));
  gather32<u16>(node.codes, column.codes, batch.selection, batch.selected);
  return node.codes;
}

/** Uses the slots where they lie, unless they have gaps or need tidying. */
function loadFlat(result: Vector, source: Vector, isWhole: bool): void {
  if (isWhole && source.unusual === 0 && (source.type !== ValueType.Numeric || source.scale !== VARYING_SCALE))
    result.alias(source);
  else gather<u16>(result, source, isWhole ? ALL_ROWS : batch.selection, scope.rows);
}

export function loadColumn(node: Node): void {
  const column = vectorOf(node.parameter);
  const result = node.result;
  if (scope.firstEntry !== NO_ENTRY) {
    const first = usize(scope.firstEntry);
    const entries = node.flat;
    entries.alias(column);
    entries.codes = 0;
    entries.values += first << 3;
    entries.states += first;
    entries.scales += first;
    entries.unusual = column.states === 0 ? 0 : State.Null | DOUBTFUL;
    loadFlat(result, entries, true);
  } else if (column.codes === 0) {
    loadFlat(result, column, batch.selected === batch.rows);
  } else {
    result.alias(column);
    result.codes = selectedCodes(node, column);
  }
  if (result.type !== ValueType.Numeric) result.scale = 0;
}
