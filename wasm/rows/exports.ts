/** What src/rows/operators.ts calls. A module that links the operators exports all of it. */
import { State } from '../../src/rows/abi';
import { batch, vectorOf } from './batch';

export { batchBytes, lastingBytes, markInvalid, setSource } from './batch';
export { setConstantFields } from './encode';
export { outputLength, outputStart, takeOutput } from './output';
export {
  allowRowBytes,
  bindColumnVector,
  consumeBatch,
  openBatch,
  resetOperators,
  runStage,
  shortenBatch,
  wantedRowBytes,
  writePending,
} from './pipeline';

export function selectionStart(): usize {
  return batch.selection;
}

export function clearVector(column: i32): void {
  vectorOf(column).useOwnArrays();
}

export function setSlot(column: i32, row: i32, bits: i64, scale: i32): void {
  vectorOf(column).setDecimal(row, bits, scale);
}

export function setSlotBytes(column: i32, row: i32, at: usize, length: usize, state: State): void {
  vectorOf(column).setBytes(row, at, length, state);
}
