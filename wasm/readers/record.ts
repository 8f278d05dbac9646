/** The record being read: its cells, and the first thing found wrong with it. */
import { Form, Mode, Syntax } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { clearScratch } from '../convert/scratch';
import { pieces } from './buffers';
import { Column } from './columns';

/** An error counts once this much input follows it: enough for any token to end, and for a message to quote. */
export const LOOKAHEAD: usize = 100;

export namespace settings {
  export let syntax = Syntax.Text;
  export let mode = Mode.Emit;
  /** Rows that PostgreSQL may yet find invalid carry their source text. */
  export let capture = false;
  export let checkAll = false;
  export let refuseUnknown = false;
  /** A field that a record lacks is told from a null. */
  export let marksLacking = false;
  export let maxDepth = 0;
}

export namespace progress {
  export let records: f64 = 0;
  /** An earlier read has sent the records before this one. */
  export let resumeAt: f64 = 0;
  /** The latest records are rows of the batch that is being filled. This is their number. */
  export let batchRows: i32 = 0;
  /** The reader must return to the host before the next record. */
  export let paused = false;
  /** In Mode.Probe: how many more good records prove the guess, and whether one was bad. */
  export let proofsWanted = 0;
  export let doubted = false;
}

export namespace record {
  /** Changes with every record, which empties all cells at once. */
  export let id: u32 = 0;
  export let cause = Cause.None;
  /** The text that the cause is about. For a CSV row of the wrong width, `length` is that width. */
  export let at: usize = 0;
  export let length: usize = 0;
  export let column = -1;
}

export function beginRecord(): void {
  record.id++;
  record.cause = Cause.None;
  pieces.length = pieces.capacity = 0;
  if (progress.batchRows === 0) inline.always(clearScratch());
}

export function fill(column: Column, form: Form, at: usize, length: usize): void {
  column.record = record.id;
  column.form = form;
  column.at = at;
  column.length = length;
}

/** Makes the record invalid, unless it already is. */
export function blame(cause: Cause, at: usize, length: usize, column: i32 = -1): void {
  if (record.cause !== Cause.None) return;
  record.cause = cause;
  record.at = at;
  record.length = length;
  record.column = column;
}

/** The record cannot be read past `at`, which outweighs any earlier cause. Returns 0, for the caller to pass on. */
export function giveUp(cause: Cause, at: usize, length: usize = 0): usize {
  record.cause = Cause.None;
  blame(cause, at, length);
  return 0;
}
