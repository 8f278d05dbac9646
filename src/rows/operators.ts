/** Drives the operators of wasm/rows/ over the batches of one read. */
import { SQLSTATE } from '../errors.js';
import { RowError, type Target } from '../formats/format.js';
import { LIMITS, MB } from '../limits.js';
import { MAX_BATCH_ROWS, State, ValueType } from './abi.js';
import type { EncodedRows, Origin } from './copy.js';
import { ModuleMemory, type OperatorExports } from './module.js';
import { bitsOfDouble, type Value, valueTypeOf } from './values.js';

/** Where the operators' rows go, and where their memory comes from. */
export interface Outlet {
  /** Copies the rows at once, and resolves when more are wanted. */
  rows(rows: EncodedRows): Promise<void>;
  /** Waits until the read may use this much memory for the purpose. */
  hold?(purpose: unknown, bytes: number): Promise<void> | undefined;
}

/** What a file says of one column in some rows that have not been read. */
export interface ColumnStatistics {
  /** How many are NULL, if that is known. */
  nulls?: number;
  /** No value that is not NULL lies outside these, and every one of them would be State.Valid. */
  bounds?: { min: Value; max: Value };
  /** Both bounds are values of the rows. */
  exact?: boolean;
}

export interface Statistics {
  rows: number;
  of(column: number): ColumnStatistics;
}

export interface Producer {
  /**
   * Its values are stored with their types. A top-N may then drop a row by its first key alone, in a stage of
   * the filter. Text has every value checked, so that a misspelled one is reported with or without a LIMIT.
   */
  typed?: boolean;
}

/** A batch has at most so many values, so that wide rows take no more memory than narrow ones. */
const BATCH_VALUES = 64 * MAX_BATCH_ROWS;
const MIN_BATCH_ROWS = 64;

export class Operators {
  /** The most rows that a batch may have. */
  readonly capacity: number;
  /** For each stage of the filter, the columns that must be filled before it runs and that no earlier stage needs. */
  readonly stages: number[][] = [];
  /** There is more to do than to encode every row. */
  readonly computes: boolean = false;

  readonly #exports: OperatorExports;
  readonly #memory: ModuleMemory;

  /** The module must just have reset its heap. Vector `i` of a batch is for `target.columns[i]`. */
  constructor(exports: OperatorExports, target: Target, _producer: Producer = {}) {
    const { columns, constants, capture } = target;
    this.#exports = exports;
    this.#memory = new ModuleMemory(exports);
    const sent = columns.filter(({ send }) => send).length;
    this.capacity = Math.max(MIN_BATCH_ROWS, Math.min(MAX_BATCH_ROWS, Math.floor(BATCH_VALUES / sent)));
    exports.resetOperators(this.capacity, capture);
    for (const column of columns) {
      const type = valueTypeOf(column);
      exports.bindColumnVector(type, column.send, type === ValueType.Text && !column.binary);
    }
    const { at, length } = this.#memory.put(constants.bytes, exports.lastingBytes);
    exports.setConstantFields(at, length, constants.fields, constants.asText);
  }

  /** Makes a vector flat and empty, for `setValue`. */
  clearVector(column: number): void {
    this.#exports.clearVector(column);
  }

  setValue(column: number, row: number, value: Value): void {
    const { setSlot, setSlotBytes, batchBytes } = this.#exports;
    if (value === null) setSlotBytes(column, row, 0, 0, State.Null);
    else if (typeof value === 'bigint') setSlot(column, row, value, 0);
    else if (typeof value === 'number') setSlot(column, row, bitsOfDouble(value), 0);
    else if (typeof value === 'object' && 'digits' in value) setSlot(column, row, value.digits, value.scale);
    else {
      const asText = typeof value === 'object' && 'asText' in value;
      const { at, length } = this.#memory.put(asText ? value.asText : value, batchBytes);
      setSlotBytes(column, row, at, length, asText ? State.AsText : State.Valid);
    }
  }

  /** When invalid rows are kept: the source text of a row that is invalid, or that PostgreSQL may yet find so. */
  setSource(row: number, text: string): void {
    const { at, length } = this.#memory.put(text, this.#exports.batchBytes);
    this.#exports.setSource(row, at, length);
  }

  /** When invalid rows are kept: the row is sent as NULLs with this cause, whatever its slots and the filter say. */
  markInvalid(row: number, cause: string, source: string): void {
    const { at, length } = this.#memory.put(cause, this.#exports.batchBytes);
    this.#exports.markInvalid(row, at, length);
    this.setSource(row, source);
  }

  /** Writes an invalid row at once, for a producer that writes its other rows to the output itself. */
  writeInvalid({ line, cause = '', raw = '' }: Origin): void {
    this.markInvalid(0, cause, raw);
    this.open(1, line);
    this.#exports.writePending(false);
  }

  /** Selects the rows that are not deleted, and returns how many. `firstPosition` counts the file's earlier rows. */
  open(rows: number, firstLine: number, firstPosition = firstLine): number {
    this.#line = firstLine;
    return this.#exports.openBatch(rows, firstLine, firstPosition);
  }

  #line = 0;

  /** Runs the next of `stages`, and returns how many rows are still selected. */
  runStage(): number {
    return this.#exports.runStage();
  }

  /** Leaves out the rows from `rows` on, which may be offered again in the next batch. Returns how many are selected. */
  shorten(rows: number): number {
    return this.#exports.shortenBatch(rows);
  }

  /** The numbers of the rows that are still selected. The view lasts until the module is next called. */
  selection(selected: number): Uint16Array {
    return new Uint16Array(this.#exports.memory.buffer, this.#exports.selectionStart(), selected);
  }

  /** Takes the batch. If it returns true, `drain` must be awaited before the batch or its bytes are touched again. */
  consume(): boolean {
    return this.#exports.consumeBatch() !== 0;
  }

  /** The rows written since the last call. They are overwritten when the operators go on. */
  take(): EncodedRows {
    const { outputStart, outputLength, takeOutput } = this.#exports;
    const bytes = this.#memory.bytes.subarray(outputStart(), outputStart() + outputLength());
    return { bytes, rows: takeOutput() };
  }

  /** Sends all that is ready. It may be called between any two batches, or while one is being filled but is not open. */
  async drain(outlet: Outlet): Promise<void> {
    const { writePending, wantedRowBytes, allowRowBytes } = this.#exports;
    for (let done = false; !done; ) {
      done = writePending(true) !== 0;
      const wanted = wantedRowBytes();
      if (wanted > LIMITS.recordBytes) {
        const limit = `${LIMITS.recordBytes / MB} MB`;
        throw new RowError(SQLSTATE.limitExceeded, `a row is past the limit of ${limit}`, this.#line);
      }
      if (wanted > 0) {
        // A long row is copied once more when it is sent.
        await outlet.hold?.('row', 2 * wanted);
        allowRowBytes(wanted);
      }
      const rows = this.take();
      if (rows.rows > 0) await outlet.rows(rows);
    }
  }

  /** After the last batch: sends the rest, with the partial rows of an aggregate or the best rows of a top-N. */
  async finish(outlet: Outlet): Promise<void> {
    await this.drain(outlet);
  }

  /** Whether no row with these statistics can be among the top-N any more, given the rows that have been consumed. */
  rulesOut(_statistics: Statistics): boolean {
    return false;
  }

  /** Aggregates rows from their statistics alone, if those are enough. If it returns false, they must be read. */
  aggregateUnread(_statistics: Statistics): boolean {
    return false;
  }
}
