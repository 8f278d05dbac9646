import { Form } from '../../src/formats/stream/abi';
import { ValueType } from '../../src/rows/abi';
import { Reading } from '../../src/rows/spelling/clues';

/** Which text is too doubtful for the plain parsers, though they could read it. A set of these is a bit mask. */
export enum Guard {
  /** All of it. */
  Everything = 1,
  /** `007`, which is a code rather than a number. */
  LeadingZero = 2,
  /** `1.234`, whose point may set thousands apart. */
  ThreeDecimals = 4,
  /** `t` or `1` for a boolean. */
  OneLetter = 8,
}

/** The text of one value, with the rules of its column for converting it. */
@unmanaged
export class Cell {
  form: Form;
  at: usize;
  length: usize;

  /** The column's number, by which the host knows it. */
  index: i32;
  /** These are described by ColumnSettings in src/formats/stream/exports.ts. */
  type: ValueType;
  flags: i32;
  allowedKinds: i32;
  precision: i32;
  scale: i32;
  accepted: Reading;
  assumed: Reading;
  signs: i32;
  /** While sampling, this is the first currency sign that was seen. */
  currency: u32;

  /** A mask of Guard. */
  guards: i32;
  /** Any text is a value of the column as it stands. */
  takesAnyText: bool;

  /** What sampling has found so far. */
  seenKinds: i32;
  clues: i32;
  texts: i32;
  hasExample: bool;
}
