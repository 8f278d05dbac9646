import { ColumnFlag, MAX_COLUMNS } from '../../src/formats/stream/abi';
import { intArgument } from '../convert/arguments';
import { Cell } from '../convert/cell';
import { takeColumnSettings } from '../convert/setup';
import { create } from '../rows/memory';

/** The `stage` of a column that is converted before any filter is tested. */
export const BEFORE_FILTER = -1;
/** The `stage` of a column that only the rows which pass the filter need. */
export const AFTER_FILTER = i32.MAX_VALUE;

/** A column's settings, and its cell in the current record. */
@unmanaged
export class Column extends Cell {
  /** For CSV: the field's position, or -1. */
  position: i32;
  /** The first stage of the filter that needs its values. */
  stage: i32;
  /** For each row of the batch, the slot of its text and a byte with its Form. See unconverted.ts. */
  slots: usize;
  forms: usize;
  /** Conversion has refused one of its values in this batch. */
  hasRefused: bool;

  /** The record that the cell belongs to. For any other, it is NULL. */
  record: u32;
  /** The Name that filled the cell. For JSON, also the source text of that member of the object. */
  name: usize;
  memberStart: usize;
  memberEnd: usize;
}

/** Arrays of Column. */
export namespace columns {
  export const all = memory.data(MAX_COLUMNS * 4);
  export let count = 0;
  /** Those whose cells a reader must fill. */
  export const needed = memory.data(MAX_COLUMNS * 4);
  export let neededCount = 0;
  export const sent = memory.data(MAX_COLUMNS * 4);
  export let sentCount = 0;
}

export function columnIn(list: usize, index: i32): Column {
  return load<Column>(list + usize(index) * 4);
}

/** There may be up to MAX_COLUMNS. */
export function addColumn(): void {
  if (columns.count === MAX_COLUMNS) unreachable();
  const column = create<Column>();
  takeColumnSettings(column, columns.count);
  const flags = column.flags;
  const stage = intArgument('stage');
  column.position = intArgument('position');
  column.stage = flags & ColumnFlag.Guarded ? BEFORE_FILTER : stage < 0 ? AFTER_FILTER : stage;

  store<Column>(columns.all + usize(columns.count++) * 4, column);
  if (flags & (ColumnFlag.Send | ColumnFlag.Check))
    store<Column>(columns.needed + usize(columns.neededCount++) * 4, column);
  if (flags & ColumnFlag.Send) store<Column>(columns.sent + usize(columns.sentCount++) * 4, column);
}
