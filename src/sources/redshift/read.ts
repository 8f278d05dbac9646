/** A scan: by UNLOAD where that is planned and works, and otherwise plainly. */

import { type Context, newStats, type ScanEvent } from '../../engine/events.js';
import { reportOf } from '../../errors.js';
import { readPlainly } from './plain.js';
import { headerOf, planRead, type RemotePlan } from './plan.js';
import { describeRelation } from './relation.js';
import type { ReadRequest, UnloadSettings } from './request.js';
import { Session } from './session.js';
import { Unload } from './unload.js';

/** An administrator or a queue's rule stopped the query, which must then not be run again. */
const QUERY_CANCELED = '57014';

export async function planOn(session: Session, request: ReadRequest): Promise<RemotePlan> {
  return planRead(request, await describeRelation(session, request), session.dialect);
}

/** Returns why it failed, if it did so while a plain read could still take its place. */
async function* readUnloaded(
  session: Session,
  settings: UnloadSettings,
  plan: RemotePlan,
  context: Context,
): AsyncGenerator<ScanEvent, string | undefined> {
  const unload = new Unload(settings, plan);
  // The header says which way was taken, so it waits for the first row.
  let held: ScanEvent[] | undefined = [{ type: 'header', header: headerOf(plan) }];
  let failure: string | undefined;
  try {
    const count = await unload.write(session).finally(() => session.close());
    for await (const event of unload.read(count, context)) {
      if (held && event.type !== 'rows') held.push(event);
      else {
        yield* held ?? [];
        held = undefined;
        yield event;
      }
    }
    yield* held ?? [];
  } catch (error) {
    const { sqlstate, message, detail } = reportOf(error);
    if (!held || context.signal.aborted || sqlstate === QUERY_CANCELED) throw error;
    failure = detail ? `${message} (${detail.trim()})` : message;
  } finally {
    await unload.remove();
  }
  const warning = await unload.remove();
  if (warning) yield { type: 'notice', message: warning };
  return failure;
}

/** `planned` was made on `session`, which is the caller's to close. */
export async function* read(
  session: Session,
  planned: RemotePlan,
  request: ReadRequest,
  context: Context,
): AsyncGenerator<ScanEvent> {
  if (!request.unload || planned.obstacle !== undefined)
    return yield* readPlainly(session, planned, context, request.limit);
  const failure = yield* readUnloaded(session, request.unload, planned, context);
  if (failure === undefined) return;

  yield { type: 'notice', message: `UNLOAD failed, so the rows are read plainly: ${failure}` };
  Object.assign(context.stats, newStats());
  const second = await Session.open(request.server, context.signal);
  try {
    const plan = { ...(await planOn(second, request)), obstacle: `UNLOAD failed: ${failure}` };
    yield* readPlainly(second, plan, context, request.limit);
  } finally {
    await second.close();
  }
}
