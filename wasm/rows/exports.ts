/** What src/rows/operators.ts calls. A module that links the operators exports all of it. */
import { State } from '../../src/rows/abi';
import { batch, vectorOf } from './batch';
import { addressIn, lengthIn } from './vector';

export {
  addAggregateCall,
  addGroupKey,
  addUnreadNulls,
  addUnreadRows,
  beginAggregation,
  partialsAreDue,
  writePartials,
} from './aggregate';
export { batchBytes, lastingBytes, markInvalid, setSource } from './batch';
export { setDeleted } from './deletes';
export { setConstantFields } from './encode';
export { addNode, setNodeBounds, setNodeConstant, setNodeList, setNodeParameter } from './expression/node';
export { outputLength, outputStart, takeOutput } from './output';
export * from './pipeline';
export { addSortKey, beginRanking, isBeyondThreshold, writeBestRows } from './top';

export function selectionStart(): usize {
  return batch.selection;
}

export function clearVector(column: i32): void {
  vectorOf(column).useOwnArrays();
}

export function setSlot(column: i32, row: i32, bits: i64, scale: i32, state: State): void {
  const vector = vectorOf(column);
  vector.setDecimal(row, bits, scale);
  if (state !== State.Valid) vector.setBytes(row, addressIn(bits), lengthIn(bits), state);
}

export function setSlotBytes(column: i32, row: i32, at: usize, length: usize): void {
  vectorOf(column).setBytes(row, at, length, State.Valid);
}
