/** The batch at hand: a vector for each column, and the rows that are still selected. */
import { MAX_BATCH_ROWS, ValueType } from '../../src/rows/abi';
import { Arena, create, List, reserve, reserveZeros } from './memory';
import { slotOf, Vector } from './vector';

export namespace batch {
  /** The most rows that it may have. */
  export let capacity = 0;
  export let rows = 0;
  /** One for each of the target's columns. */
  export let vectors = changetype<List<Vector>>(0);

  /** The numbers of the selected rows, ascending, as u16s. */
  export const selection = memory.data(2 * MAX_BATCH_ROWS + 32, 16);
  export let selected = 0;

  /** The line of row 0. The others follow one by one, unless `hasLines` is set. */
  export let firstLine: u32 = 0;
  export let hasLines = false;
  /** A u32 for each row. */
  export const lines = memory.data(4 * MAX_BATCH_ROWS, 16);

  /** Invalid rows are kept: a row's origin has its source text, from a slot for each row. */
  export let capture = false;
  export let sources: usize = 0;
  /** A slot for each row, with why it is invalid, or 0. */
  export let causes: usize = 0;
  export let hasInvalid = false;

  export let arena = changetype<Arena>(0);
}

/** 0, 1, 2 and so on, as u16s. */
export const ALL_ROWS = memory.data(2 * MAX_BATCH_ROWS + 32, 16);
for (let row = 0; row < MAX_BATCH_ROWS; row++) store<u16>(ALL_ROWS + (usize(row) << 1), row);

export function resetBatch(capacity: i32, capture: bool): void {
  batch.capacity = capacity;
  batch.rows = batch.selected = 0;
  batch.vectors = create<List<Vector>>();
  batch.arena = create<Arena>();
  batch.hasLines = batch.hasInvalid = false;
  batch.capture = capture;
  batch.sources = capture ? reserveZeros(8 * usize(capacity)) : 0;
  batch.causes = capture ? reserveZeros(8 * usize(capacity)) : 0;
}

export function newVector(type: ValueType): Vector {
  const vector = create<Vector>();
  vector.type = type;
  vector.capacity = batch.capacity;
  return vector;
}

export function addVector(type: ValueType, sent: bool, transcoded: bool): void {
  const vector = newVector(type);
  vector.sent = sent;
  vector.transcoded = transcoded;
  batch.vectors.push(vector);
}

export function vectorOf(column: i32): Vector {
  return batch.vectors.at(column);
}

/** Room for bytes that a slot points to. It lasts until the batch has been consumed. */
export function batchBytes(length: usize): usize {
  return batch.arena.allocate(length);
}

/** Room that lasts until the operators are reset. */
export function lastingBytes(length: usize): usize {
  return reserve(length);
}

/** For a producer whose rows are not one to a line. It must then give every row's line. */
export function setLine(row: i32, line: u32): void {
  store<u32>(batch.lines + (usize(row) << 2), line);
  batch.hasLines = true;
}

export function lineOf(row: usize): u32 {
  return batch.hasLines ? load<u32>(batch.lines + (row << 2)) : batch.firstLine + u32(row);
}

/** Only when invalid rows are kept, and only needed for a row that is invalid or has an origin. */
export function setSource(row: i32, at: usize, length: usize): void {
  store<i64>(batch.sources + (usize(row) << 3), slotOf(at, length));
}

/** Only when invalid rows are kept. The row is sent as NULLs, whatever its slots and the filter say. */
export function markInvalid(row: i32, causeAt: usize, causeLength: usize): void {
  store<i64>(batch.causes + (usize(row) << 3), slotOf(causeAt, causeLength));
  batch.hasInvalid = true;
}

/** Forgets what was said of the rows of a batch that has been consumed. */
export function closeBatch(): void {
  if (batch.hasInvalid) memory.fill(batch.causes, 0, 8 * usize(batch.capacity));
  if (batch.capture) memory.fill(batch.sources, 0, 8 * usize(batch.rows));
  batch.hasInvalid = batch.hasLines = false;
  batch.rows = batch.selected = 0;
  batch.arena.clear();
}
