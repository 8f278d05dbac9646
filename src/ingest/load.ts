/** `s3file load`: the sidecar's scan, run in this process and copied into a table in one transaction. */
import type pg from 'pg';
import type { Context } from '../engine/events.js';
import { badArgument } from '../errors.js';
import { LIMITS } from '../limits.js';
import { chooseSource, loadSource } from '../sources/choose.js';
import { isTableFormat } from '../sources/declaration.js';
import { type FileSet, type FilesRequest, openFileSet } from '../sources/files/file-set.js';
import { describe } from '../sources/files/inference/describe.js';
import { FOLDER_MARK } from '../sources/files/listing/folders.js';
import { listedWhole } from '../sources/files/listing/input.js';
import { refuseNonData } from '../sources/files/listing/non-data.js';
import { scanRequest } from '../sources/files/plan.js';
import { scanFileSet } from '../sources/files/scan.js';
import { Pins } from '../sources/pins.js';
import { type Copier, copyScan } from './copy.js';
import { copyDataset } from './dataset.js';
import { matchFiles, namesOf, type Rules, splitOptions } from './match.js';
import { Misfits } from './misfits.js';
import { scanForTable } from './scan.js';
import { createTable, type LoadColumn, openTable, quoteName } from './table.js';

export interface LoadSettings {
  path: string;
  format?: string;
  options: Record<string, unknown>;
  table: string;
  create: boolean;
  connect(): Promise<pg.Client>;
  onNotice(message: string): void;
  /** The size of all the input, once it is known. */
  onSize(bytes: number): void;
}

/** As CREATE TABLE AS over the loader would. */
async function intoNewTable(copier: Copier, fileSet: FileSet, context: Context): Promise<void> {
  const described = await describe(fileSet, context);
  await createTable(copier.client, copier.table, described);
  const { columns } = await openTable(copier.client, copier.table);
  const wanted = columns.map((column, index) => ({ ...column, name: described[index]?.match }));
  const request = scanRequest.parse({ path: fileSet.path, columns: wanted, inferred: 'fresh' });
  await copyScan(copier, scanFileSet(request, fileSet, context), columns);
}

/** As s3file.ingest would, with no history. */
async function intoOldTable(copier: Copier, fileSet: FileSet, rules: Rules, context: Context): Promise<void> {
  const table = await openTable(copier.client, copier.table);
  const input = await fileSet.input();
  const { files } = input;
  refuseNonData(files, input, fileSet.options);
  const { matches, settled } = await matchFiles(fileSet, table.columns, rules, context);
  const shapes = matches.map((fills) => JSON.stringify(fills));
  let start = 0;
  for (const [index, fills] of matches.entries()) {
    if (shapes[index + 1] === shapes[index]) continue;
    const columns = fills.map(({ column }) => table.columns[column] as LoadColumn);
    const wanted = columns.map((column, at) => ({
      ...column,
      name: column.name + (fills[at]?.fromFolder ? FOLDER_MARK : ''),
    }));
    const run = fileSet
      .withSettled(settled)
      .withOptions({ tableColumns: namesOf(table.columns) })
      .withFiles(files.slice(start, index + 1));
    const scan = scanForTable(run, { columns: wanted, utc: false }, rules, context);
    await copyScan(copier, scan, columns);
    start = index + 1;
  }
}

/** Finds what the path is, and gives the way to load it. Without `rules`, the table is to be created. */
async function prepare(
  given: FilesRequest,
  rules: Rules | undefined,
  onSize: LoadSettings['onSize'],
  context: Context,
): Promise<(copier: Copier) => Promise<void>> {
  const { declaration, request } = await chooseSource(given, context.signal);
  if (isTableFormat(declaration)) {
    const source = await loadSource(declaration);
    const statement = { ...context, pins: new Pins() };
    return async (copier) => {
      await copyDataset(copier, given.path, () => source.open(request, statement), rules);
      onSize(context.stats.bytesTotal);
    };
  }
  const fileSet = await openFileSet(given, context);
  const { files } = await listedWhole(await fileSet.input(LIMITS.files + 1), given.path);
  onSize(files.reduce((sum, { size }) => sum + size, 0));
  return (copier) => (rules ? intoOldTable(copier, fileSet, rules, context) : intoNewTable(copier, fileSet, context));
}

/** Returns the open transaction's connection. The caller commits, or closes it to undo everything. */
export async function load(settings: LoadSettings, context: Context): Promise<pg.Client> {
  const { path, format, create, connect, onNotice } = settings;
  if (create && 'ignore_extra_columns' in settings.options)
    throw badArgument(
      '--ignore-extra-columns is for a table that exists',
      'With --create, choose columns with --columns.',
    );
  const { rules, options } = create ? { rules: undefined, options: settings.options } : splitOptions(settings.options);
  const fill = await prepare({ path, format, options, store: {} }, rules, settings.onSize, context);
  const client = await connect();
  const copier = { client, table: await quoteName(client, settings.table), misfits: new Misfits(connect), onNotice };
  await client.query('BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0');
  await fill(copier);
  return client;
}
