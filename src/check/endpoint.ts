/** The endpoint, the region and the clock, which one answer of the store shows. */
import { firstRegion } from '../store/clients.js';
import { type Contact, makeContact } from '../store/contact.js';
import { isRedirect, isTransient, TIMEOUT_MS } from '../store/failures.js';
import type { Location } from '../store/location.js';
import { proxyFor } from '../store/proxy.js';
import { Store, TOLERATED_SKEW_MS } from '../store/store.js';
import { type CheckRequest, type Finding, failed, ok, SKIPPED, skipped, within } from './finding.js';

/** A Date header has whole seconds, and takes a moment to arrive. */
const SAME_TIME_MS = 5000;
const WRONG_REGION = /^(IllegalLocationConstraintException|InvalidRegion(Name)?)$/;

function endpointName({ store, asker }: CheckRequest, { address }: Contact): string | undefined {
  if (!address) return undefined;
  // Any role can read a server's options in pg_foreign_server.
  if (asker === 'role' && !store.endpoint) return "The sidecar's own endpoint";
  return `${address.protocol}//${address.hostname}${address.port ? `:${address.port}` : ''}`;
}

function endpointFinding(request: CheckRequest, contact: Contact): Finding {
  const { address, answer, refusal } = contact;
  const proxy = address && request.asker !== 'role' && proxyFor(address);
  const answers = `${endpointName(request, contact)} answers${proxy ? ` through the proxy in ${proxy.variable}` : ''}`;
  if (refusal?.status && isTransient(refusal)) {
    const hint = 'The store is failing or overloaded. Try again later.';
    return { status: 'warning', detail: `${answers}, but with status ${refusal.status}.`, hint };
  }
  if (refusal && !(refusal.status && refusal.code) && !isRedirect(refusal)) {
    const hint = "Check that this is the address of the store's S3 API, and check path_style.";
    return { status: 'warning', detail: `${answers} with status ${answer?.status}, but not as S3 does.`, hint };
  }
  return ok(`${answers}.`);
}

async function regionFinding({ store }: CheckRequest, { region, refusal }: Contact): Promise<Finding> {
  if (refusal && (isRedirect(refusal) || WRONG_REGION.test(refusal.code ?? ''))) {
    const hint = "Put the bucket's region in the server's region option, or in AWS_REGION.";
    return { status: 'failed', detail: `The store does not serve this bucket in ${region}.`, hint };
  }
  // A store applies its policies only to a request that has come to the right region.
  if (refusal && refusal.code !== 'AccessDenied') return skipped(`The store has not confirmed ${region}.`);
  const first = await firstRegion(store);
  return ok(region === first ? `${region}.` : `${region}, to which the store redirects from ${first}.`);
}

function clockFinding({ store, asker }: CheckRequest, { answer, refusal }: Contact): Finding {
  const clock = asker === 'command' ? "This machine's clock" : "The sidecar's clock";
  const hint = "Set that machine's clock, with NTP for example.";
  if (refusal?.code === 'RequestTimeTooSkewed')
    return { status: 'failed', detail: `${clock} is too far from the store's.`, hint };
  const offset = answer?.clockOffsetMs;
  if (offset === undefined) return skipped('The store did not give its time.');
  if (Math.abs(offset) < SAME_TIME_MS) return ok(`${clock} agrees with the store's.`);
  const detail = `${clock} is ${Math.round(Math.abs(offset) / 1000)} s ${offset > 0 ? 'behind' : 'ahead of'} the store's.`;
  if (Math.abs(offset) <= TOLERATED_SKEW_MS || store.anonymous) return ok(detail);
  return { status: 'warning', detail: `${detail} Requests are signed with the store's time where it insists.`, hint };
}

export async function checkEndpoint(
  request: CheckRequest,
  location: Location,
  outer: AbortSignal,
): Promise<Record<'endpoint' | 'region' | 'clock', Finding>> {
  const contact: Contact = {};
  try {
    // A store that is slow but serves reads has not failed, so it gets the time of one of their attempts.
    await within(TIMEOUT_MS, outer, (signal) => makeContact(Store.open(request.store), location, contact, signal));
  } catch (error) {
    const finding = failed(error, 'Check the endpoint, and any firewall on the way to it.');
    const name = endpointName(request, contact);
    const detail = name ? `${name} does not answer. ${finding.detail}` : finding.detail;
    return { endpoint: { ...finding, detail }, region: SKIPPED, clock: SKIPPED };
  }
  return {
    endpoint: endpointFinding(request, contact),
    region: await regionFinding(request, contact),
    clock: clockFinding(request, contact),
  };
}
