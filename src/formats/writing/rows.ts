/**
 * Rows as a writer gets them from PostgreSQL. Each field is a big-endian 32-bit length, or -1 for NULL, and then the
 * value: its type's binary form if the writer asked for that, and otherwise its text. Text is UTF-8, with ISO dates in
 * UTC, floats in full and bytea in hex.
 */
import type { z } from 'zod';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { column } from '../../rows/column.js';
import type { Output } from './output.js';

/** A column of a query's result. An array whose text does not have commas between its elements is of type 'other'. */
export const resultColumn = column.pick({ name: true, type: true, container: true, typmod: true });
export type ResultColumn = z.infer<typeof resultColumn>;

export interface Rows {
  bytes: Uint8Array;
  rows: number;
}

export const LENGTH_BYTES = 4;

export const countRows = (batches: Rows[]): number => batches.reduce((sum, { rows }) => sum + rows, 0);
export const countBytes = (batches: Rows[]): number => batches.reduce((sum, { bytes }) => sum + bytes.length, 0);

/** The length of the field that starts at `at`, or a negative number for NULL. `end` is where the batch ends. */
export function fieldLength(view: DataView, at: number, end: number): number {
  const length = view.getInt32(at);
  if (length > end - at - LENGTH_BYTES)
    throw new S3FileError(SQLSTATE.protocolViolation, 'the sidecar got a malformed row');
  return length;
}

/** Appends one field. A string is written as UTF-8. */
export function putField(output: Output, value: string | Uint8Array | null): void {
  const at = output.claim(LENGTH_BYTES);
  if (typeof value === 'string') {
    // No UTF-16 code unit takes more than three bytes.
    output.reserve(3 * value.length);
    output.length += output.bytes.write(value, output.length);
  } else if (value) output.copy(value);
  output.view.setInt32(at, value === null ? -1 : output.length - at - LENGTH_BYTES);
}
