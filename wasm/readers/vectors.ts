/** Converts one column of a batch into its vector: the common values in a loop made for its type, and then the others. */
import { Form, Syntax } from '../../src/formats/stream/abi';
import { MAX_BATCH_ROWS, State, VARYING_SCALE, ValueType } from '../../src/rows/abi';
import { byteAt, equal } from '../bytes';
import { convertCell, REFUSED } from '../convert/convert';
import { parsed } from '../convert/numbers';
import { leaveText } from '../convert/plain';
import { parseQuickly, quickFormOf } from '../convert/quick';
import { batch } from '../rows/batch';
import { addressIn, lengthIn, Vector } from '../rows/vector';
import { Column } from './columns';
import { dialect } from './csv/dialect';
import { fieldIndex } from './csv/field-index';
import { settings } from './record';
import { indexEntries, loadText, storeRefused } from './unconverted';

/** The rows that the typed loop has left, as u16s. */
const leftRows = memory.data(2 * MAX_BATCH_ROWS, 2);

/** Returns the end of the list in `leftRows`. */
function convertCommon(type: ValueType, column: Column, form: Form, vector: Vector): usize {
  const values = vector.values;
  const scales = vector.scales;
  const guards = form === Form.Text ? column.guards : 0;
  const precision = column.precision;
  const scale = column.scale;
  const slots = column.slots;
  const forms = column.forms;
  const fieldOffset = usize(column.position) << 2;
  const mayBeQuoted = fieldIndex.hasQuotes;
  const quote = dialect.quote;
  const nullLength = dialect.nullLength;
  let left = leftRows;
  // If the scales have the same bits in their union and in their intersection, they are all the same.
  let scaleUnion = 0;
  let scaleIntersection = -1;

  for (let next = batch.selection, last = next + (usize(batch.selected) << 1); next < last; next += 2) {
    const row = usize(load<u16>(next));
    const entry = load<usize>(indexEntries + (row << 2));
    let at: usize;
    let length: usize;
    let isOrdinary: bool;
    if (entry !== 0) {
      const delimiters = load<u64>(entry + fieldOffset);
      at = usize(u32(delimiters)) + 1;
      length = usize(delimiters >> 32) - at;
      isOrdinary = length !== nullLength;
      if (mayBeQuoted) {
        const quotes = usize(byteAt(at) === quote);
        at += quotes;
        length -= quotes << 1;
      }
    } else {
      const slot = load<i64>(slots + (row << 3));
      at = inline.always(addressIn(slot));
      length = inline.always(lengthIn(slot));
      isOrdinary = i32(load<u8>(forms + row)) === form;
    }

    if (isOrdinary && inline.always(parseQuickly(type, at, length, column, guards, precision, scale))) {
      store<i64>(values + (row << 3), parsed.bits);
      if (type === ValueType.Numeric) {
        store<u8>(scales + row, parsed.scale);
        scaleUnion |= parsed.scale;
        scaleIntersection &= parsed.scale;
      }
    } else {
      store<u16>(left, row);
      left += 2;
    }
  }
  if (type === ValueType.Numeric && scaleUnion === scaleIntersection) vector.scale = scaleUnion;
  return left;
}

/** Makes a field of an ordinary CSV record the column's cell. */
function loadField(column: Column, entry: usize): void {
  const at = load<usize>(entry + (usize(column.position) << 2)) + 1;
  const length = load<usize>(entry + (usize(column.position) << 2), 4) - at;
  const quotes = usize(byteAt(at) === dialect.quote);
  const isNull = quotes === 0 && length === dialect.nullLength && equal(at, dialect.nullText, length);
  column.form = isNull ? Form.Null : Form.Text;
  column.at = at + quotes;
  column.length = length - 2 * quotes;
}

/** A refused value is left as text, which no filter rules out. */
function convertRow(column: Column, row: usize): State {
  const entry = load<usize>(indexEntries + (row << 2));
  if (entry === 0) loadText(column, row);
  else loadField(column, entry);
  if (column.form === Form.Null) return State.Null;
  const at = column.at;
  const length = column.length;
  const state = convertCell(column);
  if (state !== REFUSED) return state;
  storeRefused(column, row, column.form, at, length);
  return leaveText(State.AsText, at, length);
}

function convertListed(column: Column, vector: Vector, rows: usize, end: usize): void {
  for (; rows < end; rows += 2) {
    const row = load<u16>(rows);
    const state = convertRow(column, row);
    storeParsed(vector, row, state);
    if (state === State.Valid && parsed.scale !== vector.scale) vector.scale = VARYING_SCALE;
  }
}

/** Puts the last result of conversion into a vector. */
export function storeParsed(vector: Vector, row: i32, state: State): void {
  vector.setDecimal(row, parsed.bits, parsed.scale);
  store<u8>(vector.states + usize(row), state);
  vector.unusual |= state;
}

type TypedLoop = (column: Column, form: Form, vector: Vector) => usize;

/** Each loop must be a function of its own, or the optimiser folds them back into one that tests the type for every row. */
function typedLoopFor(type: ValueType): TypedLoop | null {
  // biome-ignore format: one type a line
  switch (type) {
    case ValueType.Text: return (column, form, vector) => inline.always(convertCommon(ValueType.Text, column, form, vector));
    case ValueType.Bool: return (column, form, vector) => inline.always(convertCommon(ValueType.Bool, column, form, vector));
    case ValueType.Int2: return (column, form, vector) => inline.always(convertCommon(ValueType.Int2, column, form, vector));
    case ValueType.Int4: return (column, form, vector) => inline.always(convertCommon(ValueType.Int4, column, form, vector));
    case ValueType.Int8: return (column, form, vector) => inline.always(convertCommon(ValueType.Int8, column, form, vector));
    case ValueType.Numeric: return (column, form, vector) => inline.always(convertCommon(ValueType.Numeric, column, form, vector));
    case ValueType.Float4: return (column, form, vector) => inline.always(convertCommon(ValueType.Float4, column, form, vector));
    case ValueType.Float8: return (column, form, vector) => inline.always(convertCommon(ValueType.Float8, column, form, vector));
    case ValueType.Date: return (column, form, vector) => inline.always(convertCommon(ValueType.Date, column, form, vector));
    case ValueType.Timestamp: return (column, form, vector) => inline.always(convertCommon(ValueType.Timestamp, column, form, vector));
    case ValueType.TimestampTz: return (column, form, vector) => inline.always(convertCommon(ValueType.TimestampTz, column, form, vector));
    default: return null;
  }
}

/** Fills the vector for the rows that the batch has selected. */
export function fillVector(column: Column, vector: Vector): void {
  vector.useOwnArrays();
  column.hasRefused = false;
  const isAbsent = settings.syntax === Syntax.Csv && column.position < 0;
  memory.fill(vector.states, u8(isAbsent ? State.Null : State.Valid), usize(batch.rows));
  if (isAbsent) {
    vector.unusual = State.Null;
    return;
  }
  const form = quickFormOf(column);
  const loop = typedLoopFor(form === Form.Null ? ValueType.Other : column.type);
  if (loop) convertListed(column, vector, leftRows, loop(column, form, vector));
  else convertListed(column, vector, batch.selection, batch.selection + (usize(batch.selected) << 1));
}
