/** Works out how a query reads a snapshot: which field fills each column, and which data files are needed. */
import type { Context } from '../../engine/events.js';
import { pacer } from '../../engine/pace.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import type { Column } from '../../rows/column.js';
import { type FileSet, openFileSet } from '../files/file-set.js';
import { inputOf } from '../files/listing/input.js';
import { planScan, type ScanPlan } from '../files/plan.js';
import { rolesOf } from '../files/roles.js';
import { gainedColumn } from '../files/scan.js';
import type { ScanQuery } from '../query.js';
import { FieldFinder, plainName, requireSupported } from './columns.js';
import { FileFilter } from './filter.js';
import type { LakeRequest } from './request.js';
import type { DataFile, Snapshot } from './table.js';

/** For a file whose rows the metadata has not counted. */
const ASSUMED_ROW_BYTES = 30;

export interface TablePlan {
  snapshot: Snapshot;
  query: ScanQuery;
  /** It has the options for reading Parquet, and no files. */
  fileSet: FileSet;
  scan: ScanPlan;
  filter: FileFilter;
}

export async function planTable(
  snapshot: Snapshot,
  { sent: { path }, given }: LakeRequest,
  query: ScanQuery,
  context: Context,
): Promise<TablePlan> {
  const request = { path, format: 'parquet', options: given, store: {} };
  const input = inputOf([], false);
  const fileSet = await openFileSet(request, context, input);
  const { options, format } = fileSet;

  const roles = rolesOf(query.columns, false, options, format, input);
  const data = query.columns.filter((_, index) => roles[index]?.kind === 'data');
  const finder = new FieldFinder(snapshot, path, options);
  const fields = finder.fieldsOf(data);
  const present = new Set(data.filter((_, index) => fields[index]));
  // A view goes on working without a column that it does not read. A wrong name in a list is always pointed out.
  const isListed = query.inferred === 'no' || options.columns !== undefined;
  const isNeeded = ({ used, whenMissing }: Column): boolean => !whenMissing && (used || isListed);
  const missing = data.find((column) => !present.has(column) && isNeeded(column));
  if (missing && !options.allow_missing_columns) throw finder.missing(missing);

  // A missing_value is for a column that the whole table lacks. For a file that lacks one, the table has a default.
  const columns = query.columns.map(
    (column): Column => (column.whenMissing && present.has(column) ? { ...column, whenMissing: 'null' } : column),
  );
  const scan = planScan({ ...request, ...query, columns }, fileSet, input);
  const gained = scan.expectsAll && snapshot.fields.find((field) => !fields.includes(field));
  if (gained) throw gainedColumn(path, gained.name);

  const { shared } = scan;
  shared.columns = shared.columns.map((column, index) => {
    const field = column.send ? fields[index] : undefined;
    if (field) requireSupported(field, path);
    return { ...column, name: plainName(column.name), field };
  });
  shared.table = {
    matching: snapshot.matching,
    valuesOverride: snapshot.valuesOverride,
    needsIds: snapshot.fields.every(({ storedNames }) => storedNames?.length === 0),
  };
  const subjects = shared.columns.map((column) => column.field && { column, field: column.field });
  // To find the invalid rows, every file must be read.
  const filter = new FileFilter(shared.checkAll ? undefined : shared.filter, subjects);
  return { snapshot, query, fileSet, scan, filter };
}

/** Every path is checked against the scope here, so that no rows are sent before a refusal. */
export async function chooseFiles(
  { snapshot, query, fileSet, filter }: TablePlan,
  context: Context,
): Promise<DataFile[]> {
  const takesAnyRows = !query.filter && !query.aggregate && !query.top && fileSet.options.shard.of === 1;
  let rowsWanted = (takesAnyRows ? query.limit : undefined) ?? Number.POSITIVE_INFINITY;
  const pace = pacer(context.signal);
  const files: DataFile[] = [];
  for await (const page of snapshot.files(filter)) {
    for (const file of page) {
      snapshot.store.locate(file.path);
      if (files.push(file) > LIMITS.files) {
        const message = `the query needs more files of ${fileSet.path} than the limit of ${LIMITS.files}`;
        throw new S3FileError(SQLSTATE.limitExceeded, message, { hint: 'Filter on a partition column.' });
      }
      if (!file.deletes?.length) rowsWanted -= file.rows ?? 0;
      if (rowsWanted <= 0) return files;
      await pace();
    }
  }
  return files;
}

/** The rows before the filter. Only the metadata that the filter keeps is read, and the rest is taken to be alike. */
export async function estimateRows({ snapshot, filter, fileSet }: TablePlan): Promise<number> {
  const kept = { files: 0, rows: 0 };
  if (snapshot.totals().rows === undefined) {
    for await (const page of snapshot.files(filter)) {
      kept.files += page.length;
      for (const { rows, size = 0, deletes = [] } of page) {
        const deleted = deletes.reduce((sum, each) => sum + (each.kind === 'loaded' ? (each.count ?? 0) : 0), 0);
        kept.rows += Math.max((rows ?? size / ASSUMED_ROW_BYTES) - deleted, 0);
      }
    }
  }
  const { files = kept.files, rows = (kept.rows * files) / Math.max(kept.files, 1) } = snapshot.totals();
  return Math.round(rows / fileSet.options.shard.of);
}
