/** What becomes of a record once a reader has filled its cells. The encoding is that of src/rows/copy.ts. */
import { ColumnFlag, Form, Mode, Type } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { byteAt, copy } from '../bytes';
import { validUntil } from '../bytes/utf8';
import { convert, convertToSend } from '../convert/cell';
import { observeCell } from '../convert/spelling/observe';
import { growOutput, input, output } from './buffers';
import { Column, columnIn, columns, Held } from './columns';
import { filter, mayHold } from './filter';
import { brokenFile, invalidRecord } from './host';
import { lineAt } from './lines';
import { blame, record, settings } from './record';

const AS_TEXT: u32 = 1 << 30;

/** The fields that end every row of the file. */
export namespace constants {
  export let at: usize = 0;
  export let length: usize = 0;
  export let fields = 0;
  export let asText = false;
}

export namespace progress {
  export let records: f64 = 0;
  /** An earlier read has sent the records before this one. */
  export let resumeAt: f64 = 0;
  /** The input is known to be valid text up to here. */
  export let valid: usize = 0;
  /** In Mode.Probe: how many more good records prove the guess, and whether one was bad. */
  export let proofsWanted = 0;
  export let doubted = false;
}

function doubt(): void {
  progress.doubted = true;
  output.full = 0;
}

/** The file cannot be read on from here. Returns only in Mode.Probe. */
export function abandon(cause: Cause, at: usize, length: usize = 0): void {
  if (settings.mode === Mode.Probe) doubt();
  else brokenFile(cause, lineAt(min(at, input.end)), at, length);
}

/** Bytes that are not text explain more than whatever a reader made of them. */
function checkEncoding(start: usize, end: usize): void {
  if (progress.valid <= start) progress.valid = validUntil(start, input.end);
  if (progress.valid >= end) return;
  record.cause = Cause.None;
  blame(byteAt(progress.valid) === 0 ? Cause.Nul : Cause.Encoding, progress.valid, 1);
}

/** Hands over a record that cannot be read, for the reason in `record.cause`. */
export function reject(start: usize, end: usize): void {
  if (settings.mode === Mode.Probe) {
    doubt();
    return;
  }
  if (record.cause === Cause.TooDeep) abandon(Cause.TooDeep, start);
  progress.records++;
  if (settings.mode === Mode.Skim || progress.records <= progress.resumeAt) return;
  if (end > progress.valid) checkEncoding(start, end);
  invalidRecord(record.cause, lineAt(start), start, end, record.at, record.length, record.column);
}

function observe(): void {
  for (let i = 0; i < columns.count; i++) {
    const column = columnIn(columns.all, i);
    if (column.record === record.id) inline.always(observeCell(column));
  }
}

function putField(to: usize, column: Column, mark: u32): usize {
  const at = column.at;
  const length = column.length;
  if (to + length > output.end) to = growOutput(to, length);
  store<u32>(to, bswap<u32>(u32(length) | mark));
  inline.always(copy(to + 4, at, length));
  return to + 4 + length;
}

function putOrigin(to: usize, start: usize, end: usize): usize {
  const raw = settings.capture ? end - start : 0;
  if (to + raw > output.end) to = growOutput(to, raw);
  store<u32>(to, bswap<u32>(u32(raw) + 8));
  store<u32>(to, bswap<u32>(u32(lineAt(start))), 4);
  store<u32>(to, 0, 8);
  inline.always(copy(to + 12, start, raw));
  return to + 12 + raw;
}

/** Writes the row, or nothing if a value turns out to be invalid. */
function write(start: usize, end: usize): void {
  const id = record.id;
  const count = columns.sentCount;
  let asText = constants.asText;
  let to = output.at + 2;
  for (let i = 0; i < count; i++) {
    const column = inline.always(columnIn(columns.sent, i));
    if (column.plain && column.form === Form.Text && column.record === id) {
      to = inline.always(putField(to, column, 0));
      continue;
    }
    const held = inline.always(convertToSend(column));
    if (held === Held.Invalid) return;
    if (held === Held.Bytes || held === Held.AsText) {
      if (held === Held.AsText) asText = true;
      to = inline.always(putField(to, column, held === Held.AsText ? AS_TEXT : 0));
      continue;
    }
    if (to > output.end) to = growOutput(to, 0);
    if (held === Held.Null) {
      store<i32>(to, -1);
      to += 4;
      continue;
    }
    const width = column.length;
    const bits = column.type === Type.Float4 ? i64(reinterpret<i32>(f32(reinterpret<f64>(column.bits)))) : column.bits;
    store<u32>(to, u32(width) << 24);
    store<i64>(to, bswap<i64>(bits << (64 - i64(width) * 8)), 4);
    to += 4 + width;
  }
  if (to + constants.length > output.end) to = growOutput(to, constants.length);
  if (constants.length > 0) copy(to, constants.at, constants.length);
  to += constants.length;
  if (asText) to = putOrigin(to, start, end);
  store<u16>(output.at, bswap<u16>(u16(count + constants.fields + i32(asText))));
  output.at = to;
  output.rows++;
}

function emit(start: usize, end: usize): void {
  let filtered = filter.root !== 0;
  if (settings.checkAll) {
    for (let i = 0; i < columns.neededCount; i++) {
      const column = columnIn(columns.needed, i);
      // A value left to PostgreSQL may yet make the row invalid, whatever the filter says.
      if ((!column.plain || column.form !== Form.Text) && convert(column) === Held.AsText) filtered = false;
    }
  } else if (filtered && columns.guarded) {
    for (let i = 0; i < columns.neededCount; i++) {
      const column = columnIn(columns.needed, i);
      if (column.flags & ColumnFlag.Guarded) convert(column);
    }
  }
  if (filtered && !mayHold(filter.root)) return;
  if (record.cause === Cause.None) inline.always(write(start, end));
}

/** Takes a well-formed record, whose source text runs from `start` to `end`. */
export function accept(start: usize, end: usize): void {
  const mode = settings.mode;
  if (mode === Mode.Probe) {
    if (--progress.proofsWanted === 0) output.full = 0;
    return;
  }
  if (end > progress.valid) checkEncoding(start, end);
  if (mode === Mode.Emit) {
    if (record.cause === Cause.None && progress.records >= progress.resumeAt) inline.always(emit(start, end));
  } else if (mode === Mode.Observe && record.cause !== Cause.Encoding && record.cause !== Cause.Nul) observe();

  if (record.cause === Cause.None) progress.records++;
  else reject(start, end);
}
