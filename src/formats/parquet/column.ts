/** What the reader of a row group asks of each column. */
import type { S3FileError } from '../../errors.js';
import type { Operators } from '../../rows/operators.js';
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

/** Rows are counted from the start of the row group, and are asked for in order, though some may be left out. */
export interface ColumnReader {
  /** Starts a row group, whose chunks are listed by leaf. */
  begin(rows: number, chunks: Map<number, Chunk>, fetch: FetchExtent): void;
  /** The rows before this one can be filled without `load`. */
  readonly loadedUntil: number;
  /** Makes `row`, and perhaps some after it, ready. */
  load(row: number): Promise<void>;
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
