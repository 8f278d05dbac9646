/**
 * Top-N. A heap holds the best rows so far, with the worst of them at its root. They are sent when the read ends, in no
 * order, and PostgreSQL sorts what it gets.
 */
import { MAX_BATCH_ROWS, Operation, State, ValueType } from '../../../src/rows/abi';
import { ALL_ROWS, batch } from '../batch';
import { markDoubtfulResults, markLongTexts, markPlace } from '../doubts';
import { overSelection } from '../expression/columns';
import { flat, test } from '../expression/evaluate';
import { addNode, NO_NODE, Node, setNodeConstant } from '../expression/node';
import { create, List } from '../memory';
import { IS_DOUBT, IS_FALSE, IS_NULL, narrowSelection, unselectAside } from '../selection';
import {
  beginCandidates,
  Candidate,
  compareCandidates,
  compareRow,
  discard,
  hasRoomForKeys,
  holdRows,
  newCandidate,
  resetCandidates,
  SortKey,
  sort,
  writeRowsOf,
} from './candidates';

export namespace ranking {
  export let active = false;
}

/** The heap, which is full when it has `count` rows. */
let best = changetype<List<Candidate>>(0);
let count = 0;
/** If ties are kept: the rows beyond the heap's that equal its root. */
let tied = changetype<List<Candidate>>(0);
let keepsTies = false;
/** The keys cannot fail, so they need not be evaluated for a row that the first one rules out. */
let skipsLaterKeys = false;
/** The first key of the heap's root, as a constant, and whether a row's first key is beyond it. */
let threshold = NO_NODE;
let isBeyond = NO_NODE;

export function beginRanking(wanted: i32, ties: bool, byFirstKey: bool): void {
  ranking.active = true;
  resetCandidates();
  best = create<List<Candidate>>();
  tied = create<List<Candidate>>();
  count = wanted;
  keepsTies = ties;
  skipsLaterKeys = byFirstKey;
}

export function addSortKey(node: Node, descending: bool, nullsFirst: bool): void {
  const key = create<SortKey>();
  key.node = node;
  key.descending = descending;
  key.nullsFirst = nullsFirst;
  sort.keys.push(key);
  if (sort.keys.length > 1) return;
  threshold = addNode(Operation.Constant, node.type, NO_NODE, NO_NODE, NO_NODE);
  isBeyond = addNode(
    Operation.Greater,
    ValueType.Bool,
    descending ? threshold : node,
    descending ? node : threshold,
    NO_NODE,
  );
}

function insert(candidate: Candidate): void {
  let at = best.length;
  best.push(candidate);
  for (; at > 0 && compareCandidates(candidate, best.at((at - 1) >> 1)) > 0; at = (at - 1) >> 1)
    best.set(at, best.at((at - 1) >> 1));
  best.set(at, candidate);
}

function replaceRoot(candidate: Candidate): void {
  const beaten = best.at(0);
  let at = 0;
  for (let child = 1; child < best.length; child = 2 * at + 1) {
    if (child + 1 < best.length && compareCandidates(best.at(child + 1), best.at(child)) > 0) child++;
    if (compareCandidates(best.at(child), candidate) <= 0) break;
    best.set(at, best.at(child));
    at = child;
  }
  best.set(at, candidate);
  if (keepsTies && compareCandidates(beaten, best.at(0)) === 0) tied.push(beaten);
  else {
    discard(beaten);
    while (tied.length > 0) discard(tied.pop());
  }
}

function offer(place: usize): void {
  const order = best.length < count ? -1 : inline.always(compareRow(place, best.at(0)));
  if (order > 0 || (order === 0 && !keepsTies)) return;
  // A row with so many equals is unlikely to be beaten, so it is sent at once.
  if (!hasRoomForKeys() || (order === 0 && tied.length >= max(count, MAX_BATCH_ROWS))) markPlace(place);
  else if (order === 0) tied.push(newCandidate(place));
  else if (best.length < count) insert(newCandidate(place));
  else replaceRoot(newCandidate(place));
}

/** Drops the selected rows whose first key alone rules them out. With `keepsNulls`, a NULL there is in doubt. */
export function applyThreshold(keepsNulls: bool): void {
  if (best.length < count || batch.selected === 0) return;
  const key = sort.keys.at(0);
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
  return sort.keys.at(0).compare(slot, state === State.Valid ? scale + 1 : 0, best.at(0).key(0)) > 0;
}

/** Sets aside the rows whose keys are in doubt, and leaves the keys of the others. */
function evaluateKeys(): void {
  overSelection();
  for (let i = 0; i < sort.keys.length; i++) {
    const values = flat(sort.keys.at(i).node);
    sort.keys.at(i).values = values;
    markDoubtfulResults(values, ALL_ROWS, batch.selected);
    markLongTexts(values, ALL_ROWS, batch.selected);
  }
  if (unselectAside()) evaluateKeys();
}

function lastSortsBeforeFirst(rows: usize): bool {
  if (!hasRoomForKeys()) return false;
  const first = newCandidate(0);
  const order = compareRow(rows - 1, first);
  discard(first);
  return order < 0;
}

/** Takes the selected rows. Those that must be sent now are set aside. */
export function rankSelected(): void {
  if (!skipsLaterKeys) evaluateKeys();
  applyThreshold(false);
  evaluateKeys();
  const rows = usize(batch.selected);
  if (rows === 0) return;
  beginCandidates();
  // Rows are often sorted already. Starting at the better end, few of them enter the heap.
  const backwards = lastSortsBeforeFirst(rows);
  for (let i: usize = 0; i < rows; i++) offer(backwards ? rows - 1 - i : i);
  holdRows();
  batch.selected = 0;
}

/** After the last batch: fills the output with the best rows. Returns whether those were the last. */
export function writeBestRows(): bool {
  return writeRowsOf(best) && writeRowsOf(tied);
}
