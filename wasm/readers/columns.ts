import { ColumnFlag, Form, Type } from '../../src/formats/stream/abi';
import { Reading } from '../../src/rows/spelling/clues';
import { intArgument } from './arguments';

/** What a cell has been converted to. */
export enum Held {
  Null,
  /** `at` and `length` are the binary form. */
  Bytes,
  /** `bits` is the binary form, `length` bytes wide. */
  Bits,
  /** `at` and `length` are text for PostgreSQL to convert. */
  AsText,
  Invalid,
}

/** A column's settings, and its cell in the current record. */
@unmanaged
export class Column {
  bits: i64;
  index: i32;
  type: Type;
  flags: i32;
  /** If not 0, the only kinds of value that fit. */
  allowedKinds: i32;
  /** A numeric's digits or a varchar's characters; -1 for no limit. */
  precision: i32;
  /** A numeric's or a timestamp's digits after the point. */
  scale: i32;
  /** For CSV: the field's position, or -1. */
  position: i32;
  /** Text that needs no conversion at all. */
  plain: bool;

  /** See ReadingRules in src/rows/spelling/rules.ts. While sampling, `currency` is the first one seen. */
  accepted: Reading;
  assumed: Reading;
  signs: i32;
  currency: u32;

  /** While sampling. */
  seenKinds: i32;
  clues: i32;
  texts: i32;
  hasExample: bool;

  /** The record that the cell belongs to. For any other, it is NULL. */
  record: u32;
  form: Form;
  at: usize;
  length: usize;
  /** The Name that filled the cell, and the source text of that member. */
  name: usize;
  memberStart: usize;
  memberEnd: usize;

  /** The record that `held` belongs to. */
  converted: u32;
  held: Held;
}

const MAX_COLUMNS = 4096;

/** Arrays of Column. */
export namespace columns {
  export const all = memory.data(MAX_COLUMNS * 4);
  export let count = 0;
  /** Those whose cells a reader must fill. */
  export const needed = memory.data(MAX_COLUMNS * 4);
  export let neededCount = 0;
  export const sent = memory.data(MAX_COLUMNS * 4);
  export let sentCount = 0;
  /** Some column has ColumnFlag.Guarded. */
  export let guarded = false;
}

export function columnIn(list: usize, index: i32): Column {
  return load<Column>(list + usize(index) * 4);
}

/** Returns the column's index, or -1 if there are too many. */
export function addColumn(): i32 {
  if (columns.count === MAX_COLUMNS) return -1;
  const at = heap.alloc(offsetof<Column>());
  memory.fill(at, 0, offsetof<Column>());
  const column = changetype<Column>(at);
  const flags = intArgument('flags');
  column.index = columns.count;
  column.type = intArgument('type');
  column.flags = flags;
  column.allowedKinds = intArgument('allowedKinds');
  column.precision = intArgument('precision');
  column.scale = intArgument('scale');
  column.position = intArgument('position');
  column.accepted = intArgument('accepted');
  column.assumed = intArgument('assumed');
  column.signs = intArgument('signs');
  column.currency = intArgument('currency');
  column.plain =
    column.type === Type.Text &&
    column.precision < 0 &&
    (flags & ~(ColumnFlag.Send | ColumnFlag.Check)) === ColumnFlag.Binary;

  store<usize>(columns.all + usize(columns.count++) * 4, at);
  if (flags & (ColumnFlag.Send | ColumnFlag.Check)) store<usize>(columns.needed + usize(columns.neededCount++) * 4, at);
  if (flags & ColumnFlag.Send) store<usize>(columns.sent + usize(columns.sentCount++) * 4, at);
  if (flags & ColumnFlag.Guarded) columns.guarded = true;
  return column.index;
}
