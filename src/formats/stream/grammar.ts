/** What CSV, JSON, XML and text each add to the reader that they share. */
import { MB } from '../../limits.js';
import type { FormatName, Options } from '../../options.js';
import type { Format, Sample, Target, TargetColumn } from '../format.js';
import type { Form, Place } from './abi.js';
import type { Typing } from './types.js';
import type { Wasm } from './wasm.js';

/** What the start of a file says about the rest. It must survive structured cloning. */
export interface Layout {
  /** Where the records begin, in bytes of UTF-8. */
  start: number;
  /** The line breaks before that. */
  line: number;
  /** What is nested in a record can look just like a run of records. */
  recordsCanNest?: boolean;
  /** The value of the format's `recordOption` that this file proves, if it proves one. */
  recordPath?: string;
  notices?: string[];
  /** For `_describe`. */
  detected: Record<string, unknown>;
}

/** The first bytes of a file, as UTF-8 with no byte-order mark. */
export interface Head {
  path: string;
  bytes: Buffer;
  /** These are all of the file's bytes. */
  whole: boolean;
}

/** A megabyte, less any byte-order mark. */
const JUDGED_BYTES = MB - 3;
const SEARCHED_BYTES = 16 * MB;

/** Whether more must be read before guessing where the records are. The reader checks the guess against the rest. */
export const isTooShortToJudge = ({ bytes, whole }: Head): boolean => !whole && bytes.length < JUDGED_BYTES;

/** Whether a longer head is worth searching for first records that this one lacks. */
export const maySearchOn = ({ bytes, whole }: Head): boolean => !whole && bytes.length < SEARCHED_BYTES;

/** A CSV record whose label could be a subtotal's. */
export interface Labelled {
  label: string;
  /** The record, and perhaps the line after it. */
  text(): string;
  line: number;
  /** How many records are before it. */
  record: number;
}

/** Follows what no single record shows: the markup between records, and which fields occur. */
export interface Tracker {
  element?(opens: boolean, closes: boolean, name: string, line: number): void;
  /** A field was seen in a record. `column` is the name of the column that it fills, if any. Not called for each record. */
  field?(name: string, column: string | undefined, path: string): void;
  labelled?(found: Labelled): void;
  /** Something was seen that the format's `recheck` has to judge. */
  needsRecheck?(): boolean;
  findings?(): unknown;
  whyEmpty?(path: string): Sample['whyEmpty'];
}

/** What a format knows of one column's values, beyond their type. */
export interface ColumnRules {
  /** Gives the text that a value stands for, such as one that is URL-encoded. It may throw to make the row invalid. */
  rewrite?(text: string): string;
  /** An empty value is NULL, even in quotes and in a column of text. */
  emptyIsNull?: boolean;
}

export interface Grammar<L extends Layout>
  extends Typing,
    Pick<Format, 'hasHeader' | 'errors' | 'arrange' | 'audit' | 'recordOption'> {
  name: FormatName;
  /** The encoding that a file names for itself in its first bytes. */
  declaredEncoding?(bytes: Buffer): string | undefined;
  /** Returns `undefined` if more of the file must be read first. */
  layout(head: Head, options: Options): L | undefined;
  /** With a header: the fields that it names. */
  fields?(layout: L): string[];
  /** With a header: where each column's field is. */
  positions?(layout: L, target: Target, path: string): number[];
  /** The column that the reader fills itself, rather than from a named field, or -1. */
  ownColumn?(columns: TargetColumn[], options: Options): number;
  /** Selects and sets up the WebAssembly reader. */
  use(
    wasm: Wasm,
    layout: L,
    options: Options,
    job: { positions: number[]; ownColumn: number; atRecord: boolean; computes: boolean },
  ): void;
  /** Without a header: the field that a name in a record stands for. `undefined` if it is not data. */
  fieldName?(place: Place, name: string, parent: string, layout: L): string | undefined;
  /** Turns a cell that is not yet plain text into text. May throw to make the row invalid. */
  decode?(form: Form, text: string, column: TargetColumn | undefined, layout: L): string;
  columnRules?(column: TargetColumn, layout: L): ColumnRules;
  tracker?(options: Options, layout: L): Tracker;
  /** The number of fields in a good record, for messages. */
  width?(layout: L): number;
}
