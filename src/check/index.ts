/**
 * The steps of s3file.check from the credentials to the object. They use the Store that a read with the same settings
 * uses, and so share its credentials, its region and its correction of the clock. fdw/check.c has the earlier steps.
 */
import type { Context } from '../engine/events.js';
import { SQLSTATE } from '../errors.js';
import { type Location, parsePath, requireInScope } from '../store/location.js';
import { COMMAND_REMEDY, checkCredentials } from './credentials.js';
import { checkEndpoint } from './endpoint.js';
import { type CheckRequest, type Finding, failed, SKIPPED, skipped } from './finding.js';
import { checkObjects } from './objects.js';

const UNTRIED = {
  credentials: SKIPPED,
  endpoint: SKIPPED,
  region: SKIPPED,
  clock: SKIPPED,
  list: SKIPPED,
  read: SKIPPED,
  version_id: SKIPPED,
};
export type Findings = typeof UNTRIED;

const mapFindings = (findings: Findings, change: (finding: Finding) => Finding): Findings =>
  Object.fromEntries(Object.entries(findings).map(([step, finding]) => [step, change(finding)])) as Findings;

const asWarning = (finding: Finding): Finding =>
  finding.status === 'failed' ? { ...finding, status: 'warning' } : finding;

/** The read has the last word. If it works, nothing has failed; and if it does not, the cause is told once. */
function reconciled(findings: Findings, { asker }: CheckRequest): Findings {
  const { credentials, region, clock, list, read } = findings;
  if (read.status !== 'failed') return mapFindings(findings, asWarning);
  const causedBy = (step: string): Finding => ({ status: 'failed', detail: `See the step ${step}.` });
  const blaming = (step: string): Findings => ({
    ...findings,
    list: list.sqlstate === read.sqlstate ? causedBy(step) : list,
    read: causedBy(step),
  });
  if (read.sqlstate === SQLSTATE.invalidAuthorization) {
    const hint = asker === 'command' ? COMMAND_REMEDY : read.hint;
    return {
      ...blaming('credentials'),
      credentials: { ...read, detail: `${credentials.detail} ${read.detail}`, hint },
    };
  }
  if (region.status === 'failed') return blaming('region');
  if (clock.status === 'failed') return blaming('clock');
  return list.status === 'failed' && list.sqlstate === read.sqlstate
    ? { ...findings, read: causedBy('list') }
    : findings;
}

async function withoutPath(request: CheckRequest, { signal }: Context): Promise<Findings> {
  const own = await checkCredentials(request, undefined, signal);
  // A sidecar needs none of its own where user mappings have keys.
  const credentials = request.asker === 'command' ? own : asWarning(own);
  return { ...UNTRIED, credentials, endpoint: skipped('The store is not asked without a path.') };
}

async function walk(request: CheckRequest, context: Context): Promise<Findings> {
  if (request.path === undefined) return withoutPath(request, context);
  let location: Location;
  try {
    location = parsePath(request.path);
    requireInScope(location, request.store.scope);
  } catch (error) {
    return { ...UNTRIED, read: failed(error, 'Correct the path.') };
  }
  const credentials = await checkCredentials(request, location, context.signal);
  if (credentials.status === 'failed') return { ...UNTRIED, credentials };
  const reached = { ...UNTRIED, credentials, ...(await checkEndpoint(request, location, context.signal)) };
  if (reached.endpoint.status === 'failed') return reached;
  return reconciled({ ...reached, ...(await checkObjects(request, location, context)) }, request);
}

/** A key may hold any character, and these would move a terminal's cursor. */
const printable = (text?: string): string | undefined => text?.replace(/[\p{Cc}\p{Cs}]/gu, '?');

/** A failure of any step is a finding. This throws only if the signal aborts. */
export async function checkStore(request: CheckRequest, context: Context): Promise<Findings> {
  const findings = await walk(request, context);
  context.signal.throwIfAborted();
  return mapFindings(findings, ({ status, detail, hint }) => ({
    status,
    detail: printable(detail),
    hint: printable(hint),
  }));
}
