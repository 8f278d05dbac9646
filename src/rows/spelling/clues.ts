/**
 * What single values show about how a column is spelled. The readers (wasm/convert/spelling/) find these
 * clues, and the rules in this folder weigh them. Both compile this file.
 */

/** A set of them is a bit mask. */
export enum Clue {
  /** A number, a date or a time that is unlikely to be a code. */
  Sure = 1 << 0,
  /** `NA` and the like, or the given null_string. */
  Missing = 1 << 1,
  /** Empty, or only white space. */
  Blank = 1 << 2,
  /** A JSON string that holds a number. */
  QuotedNumber = 1 << 3,

  /** `1.5`, `1,249.00` */
  DecimalPoint = 1 << 4,
  /** `5.`, which could be an ordinal. */
  FinalPoint = 1 << 5,
  /** `1,5`, `1.249,00` */
  DecimalComma = 1 << 6,
  /** A decimal comma that is not between two single digits, as in a list. */
  CommaAmount = 1 << 7,
  /** `1.249,00`, `1.234.567` */
  PointGroups = 1 << 8,
  /** `1,249.00`, `1,234,567` */
  CommaGroups = 1 << 9,
  /** `1.200` */
  EitherPoint = 1 << 10,
  /** `1,749` */
  EitherComma = 1 << 11,
  /** `1.234.567`, which could be a version. */
  ThreeParts = 1 << 12,
  Minus = 1 << 13,
  /** `+1.5` */
  PlusAmount = 1 << 14,
  /** `+4930123`, which could be a phone number. */
  PlusDigits = 1 << 15,
  /** `(900.25)` */
  Parentheses = 1 << 16,
  /** `(1)`, which could be a footnote. */
  Footnote = 1 << 17,
  /** `1E5`, which could be a code. */
  BareExponent = 1 << 18,
  MixedCurrencies = 1 << 19,
  /** A number that the given date_format or timestamp_format also reads. */
  AlsoInteger = 1 << 20,
  AlsoDecimal = 1 << 21,

  /** `31/12/2024` */
  DayFirst = 1 << 22,
  /** `12/31/2024` */
  MonthFirst = 1 << 23,
  /** `03/04/2024` */
  EitherOrder = 1 << 24,
  /** `03.04.2024` */
  EitherDotted = 1 << 25,
  /** `12.31.2024` */
  DottedMonthFirst = 1 << 26,

  /** These two are about the file that the column is in. */
  Semicolons = 1 << 27,
  NoSemicolons = 1 << 28,
}

/** The two ways to read a number or a date. A set of them is a bit mask. */
export enum Reading {
  None = 0,
  /** A decimal point, or the month first. */
  Usual = 1,
  /** A decimal comma, or the day first. */
  Other = 2,
  Both = 3,
}

/** What a column's numbers may have. A set of them is a bit mask. */
export enum Sign {
  PlusDigits = 1,
  Parentheses = 2,
  Footnote = 4,
  /** The one separator of `1.200` or `1,749` may group thousands. */
  Groups = 8,
}

/** Why a reader cannot read a value by its column's rules. */
export enum Doubt {
  /** It has two readings. */
  Ambiguous,
  /** Its only reading is not the column's. */
  Contrary,
  Currency,
  Parentheses,
  Plus,
}
