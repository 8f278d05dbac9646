/** Encodes the values that a file's key gives to all its rows, with the same conversions and filter as any row. */
import type { Filter } from '../../copy/filter.js';
import { AS_TEXT, type Constants } from '../../copy/rows.js';
import { S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import { RowError, type TargetColumn } from '../format.js';
import { textGrammar } from '../txt/index.js';
import { Mode } from './abi.js';
import { Reader } from './reader.js';
import { blankTarget } from './sample.js';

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
  const reader = new Reader({
    path,
    grammar: textGrammar,
    layout: { start: 0, line: 0, detected: {} },
    encoding: 'UTF-8',
    target: { ...blankTarget(options), columns, filter, utc },
    mode: Mode.Emit,
    atRecord: false,
    mostTests: Number.POSITIVE_INFINITY,
  });
  const { beginCells, setCell, endCells } = reader.wasm.exports;
  try {
    beginCells();
    for (const [index, { value }] of constants.entries()) if (value !== null) setCell(index, ...reader.wasm.put(value));
    endCells();
    const { bytes, rows } = reader.take();
    return rows === 0 ? undefined : fieldsOf(ownCopy(bytes), columns.filter((column) => column.send).length);
  } catch (error) {
    throw error instanceof RowError ? new S3FileError(error.sqlstate, `${path}: ${error.message}`, error) : error;
  } finally {
    reader.wasm.release();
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
