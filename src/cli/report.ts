import { join } from 'node:path';
import type { Command } from 'commander';

interface Flags {
  out: string;
  title: string;
  database?: string;
}

export function registerReport(program: Command): void {
  program
    .command('report')
    .description('run each .sql file under a folder, read-only, and write a static site')
    .argument('<dir>', 'the folder; names that start with _ or . are left out')
    .requiredOption('--out <site>', 'the folder to write the site to')
    .option('--title <text>', "the site's title", 'Reports')
    .option('--database <url>', 'the PostgreSQL to query (default: the PG* variables)')
    .action(report);
}

async function report(folder: string, { out, title, database }: Flags): Promise<void> {
  const { readReports } = await import('../tools/report/definition.js');
  const { buildSite } = await import('../tools/report/site.js');
  const { connectDatabase } = await import('./database.js');
  const { createProgress } = await import('./progress.js');

  const reports = await readReports(folder);
  const client = await connectDatabase(database);
  const progress = createProgress();
  try {
    await buildSite(client, reports, {
      out,
      title,
      onReport: ({ file }, index) => progress.update(file, index / reports.length),
    });
  } finally {
    progress.clear();
    await client.end();
  }
  console.log(`Wrote ${reports.length} ${reports.length === 1 ? 'report' : 'reports'} to ${join(out, 'index.html')}`);
}
