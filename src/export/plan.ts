/** Sorts a query's columns into folders and fields, and says in which form PostgreSQL is to send each. */
import type { z } from 'zod';
import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import { wantsBinary } from '../formats/parquet/write/schema.js';
import { column } from '../rows/column.js';
import { parseUnloadOptions, type UnloadOptions } from './options.js';

/** An array whose text does not have commas between its elements is of type 'other', with no container. */
export const resultColumn = column.pick({ name: true, type: true, container: true, typmod: true });
export type ResultColumn = z.infer<typeof resultColumn>;

/** What the type's send function gives, what its output function gives, or that text as a folder's value. */
export type Form = 'binary' | 'text' | 'folder';

/** It must survive structured cloning. */
export interface Plan extends UnloadOptions {
  path: string;
  /** For each column of the query. */
  forms: Form[];
  /** Those that go into the files. */
  columns: ResultColumn[];
  /** Outermost first: each folder's key, and its place among the columns of form 'folder'. */
  folders: { key: string; position: number }[];
}

function requirePartitions(partitionBy: string[], names: string[]): void {
  const missing = partitionBy.find((name) => !names.includes(name));
  if (missing === undefined) return;
  throw new S3FileError(SQLSTATE.undefinedColumn, `partition_by names ${quoted(missing)}, which the query lacks`, {
    detail: `Its columns are ${names.map((name) => quoted(name)).join(', ')}.`,
  });
}

export function planUnload(path: string, given: Record<string, unknown>, all: ResultColumn[]): Plan {
  const options = parseUnloadOptions(path, given);
  const { format, partitionBy } = options;
  const names = all.map(({ name }) => name);
  requirePartitions(partitionBy, names);
  const repeated = names.find(
    (name, index) => names.indexOf(name) !== index && (format !== 'csv' || partitionBy.includes(name)),
  );
  if (repeated !== undefined)
    throw badArgument(`the query has two columns named ${quoted(repeated)}`, 'Rename one with AS.');

  // To a file, a range is only text.
  const plain = all.map((each) => (each.container === 'range' ? { name: each.name, type: 'other', typmod: -1 } : each));
  const columns = plain.filter(({ name }) => !partitionBy.includes(name));
  if (columns.length === 0)
    throw badArgument('the query has no column to write', 'Those in partition_by go into the names of folders.');
  const partitions = names.filter((name) => partitionBy.includes(name));
  return {
    ...options,
    path,
    columns,
    forms: plain.map((each) =>
      partitionBy.includes(each.name) ? 'folder' : format === 'parquet' && wantsBinary(each) ? 'binary' : 'text',
    ),
    folders: partitionBy.map((key) => ({ key, position: partitions.indexOf(key) })),
  };
}
