/** One value, from the form in which PostgreSQL sends it to Parquet's PLAIN encoding. A boolean is left a whole byte. */

import { quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import type { ResultColumn } from '../../../export/plan.js';
import type { Output } from '../../../export/rows.js';
import { DAYS_TO_2000 } from '../../../rows/column.js';
import type { Leaf } from './schema.js';

export type ValueWriter = (output: Output, bytes: Buffer, start: number, end: number) => void;

const WORD = 2 ** 32;
const LARGEST = 2 ** 31 - 1;
const EPOCH_HIGH = Math.floor((DAYS_TO_2000 * 86_400e6) / WORD);
const EPOCH_LOW = (DAYS_TO_2000 * 86_400e6) % WORD;

export function unwritable({ name }: ResultColumn, what: string): S3FileError {
  return new S3FileError(
    SQLSTATE.featureNotSupported,
    `column ${quoted(name)} has ${what}, which Parquet cannot hold`,
    {
      hint: 'Cast the column to text in the query.',
    },
  );
}

const wordAt = (bytes: Buffer, at: number): number =>
  ((bytes[at] as number) << 24) |
  ((bytes[at + 1] as number) << 16) |
  ((bytes[at + 2] as number) << 8) |
  (bytes[at + 3] as number);

function putWord(output: Output, value: number): void {
  const at = output.claim(4);
  output.view.setInt32(at, value, true);
}

function putWords(output: Output, high: number, low: number): void {
  putWord(output, low);
  putWord(output, high);
}

const raw: ValueWriter = (output, bytes, start, end) => output.copy(bytes, start, end);
const word: ValueWriter = (output, bytes, start) => putWord(output, wordAt(bytes, start));
const words: ValueWriter = (output, bytes, start) => putWords(output, wordAt(bytes, start), wordAt(bytes, start + 4));

const byteArray: ValueWriter = (output, bytes, start, end) => {
  putWord(output, end - start);
  output.copy(bytes, start, end);
};

/** Infinity is the largest integer or its negation, as in DuckDB. */
const date: ValueWriter = (output, bytes, start) => {
  const days = wordAt(bytes, start);
  putWord(output, days === LARGEST ? days : days < -LARGEST ? -LARGEST : days + DAYS_TO_2000);
};

const timestamp =
  (column: ResultColumn): ValueWriter =>
  (output, bytes, start) => {
    const high = wordAt(bytes, start);
    const low = wordAt(bytes, start + 4) >>> 0;
    if (high === LARGEST || high < -LARGEST) return putWords(output, high, low || 1);
    const shifted = high + EPOCH_HIGH + (low + EPOCH_LOW >= WORD ? 1 : 0);
    if (shifted >= LARGEST) throw unwritable(column, 'a time after the year 294246');
    putWords(output, shifted, (low + EPOCH_LOW) | 0);
  };

function decimal(column: ResultColumn, { type, precision = 0, scale = 0 }: Leaf): ValueWriter {
  return (output, bytes, start, end) => {
    const negative = bytes[start] === 0x2d;
    const point = scale > 0 ? end - scale - 1 : end;
    let value = 0;
    for (let at = negative ? start + 1 : start; at < end; at++) {
      const digit = (bytes[at] as number) - 0x30;
      if (at !== point) value = digit >= 0 && digit <= 9 ? value * 10 + digit : Number.NaN;
    }
    if (Number.isNaN(value) || (scale > 0 && bytes[point] !== 0x2e))
      throw unwritable(column, `${bytes.toString('latin1', start, end)} as a numeric(${precision},${scale})`);
    if (negative) value = -value;
    if (type === 'INT32') return putWord(output, value);
    if (type === 'INT64' && Number.isSafeInteger(value)) return putWords(output, Math.floor(value / WORD), value | 0);

    const exact = BigInt(Number.isSafeInteger(value) ? value : bytes.toString('latin1', start, end).replace('.', ''));
    const at = output.claim(type === 'INT64' ? 8 : 16);
    if (type === 'INT64') return output.view.setBigInt64(at, exact, true);
    output.view.setBigInt64(at, exact >> 64n);
    output.view.setBigInt64(at + 8, exact);
  };
}

export function valueWriter(column: ResultColumn, leaf: Leaf): ValueWriter {
  if (leaf.converted_type === 'DECIMAL') return decimal(column, leaf);
  if (column.type === 'int2') return (output, bytes, start) => putWord(output, bytes.readInt16BE(start));
  if (column.type === 'date') return date;
  if (leaf.logical_type?.type === 'TIMESTAMP') return timestamp(column);
  if (leaf.type === 'INT32' || leaf.type === 'FLOAT') return word;
  if (leaf.type === 'INT64' || leaf.type === 'DOUBLE') return words;
  return leaf.type === 'BYTE_ARRAY' ? byteArray : raw;
}
