/** What rows are wanted of a format or a source, and the error for one that cannot be had. */
import { S3FileError } from '../errors.js';
import type { Column } from './column.js';
import type { Constants } from './copy.js';
import type { Filter } from './filter.js';
import type { Aggregate, Top } from './query.js';

export interface RowColumn extends Column {
  /** Its values go into the rows. Other columns are matched, and at most checked. */
  send: boolean;
}

/** A row is the columns with `send`, in order, and then `constants`. */
export interface RowTarget {
  columns: RowColumn[];
  constants: Constants;
  /** Over `columns`. A format may apply any part of it, or none. */
  filter?: Filter;
  /** Over `columns` and then the constants. A format that does not use the operators ignores both. */
  aggregate?: Aggregate;
  top?: Top;
  /** An invalid row is sent with its cause and its source text, rather than thrown as a RowError. */
  capture: boolean;
  /** Values of columns that are not sent must be checked too. */
  checkAll: boolean;
}

/** An error at a line of one part, counted from 0. The scan adds the path and the line in the file. */
export class RowError extends S3FileError {
  constructor(
    sqlstate: string,
    cause: string,
    readonly line: number,
    more: { detail?: string; hint?: string } = {},
  ) {
    super(sqlstate, cause, more);
  }

  /** Whether only this row is at fault, so that invalid_row_column would have let the scan go on. */
  capturable = false;

  invalidRow(): this {
    this.capturable = true;
    return this;
  }
}
