import type { SetUp } from '../stream/exports.js';

interface CsvSettings {
  delimiter: string;
  spaceAfterDelimiter: boolean;
  /** Fields are set apart by runs of spaces. */
  aligned: boolean;
  /** These two are one ASCII character each, or empty. */
  quote: string;
  escape: string;
  nullString: string;
  comment: string;
  /** The number of fields in a good record. */
  width: number;
  skipEmptyRows: boolean;
  padShortRows: boolean;
  trimSpaces: boolean;
  /** The operators have more to do than to encode every row. */
  computes: boolean;
  /** The processor takes a bit from each byte of a vector in one instruction. */
  hasBitmask: boolean;
}

interface LabelSettings {
  /** The words for a total, one on each line. */
  words: Uint8Array;
  /** A record whose first field is empty may be a subtotal too. */
  watchesEmptyFirst: boolean;
  /** The positions of two fields that a subtotal would not both fill, or -1. */
  firstDetail: number;
  secondDetail: number;
}

/** wasm/readers/csv/setup.ts. `useCsv` comes first. */
export interface CsvExports {
  useCsv: SetUp<CsvSettings>;
  skipCsvLine(at: number, length: number): void;
  setCsvLabels: SetUp<LabelSettings>;
  watchCsvField(position: number): void;
}
