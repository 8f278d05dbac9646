/** Fills a batch's vector from the current page of a column that has one value a row. */
import { Fault, Reading } from '../../src/formats/parquet/abi';
import { MAX_BATCH_ROWS, State } from '../../src/rows/abi';
import { batch, vectorOf } from '../rows/batch';
import { create, reserveZeros } from '../rows/memory';
import { Vector } from '../rows/vector';
import { greatest } from './bits';
import { Conversion, convert } from './convert';
import { damaged } from './host';
import { Hybrid } from './hybrid';

/** With fewer than one row in so many selected, values are converted one by one. */
const SPARSE = 16;
const PRESENT: u32 = 1;

/** For a batch with NULLs: each row's definition level, and what the rows that are not NULL hold. */
const levels = memory.data(4 * MAX_BATCH_ROWS + 32, 16);
const denseSlots = memory.data(8 * MAX_BATCH_ROWS + 32, 16);
const denseStates = memory.data(MAX_BATCH_ROWS + 32, 16);

/** A place in a page. */
@unmanaged
class Position {
  levels: Hybrid;
  codes: Hybrid;
  row: u32;
  /** How many of the rows before it are not NULL. */
  value: u32;

  static create(): Position {
    const position = create<Position>();
    position.levels = create<Hybrid>();
    position.codes = create<Hybrid>();
    return position;
  }

  copy(other: Position): void {
    this.levels.copy(other.levels);
    this.codes.copy(other.codes);
    this.row = other.row;
    this.value = other.value;
  }
}

@unmanaged
export class Column {
  vector: Vector;
  conversion: Conversion;
  scale: i32;
  magnitudeBits: i32;

  /** The dictionary's slots and states. One more entry follows its own, for NULL. */
  dictionary: usize;
  dictionaryStates: usize;
  dictionarySize: u32;
  dictionaryHasText: bool;

  pageHasNulls: bool;
  /** The page's values in plain form, or 0 if it has codes into the dictionary. */
  values: usize;
  next: Position;
  /** Where the last batch started. A batch may be cut short after it is filled, and the rest is then asked for again. */
  previous: Position;

  /** For each row of the batch: its code, or, if it has NULLs, its value's number after `previous.value`. */
  indices: usize;
  batchHasNulls: bool;
}

export function newColumn(vector: i32, reading: Reading, width: usize, scale: i32, magnitudeBits: i32): Column {
  const column = create<Column>();
  column.vector = vectorOf(vector);
  column.conversion = create<Conversion>();
  column.conversion.reading = reading;
  column.conversion.width = width;
  column.scale = scale;
  column.magnitudeBits = magnitudeBits;
  column.next = Position.create();
  column.previous = Position.create();
  column.indices = reserveZeros(4 * usize(batch.capacity));
  return column;
}

export function setRange(column: Column, checksRange: bool, least: i64, most: i64, offset: i64, factor: i64): void {
  const conversion = column.conversion;
  conversion.checksRange = checksRange;
  conversion.least = least;
  conversion.most = most;
  conversion.offset = offset;
  conversion.factor = factor;
}

export function cutNanoseconds(column: Column): bool {
  return column.conversion.cutNanoseconds;
}

/** Converts a dictionary into `slots` and `states`, which have room for one more entry. Returns whether any was declined. */
export function setDictionary(column: Column, values: usize, size: u32, slots: usize, states: usize): bool {
  const declined = convert(column.conversion, values, size, slots, states);
  if (!declined) memory.fill(states, u8(State.Valid), size);
  store<i64>(slots + (usize(size) << 3), 0);
  store<u8>(states + size, State.Null);
  column.dictionary = slots;
  column.dictionaryStates = states;
  column.dictionarySize = size;
  column.dictionaryHasText = declined;
  column.vector.beginDictionary(size + 1);
  return declined;
}

/** `levelsAt` is 0 if the page has no NULLs. `useCodes` or `useValues` must follow. */
export function openPage(column: Column, levelsAt: usize, levelsEnd: usize): void {
  column.pageHasNulls = levelsAt !== 0;
  column.next.levels.open(levelsAt, levelsEnd, 1);
  column.next.row = column.next.value = 0;
}

export function useCodes(column: Column, at: usize, end: usize, width: u32): void {
  column.values = 0;
  column.next.codes.open(at, end, width);
}

export function useValues(column: Column, values: usize): void {
  column.values = values;
}

function moveTo(column: Column, row: u32): void {
  const next = column.next;
  if (row < next.row) next.copy(column.previous);
  const rows = row - next.row;
  const present = column.pageHasNulls ? next.levels.countHighest(PRESENT, rows) : rows;
  if (column.values === 0) next.codes.skip(present);
  next.row = row;
  next.value += present;
}

/** Numbers the rows that have values, in `indices`, and returns how many there are. */
function numberValues(indices: usize, rows: usize): u32 {
  let present: u32 = 0;
  for (let at: usize = 0; at < rows << 2; at += 4) {
    const level = load<u32>(levels + at);
    // A NULL gets all ones.
    store<u32>(indices + at, present | (level - 1));
    present += level;
  }
  return present;
}

/** Says what may be assumed of the vector's values. */
function describe(column: Column, unusual: i32): void {
  const vector = column.vector;
  vector.unusual = unusual;
  vector.scale = column.scale;
  vector.magnitudeBits = column.magnitudeBits;
}

/** Like the other ways to fill the vector, it returns the unusual states that values may have, apart from NULL. */
function useDictionary(column: Column): i32 {
  const vector = column.vector;
  vector.codes = column.indices;
  vector.values = column.dictionary;
  vector.states = column.dictionaryStates;
  return column.dictionaryHasText ? State.AsText : State.Valid;
}

function fillCodes(column: Column, rows: usize, present: u32): i32 {
  const indices = column.indices;
  const size = column.dictionarySize;
  const codes = column.batchHasNulls ? denseSlots + 4 : indices;
  column.next.codes.read(codes, present);
  if (present > 0 && greatest(codes, present) >= size) damaged(Fault.NotInDictionary);
  if (column.batchHasNulls) {
    // The index of a NULL, -1, finds this.
    store<u32>(codes - 4, size);
    for (let at = indices; at < indices + (rows << 2); at += 4) store<u32>(at, load<u32>(codes + (load<u32>(at) << 2)));
  }
  return useDictionary(column);
}

/** Fills the vector with the dictionary's own entries, from this one on, so that a filter can be tried on them. */
export function fillWithEntries(column: Column, first: u32): void {
  for (let row: u32 = 0; row < u32(batch.rows); row++) store<u32>(column.indices + (row << 2), first + row);
  describe(column, useDictionary(column) | State.Null);
}

function fillSelected(column: Column, from: usize): i32 {
  const vector = column.vector;
  let unusual = 0;
  memory.fill(vector.states, u8(State.Valid), batch.rows);
  for (let i: usize = 0; i < usize(batch.selected); i++) {
    const row: usize = load<u16>(batch.selection + (i << 1));
    const index = column.batchHasNulls ? load<i32>(column.indices + (row << 2)) : i32(row);
    let state = State.Null;
    if (index >= 0) {
      const stored = from + usize(index) * column.conversion.stride;
      state = convert(column.conversion, stored, 1, denseSlots, denseStates) ? State.AsText : State.Valid;
      store<i64>(vector.values + (row << 3), load<i64>(denseSlots));
    }
    store<u8>(vector.states + row, state);
    unusual |= state;
  }
  return unusual;
}

function fillWithNulls(column: Column, from: usize, rows: usize, present: u32): i32 {
  // The index of a NULL, -1, finds the place before these.
  const slots = denseSlots + 8;
  const states = denseStates + 1;
  const declined = convert(column.conversion, from, present, slots, states);
  if (!declined) memory.fill(states, u8(State.Valid), present);
  store<i64>(slots - 8, 0);
  store<u8>(states - 1, State.Null);
  const indices = column.indices;
  const rowSlots = column.vector.values;
  const rowStates = column.vector.states;
  for (let row: usize = 0; row < rows; row++) {
    const index: usize = load<u32>(indices + (row << 2));
    store<i64>(rowSlots + (row << 3), load<i64>(slots + (index << 3)));
    store<u8>(rowStates + row, load<u8>(states + index));
  }
  return declined ? State.AsText : State.Valid;
}

function fillValues(column: Column, rows: usize, present: u32): i32 {
  const vector = column.vector;
  const from = column.values + usize(column.next.value) * column.conversion.stride;
  vector.useOwnArrays();
  if (batch.selected * SPARSE < batch.rows) return fillSelected(column, from);
  if (column.batchHasNulls) return fillWithNulls(column, from, rows, present);
  return convert(column.conversion, from, rows, vector.values, vector.states) ? State.AsText : State.Valid;
}

/** Fills the vector for the open batch, which starts at this row of the page. Returns whether any value may be AsText. */
export function fillColumn(column: Column, row: u32): bool {
  const next = column.next;
  const rows = u32(batch.rows);
  if (row !== next.row) moveTo(column, row);
  column.previous.copy(next);
  let present = rows;
  if (column.pageHasNulls && !next.levels.skipIfAll(PRESENT, rows)) {
    next.levels.read(levels, rows);
    present = numberValues(column.indices, rows);
  }
  column.batchHasNulls = present < rows;
  const unusual = column.values === 0 ? fillCodes(column, rows, present) : fillValues(column, rows, present);
  describe(column, unusual | (column.batchHasNulls ? State.Null : 0));
  next.row += rows;
  next.value += present;
  return (unusual & State.AsText) !== 0;
}

/** Which value of the page or of the dictionary a row of the batch has, or -1 for NULL. */
export function valueIndex(column: Column, row: usize): i32 {
  const index = load<i32>(column.indices + (row << 2));
  if (column.values === 0) return u32(index) === column.dictionarySize ? -1 : index;
  if (!column.batchHasNulls) return column.previous.value + i32(row);
  return index < 0 ? -1 : column.previous.value + index;
}

export function isDeclined(column: Column, row: usize): bool {
  const vector = column.vector;
  return vector.stateAt(vector.indexOf(row)) === State.AsText;
}
