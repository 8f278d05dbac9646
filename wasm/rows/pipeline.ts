/** The way of a batch through the operators: delete, filter, aggregate or top-N, and encode. */
import { ValueType } from '../../src/rows/abi';
import { ALL_ROWS, addVector, batch, closeBatch, resetBatch, vectorOf } from './batch';
import { encoder, encodeSelected, resetEncoder } from './encode';
import { usage } from './memory';
import { output, resetOutput } from './output';

/** So many of the selected rows have been written. */
let written = 0;

/** The module must have reset its heap. */
export function resetOperators(capacity: i32, capture: bool): void {
  usage.bytes = 0;
  resetOutput();
  resetBatch(capacity, capture);
  resetEncoder();
  written = 0;
}

export function bindColumnVector(type: ValueType, sent: bool, transcoded: bool): void {
  addVector(type, sent, transcoded);
  if (sent) encoder.vectors.push(vectorOf(batch.vectors.length - 1));
}

/** Selects the batch's rows, less the deleted ones. `firstPosition` counts the file's rows before it. Returns how many. */
export function openBatch(rows: i32, firstLine: u32, _firstPosition: f64): i32 {
  batch.rows = batch.selected = rows;
  batch.firstLine = firstLine;
  memory.copy(batch.selection, ALL_ROWS, usize(rows) << 1);
  written = 0;
  return batch.selected;
}

/** Leaves out the rows from `rows` on, which may be offered again in the next batch. Returns how many are selected. */
export function shortenBatch(rows: i32): i32 {
  batch.rows = rows;
  while (batch.selected > 0 && i32(load<u16>(batch.selection + (usize(batch.selected - 1) << 1))) >= rows)
    batch.selected--;
  return batch.selected;
}

/** Runs the next stage of the filter, and returns how many rows are still selected. */
export function runStage(): i32 {
  return batch.selected;
}

/**
 * Runs the stages that are left, and then aggregates, ranks or encodes the rows. If it returns true,
 * the host must drain the operators before the batch or its bytes are touched again.
 */
export function consumeBatch(): bool {
  return !writePending(true) || output.at >= output.full;
}

/** Goes on with the rows that have yet to be written. Returns whether that was all. */
export function writePending(mayPause: bool): bool {
  if (batch.rows === 0) return true;
  written = encodeSelected(written, mayPause);
  if (written < batch.selected) return false;
  closeBatch();
  return true;
}

export function wantedRowBytes(): f64 {
  return encoder.wantedRowBytes;
}

export function allowRowBytes(bytes: f64): void {
  encoder.allowedRowBytes = bytes;
}
