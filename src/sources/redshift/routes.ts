/** What the extension can ask about Redshift. Only a scan runs the query. */
import { type Context, type ScanEvent, table } from '../../engine/events.js';
import { explanationOf } from './plan.js';
import { planOn, read } from './read.js';
import { describeRelation, inferredColumns } from './relation.js';
import { importRequest, queryRequest, readRequest } from './request.js';
import { describeSchema } from './schema.js';
import { withSession } from './session.js';

function columnsOf(body: unknown, signal: AbortSignal): Promise<string[][]> {
  const request = queryRequest.parse(body);
  return withSession(request.server, signal, async (session) =>
    inferredColumns(await describeRelation(session, request), request.options.keep_case),
  );
}

export const REDSHIFT_ROUTES: Record<string, (body: unknown, context: Context) => AsyncIterable<ScanEvent>> = {
  'redshift/scan': (body, context) => read(readRequest.parse(body), context),

  async *'redshift/columns'(body, { signal }) {
    yield* table(3, await columnsOf(body, signal));
  },

  /** An example would take running the query, and nothing is detected. */
  async *'redshift/describe'(body, { signal }) {
    const columns = await columnsOf(body, signal);
    yield* table(
      5,
      columns.map((column) => [...column, null, '{}']),
    );
  },

  async *'redshift/explain'(body, { signal }) {
    const request = readRequest.parse(body);
    const plan = await withSession(request.server, signal, (session) => planOn(session, request));
    const { method, reason, sql } = explanationOf(plan);
    yield* table(3, [[method, reason, sql]]);
  },

  async *'redshift/tables'(body, { signal }) {
    const request = importRequest.parse(body);
    yield* table(5, await withSession(request.server, signal, (session) => describeSchema(session, request)));
  },
};
