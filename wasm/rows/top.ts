/**
 * Top-N. A heap holds the sort keys of the best rows so far, with the worst of them at its root. It holds no rows:
 * those that are in the heap at their batch's end are sent then, and PostgreSQL sorts what it gets. So some rows
 * are sent that later ones beat, but never more than `count` for a batch, apart from ties.
 */
import { Operation, State, ValueType } from '../../src/rows/abi';
import { ALL_ROWS, batch } from './batch';
import { markDoubtfulResults, markLongTexts } from './doubts';
import { overSelection } from './expression/columns';
import { flat, test } from './expression/evaluate';
import { addNode, NO_NODE, Node, setNodeConstant } from './expression/node';
import { KeptValue } from './kept';
import { Arena, create, List } from './memory';
import { compareValues, isBytes } from './scalars';
import {
  IS_DOUBT,
  IS_FALSE,
  IS_NULL,
  markAside,
  narrowSelection,
  rowAt,
  unmarkAside,
  unselectAside,
} from './selection';
import { Vector } from './vector';

/** A heap whose texts have taken this much takes no more rows. Its root still rules rows out. */
const MAX_HEAP_BYTES: usize = 16 * 1024 * 1024;

@unmanaged
class SortKey {
  node: Node;
  descending: bool;
  nullsFirst: bool;
  /** For the selected rows of the batch at hand. */
  values: Vector;
}

/** A KeptValue for each key follows it. */
@unmanaged
class Entry {
  /** Which batch its row came from, and its number there. */
  batch: u32;
  row: usize;

  @inline key(index: i32): KeptValue {
    return changetype<KeptValue>(changetype<usize>(this) + offsetof<Entry>() + usize(index) * offsetof<KeptValue>());
  }
}

export namespace ranking {
  export let active = false;
}

let keys = changetype<List<SortKey>>(0);
let best = changetype<List<Entry>>(0);
let arena = changetype<Arena>(0);
let count = 0;
let keepsTies = false;
/** The keys cannot fail, so they need not be evaluated for a row that the first one rules out. */
let skipsLaterKeys = false;
let batchNumber: u32 = 0;
/** The first key of the heap's root, as a constant, and whether a row's first key is beyond it. */
let threshold = NO_NODE;
let isBeyond = NO_NODE;
/** An entry that is not in the heap, for the next row to be added. */
let spare = changetype<Entry>(0);

export function beginRanking(wanted: i32, ties: bool, byFirstKey: bool): void {
  ranking.active = true;
  keys = create<List<SortKey>>();
  best = create<List<Entry>>();
  arena = create<Arena>();
  count = wanted;
  keepsTies = ties;
  skipsLaterKeys = byFirstKey;
  spare = changetype<Entry>(0);
}

export function addSortKey(node: Node, descending: bool, nullsFirst: bool): void {
  const key = create<SortKey>();
  key.node = node;
  key.descending = descending;
  key.nullsFirst = nullsFirst;
  keys.push(key);
  if (keys.length > 1) return;
  threshold = addNode(Operation.Constant, node.type, NO_NODE, NO_NODE, NO_NODE);
  isBeyond = addNode(
    Operation.Greater,
    ValueType.Bool,
    descending ? threshold : node,
    descending ? node : threshold,
    NO_NODE,
  );
}

/** Positive if the value sorts after the kept one. A tag is one more than the scale, or 0 for NULL. */
function compareKey(key: SortKey, slot: i64, tag: i32, kept: KeptValue): i32 {
  if (tag === 0 || kept.tag === 0) {
    const order = i32(tag === 0) - i32(kept.tag === 0);
    return key.nullsFirst ? -order : order;
  }
  const order = compareValues(key.node.type, slot, tag - 1, kept.slot, kept.scale);
  return key.descending ? -order : order;
}

function compareEntries(a: Entry, b: Entry): i32 {
  let order = 0;
  for (let i = 0; order === 0 && i < keys.length; i++)
    order = compareKey(keys.at(i), a.key(i).slot, a.key(i).tag, b.key(i));
  return order;
}

function tagAt(values: Vector, place: usize): i32 {
  return values.stateAt(place) === State.Valid ? values.scaleAt(place) + 1 : 0;
}

function compareRow(place: usize, entry: Entry): i32 {
  let order = 0;
  for (let i = 0; order === 0 && i < keys.length; i++) {
    const key = keys.at(i);
    order = compareKey(key, key.values.slotAt(place), tagAt(key.values, place), entry.key(i));
  }
  return order;
}

/** Fills the spare entry with a row's keys. */
function entryOf(place: usize): Entry {
  if (changetype<usize>(spare) === 0) {
    const bytes = offsetof<Entry>() + usize(keys.length) * offsetof<KeptValue>();
    spare = changetype<Entry>(arena.allocate(bytes));
    memory.fill(changetype<usize>(spare), 0, bytes);
  }
  spare.batch = batchNumber;
  spare.row = rowAt(batch.selection, i32(place));
  for (let i = 0; i < keys.length; i++) {
    const values = keys.at(i).values;
    const kept = spare.key(i);
    if (isBytes(values.type)) kept.keepBytes(values.slotAt(place), arena);
    else kept.slot = values.slotAt(place);
    kept.tag = tagAt(values, place);
  }
  return spare;
}

function insert(entry: Entry): void {
  let at = best.length;
  best.push(entry);
  for (; at > 0 && compareEntries(entry, best.at((at - 1) >> 1)) > 0; at = (at - 1) >> 1)
    best.set(at, best.at((at - 1) >> 1));
  best.set(at, entry);
  spare = changetype<Entry>(0);
}

function replaceRoot(entry: Entry): void {
  const beaten = best.at(0);
  let at = 0;
  for (let child = 1; child < best.length; child = 2 * at + 1) {
    if (child + 1 < best.length && compareEntries(best.at(child + 1), best.at(child)) > 0) child++;
    if (compareEntries(best.at(child), entry) <= 0) break;
    best.set(at, best.at(child));
    at = child;
  }
  best.set(at, entry);
  if (beaten.batch === batchNumber && !(keepsTies && compareEntries(beaten, best.at(0)) === 0)) unmarkAside(beaten.row);
  spare = beaten;
}

function offer(place: usize): void {
  const order = best.length < count ? -1 : inline.always(compareRow(place, best.at(0)));
  if (order > 0 || (order === 0 && !keepsTies)) return;
  markAside(rowAt(batch.selection, i32(place)));
  if (order === 0 || arena.used > MAX_HEAP_BYTES) return;
  if (best.length < count) insert(entryOf(place));
  else replaceRoot(entryOf(place));
}

/** Drops the selected rows whose first key alone rules them out. With `keepsNulls`, a NULL there is in doubt. */
export function applyThreshold(keepsNulls: bool): void {
  if (best.length < count || batch.selected === 0) return;
  const key = keys.at(0);
  const worst = best.at(0).key(0);
  if (worst.tag === 0 && !key.nullsFirst) return;
  setNodeConstant(threshold, worst.slot, max(worst.scale, 0), State.Valid);
  overSelection();
  const nulls = key.nullsFirst || keepsNulls ? IS_NULL : 0;
  // After a NULL that comes first, every value is beyond the threshold.
  narrowSelection(test(isBeyond), (worst.tag === 0 ? 0 : IS_FALSE) | nulls | IS_DOUBT);
}

/** Whether a row with this first key would be dropped. */
export function isBeyondThreshold(slot: i64, scale: i32, state: State): bool {
  if (!ranking.active || best.length < count) return false;
  return compareKey(keys.at(0), slot, state === State.Valid ? scale + 1 : 0, best.at(0).key(0)) > 0;
}

/** Sets aside the rows whose keys are in doubt, and leaves the keys of the others. */
function evaluateKeys(): void {
  overSelection();
  for (let i = 0; i < keys.length; i++) {
    const values = flat(keys.at(i).node);
    keys.at(i).values = values;
    markDoubtfulResults(values, ALL_ROWS, batch.selected);
    markLongTexts(values, ALL_ROWS, batch.selected);
  }
  if (unselectAside()) evaluateKeys();
}

/** Sets aside the selected rows that are to be sent, and drops the others. */
export function rankSelected(): void {
  if (!skipsLaterKeys) evaluateKeys();
  applyThreshold(false);
  evaluateKeys();
  const rows = usize(batch.selected);
  if (rows === 0) return;
  batchNumber++;
  // Rows are often sorted already. Starting at the better end, few of them enter the heap.
  const backwards = arena.used <= MAX_HEAP_BYTES && compareRow(rows - 1, entryOf(0)) < 0;
  for (let i: usize = 0; i < rows; i++) offer(backwards ? rows - 1 - i : i);
  batch.selected = 0;
}
