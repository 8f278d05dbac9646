/** An expression's results for the entries of a dictionary, which are kept for as long as the dictionary is. */
import { State, VARYING_SCALE } from '../../../src/rows/abi';
import { create, reserve } from '../memory';
import { Vector } from '../vector';
import { Node } from './node';

/** Testing an entry takes about as long as testing a row, so a large dictionary must first have been used this much. */
const ENTRIES_PER_ROW = 2;
/** For all expressions together. One that finds no room for its results is evaluated by rows. */
const MAX_RESULT_BYTES: f64 = 16 * 1024 * 1024;
/** A value is a slot, a state and a scale. */
const VALUE_BYTES = 10;

let resultBytes: f64 = 0;

export function resetEntryResults(): void {
  resultBytes = 0;
}

@unmanaged
export class EntryResults {
  dictionaryId: u32;
  rowsSeen: f64;
  capacity: i32;
  /** The values of the first `results.entries` entries. */
  results: Vector;
  /** A Truth for each entry, for an expression that is a condition. */
  truths: usize;
  done: i32;
  /** The states of the results for valid entries, and for all. */
  statesOfValid: i32;
  statesOfAll: i32;

  /** Returns whether there was room. */
  private grow(entries: i32, isCondition: bool): bool {
    const capacity = usize(max(entries, 2 * this.capacity));
    const bytes = f64(capacity) * (isCondition ? 1 : f64(VALUE_BYTES));
    if (resultBytes + bytes > MAX_RESULT_BYTES) return false;
    resultBytes += bytes;
    const results = this.results;
    this.capacity = i32(capacity);
    this.done = 0;
    if (isCondition) this.truths = reserve(capacity);
    else {
      results.values = reserve(usize(bytes));
      results.states = results.values + 8 * capacity;
      results.scales = results.states + capacity;
    }
    return true;
  }

  /** Notes that so many rows use the dictionary, and returns whether its entries are worth evaluating. */
  prepare(column: Vector, rows: i32, isCondition: bool): bool {
    if (column.dictionaryId !== this.dictionaryId) {
      this.dictionaryId = column.dictionaryId;
      this.rowsSeen = 0;
      this.done = 0;
    }
    this.rowsSeen += f64(rows);
    if (f64(column.entries - this.done) > f64(ENTRIES_PER_ROW) * this.rowsSeen) return false;
    return column.entries <= this.capacity || this.grow(column.entries, isCondition);
  }

  addTruths(truths: usize, count: i32): void {
    memory.copy(this.truths + usize(this.done), truths, count);
    this.done += count;
  }

  addValues(column: Vector, values: Vector, count: i32): void {
    const results = this.results;
    const first = usize(this.done);
    if (first === 0) {
      results.beginDictionary(0);
      this.statesOfValid = this.statesOfAll = results.magnitudeBits = 0;
      results.scale = values.scale;
    }
    memory.copy(results.values + (first << 3), values.values, usize(count) << 3);
    if (values.unusual === 0) memory.fill(results.states + first, u8(State.Valid), count);
    else memory.copy(results.states + first, values.states, count);
    if (values.scale === VARYING_SCALE) memory.copy(results.scales + first, values.scales, count);
    else memory.fill(results.scales + first, u8(values.scale), count);
    if (values.scale !== results.scale) results.scale = VARYING_SCALE;
    this.statesOfAll |= values.unusual;
    for (let i: usize = 0; values.unusual !== 0 && i < usize(count); i++)
      if (column.states === 0 || load<u8>(column.states + first + i) === State.Valid)
        this.statesOfValid |= values.stateAt(i);
    results.magnitudeBits = max(results.magnitudeBits, values.magnitudeBits);
    this.done += count;
    results.entries = this.done;
  }
}

export function entryResultsOf(node: Node): EntryResults {
  if (node.cache === 0) {
    const created = create<EntryResults>();
    created.results = create<Vector>();
    node.cache = changetype<usize>(created);
  }
  return changetype<EntryResults>(node.cache);
}
