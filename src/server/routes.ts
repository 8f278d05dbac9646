/** What the extension can ask. Every answer is a stream of rows. */

import { z } from 'zod';
import { deadline } from '../engine/deadline.js';
import { type Context, type ScanEvent, table } from '../engine/events.js';
import { S3FileError, SQLSTATE } from '../errors.js';
import { parseLarge } from '../formats/json/untrusted.js';
import { againIfChanged } from '../sources/files/again.js';
import { findFormat, namedFormat } from '../sources/files/choose-format.js';
import { estimate } from '../sources/files/estimate.js';
import { type FileSet, filesRequest, inputOptionsOf, openFileSet } from '../sources/files/file-set.js';
import { type Described, describe, describeInFull, namesOf } from '../sources/files/inference/describe.js';
import { settledBy } from '../sources/files/inference/settle.js';
import { settledText } from '../sources/files/inference/settled.js';
import { survey } from '../sources/files/inference/survey.js';
import { type Input, resolveInput } from '../sources/files/listing/input.js';
import { planScan, scanRequest } from '../sources/files/plan.js';
import { scan } from '../sources/files/scan.js';
import { checkTable, tablesIn } from '../sources/files/tables.js';
import { REDSHIFT_ROUTES } from '../sources/redshift/routes.js';
import { Store } from '../store/store.js';
import { VERSION } from '../version.js';
import { type Activity, caller, progressRows } from './activity.js';
import { INGEST_ROUTES } from './ingest.js';
import { LIST_ROUTES } from './list.js';
import { listedColumns } from './listed.js';
import { prepareUnload } from './unload.js';

export interface RouteContext extends Context {
  activity: Activity;
}

export type Route = (body: unknown, context: RouteContext) => AsyncIterable<ScanEvent> | Iterable<ScanEvent>;

/** A plan should not wait long for a number that it can do without. */
const ESTIMATE_MS = 3000;

/** These are keywords, which no search_path can redefine. Any other type that we infer is qualified. */
const KEYWORD_TYPE =
  /^(bigint|integer|smallint|boolean|real|double precision|numeric|timestamp|time|interval|varchar|character)\b/;

const typeText = ({ type, declared }: Described): string =>
  declared || KEYWORD_TYPE.test(type) ? type : `pg_catalog.${type}`;

const columnRow = (column: Described): string[] => [column.name, typeText(column), column.match];

/** For a question about the files, whose whole answer is known before any of it is sent. */
const aboutFiles = (answer: (fileSet: FileSet, context: Context) => Promise<Iterable<ScanEvent>>): Route =>
  async function* (body, context) {
    const request = filesRequest.parse(body);
    yield* await againIfChanged(async () => answer(await openFileSet(request, context), context));
  };

export const ROUTES: Record<string, Route> = {
  scan: (body, context) => scan(parseLarge(scanRequest, body), context),

  /** For the extension: each column's name, type and what to look for. */
  columns: aboutFiles(async (fileSet, context) => {
    const columns = await describe(fileSet, context);
    const settled =
      fileSet.options.columns === undefined
        ? settledText(settledBy(namesOf(columns), await survey(fileSet, context), fileSet))
        : undefined;
    return table(3, columns.map(columnRow), settled);
  }),

  /** The same for a computed path, from `columns` alone. */
  async *listed(body, context) {
    yield* table(3, (await listedColumns(body, context)).map(columnRow));
  },

  /** For a view or a table that lists its columns: no rows, and what there is to store in the header. */
  async *settle(body, context) {
    const request = parseLarge(scanRequest, body);
    const fileSet = await openFileSet(request, context);
    const { columns, options } = planScan(request, fileSet, await fileSet.input()).shared;
    const typed = fileSet.withOptions({ ...options, infer_types: true });
    yield* table(0, [], settledText(settledBy(columns, await survey(typed, context, columns), typed)));
  },

  /** For people. */
  describe: aboutFiles(async (fileSet, context) => {
    const { columns, detected } = await describeInFull(fileSet, context);
    return table(
      5,
      columns.map((column) => [
        column.name,
        typeText(column),
        column.source ?? null,
        column.example ?? null,
        JSON.stringify({ ...detected, spelling: column.spelling }),
      ]),
    );
  }),

  async *estimate(body, context) {
    const request = parseLarge(scanRequest.extend({ filter_is_known: z.boolean() }), body);
    const { signal, stop } = deadline(context.signal, ESTIMATE_MS);
    try {
      const fileSet = await openFileSet({ ...request, namesOnly: true }, { ...context, signal });
      const rows = await estimate(request, !request.filter_is_known, fileSet, { ...context, signal });
      yield* table(2, [[String(rows), fileSet.formatName]]);
    } finally {
      stop();
    }
  },

  ...LIST_ROUTES,

  async *tables(body, { signal }) {
    const { store, path, format } = filesRequest.parse(body);
    const tables = await tablesIn(Store.open(store), path, format !== undefined, signal);
    if (tables.length === 0)
      throw new S3FileError(SQLSTATE.undefinedFile, `${path} holds no folder, and no file of a known format`);
    yield* table(
      2,
      tables.map((entry) => [entry.name, entry.path]),
    );
  },

  /** Checks a table's options without touching the store. */
  *validate(body) {
    checkTable(filesRequest.parse(body));
    yield* table(0, []);
  },

  async *format(body, context) {
    const request = filesRequest.parse(body);
    const store = Store.open(request.store);
    const input = (namesOnly = true): Promise<Input> =>
      resolveInput(store, request.path, { ...inputOptionsOf(request.options), namesOnly }, context.signal);
    // The requests that follow look for a lake table. Here it matters only as the cause of a folder of several formats.
    const format = await findFormat(request, store, input, context).catch(async (error: unknown) => {
      if (!namedFormat(request)) await input(false);
      throw error;
    });
    yield* table(1, [[format]]);
  },

  prepare_unload: prepareUnload,
  ...INGEST_ROUTES,

  progress(body, { activity }) {
    const request = z.object({ caller, all: z.boolean() }).parse(body);
    return table(7, progressRows(activity, request.caller, request.all));
  },

  status: () => table(1, [[VERSION]]),

  explain: () => table(3, []),
  'redshift/estimate': () => table(2, []),
  ...REDSHIFT_ROUTES,
};
