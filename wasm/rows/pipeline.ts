/** The way of a batch through the operators: delete, filter, aggregate or top-N, and encode. */
import { MAX_BATCH_ROWS, ValueType } from '../../src/rows/abi';
import { accumulate, aggregateSelected, aggregation, prepareAggregates, resetAggregation } from './aggregate';
import { ALL_ROWS, addVector, batch, closeBatch, lineOf, newVector, resetBatch, vectorOf } from './batch';
import { dropDeleted, setDeleted } from './deletes';
import { markDoubtfulColumns, markPlace, markUnchecked } from './doubts';
import { encoder, encodeSelected, resetEncoder } from './encode';
import { overSelection } from './expression/columns';
import { resetEntryResults } from './expression/entries';
import { test } from './expression/evaluate';
import { isPresent, NO_NODE, Node } from './expression/node';
import { create, List, usage } from './memory';
import { output, resetOutput } from './output';
import {
  aside,
  IS_DOUBT,
  IS_TRUE,
  keepRows,
  narrowSelection,
  resetAside,
  rowAt,
  selectAside,
  unselectAside,
} from './selection';
import { applyThreshold, ranking, rankSelected } from './top';
import { Vector } from './vector';

/** A stage is a condition of the filter, or NO_NODE for the threshold of a top-N. */
let stages = changetype<List<Node>>(0);
let thresholdKeepsNulls = false;
/** The exact condition of an aggregate or a top-N. */
let where = NO_NODE;
/** A row that PostgreSQL may find invalid is sent whatever the filter says. */
let checksAll = false;
/** The host is to be told when the operators use more memory than this. */
let allowedBytes: f64 = 0;
let spareVectors = changetype<List<Vector>>(0);

/** In the batch at hand: the stages that have run, and the selected rows that have been written. */
let stagesRun = 0;
let written = 0;

/** The module must have reset its heap. */
export function resetOperators(capacity: i32, capture: bool, checkAll: bool): void {
  usage.bytes = 0;
  resetOutput();
  resetBatch(capacity, capture);
  resetEncoder();
  resetAside();
  resetAggregation();
  resetEntryResults();
  setDeleted(0, 0, 0);
  ranking.active = false;
  stages = create<List<Node>>();
  spareVectors = create<List<Vector>>();
  where = NO_NODE;
  checksAll = checkAll;
}

export function bindColumnVector(type: ValueType, sent: bool, transcoded: bool): void {
  addVector(type, sent, transcoded);
  if (sent) encoder.vectors.push(vectorOf(batch.vectors.length - 1));
}

export function addFilterStage(condition: Node): void {
  stages.push(condition);
}

export function addThresholdStage(keepsNulls: bool): void {
  stages.push(NO_NODE);
  thresholdKeepsNulls = keepsNulls;
}

export function setWhere(condition: Node): void {
  where = condition;
}

export function setDoubtfulStates(column: i32, states: i32): void {
  vectorOf(column).doubtfulStates = states;
}

/** Selects the batch's rows, less the deleted ones. `firstPosition` counts the file's rows before it. Returns how many. */
export function openBatch(rows: i32, firstLine: u32, firstPosition: f64): i32 {
  batch.rows = batch.selected = rows;
  batch.firstLine = firstLine;
  memory.copy(batch.selection, ALL_ROWS, usize(rows) << 1);
  dropDeleted(firstPosition);
  stagesRun = written = 0;
  return batch.selected;
}

/** Leaves out the rows from `rows` on, which may be offered again in the next batch. Returns how many are selected. */
export function shortenBatch(rows: i32): i32 {
  batch.rows = rows;
  while (batch.selected > 0 && i32(rowAt(batch.selection, batch.selected - 1)) >= rows) batch.selected--;
  return batch.selected;
}

/** Runs the next stage of the filter, and returns how many rows are still selected. */
export function runStage(): i32 {
  if (stagesRun === stages.length || batch.selected === 0) return batch.selected;
  const condition = stages.at(stagesRun++);
  if (isPresent(condition)) {
    overSelection();
    narrowSelection(test(condition), IS_TRUE | IS_DOUBT);
  } else applyThreshold(thresholdKeepsNulls);
  return batch.selected;
}

const DOUBTFUL_PLACES = memory.data(2 * MAX_BATCH_ROWS + 32, 16);

/** Leaves the rows that certainly pass `where`, and sets aside those that might. */
function keepCertain(): void {
  markDoubtfulColumns();
  unselectAside();
  if (!isPresent(where) || batch.selected === 0) return;
  overSelection();
  const truths = test(where);
  const doubtful = keepRows(DOUBTFUL_PLACES, ALL_ROWS, batch.selected, truths, IS_DOUBT);
  for (let i = 0; i < doubtful; i++) markPlace(rowAt(DOUBTFUL_PLACES, i));
  narrowSelection(truths, IS_TRUE);
}

/**
 * Runs the stages that are left, and then aggregates, ranks or encodes the rows. If it returns true,
 * the host must drain the operators before the batch or its bytes are touched again.
 */
export function consumeBatch(): bool {
  if (checksAll || batch.hasInvalid) {
    markUnchecked();
    unselectAside();
  }
  while (stagesRun < stages.length && batch.selected > 0) runStage();
  if (aggregation.active || ranking.active) keepCertain();
  if (batch.selected > 0 && aggregation.active) aggregateSelected();
  else if (batch.selected > 0 && ranking.active) rankSelected();
  selectAside();
  return !writePending(true) || output.at >= output.full || aggregation.due || usage.bytes > allowedBytes;
}

/** Goes on with the rows that have yet to be written. Returns whether that was all. */
export function writePending(mayPause: bool): bool {
  if (batch.rows === 0) return true;
  written = encodeSelected(written, mayPause);
  if (written < batch.selected) return false;
  closeBatch();
  return true;
}

/** Exchanges the producer's vectors for a spare set, or back, so that rows made of statistics leave its dictionaries alone. */
export function swapVectors(): void {
  const vectors = batch.vectors;
  while (spareVectors.length < vectors.length) spareVectors.push(newVector(vectors.at(spareVectors.length).type));
  batch.vectors = spareVectors;
  spareVectors = vectors;
}

/** Aggregates the first two rows of the vectors if both certainly pass the condition, and else neither. */
export function aggregateBothRows(condition: Node): bool {
  if (!aggregation.active || aggregation.due) return false;
  batch.rows = batch.selected = 2;
  memory.copy(batch.selection, ALL_ROWS, 4);
  overSelection();
  if (isPresent(condition)) narrowSelection(test(condition), IS_TRUE);
  if (batch.selected === 2) prepareAggregates();
  const certain = batch.selected === 2 && !aside.any;
  if (certain) accumulate();
  resetAside();
  closeBatch();
  return certain;
}

/** The line of the row that is to be written next. */
export function pendingLine(): f64 {
  return f64(lineOf(rowAt(batch.selection, written)));
}

export function wantedRowBytes(): f64 {
  return encoder.wantedRowBytes;
}

export function allowRowBytes(bytes: f64): void {
  encoder.allowedRowBytes = bytes;
}

export function usedBytes(): f64 {
  return usage.bytes;
}

export function allowBytes(bytes: f64): void {
  allowedBytes = bytes;
}
