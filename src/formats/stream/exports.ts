/** The functions of the WebAssembly readers, as their host sees them. */
import type { State, ValueType } from '../../rows/abi.js';
import type { OperatorExports } from '../../rows/module.js';
import type { Reading } from '../../rows/spelling/clues.js';
import type { LogExports } from '../aws-logs/exports.js';
import type { CsvExports } from '../csv/exports.js';
import type { JsonExports } from '../json/exports.js';
import type { XmlExports } from '../xml/exports.js';
import type { Mode, Status } from './abi.js';

/** A function that asks for its arguments by name, so it must be called through `Wasm.call`. */
export type SetUp<Arguments, Result = void> = (this: Arguments) => Result;

/** A list of names, as the readers take it. */
export const nulTerminated = (names: string[]): string => names.map((name) => `${name}\0`).join('');

interface ReadSettings {
  mode: Mode;
  /** These four are the Target's. */
  capture: boolean;
  checkAll: boolean;
  refuseUnknown: boolean;
  marksLacking: boolean;
  maxDepth: number;
  /** The line breaks before the input. */
  firstLine: number;
  /** This many of the first records are only counted, since an earlier read has sent them. */
  resumeAt: number;
}

/** What the session, the format and the caller's arguments say about how all values are written. */
interface Conventions {
  utc: boolean;
  /** Only a value's spelling tells a number from text, as in CSV. */
  kindsFromText: boolean;
  /** These two are code points: 0 for no separator, and -1 if it is to be detected. */
  decimalSeparator: number;
  thousandsSeparator: number;
  nullString: string | undefined;
  hasDateFormat: boolean;
  hasTimestampFormat: boolean;
}

export interface ColumnSettings {
  type: ValueType;
  /** A mask of ColumnFlag. */
  flags: number;
  /** A mask of the only Kinds of value that fit, or 0 for all. */
  allowedKinds: number;
  /** A numeric's digits or a varchar's characters; -1 for no limit. */
  precision: number;
  /** A numeric's or a timestamp's digits after the point. */
  scale: number;
  /** These four are the ReadingRules of src/rows/spelling/rules.ts, with the currency sign's bytes as a number. */
  accepted: Reading;
  assumed: Reading;
  signs: number;
  currency: number;
}

interface ColumnPlace {
  /** For CSV: the field's position, or -1. */
  position: number;
  /** The first stage of the filter that needs the column, or -1. */
  stage: number;
}

/** wasm/convert/ */
interface ConversionExports {
  resetHeap(): void;
  setConventions: SetUp<Conventions>;
  /** Room for a value that the host hands over. */
  allocate(length: number): number;
  /** Returns the value's State, or a negative number if it is refused. */
  convertText: SetUp<ColumnSettings & { index: number; text: string }, State>;
  convertedSlot(): bigint;
  convertedScale(): number;
}

/** wasm/readers/index.ts */
export interface Exports extends ConversionExports, OperatorExports, CsvExports, JsonExports, LogExports, XmlExports {
  reset: SetUp<ReadSettings>;
  addColumn: SetUp<ColumnSettings & ColumnPlace>;
  useText: SetUp<{ lineBreak: string; dropsCr: boolean }>;
  /** `stages` is the number of the filter's stages. */
  prepareBatches: SetUp<{ stages: number }>;
  keep(length: number): number;
  extendInput(length: number): number;
  parse(pastLimit: number, atEof: boolean, overflowed: boolean): Status;
  guess(atEof: boolean, anyway: boolean): number;
  pending(): number;
  line(): number;
  records(): number;
  emptyRows(): number;
  seenKinds(column: number): number;
  seenClues(column: number): number;
  seenCurrency(column: number): number;
  batchRows(): number;
  endBatch(): number;
  reportRefusal(): void;
}
