import type { Command } from 'commander';
import { allSettings, argumentsOf, optionNames } from '../formats/arguments.js';
import { FORMATS, formatNames } from '../formats/index.js';
import type { OptionName } from '../options.js';
import { allFormatNames, tableArguments, tableFormats } from '../sources/index.js';
import { addFlags, type Flag } from './flags.js';

interface Flags {
  into: string;
  create?: boolean;
  format?: string;
  database?: string;
}

/** These are on by default, but they still get a flag, because passing one overrides what detection would decide. */
const DETECTED: OptionName[] = ['header'];

function loaderFlags(): Flag[] {
  return optionNames().map((argument) => {
    const formats = formatNames().filter((format) => argumentsOf(format).includes(argument));
    const { sqlType, schema } = allSettings()[argument];
    const value = schema.parse(undefined);
    const preset = typeof value === 'boolean' && !DETECTED.includes(argument) ? value : 'detected';
    return {
      argument,
      description: `as in ${formats.length === FORMATS.length ? 'every loader' : formats.map((format) => `${format}_load`).join(', ')}`,
      preset: sqlType === 'boolean' ? preset : undefined,
    };
  });
}

function tableFlags(): Flag[] {
  return tableArguments().map((argument) => {
    const loaders = tableFormats().filter((format) => format.arguments?.[argument]);
    return { argument, description: `as in ${loaders.map(({ name }) => `${name}_load`).join(', ')}` };
  });
}

export function registerLoad(program: Command): void {
  const command = program
    .command('load')
    .description('load files into a PostgreSQL without the extension, in one transaction')
    .argument('<path>', 's3://bucket/key, a glob, or a folder with its slash')
    .requiredOption('--into <table>', 'the table, written as in SQL')
    .option('--create', 'create the table, with the columns that the loader infers')
    .option('--database <url>', 'a postgresql:// URL (default: the PG* variables)')
    .option('--format <format>', `${allFormatNames().join(', ')} (default: by extension, or by a table's log)`);
  const given = addFlags(command, [
    {
      argument: 'ignore_extra_columns',
      description: 'pass over fields that the table has no column for',
      preset: false,
    },
    ...loaderFlags(),
    ...tableFlags(),
  ]);
  command.action((path: string, flags: Flags) => run(path, flags, given()));
}

async function run(path: string, flags: Flags, options: Record<string, unknown>): Promise<void> {
  const { load } = await import('../ingest/load.js');
  const { Engine } = await import('../engine/engine.js');
  const { newStats } = await import('../engine/events.js');
  const { amounts, runTransfer } = await import('./transfer.js');

  const engine = new Engine();
  const stats = newStats();
  let size = 0;
  const status = () => ({
    rows: stats.rows,
    bytes: stats.bytesDone,
    fraction: stats.bytesDone / (size || stats.bytesTotal),
  });
  const onSize = (bytes: number): void => {
    size = bytes;
  };
  await runTransfer(flags.database, status, async ({ signal, connect, notice, commit }) => {
    const { format, into: table, create = false } = flags;
    const settings = { path, format, options, table, create, connect, onNotice: notice, onSize };
    await commit(await load(settings, { engine, signal, stats }));
    return `loaded ${amounts(stats.rows, size)}, from ${stats.files} ${stats.files === 1 ? 'file' : 'files'} into ${table}`;
  }).finally(() => engine.pool.close());
}
