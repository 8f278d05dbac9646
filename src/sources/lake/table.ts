/** What Iceberg and Delta Lake turn their metadata into. The rest of this folder reads a table from that alone. */

import type { Context } from '../../engine/events.js';
import type { Matching, TableField, TableValue } from '../../formats/table.js';
import type { DeletedRows } from '../../rows/deleted.js';
import type { FilesRequest } from '../files/file-set.js';
import type { FileFilter } from './filter.js';
import type { NamedFile, TableStore } from './store.js';

export type { TableField, TableType, TableValue } from '../../formats/table.js';

export interface LakeFormat {
  name: string;
  /** The argument that takes a snapshot's id. */
  idArgument: string;
  /** `store` has the request's own credentials. Whatever decides which snapshot is current goes through `pinned`. */
  open(request: FilesRequest, store: TableStore, context: Context): Promise<Table>;
}

export interface Table {
  /** Throws if the table has no such snapshot. */
  snapshot(choice: SnapshotChoice): Promise<Snapshot>;
  /** The snapshots that the metadata still lists, oldest first. */
  history(): Promise<Commit[]>;
}

/** At most one of `id` and `asOf` is set. With neither, the current snapshot is meant. */
export interface SnapshotChoice {
  /** Iceberg's snapshot id, or Delta's version. */
  id?: bigint;
  /** The last snapshot that was committed at or before this time. */
  asOf?: Date;
}

export interface Commit {
  id: bigint;
  parentId?: bigint;
  time?: Date;
  /** In the format's own words, such as "append" or "MERGE". */
  operation?: string;
  isCurrent: boolean;
  /** Whatever else the metadata says of it, as JSON. */
  summary?: Record<string, unknown>;
}

export interface Snapshot {
  /** Absent if nothing has been committed to the table yet. */
  id?: bigint;
  time?: Date;
  /** The table's UUID. Field ids mean nothing in a table that has another. */
  tableId?: string;
  /** For the user to see whenever it is scanned. */
  notices?: string[];
  /** Reads the data and delete files. */
  store: TableStore;
  fields: TableField[];
  matching: Matching;
  /** Whether a file's `values` take the place of columns that it has too, or only fill those that it lacks. */
  valuesOverride: boolean;
  /**
   * The data files that may have rows for the filter, some at a time, and in the same order at every call. A page may
   * be empty. The caller may stop early. The files of their deletes have been checked against the scope.
   */
  files(filter: FileFilter): AsyncIterable<DataFile[]>;
  /** Of the whole snapshot, as far as that is known without reading more. It may know more once `files` has been read. */
  totals(): { files?: number; rows?: number };
}

/** A Parquet file. */
export interface DataFile extends NamedFile {
  /** Including the deleted ones. A file that has another number is refused. */
  rows?: number;
  /** What the metadata gives for all its rows. The keys are objects from the snapshot's `fields`, at any depth. */
  values?: Map<TableField, TableValue>;
  deletes?: Deletes[];
}

export type Deletes = LoadedDeletes | PositionDeletes | EqualityDeletes;

/** Positions that the table's format decodes itself, such as a deletion vector's. */
export interface LoadedDeletes {
  kind: 'loaded';
  /** How many there are, for the planner. */
  count?: number;
  /** Called shortly before the data file is read. */
  load(into: DeletedRows): Promise<void>;
}

export interface DeleteFile extends NamedFile {
  /** Whether it may delete from some data file that `files` has given so far. If not, it is not read. */
  isNeeded: boolean;
}

/**
 * The Parquet files that apply to a data file, which are the first `count` of a list. Data files share the lists, since
 * each of thousands may have thousands.
 */
export interface ListedDeletes {
  files: DeleteFile[];
  count: number;
}

/** Files with the columns file_path and pos. */
export interface PositionDeletes extends ListedDeletes {
  kind: 'positions';
  /** What file_path calls the data file. */
  dataPath: string;
}

/** Files whose rows delete every row that equals one of them in these fields. NULL equals NULL. */
export interface EqualityDeletes extends ListedDeletes {
  kind: 'equality';
  /**
   * For each field, the structs that lead to it from the top of the schema, and then the field itself. A field that has
   * been dropped comes from an older schema.
   */
  keys: TableField[][];
}
