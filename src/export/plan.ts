/** Sorts a query's columns into folders and fields, and says in which form PostgreSQL is to send each. */
import { badArgument, quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { ResultColumn } from '../formats/writing/rows.js';
import type { WriteSettings } from '../formats/writing/writer.js';
import { fileExtension } from './names.js';
import { parseUnloadOptions, type UnloadOptions } from './options.js';
import { requireComparable } from './partitions.js';
import { writerOf } from './writers.js';

/** How a column is sent: in its type's binary form, as text, or as text that names the row's folder. */
export type Form = 'binary' | 'text' | 'folder';

/** All that is decided about an export before its query runs. It must survive structured cloning. */
export interface ExportPlan extends UnloadOptions, WriteSettings {
  path: string;
  /** For each column of the query. */
  forms: Form[];
  contentType: string;
  /** How the names of a folder's files end, such as `.csv.gz`. */
  extension: string;
  /** Outermost first: each folder's column, and its place among the columns of form 'folder'. */
  folders: { column: ResultColumn; position: number }[];
}

function requirePartitions(partitionBy: string[], names: string[]): void {
  const missing = partitionBy.find((name) => !names.includes(name));
  if (missing === undefined) return;
  throw new S3FileError(SQLSTATE.undefinedColumn, `partition_by names ${quoted(missing)}, which the query lacks`, {
    detail: `Its columns are ${names.map((name) => quoted(name)).join(', ')}.`,
  });
}

export async function planExport(
  path: string,
  given: Record<string, unknown>,
  all: ResultColumn[],
): Promise<ExportPlan> {
  const options = await parseUnloadOptions(path, given);
  const { format, compression, partitionBy } = options;
  const writer = await writerOf(format);
  const names = all.map(({ name }) => name);
  requirePartitions(partitionBy, names);
  const repeated = names.find(
    (name, index) => names.indexOf(name) !== index && (!writer.allowsRepeatedNames || partitionBy.includes(name)),
  );
  if (repeated !== undefined)
    throw badArgument(`the query has two columns named ${quoted(repeated)}`, 'Rename one with AS.');

  // No format has ranges, so they are written as text.
  const plain = all.map((each) => (each.container === 'range' ? { name: each.name, type: 'other', typmod: -1 } : each));
  const columns = plain.filter(({ name }) => !partitionBy.includes(name));
  if (columns.length === 0)
    throw badArgument('the query has no column to write', 'Those in partition_by go into the names of folders.');
  const partitions = all.filter(({ name }) => partitionBy.includes(name));
  if (options.mode === 'overwrite_partitions') partitions.forEach(requireComparable);
  return {
    ...options,
    path,
    columns,
    contentType: writer.contentType({ ...options, columns }),
    extension: fileExtension(format, writer.compressesWholeFile ? compression : 'none'),
    forms: plain.map((each) =>
      partitionBy.includes(each.name) ? 'folder' : writer.wantsBinary(each) ? 'binary' : 'text',
    ),
    folders: partitions
      .map((column, position) => ({ column, position }))
      .sort((a, b) => partitionBy.indexOf(a.column.name) - partitionBy.indexOf(b.column.name)),
  };
}
