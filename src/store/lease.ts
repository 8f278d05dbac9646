/** Credentials that another service lends for some folders, as a catalog does for one table. */
import { createHash } from 'node:crypto';
import { type Location, pathOf } from './location.js';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

export interface Grant {
  /** It serves the paths that start with this. */
  prefix: string;
  credentials: Credentials;
  region?: string;
}

/** Credentials are renewed once this share of their life has passed. */
const USABLE_SHARE = 0.75;
/** If our clock is wrong they may seem to have expired already, and must not be renewed for every request. */
const SHORTEST_USE_MS = 1000;

export class Lease {
  readonly #id: string;
  readonly #renew: () => Promise<Grant[]>;
  #grants: Grant[] = [];
  #renewAt = 0;
  #renewal?: Promise<void>;

  /** `name` says who has borrowed them, and for what. */
  constructor(name: string, grants: Grant[], renew: () => Promise<Grant[]>) {
    this.#id = createHash('sha256')
      .update(JSON.stringify([name, grants]))
      .digest('hex');
    this.#renew = renew;
    this.#take(grants);
  }

  #take(grants: Grant[]): void {
    const now = Date.now();
    const end = grants.reduce(
      (first, { credentials }) => Math.min(first, Number(credentials.expiration ?? first)),
      Infinity,
    );
    this.#grants = grants.toSorted((a, b) => b.prefix.length - a.prefix.length);
    this.#renewAt = now + Math.max((end - now) * USABLE_SHARE, SHORTEST_USE_MS);
  }

  /** Whether the credentials say when they expire, and that is not near. */
  get isFresh(): boolean {
    return Number.isFinite(this.#renewAt) && Date.now() < this.#renewAt;
  }

  /** The grant with the longest prefix that covers the location. */
  grantFor(location: Location): Grant | undefined {
    const path = pathOf(location);
    return this.#grants.find(({ prefix }) => path.startsWith(prefix));
  }

  /** For when the store has refused the credentials. */
  expire(): void {
    this.#renewAt = 0;
  }

  /** The current credentials of a grant. If the lender has withdrawn it, the old ones serve while the store takes them. */
  async credentialsOf(grant: Grant): Promise<Credentials> {
    if (Date.now() >= this.#renewAt) {
      this.#renewal ??= this.#renew()
        .then((grants) => this.#take(grants))
        .finally(() => {
          this.#renewal = undefined;
        });
      await this.#renewal;
    }
    // The SDK writes into the object that it is given.
    return { ...(this.#grants.find(({ prefix }) => grant.prefix.startsWith(prefix)) ?? grant).credentials };
  }

  /** A store's id is a digest of its settings as JSON. This keeps leases apart there, and their keys out of it. */
  toJSON(): string {
    return this.#id;
  }
}
