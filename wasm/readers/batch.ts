/**
 * Collects records into a column batch, and hands that to the operators of wasm/rows/.
 *
 * Usually a record only leaves the places of its values here. When the batch ends, they are converted a column at a
 * time: first those that the filter needs, and then the others, for the rows that have passed. A value that is refused
 * ends the read, so the batch is cut off before the first row that has one and that the filter has not ruled out.
 *
 * When invalid rows are kept or every value must be checked, each record is converted at once instead.
 */
import { ColumnFlag, Form, Mode, Syntax } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { State } from '../../src/rows/abi';
import { intArgument } from '../convert/arguments';
import { convertCell, REFUSED, refusal } from '../convert/convert';
import { leaveText } from '../convert/plain';
import { clearScratch, scratch } from '../convert/scratch';
import { batch, setLine, setSource, vectorOf } from '../rows/batch';
import { output } from '../rows/output';
import { consumeBatch, openBatch, runStage } from '../rows/pipeline';
import { AFTER_FILTER, BEFORE_FILTER, Column, columnIn, columns } from './columns';
import { invalidRecord } from './host';
import { blame, progress, record, settings } from './record';
import { allocateTexts, isRefused, loadText, storeTexts } from './unconverted';
import { fillVector, storeParsed } from './vectors';

/** A batch ends early once its decoded values take this much. */
const SCRATCH_BYTES: usize = 1024 * 1024;

export namespace collector {
  export let convertsAtOnce = false;
  export let stages = 0;
  /** The first row of the last batch that had a refused value, or -1; that value's column; and the row's record. */
  export let refusedRow = -1;
  export let refusedColumn = 0;
  export let refusedRecord: f64 = 0;
}

/** Comes after the operators, the columns and the syntax are set up. */
export function prepareBatches(): void {
  collector.stages = intArgument('stages');
  collector.refusedRow = -1;
  // XML's entities can make a value far longer than its text, so its size must be known before the next is read.
  collector.convertsAtOnce =
    settings.capture || settings.checkAll || settings.marksLacking || settings.syntax === Syntax.Xml;
  if (collector.convertsAtOnce) return;
  for (let i = 0; i < columns.sentCount; i++) allocateTexts(columnIn(columns.sent, i), batch.capacity);
}

/** Counts the row whose values have just been stored. */
export function addRow(line: f64): void {
  inline.always(setLine(progress.batchRows, u32(line)));
  if (++progress.batchRows === batch.capacity || scratch.arena.used > SCRATCH_BYTES) progress.paused = true;
}

/** Returns the value's State, or blames the record for it. */
function convertOrBlame(column: Column): i32 {
  const at = column.at;
  const length = column.length;
  if (column.takesAnyText && column.form === Form.Text) return inline.always(leaveText(State.Valid, at, length));
  const state = convertCell(column);
  if (state === REFUSED) blame(refusal.cause, at, length, column.index);
  return state;
}

function convertRecord(row: i32): void {
  const unfilled = settings.marksLacking ? State.Lacking : State.Null;
  for (let i = 0; i < columns.neededCount; i++) {
    const column = inline.always(columnIn(columns.needed, i));
    const state = column.record === record.id ? inline.always(convertOrBlame(column)) : unfilled;
    if (state === REFUSED && !settings.checkAll) return;
    if (state === REFUSED || !(column.flags & ColumnFlag.Send)) continue;
    const index = column.index;
    inline.always(storeParsed(inline.always(vectorOf(index)), row, state));
  }
}

/** Makes the current record the values of the batch's next row. Returns false if one of them is refused. */
export function storeCells(start: usize, end: usize): bool {
  const row = progress.batchRows;
  if (collector.convertsAtOnce) {
    if (settings.capture) setSource(row, start, end - start);
    convertRecord(row);
    return record.cause === Cause.None;
  }
  inline.always(storeTexts(row));
  return true;
}

/** Comes before a batch's first record. */
export function beginBatch(): void {
  progress.paused = false;
  clearScratch();
  if (!collector.convertsAtOnce) return;
  for (let i = 0; i < columns.sentCount; i++) vectorOf(columnIn(columns.sent, i).index).useOwnArrays();
}

/** Drops the first selected row in which the column's value was refused, and all later rows. */
function cutAtRefusal(column: Column): void {
  if (!column.hasRefused) return;
  for (let i = 0; i < batch.selected; i++) {
    const row = i32(load<u16>(batch.selection + (usize(i) << 1)));
    if (isRefused(column, row)) {
      collector.refusedRow = row;
      collector.refusedColumn = column.index;
      batch.selected = i;
    }
  }
}

function convertColumnsOf(stage: i32): void {
  for (let i = 0; i < columns.sentCount; i++) {
    const column = columnIn(columns.sent, i);
    if (column.stage !== stage) continue;
    fillVector(column, vectorOf(column.index));
    // Any row could disprove the spelling of such a column, so the filter does not excuse it.
    if (stage === BEFORE_FILTER) cutAtRefusal(column);
  }
}

/** Ends the batch. If it returns true, the host must drain the operators. Either way it must then call `reportRefusal`. */
export function endBatch(): bool {
  const rows = progress.batchRows;
  if (rows === 0) return settings.mode === Mode.Emit && output.at >= output.full;
  progress.batchRows = 0;
  openBatch(rows, load<u32>(batch.lines), progress.records - rows);
  if (!collector.convertsAtOnce) {
    convertColumnsOf(BEFORE_FILTER);
    for (let stage = 0; stage < collector.stages; stage++) {
      convertColumnsOf(stage);
      runStage();
    }
    convertColumnsOf(AFTER_FILTER);
    for (let i = 0; i < columns.sentCount; i++) cutAtRefusal(columnIn(columns.sent, i));
    collector.refusedRecord = progress.records - rows + collector.refusedRow;
  }
  return consumeBatch();
}

/** If the last batch was cut off, converts the refused value again so that the host can say why. The host then throws. */
export function reportRefusal(): void {
  const row = collector.refusedRow;
  if (row < 0) return;
  collector.refusedRow = -1;
  progress.records = collector.refusedRecord;
  record.cause = Cause.None;
  const column = columnIn(columns.all, collector.refusedColumn);
  loadText(column, row);
  convertOrBlame(column);
  const line = load<u32>(batch.lines + (usize(row) << 2));
  invalidRecord(record.cause, line, 0, 0, record.at, record.length, record.column);
}
