/** Fills vectors for the columns that are not decoded here. */
import { State } from '../../src/rows/abi';
import { batch, vectorOf } from '../rows/batch';
import { reserve, reserveZeros } from '../rows/memory';

/** For a column that the file lacks. It holds for every batch. */
export function fillWithNull(index: i32): void {
  const vector = vectorOf(index);
  vector.values = reserveZeros(8);
  vector.states = reserve(1);
  store<u8>(vector.states, State.Null);
  vector.codes = reserveZeros(4 * usize(batch.capacity));
  vector.unusual = State.Null;
  vector.beginDictionary(1);
}

export function setText(index: i32, row: i32, at: usize, length: usize, state: State): void {
  vectorOf(index).setBytes(row, at, length, state);
}
