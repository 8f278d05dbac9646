import { createHash } from 'node:crypto';
import type { S3Client } from '@aws-sdk/client-s3';
import { LRUCache } from 'lru-cache';
import { S3FileError, SQLSTATE } from '../errors.js';
import { createClient, type StoreSettings } from './clients.js';
import {
  ATTEMPTS,
  backOff,
  type Failure,
  failureOf,
  isRedirect,
  isTransient,
  refusesCredentials,
  storeError,
} from './failures.js';
import { headObject } from './head.js';
import { type Listing, type ListOptions, listPages } from './list.js';
import { type Location, pathOf, requireInScope, type StoredObject } from './location.js';
import { type ObjectAccess, readBytes, type Signer } from './range.js';
import { signGet } from './sign.js';

interface CallOptions<T> {
  signal?: AbortSignal;
  /** May turn a final failure into a result. Without it, the failure becomes the user's error. */
  recover?: (failure: Failure) => Promise<T>;
  /** The request is part of an upload, so a refusal names the permissions for that. */
  writes?: boolean;
}

const stores = new LRUCache<string, Store>({ max: 256 });
/** The members of a bundle share a signer, and so its signature. */
const bundleSigners = new WeakMap<StoredObject, Signer>();
const EXPIRED = /^(ExpiredToken|TokenRefreshRequired)$/;
/** S3 allows a signature's time to be 15 minutes off, and some other stores 5. */
export const TOLERATED_SKEW_MS = 4 * 60_000;

/**
 * Whether a request was refused because our clock is wrong. `offsetUsedMs` is the correction that it was signed with.
 * The answer to a HEAD has no error code, so its Date header is compared too.
 */
function isMistimed({ status, code, clockOffsetMs }: Failure, offsetUsedMs: number): boolean {
  if (clockOffsetMs === undefined) return false;
  return (
    code === 'RequestTimeTooSkewed' || (status === 403 && Math.abs(clockOffsetMs - offsetUsedMs) > TOLERATED_SKEW_MS)
  );
}

/** S3 as one set of credentials sees it. Nothing outside its scope is ever requested. */
export class Store {
  /** Differs whenever the settings do. Every cache key holds it, so no cache is shared between credentials. */
  readonly id: string;
  readonly #settings: StoreSettings;
  readonly #clients = new LRUCache<string, Promise<S3Client>>({ max: 64 });

  private constructor(id: string, settings: StoreSettings) {
    this.id = id;
    this.#settings = settings;
  }

  /** With no settings, the store of the process's own AWS settings. */
  static open(settings: StoreSettings = {}): Store {
    const id = createHash('sha256').update(JSON.stringify(settings)).digest('hex');
    const store = stores.get(id) ?? new Store(id, settings);
    stores.set(id, store);
    return store;
  }

  /** There is one for each bucket, and within it for each grant of a lease. `newRegion` replaces it. */
  #client(location: Location, newRegion?: string): Promise<S3Client> {
    const grant = this.#settings.lease?.grantFor(location);
    const key = grant ? `${location.bucket} ${grant.prefix}` : location.bucket;
    const known = newRegion === undefined ? this.#clients.get(key) : undefined;
    const client = known ?? createClient(this.#settings, newRegion, grant);
    this.#clients.set(key, client);
    return client;
  }

  /**
   * Puts right what caused the failure, if it can: our clock is off, the bucket is in another region, or a token has
   * expired. `offsetUsedMs` is the clock's correction when the request was signed, if it may have changed since.
   */
  async #adapt(location: Location, failure: Failure, offsetUsedMs?: number): Promise<boolean> {
    const { config } = await this.#client(location);
    if (isMistimed(failure, offsetUsedMs ?? config.systemClockOffset)) {
      config.systemClockOffset = failure.clockOffsetMs ?? 0;
      return true;
    }
    const { lease } = this.#settings;
    const region = await config.region();
    // Another request may have met the redirect first.
    if (isRedirect(failure) && failure.region === region) return true;
    const moved = failure.region !== undefined && failure.region !== region && /^[\w-]+$/.test(failure.region);
    const isLent = lease?.grantFor(location) !== undefined;
    const isStale = EXPIRED.test(failure.code ?? '') || (isLent && refusesCredentials(failure));
    // Some stores report revoked credentials as a plain denial. That is not retried, but the next request gets new ones.
    const mayBeRevoked = isLent && failure.status === 403 && !failure.versioned;
    if (!moved && !isStale && !mayBeRevoked) return false;
    if (!moved) lease?.expire();
    void this.#client(location, moved ? failure.region : region);
    return moved || isStale;
  }

  /** Makes one SDK request about `location`, with retries. */
  async call<T>(
    location: Location,
    request: (client: S3Client) => Promise<T>,
    { signal, recover, writes }: CallOptions<T> = {},
  ): Promise<T> {
    requireInScope(location, this.#settings.scope);
    for (let attempt = 1; ; attempt++) {
      const client = await this.#client(location);
      const offsetUsedMs = client.config.systemClockOffset;
      try {
        return await request(client);
      } catch (error) {
        signal?.throwIfAborted();
        if (error instanceof S3FileError) throw error;
        const failure = { ...failureOf(error), writes };
        if (attempt < ATTEMPTS && isTransient(failure)) await backOff(attempt, signal);
        else if (attempt < ATTEMPTS && (await this.#adapt(location, failure, offsetUsedMs))) continue;
        else if (recover) return recover(failure);
        else throw storeError(failure, pathOf(location));
      }
    }
  }

  /** The object's current version, or the one named. Throws if there is none. */
  pin(location: Location, versionId?: string, signal?: AbortSignal): Promise<StoredObject> {
    const { bucket, key } = location;
    const head = (client: S3Client): Promise<StoredObject> => headObject(client, location, versionId, signal);
    const refuse = (failure: Failure): never => {
      const noVersion = versionId && failure.status === 404;
      throw storeError(noVersion ? { status: 404, code: 'NoSuchVersion' } : failure, pathOf(location));
    };
    const firstClient = this.#client(location);
    // The answer to a HEAD has no body that says why it was refused, so a GET of one byte is sent to find out.
    const explain = async (failure: Failure): Promise<StoredObject> => {
      if (failure.status === 400 || failure.status === 403) {
        const object = { bucket, key, size: 1, etag: '*', versionId };
        await readBytes(this.access(object, signal, true), 0, 1).catch((error: unknown) => {
          if (error instanceof S3FileError && error.sqlstate !== SQLSTATE.serializationFailure) throw error;
        });
        // That GET may have learnt that the token had expired, and renewed it.
        if (this.#client(location) !== firstClient) return this.call(location, head, { signal, recover: refuse });
      }
      return refuse(failure);
    };
    return this.call(location, head, { signal, recover: explain });
  }

  /** Like `pin`, but a missing object is `undefined`. */
  async find(location: Location, signal?: AbortSignal): Promise<StoredObject | undefined> {
    try {
      return await this.pin(location, undefined, signal);
    } catch (error) {
      if (error instanceof S3FileError && error.sqlstate === SQLSTATE.undefinedFile) return undefined;
      throw error;
    }
  }

  /**
   * Everything whose key starts with `prefix.key`, a page at a time. A page is requested only when it is asked for.
   *
   * Callers may rely on getting every entry once, and on each page being in the order of `compareKeys`. A page may
   * be empty before the end. The pages follow each other in that order too, as S3 promises. A look-alike store that
   * breaks the promise is not refused, so callers may order rows by it, but must not skip keys because of it.
   */
  list(prefix: Location, options: ListOptions = {}): AsyncGenerator<Listing> {
    return listPages(this, prefix, options);
  }

  /**
   * Signs reads of `object`. Where the role may not read by version id, the ETag pins the
   * object instead, unless the caller asked for that very version.
   */
  signer(object: StoredObject, versionRequired = false): Signer {
    const { bundle } = object;
    if (bundle) {
      const shared = bundleSigners.get(bundle) ?? this.signer(bundle, versionRequired);
      bundleSigners.set(bundle, shared);
      return shared;
    }
    let byVersion = true;
    const sign: Signer = async (refusal) => {
      requireInScope(object, this.#settings.scope);
      if (refusal && !(await this.#adapt(object, refusal))) {
        const versionRefused = refusal.status === 403 && refusal.versioned && !versionRequired;
        if (!versionRefused) throw storeError(refusal, pathOf(object));
        byVersion = false;
      }
      return signGet(await this.#client(object), byVersion ? object : { ...object, versionId: undefined });
    };
    return Object.assign(sign, { storeId: this.id });
  }

  /** For reading an object on this thread, rather than in a worker. */
  access(object: StoredObject, signal = new AbortController().signal, versionRequired = false): ObjectAccess {
    return { object, sign: this.signer(object, versionRequired), signal, traffic: { bytes: 0, retries: 0 } };
  }

  read(object: StoredObject, signal?: AbortSignal): Promise<Buffer> {
    return readBytes(this.access(object, signal), 0, object.size);
  }
}
