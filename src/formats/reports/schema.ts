/** What the manifest of one of AWS's reports says about the fields of its files. */

export interface ReportSchema {
  /** An inventory's CSV files have no header, and their keys are URL-encoded. A cost report's have a header. */
  kind: 'inventory' | 'cost';
  /** In the order of the fields, with SQL types, and with the names in a legacy cost report's CSV header. */
  columns: [name: string, type: string, field?: string][];
}

/** A file carries its schema as text, which is cheap to pass to a thread, and to the extension and back. */
export const schemaText = (schema: ReportSchema): string => JSON.stringify(schema);
export const parseSchema = (text: string): ReportSchema => JSON.parse(text);

export const snakeCase = (name: string): string =>
  name
    .replace(/[A-Z]/g, '_$&')
    .replace(/[^\p{L}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '')
    .toLowerCase();

/**
 * The names that AWS gives the same fields in Parquet and in Athena: `lineItem/UnblendedCost` is
 * `line_item_unblended_cost`. Fields that would get the same name, as two tags can, keep their own.
 */
export function reportNames(fields: string[]): string[] {
  const names = fields.map(snakeCase);
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return names.map((name, at) => (counts.get(name) === 1 ? name : (fields[at] ?? name)));
}

/** The names that two of a report's fields would both get, and that neither has therefore. */
export const contestedNames = ({ columns }: ReportSchema): string[] =>
  columns.flatMap(([name, , field]) => (name === field && name !== snakeCase(name) ? [snakeCase(name)] : []));

/**
 * Maps each of the schemas of one report's months to one in which a field has the same name in every month. A tag
 * that keeps its own name in one month must keep it in all, or its values would be split between two columns.
 */
export function withSameNames(texts: Iterable<string>): Map<string, string> {
  const schemas = [...new Set(texts)].map((text) => ({ text, schema: parseSchema(text) }));
  const contested = new Set(schemas.flatMap(({ schema }) => contestedNames(schema)));
  return new Map(
    schemas.map(({ text, schema }) => {
      for (const column of schema.columns) if (contested.has(column[0])) column[0] = column[2] ?? column[0];
      return [text, schemaText(schema)];
    }),
  );
}
