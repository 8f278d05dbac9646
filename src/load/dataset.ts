/** `s3file load` of a source that knows its own columns, such as a lake table. */

import type { ScanEvent } from '../engine/events.js';
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import { listOf, matchNames, NOT_IN_TABLE } from '../formats/match.js';
import type { Feed } from '../ingest/arguments.js';
import { namesOf, type Rules } from '../ingest/match.js';
import { scanQuery } from '../sources/query.js';
import type { Dataset, SourceColumn } from '../sources/source.js';
import { type Copier, copyScan } from './copy.js';
import { upsertKey } from './key.js';
import { createStage, fillStage } from './stage.js';
import type { Upsert } from './statement.js';
import { createTable, type LoadColumn, openTable } from './table.js';
import { openTarget } from './target.js';
import { writeStaged } from './write.js';

interface Pair {
  column: LoadColumn;
  field: SourceColumn;
}

function requireColumns(names: string[], among: string[], owner: string): void {
  const missing = names.find((name) => !among.includes(name));
  if (missing !== undefined)
    throw new S3FileError(SQLSTATE.undefinedColumn, `${owner} has no column ${quoted(missing)}`);
}

/** Pairs the table's columns with the source's by name. A column with no pair gets its default. */
function pairsByName(path: string, fields: SourceColumn[], all: LoadColumn[], { listed, ignoreExtra }: Rules): Pair[] {
  const columns = all.filter(({ name }) => listed?.includes(name) ?? true);
  const spelled = fields.map(({ source, name }) => source ?? name);
  const positions = matchNames(
    path,
    spelled,
    fields.map(({ name }) => name),
    { columns },
  );
  const pairs = columns.flatMap((column, index) => {
    const field = fields[positions[index] ?? -1];
    return field ? [{ column, field }] : [];
  });
  requireColumns(
    listed ?? [],
    columns.map(({ name }) => name),
    'the table',
  );
  requireColumns(
    listed ?? [],
    pairs.map(({ column }) => column.name),
    path,
  );
  const extra = spelled.find((_, position) => !positions.includes(position));
  if (extra === undefined || (ignoreExtra && pairs.length > 0)) return pairs;
  throw new S3FileError(SQLSTATE.undefinedColumn, `${path}: the table has no column for field ${quoted(extra)}`, {
    detail: `The columns that a field can fill are ${listOf(columns.map(({ name }) => name))}.`,
    hint: pairs.length > 0 ? NOT_IN_TABLE : undefined,
  });
}

async function upsertScan(
  copier: Copier,
  scan: AsyncIterable<ScanEvent>,
  columns: LoadColumn[],
  upsert: Upsert,
): Promise<number> {
  const { client, table } = copier;
  const target = await openTarget(client, table, false);
  await createStage(client, columns);
  const staged = await fillStage(copier, scan, columns, false);
  const writing = { target, filled: staged.filled, upsert, hasMarks: false };
  const written = await writeStaged(client, writing, staged, { setsAside: false, maxErrors: 0 });
  return written.reduce((sum, { rows }) => sum + rows, 0);
}

/** Returns how many rows were loaded. Without `rules`, the table is created. Each dataset that `open` gives must be of one snapshot. */
export async function copyDataset(
  copier: Copier,
  path: string,
  open: () => Dataset,
  rules: Rules | undefined,
  feed: Feed,
): Promise<number> {
  const { columns: fields } = await open().columns();
  if (!rules) await createTable(copier.client, copier.table, fields, feed.key);
  const table = await openTable(copier.client, copier.table);
  const { columns } = table;
  const pairs = rules
    ? pairsByName(path, fields, columns, rules)
    : fields.map((field, index) => ({ field, column: columns[index] as LoadColumn }));
  const filled = pairs.map(({ column }) => column);
  const key = feed.on_conflict === 'error' ? undefined : await upsertKey(copier.client, table, feed.key);
  requireColumns(namesOf(key?.columns ?? []), namesOf(filled), path);
  const wanted = pairs.map(({ column, field }) => ({ ...column, name: field.match }));
  const plan = await open().plan(scanQuery.parse({ columns: wanted, inferred: 'stored' }));
  try {
    if (key) return await upsertScan(copier, plan.scan(), filled, { key, updates: feed.on_conflict === 'update' });
    const { files } = await copyScan(copier, plan.scan(), filled);
    return files.reduce((sum, { rows }) => sum + rows, 0);
  } finally {
    await plan.close?.();
  }
}
