/** What the sidecar knows of a source of rows. Each source has a folder here, and index.ts lists them. */
import type { Context, ScanEvent } from '../engine/events.js';
import type { StoredObject } from '../store/location.js';
import type { QueryPart, ScanQuery } from './query.js';

/** `request` is the JSON that the extension sent, once it had checked the role's access. The source parses it. */
export interface Source {
  /** Gives what a call or a foreign table names. This contacts nothing yet. */
  open(request: unknown, context: Context): Dataset;
  /** The tables that IMPORT FOREIGN SCHEMA is to make. */
  tables?(request: unknown, wanted: Import, context: Context): Promise<ImportedTable[]>;
  /** For a table that keeps its history: the rows of s3file.snapshots, oldest first. */
  snapshots?(request: unknown, context: Context): Promise<SnapshotEntry[]>;
  /**
   * Throws if a table's options are wrong in a way that the source's declaration cannot express. It contacts nothing.
   */
  validate?(request: unknown): void;
}

/** One set of rows, such as the files under a path or the result of a remote query. It serves one request. */
export interface Dataset {
  columns(): Promise<Columns>;
  /** The columns for people, with `example` and `detected`. Without this method, they are shown `columns`. */
  describe?(): Promise<SourceColumn[]>;
  /**
   * The number of rows before the filter, where that is cheap to find. Without this method the planner guesses.
   * Unless `filterIsKnown`, the filter lacks conditions whose values are known only when the scan runs.
   */
  estimate?(query: ScanQuery, filterIsKnown: boolean): Promise<Estimate>;
  /** Chooses how to answer the query, and reads no rows yet. */
  plan(query: ScanQuery): Promise<SourcePlan>;
  /** For a path: the format that it is read as. */
  format?(): Promise<string>;
  /** Settles which snapshot is the current one, through `pinned`, and does no more. Without it, `columns` is used. */
  pin?(): Promise<void>;
  /** For a table in a store: reads its metadata as a scan would, and gives its first data file, if it has one. */
  firstObject?(): Promise<StoredObject | undefined>;
  /** For a view or a table that lists its columns: what it is to store as the option `settled`. */
  settle?(query: ScanQuery): Promise<string | undefined>;
}

export interface SourceColumn {
  name: string;
  /** A type's name in pg_catalog; or with `declared`, SQL for a type that PostgreSQL is to resolve as it stands. */
  type: string;
  declared?: boolean;
  /** What a scan's query will call the column. Views and tables store it, so that they may rename the column. */
  match: string;
  /** As the source spells it, if it comes from the source. */
  source?: string;
  example?: string;
  detected?: Record<string, unknown>;
}

export interface Columns {
  columns: SourceColumn[];
  /** What a view or a table is to store as the option `settled`. */
  settled?: string;
  /** For a path: the format that it is read as. */
  format?: string;
}

export interface Estimate {
  rows: number;
  format?: string;
}

export interface ExplainLine {
  label: string;
  text: string;
}

export interface SourcePlan {
  /**
   * The parts of the query that the source applies, wholly or in part. The sidecar applies a limit that is not
   * among them, and PostgreSQL does the rest.
   */
  handled: QueryPart[];
  /** What EXPLAIN shows. A header that `scan` yields may have an `explain` of its own, if the scan went another way. */
  explain: ExplainLine[];
  /** Divides the work into splits where it can, and yields a header and then the rows. It is called at most once. */
  scan(): AsyncIterable<ScanEvent>;
  /** Frees what planning took. It is called whether or not the scan ran. */
  close?(): Promise<void>;
}

export interface SnapshotEntry {
  /** In decimal, since it may pass 2^53. */
  id: string;
  parentId?: string;
  committedAt?: Date;
  operation?: string;
  isCurrent: boolean;
  summary?: object;
}

export interface Import {
  /** The remote schema, as the statement names it. */
  schema: string;
  /** The statement's options, which have passed the declaration's checks. */
  options: Record<string, string>;
  /** Whether the statement names its tables, with LIMIT TO. */
  isLimited: boolean;
  /** Whether the statement asks for a table of this name. */
  includes(table: string): boolean;
}

export interface ImportedTable {
  name: string;
  options: Record<string, string>;
  columns: SourceColumn[];
}
