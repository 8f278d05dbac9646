/** The numbers that TypeScript and the kernels in wasm/parquet/ agree on. Both compile this file. */

/** What a kernel found wrong with a page. kernels.ts has the wording. */
export enum Fault {
  EndsTooSoon,
  NumberTooLong,
  TooWide,
  LevelTooDeep,
  NotInDictionary,
  ValuePastPage,
  MalformedDeltas,
  PrefixTooLong,
  WrongLength,
}

/** How stored values are read into a vector's slots. */
export enum Reading {
  /** The kernels leave every value to TypeScript. */
  None,
  Int32,
  Uint32,
  Int64,
  Boolean,
  /** A decimal in bytes. */
  BigEndian,
  /** An INT64 of nanoseconds, as microseconds. */
  Nanoseconds,
  /** A day and its nanoseconds, as microseconds from 1970. */
  Int96,
  Int32AsDouble,
  Uint32AsDouble,
  Float,
  Double,
  Text,
  Bytes,
}

/** A value's address and its length, as two 32-bit integers. It is also how a vector's slot describes bytes. */
export const SPAN_BYTES = 8;
export const JULIAN_DAY_OF_1970 = 2_440_588;
