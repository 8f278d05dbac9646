/** Whether there are credentials, and where they came from. No part of them is ever shown. */
import { credentialMarks } from '../store/contact.js';
import { TIMEOUT_MS } from '../store/failures.js';
import type { Location } from '../store/location.js';
import { type CheckRequest, type Finding, failed, ok, within } from './finding.js';

/** By the SDK's marks. Credentials may have several, and the first of these that matches says the most. */
const ORIGINS: [RegExp, string][] = [
  [/WEB_ID/, 'a web identity token'],
  [/SSO/, 'IAM Identity Center'],
  [/PROCESS/, "a profile's credential_process"],
  [/ASSUME_ROLE/, 'a role that a profile assumes'],
  [/PROFILE/, 'a profile in the AWS files'],
  [/ENV_VARS/, 'the AWS_* variables'],
  [/HTTP/, "the container's credential service"],
  [/IMDS/, 'the role of the EC2 instance'],
];

function signerText({ store, asker }: CheckRequest, marks: string[]): string {
  if (store.access_key_id) return "The user mapping's keys";
  const owner = asker === 'command' ? "This command's own" : "The sidecar's own";
  const [, origin] = ORIGINS.find(([mark]) => marks.some((each) => mark.test(each))) ?? [];
  return origin && asker !== 'role' ? `${owner}, from ${origin}` : owner;
}

async function describe(request: CheckRequest, location?: Location): Promise<string> {
  const { role_arn: role, ...signer } = request.store;
  const marks = await credentialMarks(request.store, location);
  if (!role) return `${signerText(request, marks)}.`;
  // An assumed role's credentials have no marks of those that assumed it, and may outlive them.
  const assumer = signerText(request, await credentialMarks(signer, location).catch(() => []));
  // PostgreSQL hides the options of PUBLIC's mapping from other roles.
  return `${assumer}, assuming ${request.asker === 'role' ? "the mapping's role_arn" : role}.`;
}

/** The hints of a read's errors speak of the sidecar and of user mappings, which the command does not have. */
export const COMMAND_REMEDY = 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, to valid credentials.';

export async function checkCredentials(
  request: CheckRequest,
  location: Location | undefined,
  signal: AbortSignal,
): Promise<Finding> {
  if (request.store.anonymous) return ok('None are needed, since the server is anonymous.');
  try {
    return ok(await within(TIMEOUT_MS, signal, () => describe(request, location)));
  } catch (error) {
    const finding = failed(error, 'Check that the service or the program that issues the credentials answers.');
    return request.asker === 'command'
      ? { ...finding, hint: finding.hint?.replace(/^Give the sidecar.*/, COMMAND_REMEDY) }
      : finding;
  }
}
