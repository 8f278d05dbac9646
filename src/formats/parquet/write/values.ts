/**
 * Converts one value from the form in which PostgreSQL sends it to Parquet's PLAIN encoding. PostgreSQL's numbers are
 * big-endian and Parquet's are little-endian. 64-bit numbers are handled as two 32-bit words, since BigInt is slow.
 */
import { quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import { DAYS_TO_2000 } from '../../../rows/column.js';
import type { Bytes, Output } from '../../writing/output.js';
import type { ResultColumn } from '../../writing/rows.js';
import type { Leaf } from './schema.js';

/** Writes the value that lies from `start` to `end` in `input` at `to`, and returns where it ends there. */
export type ValueWriter = (input: Bytes, start: number, end: number, output: Output, to: number) => number;

/** No value grows by more than this when it is written. The caller must have reserved that much. */
export const MAX_GROWTH_BYTES = 16;

const WORD_RANGE = 2 ** 32;
const MAX_INT32 = 2 ** 31 - 1;
/** PostgreSQL counts time from 2000, and Parquet from 1970. These are the two words of the difference. */
const MICROSECONDS_TO_2000 = DAYS_TO_2000 * 86_400e6;
const EPOCH_HIGH = Math.floor(MICROSECONDS_TO_2000 / WORD_RANGE);
const EPOCH_LOW = MICROSECONDS_TO_2000 % WORD_RANGE;

const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
/** From this many bytes on, a call copies faster than a loop. */
const LONG_COPY = 128;

export function unwritable({ name }: ResultColumn, what: string): S3FileError {
  const message = `column ${quoted(name)} has ${what}, which Parquet cannot hold`;
  return new S3FileError(SQLSTATE.featureNotSupported, message, { hint: 'Cast the column to text in the query.' });
}

function put32({ view }: Output, to: number, value: number): number {
  view.setInt32(to, value, true);
  return to + 4;
}

const put64 = (output: Output, to: number, high: number, low: number): number =>
  put32(output, put32(output, to, low), high);

/** A boolean is left as a whole byte, and is packed when its page is made. */
const boolean: ValueWriter = ({ view }, start, _end, output, to) => {
  output.view.setUint8(to, view.getUint8(start));
  return to + 1;
};

const int16: ValueWriter = ({ view }, start, _end, output, to) => put32(output, to, view.getInt16(start));
const bits32: ValueWriter = ({ view }, start, _end, output, to) => put32(output, to, view.getInt32(start));
const bits64: ValueWriter = ({ view }, start, _end, output, to) =>
  put64(output, to, view.getInt32(start), view.getInt32(start + 4));

const unchanged: ValueWriter = ({ bytes, view }, start, end, output, to) => {
  const length = end - start;
  const out = output.view;
  if (length >= LONG_COPY) bytes.copy(output.bytes, to, start, end);
  else if (length < 4)
    for (let offset = 0; offset < length; offset++) out.setUint8(to + offset, view.getUint8(start + offset));
  else {
    // The last word may overlap the one before it.
    const last = length - 4;
    for (let offset = 0; offset < last; offset += 4)
      out.setInt32(to + offset, view.getInt32(start + offset, true), true);
    out.setInt32(to + last, view.getInt32(start + last, true), true);
  }
  return to + length;
};

const byteArray: ValueWriter = (input, start, end, output, to) =>
  unchanged(input, start, end, output, put32(output, to, end - start));

// PostgreSQL's infinities are the largest and the smallest integer. They are written as DuckDB has them: as the
// largest integer and its negation.

const date: ValueWriter = ({ view }, start, _end, output, to) => {
  const days = view.getInt32(start);
  return put32(output, to, days === MAX_INT32 ? days : days < -MAX_INT32 ? -MAX_INT32 : days + DAYS_TO_2000);
};

const timestamp =
  (column: ResultColumn): ValueWriter =>
  ({ view }, start, _end, output, to) => {
    const high = view.getInt32(start);
    const low = view.getUint32(start + 4);
    if (high === MAX_INT32) return put64(output, to, high, low | 0);
    if (high < -MAX_INT32) return put64(output, to, high, 1);
    const carry = low + EPOCH_LOW >= WORD_RANGE ? 1 : 0;
    if (high + EPOCH_HIGH + carry >= MAX_INT32) throw unwritable(column, 'a time after the year 294246');
    return put64(output, to, high + EPOCH_HIGH + carry, (low + EPOCH_LOW) | 0);
  };

/** A decimal comes as text, with exactly `scale` digits after its point, and is stored as its digits without the point. */
function decimal(column: ResultColumn, { type, precision = 0, scale = 0 }: Leaf): ValueWriter {
  return ({ bytes }, start, end, output, to) => {
    const isNegative = bytes[start] === MINUS;
    const point = scale > 0 ? end - scale - 1 : end;
    let isValid = scale === 0 || bytes[point] === POINT;
    let value = 0;
    for (let at = isNegative ? start + 1 : start; at < end; at++) {
      if (at === point) continue;
      const digit = (bytes[at] as number) - ZERO;
      if (digit < 0 || digit > 9) isValid = false;
      value = value * 10 + digit;
    }
    if (!isValid)
      throw unwritable(column, `${bytes.toString('latin1', start, end)} as a numeric(${precision},${scale})`);
    const isExact = value <= Number.MAX_SAFE_INTEGER;
    if (isNegative) value = -value;
    if (type === 'INT32') return put32(output, to, value | 0);
    if (type === 'INT64' && isExact) return put64(output, to, Math.floor(value / WORD_RANGE), value | 0);

    const exact = BigInt(isExact ? value : bytes.toString('latin1', start, end).replace('.', ''));
    if (type === 'INT64') {
      output.view.setBigInt64(to, exact, true);
      return to + 8;
    }
    // Unlike Parquet's other numbers, a decimal of 16 bytes is big-endian.
    output.view.setBigInt64(to, exact >> 64n);
    output.view.setBigInt64(to + 8, exact);
    return to + 16;
  };
}

export function valueWriter(column: ResultColumn, leaf: Leaf): ValueWriter {
  if (leaf.converted_type === 'DECIMAL') return decimal(column, leaf);
  if (column.type === 'bool') return boolean;
  if (column.type === 'int2') return int16;
  if (column.type === 'date') return date;
  if (column.type === 'timestamp' || column.type === 'timestamptz') return timestamp(column);
  if (leaf.type === 'INT32' || leaf.type === 'FLOAT') return bits32;
  if (leaf.type === 'INT64' || leaf.type === 'DOUBLE') return bits64;
  return leaf.type === 'BYTE_ARRAY' ? byteArray : unchanged;
}
