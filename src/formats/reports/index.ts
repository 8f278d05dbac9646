/** Reads a file of one of AWS's reports, which is ordinary CSV or Parquet, by the schema in its manifest. */
import type { FormatName } from '../../options.js';
import type { Format, Target } from '../format.js';
import { formatNamed } from '../index.js';
import { keyMatcher } from '../match.js';
import { parseSchema, type ReportSchema } from './schema.js';

/** The types come from the manifest and not from a sample, and only a column that the manifest lacks may be missing. */
function bySchema(target: Target, { columns: declared }: ReportSchema): Target {
  const find = keyMatcher(declared.map(([name]) => name));
  const columns = target.columns.map((column) => ({
    ...column,
    inferred: false,
    storedInUtc: true,
    whenMissing: column.whenMissing ?? (target.allowMissing && !find(column.name) ? ('null' as const) : undefined),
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
