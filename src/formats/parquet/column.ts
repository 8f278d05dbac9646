/** What the reader of a row group asks of each column. */
import type { S3FileError } from '../../errors.js';
import { State, ValueType } from '../../rows/abi.js';
import type { Operators } from '../../rows/operators.js';
import { valueTypeOf } from '../../rows/values.js';
import type { TargetColumn } from '../format.js';
import type { OnNanoseconds } from './convert.js';
import type { Chunk } from './footer.js';
import type { FetchExtent } from './pages.js';
import type { Workspace } from './workspace.js';

export interface ColumnContext {
  workspace: Workspace;
  operators: Operators;
  column: TargetColumn;
  /** Its place among the target's columns, and so among a batch's vectors. */
  vector: number;
  onNanoseconds: OnNanoseconds;
}

/** Returns a function that puts text in a row of the column's vector: as its value, or for its type's input function. */
export function textSetter({
  workspace,
  column,
  vector,
}: ColumnContext): (row: number, text: string | undefined) => void {
  const { memory, exports } = workspace.kernels;
  const state = takesText(column) ? State.Valid : State.AsText;
  return (row, text) => {
    // A value that has no text makes its row invalid. It must not pass for NULL, or the filter might drop the row.
    const { at, length } = memory.put(text ?? '', exports.batchBytes);
    exports.setText(vector, row, at, length, text === undefined ? State.AsText : state);
  };
}

/** Whether any text is a value of the column as it is. */
export const takesText = (column: TargetColumn): boolean => valueTypeOf(column) === ValueType.Text && column.typmod < 0;

/** Rows are counted from the start of the row group, and are asked for in order, though some may be left out. */
export interface ColumnReader {
  /** Starts a row group, whose chunks are listed by leaf. */
  begin(rows: number, chunks: Map<number, Chunk>, fetch: FetchExtent): void;
  /** The rows before this one can be filled without `load`. */
  readonly loadedUntil: number;
  /** Makes `row`, and perhaps some after it, ready. */
  load(row: number): Promise<void>;
  /**
   * Whether the loaded rows have a dictionary, of which no entry passes the filter's first stage. That stage must read
   * only this column, and no batch may be open.
   */
  dictionaryFails?(): boolean;
  /** Fills its vector for the selected rows of the open batch, which starts at `row`. */
  fill(row: number, selected: number): void;
  /** Whether some value of the last fill may go as text, or may make its row invalid. */
  readonly hasText: boolean;
  readonly hasProblems: boolean;
  /** Why a selected row of the batch is invalid, if it is. */
  problemAt(rowInBatch: number): S3FileError | undefined;
  /** A selected row's value, for the record of an invalid row. */
  jsonAt(rowInBatch: number): string;
}
