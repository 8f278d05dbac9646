/** The numbers that the reader of logs (wasm/readers/log/) and its host agree on. Both compile this file. */

/** How the end of a field is found. */
export enum Enclosure {
  None,
  /** It may be in quotes. The first quote before a space closes it. */
  MayBeQuoted,
  /** A client's own text in quotes, or a bare `-`. It may hold any quotes and spaces. */
  FreeText,
  Brackets,
}

/** How a column's text is made of its field. */
export enum Derivation {
  AsWritten,
  /** With the load balancers' `\x22` undone. */
  HexEscaped,
  /** With CloudFront's `%22` undone. */
  PercentEscaped,
  /** The two parts of `192.0.2.1:443`. */
  Address,
  Port,
  // The rest give a timestamp. A column of another type gets the field as it is written.
  /** `06/Feb/2019:00:00:38 +0000` */
  CommonLogTime,
  /** ISO 8601 in UTC, perhaps without its `Z`. */
  UtcTime,
  EpochSeconds,
  EpochMilliseconds,
  /** A date, with its time of day in another field. This is a timestamp's text for any column. */
  DateAndTime,
}
