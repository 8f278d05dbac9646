/** Writes rows of the batch as PostgreSQL takes them. src/rows/copy.ts describes the encoding. */
import { State, ValueType } from '../../src/rows/abi';
import { copy } from '../bytes';
import { batch, lineOf } from './batch';
import { AS_TEXT, bigEndian32, LONGEST_FIXED_FIELD, putBytes, putFixed, putLacking, putNull } from './fields';
import { create, List } from './memory';
import { growOutput, output } from './output';
import { addressIn, lengthIn, Vector } from './vector';

/** A field's length, the line, and the length of the cause. */
const ORIGIN_BYTES: usize = 12;

/** The fields that end every row of the file, encoded once. */
export namespace constantFields {
  export let at: usize = 0;
  export let length: usize = 0;
  export let count = 0;
  /** Every row needs an origin. */
  export let needOrigin = false;
}

export namespace encoder {
  /** The vectors that are sent, without the constants. */
  export let vectors = changetype<List<Vector>>(0);
  /** The output grows only for a row of at most this size, for which the host has found memory. */
  export let allowedRowBytes: f64 = 0;
  /** The size of the row that is waiting to be allowed, or 0. */
  export let wantedRowBytes: f64 = 0;
}

export function resetEncoder(): void {
  encoder.vectors = create<List<Vector>>();
  encoder.allowedRowBytes = encoder.wantedRowBytes = 0;
  setConstantFields(0, 0, 0, false);
}

export function setConstantFields(at: usize, length: usize, count: i32, needOrigin: bool): void {
  constantFields.at = at;
  constantFields.length = length;
  constantFields.count = count;
  constantFields.needOrigin = needOrigin;
}

function causeOf(row: usize): i64 {
  return batch.hasInvalid ? load<i64>(batch.causes + (row << 3)) : 0;
}

function sourceOf(row: usize): i64 {
  return batch.capture ? load<i64>(batch.sources + (row << 3)) : 0;
}

/** The most bytes that a row can take. */
function boundOfRow(row: usize): f64 {
  const cause = causeOf(row);
  let bytes = f64(2 + constantFields.length + ORIGIN_BYTES + lengthIn(cause)) + f64(lengthIn(sourceOf(row)));
  for (let i = 0; i < encoder.vectors.length; i++) {
    const vector = encoder.vectors.at(i);
    const index = cause === 0 ? vector.indexOf(row) : 0;
    const state = cause === 0 ? vector.stateAt(index) : State.Null;
    if (state === State.Null || state === State.Lacking) bytes += 4;
    else if (state === State.Valid && vector.type < ValueType.Text) bytes += f64(LONGEST_FIXED_FIELD);
    else bytes += f64(4 + lengthIn(vector.slotAt(index)));
  }
  return bytes;
}

function putOrigin(to: usize, row: usize, cause: i64, source: i64): usize {
  const end = to + ORIGIN_BYTES + lengthIn(cause) + lengthIn(source);
  store<u32>(to, bigEndian32(u32(end - to - 4)));
  store<u32>(to, bigEndian32(lineOf(row)), 4);
  store<u32>(to, bigEndian32(u32(lengthIn(cause))), 8);
  if (cause !== 0) copy(to + ORIGIN_BYTES, addressIn(cause), lengthIn(cause));
  if (source !== 0) copy(end - lengthIn(source), addressIn(source), lengthIn(source));
  return end;
}

/** Writes one row at `start`, and returns where it ends, or 0 if that would be after `limit`. It may overshoot. */
export function putRow(start: usize, limit: usize, row: usize): usize {
  const vectors = encoder.vectors.items;
  const count = encoder.vectors.length;
  const cause = inline.always(causeOf(row));
  let needsOrigin = constantFields.needOrigin || cause !== 0;
  let to = start + 2;
  for (let i = 0; i < count; i++) {
    if (to > limit) return 0;
    if (cause !== 0) {
      to = inline.always(putNull(to));
      continue;
    }
    const vector = load<Vector>(vectors + (usize(i) << 2));
    const index = vector.indexOf(row);
    const state = vector.stateAt(index);
    const slot = vector.slotAt(index);
    const type = vector.type;
    if (state === State.Valid && type < ValueType.Text) {
      to = inline.always(putFixed(to, type, slot, type === ValueType.Numeric ? vector.scaleAt(index) : 0));
    } else if (state === State.Null) {
      to = inline.always(putNull(to));
    } else if (state === State.Lacking) {
      to = putLacking(to);
    } else {
      const length = inline.always(lengthIn(slot));
      if (length > limit - to) return 0;
      const asText = state === State.AsText || vector.transcoded;
      if (asText) needsOrigin = true;
      to = inline.always(putBytes(to, inline.always(addressIn(slot)), length, asText ? AS_TEXT : 0));
    }
  }
  if (to + constantFields.length > limit) return 0;
  if (constantFields.length > 0) copy(to, constantFields.at, constantFields.length);
  to += constantFields.length;
  if (needsOrigin) {
    const source = sourceOf(row);
    if (ORIGIN_BYTES + lengthIn(cause) + lengthIn(source) > limit - to) return 0;
    to = putOrigin(to, row, cause, source);
  }
  store<u16>(start, bswap<u16>(u16(count + constantFields.count + i32(needsOrigin))));
  return to;
}

/** Writes the selected rows from place `from` in the selection on. Returns the place of the first that had no room. */
export function encodeSelected(from: i32, mayPause: bool): i32 {
  encoder.wantedRowBytes = 0;
  for (; from < batch.selected && (output.at < output.full || !mayPause); from++) {
    const row = usize(load<u16>(batch.selection + (usize(from) << 1)));
    let end = inline.always(putRow(output.at, output.end, row));
    if (end === 0) {
      if (mayPause && output.rows > 0) break;
      const bytes = boundOfRow(row);
      if (mayPause && bytes > encoder.allowedRowBytes) {
        encoder.wantedRowBytes = bytes;
        break;
      }
      growOutput(output.at, usize(bytes));
      end = putRow(output.at, output.end, row);
    }
    output.at = end;
    output.rows++;
  }
  return from;
}
