/**
 * Rows as they travel to PostgreSQL: the tuples of binary COPY (a 16-bit field count, then
 * each field's 32-bit length, -1 for NULL, and its bytes), with two additions.
 *
 * - A length with AS_TEXT set marks UTF-8 text for the type's input function.
 * - A row that has such a field, or is invalid, ends with one more field, its origin: the line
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

/** Fields already encoded, which end every row of one file: its folders' values and its path. */
export interface Constants {
  bytes: Uint8Array;
  fields: number;
  /** Every row needs an origin. */
  asText: boolean;
  /** For expressions. A row is in doubt if it reads one that is not here. */
  values?: Value[];
}

export const NO_CONSTANTS: Constants = { bytes: new Uint8Array(), fields: 0, asText: false };

export interface Origin {
  line: number;
  cause?: string;
  raw?: string;
}

function textField(text: string | null, mark = 0): Buffer {
  const field = Buffer.allocUnsafe(4 + (text === null ? 0 : Buffer.byteLength(text)));
  field.writeInt32BE(text === null ? -1 : (field.length - 4) | mark);
  if (text !== null) field.write(text, 4);
  return field;
}

/** One row with every value as text. For listings and invalid rows; bulk data takes faster ways. */
export function encodeRow(values: (string | null)[], origin: Origin = { line: 0 }, constants = NO_CONSTANTS): Buffer {
  const count = Buffer.allocUnsafe(2);
  count.writeInt16BE(values.length + constants.fields + 1);
  const cause = Buffer.from(origin.cause ?? '');
  const raw = Buffer.from(origin.raw ?? '');
  const head = Buffer.allocUnsafe(12);
  head.writeInt32BE(8 + cause.length + raw.length);
  head.writeUInt32BE(origin.line, 4);
  head.writeInt32BE(cause.length, 8);
  return Buffer.concat([count, ...values.map((value) => textField(value, AS_TEXT)), constants.bytes, head, cause, raw]);
}
