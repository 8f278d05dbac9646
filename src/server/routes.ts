/** What the extension can ask. Every answer is a stream of rows. */
import { z } from 'zod';
import { type Context, type ScanEvent, table } from '../engine/events.js';
import { listedColumns } from '../sources/files/index.js';
import { VERSION } from '../version.js';
import { type Activity, caller, progressRows } from './activity.js';
import { INGEST_ROUTES } from './ingest.js';
import { LIST_ROUTES } from './list.js';
import { columnTable, SOURCE_ROUTES } from './sources.js';
import { prepareUnload } from './unload.js';

export interface RouteContext extends Context {
  activity: Activity;
}

export type Route = (body: unknown, context: RouteContext) => AsyncIterable<ScanEvent> | Iterable<ScanEvent>;

export const ROUTES: Record<string, Route> = {
  ...SOURCE_ROUTES,
  ...LIST_ROUTES,
  ...INGEST_ROUTES,
  prepare_unload: prepareUnload,

  /** The columns of a call whose path is computed, from its argument `columns` alone. */
  async *listed(body, context) {
    yield* columnTable(await listedColumns(body, context));
  },

  progress(body, { activity }) {
    const request = z.object({ caller, all: z.boolean() }).parse(body);
    return table(7, progressRows(activity, request.caller, request.all));
  },

  status: () => table(1, [[VERSION]]),
};
