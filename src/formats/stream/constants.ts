/** Encodes the values that a file's key gives to all its rows, with the same conversions and filter as any row. */
import { S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import { AS_TEXT, type Constants } from '../../rows/copy.js';
import type { Filter } from '../../rows/filter.js';
import { Operators } from '../../rows/operators.js';
import { blankTarget, type TargetColumn } from '../format.js';
import { convertValues } from './converter.js';
import { Wasm } from './wasm.js';

export interface Constant {
  column: TargetColumn;
  value: string | null;
}

/** `undefined` if the filter rules these values out. */
export function encodeConstants(
  path: string,
  constants: Constant[],
  filter: Filter | undefined,
  options: Options,
  utc: boolean,
): Constants | undefined {
  const columns = constants.map(({ column }) => column);
  const wasm = Wasm.acquire();
  try {
    const values = convertValues(
      columns,
      constants.map(({ value }) => value),
      options,
      utc,
    );
    wasm.exports.resetHeap();
    const operators = new Operators(wasm.exports, { ...blankTarget(options), columns, filter });
    for (const [index, value] of values.entries()) {
      operators.clearVector(index);
      operators.setValue(index, 0, value);
    }
    operators.open(1, 0);
    operators.consume();
    const { bytes, rows } = operators.take();
    return rows === 0 ? undefined : fieldsOf(ownCopy(bytes), columns.filter((column) => column.send).length);
  } catch (error) {
    throw error instanceof S3FileError ? new S3FileError(error.sqlstate, `${path}: ${error.message}`, error) : error;
  } finally {
    wasm.release();
  }
}

/** Not from Node's shared pool, all of which would be cloned with it. */
const ownCopy = (bytes: Uint8Array): Buffer => Buffer.from(new Uint8Array(bytes).buffer);

/** A row without its count and its origin. */
function fieldsOf(row: Buffer, fields: number): Constants {
  let end = 2;
  for (let field = 0; field < fields; field++) end += 4 + (Math.max(row.readInt32BE(end), 0) & ~AS_TEXT);
  return { bytes: row.subarray(2, end), fields, asText: end < row.length };
}
