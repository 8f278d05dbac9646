import type { Command } from 'commander';
import { addFlags, type Flag } from './flags.js';

export const UNLOAD_FLAGS: Flag[] = [
  { argument: 'format', description: 'parquet, csv, json or xlsx (default: by extension)' },
  { argument: 'compression', description: 'none, gzip, zstd or snappy (default: by extension; snappy for Parquet)' },
  { argument: 'partition_by', description: 'columns that become key=value folders' },
  { argument: 'max_file_size', description: 'for a folder (default: 1GB)' },
  { argument: 'append', description: 'add to the export in the folder', preset: false },
  {
    argument: 'overwrite_partitions',
    description: 'replace only the partitions that the query produces',
    preset: false,
  },
  { argument: 'overwrite', description: 'replace the object, or the export in the folder', preset: false },
  { argument: 'header', description: 'leave out the names in a CSV file or a workbook', preset: true },
  { argument: 'delimiter', description: 'for CSV (default: a comma)' },
  { argument: 'null_string', description: 'what stands for NULL in CSV (default: nothing)' },
  { argument: 'sheet', description: "the name of a workbook's sheet (default: Sheet1)" },
  { argument: 'escape_formulae', description: 'make a CSV safe to open in a spreadsheet', preset: false },
];

export function registerUnload(program: Command): void {
  const command = program
    .command('unload')
    .description('export a query from a PostgreSQL without the extension')
    .argument('<query>', 'one SELECT')
    .argument('<path>', 's3://bucket/key, or a folder with its slash')
    .option('--database <url>', 'a postgresql:// URL (default: the PG* variables)');
  const given = addFlags(command, UNLOAD_FLAGS);
  command.action((sql: string, path: string, flags: { database?: string }) => run(sql, path, flags.database, given()));
}

async function run(
  sql: string,
  path: string,
  url: string | undefined,
  options: Record<string, unknown>,
): Promise<void> {
  const { newStats } = await import('../engine/events.js');
  const { Store } = await import('../store/store.js');
  const { Destination } = await import('../export/destination.js');
  const { planExport } = await import('../export/plan.js');
  const { feedOf, openQuery } = await import('../export/query.js');
  const { Engine } = await import('../engine/engine.js');
  const { unload } = await import('../export/unload.js');
  const { runTransfer } = await import('./transfer.js');

  const { pool } = new Engine();
  const stats = newStats();
  let expected = 0;
  // The bar goes by the planner's estimate, so it stops short of the end.
  const status = () => ({ rows: stats.rows, bytes: stats.bytes, fraction: Math.min(stats.rows / expected, 0.99) });
  await runTransfer(url, status, async ({ signal, connect }) => {
    const client = await connect();
    const query = await openQuery(client, sql);
    const plan = await planExport(path, options, query.columns);
    expected = query.estimatedRows;
    const destination = await Destination.open(Store.open(), plan, signal);
    const files = await unload(destination, feedOf(client, query, plan), { pool, signal, stats });
    return files.map((file) => `${file.path}\t${file.rows}\t${file.bytes}`).join('\n');
  }).finally(() => pool.close());
}
