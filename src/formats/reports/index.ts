/** Reads a file of one of AWS's reports, which is ordinary CSV or Parquet, by the schema in its manifest. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { FormatName } from '../../options.js';
import type { Format, Target } from '../format.js';
import { formatNamed } from '../index.js';
import { keyMatcher, listOf } from '../match.js';
import { contestedNames, parseSchema, type ReportSchema, snakeCase } from './schema.js';

/** A table or a view may have been made while only one field had the name. It would now be NULL in every row. */
function refuseContested({ columns }: Target, schema: ReportSchema): void {
  const contested = contestedNames(schema);
  const column = columns.find(({ name, used }) => used && contested.includes(name));
  if (!column) return;
  const fields = schema.columns.flatMap(([name]) => (snakeCase(name) === column.name ? [name] : []));
  throw new S3FileError(
    SQLSTATE.undefinedColumn,
    `column ${quoted(column.name)} could be for several of the report's fields`,
    {
      hint: `Infer the columns again, or list them under their own names, such as ${listOf(fields)}.`,
    },
  );
}

/** The types come from the manifest and not from a sample, and only a column that the manifest lacks may be missing. */
function bySchema(target: Target, schema: ReportSchema): Target {
  refuseContested(target, schema);
  const declared = schema.columns.map(([name]) => name);
  const find = keyMatcher(declared);
  const wanted = new Set(target.columns.map(({ name }) => name));
  // Two tags may differ only in case, and the manifest may have just one of them.
  const isDeclared = (name: string): boolean => {
    const match = find(name);
    return match !== undefined && (match.exact || !wanted.has(declared[match.column] ?? ''));
  };
  const columns = target.columns.map((column) => ({
    ...column,
    inferred: false,
    storedInUtc: true,
    whenMissing:
      column.whenMissing ?? (target.allowMissing && !isDeclared(column.name) ? ('null' as const) : undefined),
  }));
  return { ...target, columns, allowMissing: false };
}

/** The reader for a file, which may have come with a schema. */
export async function formatOfFile(name: FormatName, text: string | undefined): Promise<Format> {
  if (text === undefined) return formatNamed(name);
  const schema = parseSchema(text);
  const format = name === 'csv' ? (await import('./csv.js')).reportCsv(schema) : await formatNamed(name);
  return {
    ...format,
    open: (source, target, opening, sink) => format.open(source, bySchema(target, schema), opening, sink),
    read: (source, target, part, sink) => format.read(source, bySchema(target, schema), part, sink),
  };
}
