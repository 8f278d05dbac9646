/** What the files of an export have in common, and whether a query's rows may join them. */
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import type { ResultColumn } from '../formats/writing/rows.js';
import { numericTypmod } from '../rows/column.js';
import type { Layout } from '../sources/files/listing/export-head.js';
import type { ExportPlan } from './plan.js';

export type Columns = Layout['columns'];

/** Types that no file tells apart are recorded under one name. So are all lengths, but for a decimal's. */
const SQL_NAMES: Record<string, string> = {
  bool: 'boolean',
  int2: 'smallint',
  int4: 'integer',
  int8: 'bigint',
  float4: 'real',
  float8: 'double precision',
  varchar: 'text',
  name: 'text',
  other: 'text',
};

function typeNameOf({ type, container, typmod }: ResultColumn): string {
  if (container === 'range') return 'text';
  const { precision, scale } = numericTypmod(typmod);
  const name = type === 'numeric' && typmod >= 0 ? `numeric(${precision},${scale})` : (SQL_NAMES[type] ?? type);
  return container ? `${name}[]` : name;
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

export function layoutOf({ extension, options, folders, columns }: ExportPlan): Layout {
  const recorded = (column: ResultColumn): Columns[number] => ({ name: column.name, type: typeNameOf(column) });
  return {
    extension,
    options: Object.fromEntries(Object.entries(options ?? {}).map(([name, value]) => [snakeCase(name), value])),
    partition_by: folders.map(({ column }) => recorded(column)),
    columns: columns.map(recorded),
  };
}

export function misfit(path: string, detail: string, remedy: string): S3FileError {
  return new S3FileError(SQLSTATE.datatypeMismatch, `the rows do not fit the export in ${path}`, {
    detail,
    hint: `${remedy}, or export to another folder.`,
  });
}

const namesOf = (columns: Columns): string[] => columns.map(({ name }) => name);
const listOf = (names: string[]): string => names.map((name) => quoted(name)).join(', ');
const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

export function requireExtension(path: string, theirs: string, ours: string): void {
  if (theirs === ours) return;
  const detail = `Its files end in ${theirs}, and these would end in ${ours}.`;
  throw misfit(path, detail, 'Use the same format and compression');
}

export function requirePartitioning(path: string, theirs: string[], ours: string[]): void {
  if (isSame(theirs, ours)) return;
  if (theirs.length === 0) throw misfit(path, 'It has no partitions.', 'Leave out partition_by');
  throw misfit(path, `It is partitioned by ${listOf(theirs)}.`, 'Name those columns in partition_by, in that order');
}

export function requireNames(path: string, theirs: string[], ours: string[]): void {
  if (isSame(theirs, ours)) return;
  const lacking = theirs.filter((name) => !ours.includes(name));
  const extra = ours.filter((name) => !theirs.includes(name));
  const faults = [
    lacking.length > 0 ? `The query lacks ${listOf(lacking)}.` : '',
    extra.length > 0 ? `The export lacks ${listOf(extra)}.` : '',
  ];
  const detail = [...faults.filter(Boolean), `The export's files have ${listOf(theirs)}, in that order.`].join(' ');
  throw misfit(path, detail, 'Select the same columns');
}

export function requireColumns(path: string, theirs: Columns, ours: Columns): void {
  requireNames(path, namesOf(theirs), namesOf(ours));
  for (const [index, { name, type }] of theirs.entries()) {
    if (ours[index]?.type === type) continue;
    const detail = `Column ${quoted(name)} is ${type} there, and ${ours[index]?.type} in the query.`;
    throw misfit(path, detail, `Cast it to ${type}`);
  }
}

export function requireLayout(path: string, theirs: Layout, ours: Layout): void {
  requireExtension(path, theirs.extension, ours.extension);
  for (const name of Object.keys({ ...theirs.options, ...ours.options })) {
    const [there, here] = [theirs, ours].map(({ options }) => JSON.stringify(options[name]) ?? 'not given');
    if (there !== here) throw misfit(path, `Its ${name} is ${there}, and here it is ${here}.`, `Use the same ${name}`);
  }
  requirePartitioning(path, namesOf(theirs.partition_by), namesOf(ours.partition_by));
  requireColumns(path, theirs.partition_by, ours.partition_by);
  requireColumns(path, theirs.columns, ours.columns);
}
