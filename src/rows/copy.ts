/**
 * Rows as they travel to PostgreSQL: the tuples of binary COPY (a 16-bit field count, then
 * each field's 32-bit length, -1 for NULL, and its bytes), with three additions.
 *
 * - A length with AS_TEXT set marks UTF-8 text for the type's input function.
 * - If the request asks for it, a length of -2 marks a field that the record lacks.
 * - A row that has text, or is invalid, ends with one more field, its origin: the line
 *   within the batch's part (32 bits, from 0), the length of the cause (32 bits, 0 for a valid
 *   row), the cause, and, when invalid rows are captured, the row's source text.
 */
import type { Value } from './values.js';

export const AS_TEXT = 1 << 30;

/** Whole rows. */
export interface EncodedRows {
  bytes: Uint8Array;
  rows: number;
  /** They are an aggregate's partial rows, which query.ts describes. */
  partial?: boolean;
}

/** The values that end every row of one file: those of its folders, and its path. */
export interface Constants {
  values: Value[];
  /** The same values, encoded as fields. */
  bytes: Uint8Array;
  /** Every row needs an origin, for the sake of these or of a domain. */
  needOrigin: boolean;
}

export const NO_CONSTANTS: Constants = { values: [], bytes: new Uint8Array(), needOrigin: false };
