/**
 * COPY FROM the CSV files of an export. Its manifest says how they were written, and a statement that says otherwise
 * would load a header as a row, drop a row for a header, or put values in the wrong columns.
 */
import { z } from 'zod';
import { badArgument, quoted } from '../errors.js';
import { exportIdOf } from '../formats/exported.js';
import type { Layout } from '../sources/files/listing/export-head.js';
import { headFinder, rootsOf } from '../sources/files/listing/exports.js';
import { type Location, pathOf } from '../store/location.js';
import type { Store } from '../store/store.js';

/** What a statement takes its CSV files to be. The first three are named as in a manifest. */
export const dialect = z.object({
  header: z.boolean(),
  delimiter: z.string(),
  null_string: z.string(),
  namesEncoding: z.boolean(),
});
export type Dialect = z.infer<typeof dialect>;

const OPTION_NAMES = { header: 'HEADER', delimiter: 'DELIMITER', null_string: 'NULL' } as const;

function literal(value: unknown): string {
  if (typeof value !== 'string') return String(value);
  return value === '\t' ? "E'\\t'" : `'${value.replaceAll("'", "''")}'`;
}

function requireFit(path: string, layout: Layout, stated: Dialect, columns: string[]): void {
  const inFolders = layout.partition_by.find(({ name }) => columns.includes(name));
  if (inFolders) {
    throw badArgument(
      `the export in ${path} keeps column ${quoted(inFolders.name)} in its folders' names, which COPY does not read in CSV`,
      'Use INSERT with s3file.read, which does.',
    );
  }
  const wanted = Object.entries(OPTION_NAMES)
    .filter(([name]) => name in layout.options && layout.options[name] !== stated[name as keyof Dialect])
    .map(([name, option]) => `${option} ${literal(layout.options[name])}`);
  if (wanted.length > 0)
    throw badArgument(`the export in ${path} was written with other options`, `Read it with ${wanted.join(', ')}.`);
}

/** Each export among the files is checked once. One from 0.1.0 records nothing to check. */
export async function requireFitsExports(
  store: Store,
  files: Location[],
  stated: Dialect,
  columns: string[],
  signal: AbortSignal,
): Promise<void> {
  const findHead = headFinder(store, signal);
  const seen = new Set<string>();
  for (const { bucket, key } of files) {
    const id = exportIdOf(key);
    if (id === undefined || seen.has(id)) continue;
    seen.add(id);
    for (const root of rootsOf(key)) {
      const head = await findHead({ bucket, key: root });
      if (!head?.writes.has(id)) continue;
      for (const each of head.writes.keys()) seen.add(each);
      if (head.record) requireFit(pathOf({ bucket, key: root }), head.record.layout, stated, columns);
      break;
    }
  }
}

/** An export is UTF-8 whatever the encoding of the client that wrote it, which COPY would take for that of the files. */
export const encodingOf = (files: Location[], { namesEncoding }: Dialect): string | undefined =>
  !namesEncoding && files.every(({ key }) => exportIdOf(key)) ? 'UTF8' : undefined;
