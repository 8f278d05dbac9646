/** Encodes the values that a file's key gives to all its rows, with the same conversions and filter as any row. */
import { LRUCache } from 'lru-cache';
import { S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import { AS_TEXT, type Constants } from '../../rows/copy.js';
import type { Filter } from '../../rows/filter.js';
import { blankTarget, RowError, type TargetColumn } from '../format.js';
import { textGrammar } from '../txt/index.js';
import { Mode } from './abi.js';
import type { Layout } from './grammar.js';
import { Reader } from './reader.js';

export interface Constant {
  column: TargetColumn;
  value: string | null;
}

/** A long filter takes far longer to hand over than to test, so the files of a scan share one reader. */
const readers = new LRUCache<object, { shape: string; reader: Reader<Layout> }>({
  max: 8,
  dispose: ({ reader }) => reader.wasm.release(),
});

function readerFor(
  columns: TargetColumn[],
  filter: Filter | undefined,
  options: Options,
  utc: boolean,
): Reader<Layout> {
  const shape = JSON.stringify([columns, utc]);
  const known = readers.get(filter ?? options);
  if (known?.shape === shape) return known.reader;
  const reader = new Reader<Layout>({
    path: '',
    grammar: textGrammar,
    layout: { start: 0, line: 0, detected: {} },
    encoding: 'UTF-8',
    target: { ...blankTarget(options), columns, filter, utc },
    mode: Mode.Emit,
    atRecord: false,
    mostTests: Number.POSITIVE_INFINITY,
  });
  readers.set(filter ?? options, { shape, reader });
  return reader;
}

/** `undefined` if the filter rules these values out. A filter must always come with the same options. */
export function encodeConstants(
  path: string,
  constants: Constant[],
  filter: Filter | undefined,
  options: Options,
  utc: boolean,
): Constants | undefined {
  const columns = constants.map(({ column }) => column);
  const reader = readerFor(columns, filter, options, utc);
  const { beginCells, setCell, endCells, allocate } = reader.wasm.exports;
  try {
    beginCells();
    for (const [index, { value }] of constants.entries())
      if (value !== null) setCell(index, ...reader.wasm.put(value, allocate));
    endCells();
    const { bytes, rows } = reader.take();
    return rows === 0 ? undefined : fieldsOf(ownCopy(bytes), columns.filter((column) => column.send).length);
  } catch (error) {
    readers.delete(filter ?? options);
    throw error instanceof RowError ? new S3FileError(error.sqlstate, `${path}: ${error.message}`, error) : error;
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
