/** The numbers that the workbook reader (wasm/readers/xlsx/) and its host agree on. Both compile this file. */

/** The columns of a sheet, from A to XFD. */
export const SHEET_COLUMNS = 16_384;

/** What to take from the XML of a part, besides the elements that the host has asked for by name. */
export enum Content {
  Nothing,
  SharedStrings,
  Rows,
}

/** Why `parsePart` returned. The values from LongRow on are faults. */
export enum Stop {
  NeedsInput,
  /** At a tag that the host asked for. */
  Tag,
  AtEnd,
  /** A row's texts, with the shared strings that it refers to, are past the limit. */
  LongRow,
  Syntax,
  Encoding,
  Entity,
  Reference,
  RowOrder,
  StringIndex,
  CellType,
}

/** What a cell holds. A set of them is a bit mask. */
export enum CellKind {
  /** Nothing, or the null_string. */
  Null = 0,
  Text = 1,
  Integer = 2,
  Decimal = 4,
  Bool = 8,
  Date = 16,
  Timestamp = 32,
  Time = 64,
  Interval = 128,
  /** Such as #DIV/0!, or a value that is not of its cell's type. */
  Error = 256,
  /** A formula with no stored value. Together with another kind, its 0 is a value only if some formula was computed. */
  Uncomputed = 512,
}

export const VALUE_KINDS = 255;

/** What a number format makes of a number. */
export enum Shown {
  Number,
  Date,
  DateAndTime,
  Time,
  Elapsed,
}

/**
 * Parsed rows wait on a tape. A row is a header and then its cells, and these are the offsets in the header. All are
 * 32 bits wide.
 */
export enum RowField {
  /** In bytes, with its cells. */
  Size = 0,
  /** As the sheet numbers it, from 1. */
  Number = 4,
  /** If it has only texts and formulas, one of which sums up other cells of its own column: their first row. Else 0. */
  SumsFrom = 8,
  Cells = 12,
}

/** The offsets in a cell of the tape. Its text is what Excel shows in the General format, or an ISO date or time. */
export enum CellField {
  /** 16 bits, from 0. */
  Column = 0,
  /** 16 bits. */
  Kind = 2,
  /** In bytes, with what follows the header. */
  Size = 4,
  Length = 8,
  /** The address of a shared string, or 0 if the text follows the header. */
  Shared = 12,
  /** After the text of a number that was rounded comes the number as it is stored. */
  Text = 16,
}

/** What a sheet's column may be bound to, instead of a column of the target. */
export enum Unbound {
  Ignored = -1,
  /** A value there makes its row invalid. */
  Refused = -2,
}

/** In a list of merged ranges, each has its first and last row, from 1, and its first and last column, from 0. */
export const MERGE_FIELDS = 4;
