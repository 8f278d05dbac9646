/** One column of a batch. */
import { State, UNBOUNDED, VARYING_SCALE, ValueType } from '../../src/rows/abi';
import { reserve } from './memory';

/** The slot of a value that lies elsewhere in memory. */
export function slotOf(at: usize, length: usize): i64 {
  return i64(u64(at) | (u64(length) << 32));
}

export function addressIn(slot: i64): usize {
  return usize(u32(slot));
}

export function lengthIn(slot: i64): usize {
  return usize(u64(slot) >> 32);
}

let lastDictionaryId: u32 = 0;

/**
 * A flat vector has a slot for each row. A dictionary vector has a slot for each entry, and a code
 * for each row. Only the slots and codes of selected rows are ever used, but all of them must be
 * readable memory, as must 16 bytes after any array or text. Nothing needs to be aligned.
 */
@unmanaged
export class Vector {
  type: ValueType;
  /** The rows that PostgreSQL gets have this column. */
  sent: bool;
  /** Valid values are sent as text all the same, since the database's encoding is not UTF-8. */
  transcoded: bool;
  /** Rows, for the vector's own arrays. */
  capacity: i32;

  /** Eight bytes for each slot. ValueType and State say what they hold. */
  values: usize;
  /** The states other than Valid that this batch's rows may have. If it is 0, `states` is not read for them. */
  unusual: i32;
  /** A State, in one byte, for each slot. A dictionary whose entries are all valid may have 0 here. */
  states: usize;
  /** A numeric's display scale, or VARYING_SCALE. */
  scale: i32;
  /** With VARYING_SCALE: one byte for each slot. */
  scales: usize;
  /** Every valid integer or numeric in `values` lies between -2^magnitudeBits and 2^magnitudeBits, both included. */
  magnitudeBits: i32;

  /** A u32 below `entries` for each row, or 0 if the vector is flat. */
  codes: usize;
  entries: i32;
  /** Results for a dictionary's entries are kept while this stays the same. Entries may be added meanwhile. */
  dictionaryId: u32;

  /** For an aggregate or a top-N: a row in one of these states is in doubt, whatever the expressions read. */
  doubtfulStates: i32;
  /** Among an expression's results: every row has the same slot. */
  constant: bool;

  ownArrays: usize;

  /** Makes it an empty flat vector over arrays of its own, to be filled by the setters or directly. */
  useOwnArrays(): void {
    const capacity = usize(this.capacity);
    if (this.ownArrays === 0) this.ownArrays = reserve(10 * capacity);
    this.values = this.ownArrays;
    this.states = this.values + 8 * capacity;
    this.scales = this.states + capacity;
    this.scale = VARYING_SCALE;
    this.magnitudeBits = UNBOUNDED;
    this.unusual = 0;
    this.codes = 0;
    this.constant = false;
  }

  /** Makes it show the slots of another vector, with no copy. */
  alias(other: Vector): void {
    this.values = other.values;
    this.unusual = other.unusual;
    this.states = other.states;
    this.scale = other.scale;
    this.scales = other.scales;
    this.magnitudeBits = other.magnitudeBits;
    this.codes = other.codes;
    this.entries = other.entries;
    this.dictionaryId = other.dictionaryId;
    this.constant = other.constant;
  }

  /** To be called whenever the slots become those of another dictionary. */
  beginDictionary(entries: i32): void {
    this.entries = entries;
    this.dictionaryId = ++lastDictionaryId;
  }

  /** For the types that are an i64, and for the bits of an f64. */
  @inline setBits(row: i32, bits: i64): void {
    store<i64>(this.values + (usize(row) << 3), bits);
    store<u8>(this.states + usize(row), State.Valid);
  }

  @inline setDecimal(row: i32, digits: i64, scale: i32): void {
    this.setBits(row, digits);
    store<u8>(this.scales + usize(row), scale);
  }

  /** `state` is Valid for Text and Bytes, or else AsText or Encoded. */
  @inline setBytes(row: i32, at: usize, length: usize, state: State): void {
    store<i64>(this.values + (usize(row) << 3), inline.always(slotOf(at, length)));
    store<u8>(this.states + usize(row), state);
    this.unusual |= state;
  }

  @inline setNull(row: i32): void {
    store<u8>(this.states + usize(row), State.Null);
    this.unusual |= State.Null;
  }

  /** Which slot a row has. */
  @inline indexOf(row: usize): usize {
    return this.codes === 0 ? row : usize(load<u32>(this.codes + (row << 2)));
  }

  @inline stateAt(index: usize): State {
    return this.unusual === 0 ? State.Valid : load<u8>(this.states + index);
  }

  @inline slotAt(index: usize): i64 {
    return load<i64>(this.values + (index << 3));
  }

  @inline scaleAt(index: usize): i32 {
    return this.scale === VARYING_SCALE ? load<u8>(this.scales + index) : this.scale;
  }

  /** A tag says in one number what a slot does not: it is one more than a valid value's scale, and 0 for NULL. */
  @inline tagAt(index: usize): i32 {
    return this.stateAt(index) === State.Valid ? this.scaleAt(index) + 1 : 0;
  }
}
