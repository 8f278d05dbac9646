/** What s3file.check asks of a store: its credentials, and one request whose raw answer is looked at. */
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { createClient, type StoreSettings } from './clients.js';
import type { Address } from './connection.js';
import { type Failure, failureFrom, failureOf, isTransient, storeError } from './failures.js';
import { type Location, pathOf } from './location.js';
import { Store } from './store.js';

/** A read goes on for several seconds longer, which is of no use to someone who is waiting for a diagnosis. */
const UNANSWERED_ATTEMPTS = 5;

/**
 * Fetches the credentials that would sign a request about the location, and gives only the SDK's marks of where they
 * came from, such as CREDENTIALS_ENV_VARS. They are those that reads use now, which may have been fetched earlier.
 */
export async function credentialMarks(settings: StoreSettings, location?: Location): Promise<string[]> {
  const client = await (location ? Store.open(settings).call(location, async (own) => own) : createClient(settings));
  const { $source = {} } = (await client.config.credentials()) as { $source?: object };
  return Object.keys($source);
}

export interface Contact {
  /** Where the last request went. It has no user, path or query. */
  address?: Address;
  /** The region that it was signed for. */
  region?: string;
  /** The status and the headers of its answer. */
  answer?: Failure;
  /** Unless that answer was a listing: what the SDK made of it. */
  refusal?: Failure;
}

/**
 * Asks for one key of a listing, through the retries, redirects and corrections of any other request. Any answer will
 * do, since a refusal too shows the store's region and time. This throws if none comes, and `contact` is filled in even so.
 */
export async function makeContact(store: Store, at: Location, contact: Contact, signal: AbortSignal): Promise<void> {
  let unanswered = 0;
  await store.call(
    at,
    async (client) => {
      const command = new ListObjectsV2Command({ Bucket: at.bucket, Prefix: at.key, MaxKeys: 1 });
      command.middlewareStack.add(
        (next) => async (args) => {
          const { protocol, hostname, port } = args.request as Address;
          contact.address = { protocol, hostname, port };
          const result = await next(args);
          const { statusCode, headers } = result.response as { statusCode: number; headers: Record<string, string> };
          contact.answer = failureFrom(statusCode, undefined, (name) => headers[name]);
          return result;
        },
        { step: 'deserialize', priority: 'low' },
      );
      Object.assign(contact, { region: await client.config.region(), answer: undefined, refusal: undefined });
      await client.send(command, { abortSignal: signal }).catch((error: unknown) => {
        const failure = failureOf(error);
        if (contact.answer) contact.refusal = failure;
        if (contact.answer && isTransient(failure)) return;
        throw contact.answer || ++unanswered < UNANSWERED_ATTEMPTS ? error : storeError(failure, pathOf(at));
      });
    },
    {
      signal,
      async recover(failure) {
        if (!contact.answer) throw storeError(failure, pathOf(at));
      },
    },
  );
}
