/** The tables of an Iceberg REST catalog. The catalog says where each is, and it is then read like any Iceberg table. */
import pLimit from 'p-limit';
import { z } from 'zod';
import type { Context } from '../../../engine/events.js';
import { badArgument, quoted } from '../../../errors.js';
import { columnNames } from '../../../formats/names.js';
import { flag } from '../../../options.js';
import { importedTable, importing } from '../../import.js';
import { lakeSource } from '../../lake/index.js';
import type { ScanQuery } from '../../query.js';
import type { Columns, Dataset, Estimate, Import, ImportedTable, Source, SourcePlan } from '../../source.js';
import { icebergFormat } from '../index.js';
import { Catalog } from './client.js';
import { loadTable } from './load.js';
import { type CatalogSettings, catalogSettings, fullName, parseNamespace, type TableName } from './settings.js';

const TABLES_AT_ONCE = 8;

const catalogRequest = z.object({
  format: z.string().optional(),
  options: z.record(z.string(), z.unknown()),
  store: z.looseObject({}).default({}),
});

/** A foreign table: its name in the catalog, and the options that any Iceberg table takes. */
interface Named {
  name: TableName;
  options: Record<string, unknown>;
}

function parseTable(request: unknown): Named {
  const { format = 'auto', options: all } = catalogRequest.parse(request);
  const { namespace, table_name, ...options } = all;
  if (typeof namespace !== 'string') throw badArgument('table_name needs namespace');
  if (!['auto', icebergFormat.name].includes(format.toLowerCase()))
    throw badArgument(`the format of a catalog's table is ${icebergFormat.name}, not ${quoted(format)}`);
  // Any path will do for checking the options.
  lakeSource(icebergFormat).validate?.({ path: 's3://bucket/', options });
  return { name: { namespace: parseNamespace(namespace), name: String(table_name) }, options };
}

function settingsOf(request: unknown): CatalogSettings {
  const { store } = catalogRequest.parse(request);
  if (store.catalog !== undefined) return catalogSettings.parse(store);
  throw badArgument(
    'the option table_name needs a server that has a catalog',
    'Give the server one, or the table a path.',
  );
}

/** The source that reads this one table, and the request to give it. */
async function resolve(
  settings: CatalogSettings,
  { name, options }: Named,
  allSnapshots: boolean,
  context: Context,
): Promise<{ source: Source; request: object }> {
  const { table, path, settings: store } = await loadTable(settings, name, allSnapshots, context);
  const source = lakeSource({ ...icebergFormat, open: async () => table });
  return { source, request: { path, format: icebergFormat.name, options, store } };
}

class CatalogDataset implements Dataset {
  constructor(
    readonly settings: CatalogSettings,
    readonly named: Named,
    readonly context: Context,
  ) {}

  async #open(): Promise<Dataset> {
    const { settings, named, context } = this;
    const isOfThePast = icebergFormat.idArgument in named.options || 'as_of' in named.options;
    const { source, request } = await resolve(settings, named, isOfThePast, context);
    return source.open(request, context);
  }

  async pin(): Promise<void> {
    await this.#open();
  }

  async columns(): Promise<Columns> {
    return (await this.#open()).columns();
  }

  async estimate(query: ScanQuery, filterIsKnown: boolean): Promise<Estimate> {
    return (await (await this.#open()).estimate?.(query, filterIsKnown)) as Estimate;
  }

  async plan(query: ScanQuery): Promise<SourcePlan> {
    const plan = await (await this.#open()).plan(query);
    return { ...plan, explain: [{ label: 'Catalog Table', text: fullName(this.named.name) }, ...plan.explain] };
  }
}

function open(request: unknown, context: Context): Dataset {
  return new CatalogDataset(settingsOf(request), parseTable(request), context);
}

async function importNamespace(request: unknown, wanted: Import, context: Context): Promise<ImportedTable[]> {
  const { schema: namespace, options: given } = wanted;
  const { format, store } = catalogRequest.parse(request);
  const { format: _, ...common } = given;
  const remote = await Catalog.open(settingsOf(request)).listTables(parseNamespace(namespace), context.signal);
  const local = columnNames(remote, flag.safeParse(given.keep_case).data ?? false);
  const tables = remote.map((table_name, index) => ({ table_name, name: local[index] ?? '' }));

  const importOne = async ({ table_name, name }: (typeof tables)[number]): Promise<ImportedTable> => {
    const options = { namespace, table_name, ...common };
    // Each foreign table is asked for afresh when it is read, so there is no snapshot to hold.
    const found = await open({ format, store, options }, { ...context, pins: undefined }).columns();
    return importedTable(name, { ...options, format: icebergFormat.name }, found);
  };
  const limit = pLimit(TABLES_AT_ONCE);
  const chosen = tables.filter(({ name }) => wanted.includes(name));
  return limit.map(chosen, (table) => importing(table.name, importOne(table))).finally(() => limit.clearQueue());
}

export const catalogSource: Source = {
  open,
  tables: importNamespace,
  validate: parseTable,

  async snapshots(body, context) {
    const { source, request } = await resolve(settingsOf(body), parseTable(body), true, context);
    return (await source.snapshots?.(request, context)) ?? [];
  },
};
