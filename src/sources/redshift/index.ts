/** Redshift as a source. Only a scan runs the query, so there is no estimate, and no example of a column. */
import type { Context } from '../../engine/events.js';
import { remoteRequest } from '../remote.js';
import type { Dataset, Source } from '../source.js';
import { explanationOf } from './plan.js';
import { planOn, read } from './read.js';
import { describeRelation, inferredColumns } from './relation.js';
import { parseRequest, type QueryRequest, serverOf } from './request.js';
import { describeSchema } from './schema.js';
import { Session, withSession } from './session.js';

function datasetOf(request: QueryRequest, context: Context): Dataset {
  return {
    columns: () =>
      withSession(request.server, context.signal, async (session) => ({
        columns: inferredColumns(await describeRelation(session, request), request.options.keep_case),
      })),

    async plan(query) {
      const wanted = { ...request, ...query };
      const session = await Session.open(request.server, context.signal);
      const plan = await planOn(session, wanted).catch(async (error: unknown) => {
        await session.close();
        throw error;
      });
      return {
        handled: plan.handled,
        explain: explanationOf(plan),
        scan: () => read(session, plan, wanted, context),
        close: () => session.close(),
      };
    },
  };
}

export const redshiftSource: Source = {
  open: (request, context) => datasetOf(parseRequest(request), context),
  tables: (request, wanted, { signal }) =>
    withSession(serverOf(remoteRequest.parse(request)), signal, (session) => describeSchema(session, wanted)),
};
