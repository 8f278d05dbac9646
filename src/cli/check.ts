import { type Command, Help } from 'commander';
import type { Row } from './check-rows.js';

const STEP_WIDTH = 13;
const STATUS_WIDTH = 9;
const DETAIL_WIDTH = 80 - STEP_WIDTH - STATUS_WIDTH;

interface Flags {
  database?: string | false;
  server?: string;
}

function lineOf({ step, status, detail, hint }: Row): string {
  const text = new Help().boxWrap([detail, hint && `Hint: ${hint}`].filter(Boolean).join('\n'), DETAIL_WIDTH);
  const indented = text.replaceAll('\n', `\n${' '.repeat(STEP_WIDTH + STATUS_WIDTH)}`);
  return `${step.padEnd(STEP_WIDTH)}${status.padEnd(STATUS_WIDTH)}${indented}`.trimEnd();
}

export function registerCheck(program: Command): void {
  program
    .command('check')
    .description('try each step of reading a path, and exit with 1 if one fails')
    .argument('[path]', 's3://bucket/key, a glob, or a folder with its slash')
    .option('--database <url>', 'a postgresql:// URL (default: the PG* variables, if PGHOST or PGDATABASE is set)')
    .option('--no-database', "check only this shell's AWS settings, which load and unload use")
    .option('--server <name>', 'check through this foreign server, as its tables are read')
    .action(async (path: string | undefined, { database, server }: Flags) => {
      const { checkRows } = await import('./check-rows.js');
      const { PGHOST, PGDATABASE } = process.env;
      const usesDatabase = database !== false && Boolean(database ?? server ?? (PGHOST || PGDATABASE));
      let status = 0;
      for await (const row of checkRows({ path, server, usesDatabase, url: database || undefined })) {
        console.log(lineOf(row));
        if (row.status === 'failed') status = 1;
      }
      // A request for credentials that was given up on cannot be stopped, and would keep the process waiting.
      process.stdout.write('', () => process.exit(status));
    });
}
