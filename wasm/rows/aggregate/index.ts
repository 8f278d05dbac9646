/** Partial aggregation. The groups are sent when the read ends, or sooner if they reach a limit. */
import { AggregateFunction } from '../../../src/rows/abi';
import { ALL_ROWS, batch } from '../batch';
import { markDoubtfulResults, markLongTexts } from '../doubts';
import { overSelection } from '../expression/columns';
import { evaluate, flat } from '../expression/evaluate';
import { Node } from '../expression/node';
import { create, List } from '../memory';
import { output } from '../output';
import { unselectAside } from '../selection';
import { addToCount, Call, countRows, newCall } from './calls';
import { addDomain, forgetRecords, groupDirectly, resetDirect } from './direct';
import { addKeyField, clearGroups, GROUP_OF_ROW, groupByHash, groupOf, groups, makeRoom, resetGroups } from './groups';
import { writePartialRow } from './partials';
import { MAX_ROWS_IN_SUMS } from './sums';

/** Groups that reach their limit with fewer rows each than this are not worth finding. */
const LEAST_ROWS_PER_GROUP: f64 = 1.1;

export namespace aggregation {
  export let active = false;
  /** The groups are to be sent before any more rows are added. */
  export let due = false;
}

let keys = changetype<List<Node>>(0);
let calls = changetype<List<Call>>(0);
let counts = false;
let maxGroups = 0;
let maxBytes: usize = 0;
/** Since the groups were last sent. */
let rowsAdded: f64 = 0;
let groupsWritten = 0;

export function resetAggregation(): void {
  aggregation.active = aggregation.due = false;
}

export function beginAggregation(groupLimit: i32, byteLimit: usize): void {
  aggregation.active = true;
  keys = create<List<Node>>();
  calls = create<List<Call>>();
  counts = false;
  maxGroups = groupLimit;
  maxBytes = byteLimit;
  rowsAdded = 0;
  groupsWritten = 0;
  resetGroups();
  resetDirect();
}

/** All keys come before the first call. */
export function addGroupKey(key: Node): void {
  keys.push(key);
  addKeyField();
  addDomain();
}

export function addAggregateCall(name: AggregateFunction, argument: Node, filter: Node): void {
  calls.push(newCall(name, argument, filter));
  if (name === AggregateFunction.Count) counts = true;
}

/** Evaluates the keys and the arguments for the selected rows, and marks the rows that are in doubt. */
export function prepareAggregates(): void {
  overSelection();
  for (let i = 0; i < keys.length; i++) {
    const key = evaluate(keys.at(i));
    markDoubtfulResults(key, ALL_ROWS, batch.selected);
    markLongTexts(key, ALL_ROWS, batch.selected);
  }
  for (let i = 0; i < calls.length; i++) calls.at(i).prepare();
}

/** Fills GROUP_OF_ROW. If all rows are known to be of one group, it returns that group's record, and else 0. */
function findGroups(rows: i32): usize {
  let isOne = true;
  for (let i = 0; i < keys.length; i++) {
    const key = evaluate(keys.at(i));
    groups.keys.set(i, key);
    if (!key.constant) isOne = false;
  }
  makeRoom(isOne ? 1 : rows);
  if (isOne) {
    const only = groupOf(0);
    for (let i: usize = 0; i < usize(rows) << 2; i += 16) v128.store(GROUP_OF_ROW + i, i32x4.splat(i32(only)));
    return only;
  }
  if (groupDirectly(rows)) return 0;
  for (let i = 0; i < keys.length; i++) groups.keys.set(i, flat(keys.at(i)));
  groupByHash(rows);
  return 0;
}

/** Adds the selected rows, which have been prepared and are not in doubt. */
export function accumulate(): void {
  const rows = batch.selected;
  const only = findGroups(rows);
  if (only !== 0) addToCount(only, rows);
  else if (counts) countRows(0, rows);
  for (let i = 0; i < calls.length; i++) calls.at(i).accumulate(only);
  rowsAdded += f64(rows);

  const isFull = groups.records.length >= maxGroups || groups.arena.used >= maxBytes;
  aggregation.due = isFull || rowsAdded >= MAX_ROWS_IN_SUMS;
  if (isFull && rowsAdded < LEAST_ROWS_PER_GROUP * f64(groups.records.length)) aggregation.active = false;
}

/** Takes the selected rows, except those in doubt, which are set aside. */
export function aggregateSelected(): void {
  do prepareAggregates();
  while (unselectAside() && batch.selected > 0);
  if (batch.selected > 0) accumulate();
  batch.selected = 0;
}

/** After `accumulate`: counts so many more rows in the first row's group. */
export function addUnreadRows(rows: f64): void {
  addToCount(load<usize>(GROUP_OF_ROW), i64(rows));
  rowsAdded += rows;
}

/** And leaves so many of them out of one count. */
export function addUnreadNulls(call: i32, nulls: f64): void {
  addToCount(load<usize>(GROUP_OF_ROW) + calls.at(call).offset, i64(nulls));
}

/** After the last batch, any group is due. */
export function partialsAreDue(atEnd: bool): bool {
  return aggregation.due || (atEnd && aggregation.active && groups.records.length > 0);
}

/** Fills the output, which must be empty, with partial rows. Returns whether those were the last. */
export function writePartials(): bool {
  const records = groups.records;
  for (let i = 0; i < calls.length; i++) calls.at(i).plain.end(calls.at(i).offset);
  while (groupsWritten < records.length && output.at < output.full)
    writePartialRow(records.at(groupsWritten++), keys, calls);
  if (groupsWritten < records.length) return false;
  clearGroups();
  forgetRecords();
  for (let i = 0; i < calls.length; i++) calls.at(i).plain.begin();
  aggregation.due = false;
  groupsWritten = 0;
  rowsAdded = 0;
  return true;
}
