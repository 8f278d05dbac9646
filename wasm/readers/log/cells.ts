/** Makes the needed columns' texts of a split entry. Times become ISO 8601, which wasm/convert/ then reads. */
import { Derivation } from '../../../src/formats/aws-logs/abi';
import { Form } from '../../../src/formats/stream/abi';
import { ValueType } from '../../../src/rows/abi';
import { BACKSLASH, byteAt, COLON, find, hexValue, MINUS, SPACE } from '../../bytes';
import { validUntil } from '../../bytes/utf8';
import { writeEpoch } from '../../convert/epoch';
import { allocateScratch } from '../../convert/scratch';
import { moment, writeCommonLogTime } from '../../convert/spelling/moment';
import { Column, columnIn, columns } from '../columns';
import { fill } from '../record';
import { endOfField, entry, startOfField } from './split';

const PERCENT: u32 = 0x25;
const LETTER_X: u32 = 0x78;
const LETTER_Z: u32 = 0x5a;
const OPEN_BRACKET: u32 = 0x5b;
/** The length of `2024-06-01T10:00:00`. */
const ZONELESS_LENGTH: usize = 19;

/** Where one of the log's columns comes from. */
@unmanaged
export class Origin {
  field: i32;
  derivation: Derivation;
  timeField: i32;
}

export namespace origins {
  export let all: usize = 0;
}

export function originAt(position: i32): Origin {
  return changetype<Origin>(origins.all + usize(position) * offsetof<Origin>());
}

/** CloudFront escapes only these. Any other escape, such as `%26` in a query, was in the request. */
function cloudFrontEscapes(c: u32): bool {
  if (c <= SPACE || c >= 0x7f) return true;
  const others = '<>"#%{}|\\^~[]`\'';
  for (let i = 0; i < others.length; i++) if (c === u32(others.charCodeAt(i))) return true;
  return false;
}

/** A value that would not be valid text keeps its escapes. */
function fillUnescaped(column: Column, start: usize, end: usize, mark: u32): void {
  let p = inline.always(find(start, end, mark));
  fill(column, Form.Text, start, end - start);
  if (p === end) return;
  const text = allocateScratch(end - start);
  memory.copy(text, start, p - start);
  let to = text + (p - start);
  const digits: usize = mark === PERCENT ? 1 : 2;
  while (p < end) {
    let c = byteAt(p);
    if (c === mark && p + digits + 2 <= end && (mark === PERCENT || byteAt(p + 1) === LETTER_X)) {
      const high = hexValue(byteAt(p + digits));
      const low = hexValue(byteAt(p + digits + 1));
      if ((high | low) < 16 && (mark !== PERCENT || cloudFrontEscapes(high * 16 + low))) {
        c = high * 16 + low;
        p += digits + 1;
      }
    }
    store<u8>(to++, c);
    p++;
  }
  if (validUntil(text, to) === to) fill(column, Form.Text, text, to - text);
}

/** An IPv6 address has colons of its own, and may be in brackets. */
function fillEndpoint(column: Column, start: usize, end: usize, wantsPort: bool): void {
  let port = end;
  while (port > start && byteAt(port - 1) !== COLON) port--;
  const brackets = usize(byteAt(start) === OPEN_BRACKET && port >= start + 3);
  if (port === start) fill(column, wantsPort ? Form.Null : Form.Text, start, end - start);
  else if (wantsPort) fill(column, Form.Text, port, end - port);
  else fill(column, Form.Text, start + brackets, port - 1 - start - 2 * brackets);
}

/** Adds a `Z`, and before that the time of day, if it lies elsewhere. */
function fillUtc(column: Column, start: usize, end: usize, time: usize, timeEnd: usize): void {
  const text = allocateScratch(end - start + timeEnd - time + 2);
  memory.copy(text, start, end - start);
  let to = text + (end - start);
  if (time < timeEnd) store<u8>(to++, SPACE);
  memory.copy(to, time, timeEnd - time);
  to += timeEnd - time;
  store<u8>(to, LETTER_Z);
  fill(column, Form.Text, text, to + 1 - text);
}

/** What is not a time is left as it is, for conversion to refuse. */
function fillTime(column: Column, start: usize, end: usize, derivation: Derivation): void {
  const length = end - start;
  fill(column, Form.Text, start, length);
  if (column.type !== ValueType.TimestampTz && column.type !== ValueType.Timestamp) return;
  if (derivation === Derivation.UtcTime) {
    if (length === ZONELESS_LENGTH) fillUtc(column, start, end, 0, 0);
    return;
  }
  const isWritten =
    derivation === Derivation.CommonLogTime
      ? writeCommonLogTime(start, length)
      : writeEpoch(start, length, derivation === Derivation.EpochSeconds ? 0 : 3);
  if (isWritten) fill(column, Form.Text, moment.at, moment.length);
}

function fillDerived(column: Column, start: usize, end: usize, origin: Origin): void {
  const derivation = origin.derivation;
  if (derivation === Derivation.HexEscaped) fillUnescaped(column, start, end, BACKSLASH);
  else if (derivation === Derivation.PercentEscaped) fillUnescaped(column, start, end, PERCENT);
  else if (derivation <= Derivation.Port) fillEndpoint(column, start, end, derivation === Derivation.Port);
  else if (derivation !== Derivation.DateAndTime) fillTime(column, start, end, derivation);
  else fillUtc(column, start, end, startOfField(origin.timeField), endOfField(origin.timeField));
}

/** A field that is `-`, empty or absent leaves its cell NULL. */
export function fillCells(): void {
  for (let i = 0; i < columns.neededCount; i++) {
    const column = inline.always(columnIn(columns.needed, i));
    const position = column.position;
    if (position < 0) continue;
    const origin = inline.always(originAt(position));
    const field = origin.field;
    if (field >= entry.fields) continue;
    const start = inline.always(startOfField(field));
    const end = inline.always(endOfField(field));
    if (end === start || (end === start + 1 && byteAt(start) === MINUS)) continue;
    if (origin.derivation === Derivation.AsWritten) inline.always(fill(column, Form.Text, start, end - start));
    else fillDerived(column, start, end, origin);
  }
}
