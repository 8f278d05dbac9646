/** What the extension can ask. Every answer is a stream of rows. */
import { z } from 'zod';
import { type Context, type ScanEvent, table } from '../engine/events.js';
import { listedColumns } from '../sources/files/index.js';
import { tableArguments, tableFormats } from '../sources/index.js';
import { VERSION } from '../version.js';
import { type Activity, caller, progressRows } from './activity.js';
import { check } from './check.js';
import { COPY_ROUTES } from './copy.js';
import { INGEST_ROUTES } from './ingest.js';
import { LIST_ROUTES } from './list.js';
import { SNAPSHOT_ROUTES, withPins } from './snapshots.js';
import { columnTable, SOURCE_ROUTES } from './sources.js';
import { prepareUnload } from './unload.js';

export interface RouteContext extends Context {
  activity: Activity;
}

export type Route = (body: unknown, context: RouteContext) => AsyncIterable<ScanEvent> | Iterable<ScanEvent>;

const listedCall = z.looseObject({
  format: z.string().optional(),
  options: z.record(z.string(), z.unknown()).default({}),
});

/** A call that can only be of a table lists its columns as one of its Parquet files would. The scan checks the rest. */
function asIfFiles(body: unknown): unknown {
  const call = listedCall.parse(body);
  const ofTables = tableArguments();
  const isOfTables = (option: string): boolean => ofTables.includes(option);
  const isTable = tableFormats().some(({ name }) => name === call.format?.toLowerCase());
  if (!isTable && !Object.keys(call.options).some(isOfTables)) return body;
  const options = Object.fromEntries(Object.entries(call.options).filter(([option]) => !isOfTables(option)));
  return { ...call, format: 'parquet', options };
}

export const ROUTES: Record<string, Route> = {
  ...withPins({ ...SOURCE_ROUTES, ...SNAPSHOT_ROUTES }),
  ...withPins(COPY_ROUTES),
  ...LIST_ROUTES,
  ...INGEST_ROUTES,
  prepare_unload: prepareUnload,
  check,

  /** The columns of a call whose path is computed, from its argument `columns` alone. */
  async *listed(body, context) {
    yield* columnTable(await listedColumns(asIfFiles(body), context));
  },

  progress(body, { activity }) {
    const request = z.object({ caller, all: z.boolean() }).parse(body);
    return table(7, progressRows(activity, request.caller, request.all));
  },

  status: () => table(1, [[VERSION]]),
};
