/** What the extension can ask of any source. */
import { z } from 'zod';
import { deadline } from '../engine/deadline.js';
import { type Context, type ScanEvent, table } from '../engine/events.js';
import { parseLarge } from '../formats/json/untrusted.js';
import { chooseSource, loadSource, statedSource } from '../sources/choose.js';
import { fileSource } from '../sources/files/index.js';
import { scanQuery } from '../sources/query.js';
import type { Dataset, ImportedTable, SourceColumn, SourcePlan } from '../sources/source.js';
import type { Route } from './routes.js';

/** A plan should not wait long for a number that it can do without. */
const ESTIMATE_MS = 3000;

/** These are keywords, which no search_path can redefine. Any other type that we infer is qualified. */
const KEYWORD_TYPE =
  /^(bigint|integer|smallint|boolean|real|double precision|numeric|timestamp|time|interval|varchar|character)\b/;

const typeText = ({ type, declared }: SourceColumn): string =>
  declared || KEYWORD_TYPE.test(type) ? type : `pg_catalog.${type}`;

const columnRow = (column: SourceColumn): string[] => [column.name, typeText(column), column.match];

/** Adds to the header of a small result. */
export function* withHeader(events: Iterable<ScanEvent>, more: object): Generator<ScanEvent> {
  for (const event of events)
    yield event.type === 'header' ? { ...event, header: { ...event.header, ...more } } : event;
}

/** Each column's name, its type and what a scan is to call it. find_columns in fdw/columns.c reads them. */
export const columnTable = (columns: SourceColumn[]): Iterable<ScanEvent> => table(3, columns.map(columnRow));

/** What fdw/explain.c looks for in a header. */
const explanation = ({ explain, handled }: SourcePlan): object => ({ explain, handled: handled.join(', ') });

interface Opened {
  dataset: Dataset;
  /** A source that reads a path, and is not the files, is itself the format. */
  format?: string;
}

async function open(body: unknown, context: Context): Promise<Opened> {
  const { declaration, request } = await chooseSource(body, context.signal);
  return { dataset: (await loadSource(declaration)).open(request, context), format: request.format?.toLowerCase() };
}

const estimateQuery = scanQuery.extend({ filter_is_known: z.boolean() });

const texts = z.record(z.string(), z.string());
const importRequest = z.object({
  import: z.object({
    schema: z.string(),
    options: texts,
    only: z.array(z.string()).optional(),
    except: z.array(z.string()).default([]),
  }),
});

/** A row for each option and each column. fdw/import.c names the fields. */
const tableRows = ({ name, options, columns }: ImportedTable): string[][] => [
  ...Object.entries(options).map(([option, value]) => [name, 'option', option, value, '']),
  ...columns.map((column) => [name, 'column', ...columnRow(column)]),
];

export const SOURCE_ROUTES: Record<string, Route> = {
  async *scan(body, context) {
    const query = parseLarge(scanQuery, body);
    const plan = await (await open(body, context)).dataset.plan(query);
    let rowsWanted = plan.handled.includes('limit') ? undefined : query.limit;
    try {
      for await (const event of plan.scan()) {
        yield event.type === 'header' ? { ...event, header: { ...explanation(plan), ...event.header } } : event;
        if (event.type !== 'rows' || rowsWanted === undefined) continue;
        rowsWanted -= event.batch.rows;
        if (rowsWanted <= 0) return;
      }
    } finally {
      await plan.close?.();
    }
  },

  /** The answer is in the header, as a scan's is. */
  async *explain(body, context) {
    const query = parseLarge(scanQuery, body);
    const plan = await (await open(body, context)).dataset.plan(query);
    await plan.close?.();
    yield* withHeader(table(0, []), explanation(plan));
  },

  async *columns(body, context) {
    const { dataset, format } = await open(body, context);
    const found = await dataset.columns();
    yield* withHeader(columnTable(found.columns), { settled: found.settled, format: found.format ?? format });
  },

  /** The rows of s3file.describe and its twins. */
  async *describe(body, context) {
    const { dataset } = await open(body, context);
    const columns = (await dataset.describe?.()) ?? (await dataset.columns()).columns;
    const rows = columns.map((column) => [
      column.name,
      typeText(column),
      column.source ?? null,
      column.example ?? null,
      JSON.stringify(column.detected ?? {}),
    ]);
    yield* table(5, rows);
  },

  /** One row with the count and the format; or none, if the source cannot say. */
  async *estimate(body, context) {
    const query = parseLarge(estimateQuery, body);
    const { signal, stop } = deadline(context.signal, ESTIMATE_MS);
    try {
      const { dataset, format = '' } = await open(body, { ...context, signal });
      const found = await dataset.estimate?.(query, query.filter_is_known);
      yield* table(2, found ? [[String(found.rows), found.format ?? format]] : []);
    } finally {
      stop();
    }
  },

  /** The answer is in the header. */
  async *settle(body, context) {
    const query = parseLarge(scanQuery, body);
    yield* table(0, [], await (await open(body, context)).dataset.settle?.(query));
  },

  async *format(body, context) {
    const { dataset, format = '' } = await open(body, context);
    yield* table(1, [[(await dataset.format?.()) ?? format]]);
  },

  async *tables(body, context) {
    const { schema, options, only, except } = importRequest.parse(body).import;
    const includes = (name: string): boolean => (only ? only.includes(name) : !except.includes(name));
    const wanted = { schema, options, isLimited: only !== undefined, includes };
    // A format of tables has none of its own to import: they are the sub-folders of a folder.
    const source = await loadSource(statedSource(body).declaration);
    const tables = await (source.tables ? source : fileSource).tables?.(body, wanted, context);
    yield* table(5, (tables ?? []).flatMap(tableRows));
  },

  async *validate(body) {
    const { declaration, request } = statedSource(body);
    (await loadSource(declaration)).validate?.(request);
    yield* table(0, []);
  },
};
