/** Writes one object of any size. Nothing can be seen at its key until `commit`. */
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  HeadObjectCommand,
  type HeadObjectOutput,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { S3FileError, SQLSTATE } from '../errors.js';
import { MB } from '../limits.js';
import { type Failure, failureOf, isTransient, storeError } from './failures.js';
import { type Location, pathOf, WRITER } from './location.js';
import type { Store } from './store.js';
import { conditionsOf, deleteObject, type Precondition, sendPut, withChecksum } from './write.js';

/** Every part but the last has this size, which R2 demands. */
export const PART_BYTES = 8 * MB;
export const MAX_PARTS = 10_000;
/** These come from something in front of the store, which may go on with the request. */
const GATEWAY_FAILURES = [502, 504];

export interface UploadSettings {
  contentType: string;
  precondition?: Precondition;
  /** Unique to whoever is writing. */
  writer: string;
  /** Aborts parts and retries. A request that may create an upload or an object is left to end, so that it can be undone. */
  signal: AbortSignal;
}

export class Upload {
  readonly #store: Store;
  readonly #settings: UploadSettings;
  readonly #target: { Bucket: string; Key: string };
  readonly #parts: CompletedPart[] = [];
  #id?: Promise<string | undefined>;
  /** It is 'unsure' once the commit has been sent, until its answer comes. */
  #state: 'open' | 'unsure' | 'committed' = 'open';
  /** Set if an attempt to commit may have worked although it failed. One that was unanswered may still be on its way. */
  doubt?: 'failed' | 'unanswered';

  constructor(
    store: Store,
    readonly location: Location,
    settings: UploadSettings,
  ) {
    this.#store = store;
    this.#settings = settings;
    this.#target = { Bucket: location.bucket, Key: location.key };
  }

  get isMultipart(): boolean {
    return this.#id !== undefined;
  }

  get #description(): { ContentType: string; Metadata: Record<string, string> } {
    return { ContentType: this.#settings.contentType, Metadata: { [WRITER]: this.#settings.writer } };
  }

  /** Parts are numbered in the order of the calls, and may be under way together. */
  async addPart(body: Uint8Array): Promise<void> {
    const { signal } = this.#settings;
    const part: CompletedPart & { PartNumber: number } = { PartNumber: this.#parts.length + 1 };
    if (this.#parts.push(part) > MAX_PARTS) {
      const limit = Math.floor((MAX_PARTS * PART_BYTES) / MB / 1024);
      throw new S3FileError(SQLSTATE.limitExceeded, `${pathOf(this.location)} would pass the limit of ${limit} GB`, {
        hint: 'Write to a folder, by ending the path with a slash.',
      });
    }
    const create = async (client: S3Client): Promise<string | undefined> =>
      (await client.send(new CreateMultipartUploadCommand({ ...this.#target, ...this.#description }))).UploadId;
    this.#id ??= this.#store.call(this.location, create, { signal, writes: true });
    const command = new UploadPartCommand({
      ...this.#target,
      ...part,
      UploadId: await this.#id,
      ...(await withChecksum(body)),
    });
    const send = (client: S3Client): Promise<{ ETag?: string }> => client.send(command, { abortSignal: signal });
    part.ETag = (await this.#store.call(this.location, send, { signal, writes: true })).ETag;
  }

  /** Joins the parts, or stores `body` if there are none. Returns false if the precondition did not hold. */
  async commit(body?: Uint8Array): Promise<boolean> {
    const { precondition, signal } = this.#settings;
    const request = { ...this.#target, ...conditionsOf(precondition) };
    const UploadId = await this.#id;
    const send = async (client: S3Client): Promise<boolean> => {
      if (UploadId === undefined)
        await sendPut(client, { ...request, ...this.#description, ...(await withChecksum(body)) });
      else
        await client.send(
          new CompleteMultipartUploadCommand({ ...request, UploadId, MultipartUpload: { Parts: this.#parts } }),
        );
      return true;
    };
    const noteDoubt = (error: unknown): never => {
      const failure = failureOf(error);
      if (failure.status === undefined || GATEWAY_FAILURES.includes(failure.status)) this.doubt = 'unanswered';
      else if (isTransient(failure)) this.doubt ??= 'failed';
      throw error;
    };
    // A repeated request fails if the first one worked and only its answer was lost.
    const recover = async (failure: Failure): Promise<boolean> => {
      if (await this.isStored().catch(() => false)) return true;
      if (precondition && (failure.status === 412 || failure.status === 409 || failure.code === 'NoSuchKey'))
        return false;
      throw storeError(failure, pathOf(this.location));
    };
    // Ceph ignores the condition when it joins parts. Looking first shortens the race with another writer to a moment.
    if (UploadId !== undefined && request.IfNoneMatch && (await this.#head())) return false;
    signal.throwIfAborted();
    this.#state = 'unsure';
    const attempt = (client: S3Client): Promise<boolean> => send(client).catch(noteDoubt);
    const stored = await this.#store.call(this.location, attempt, { signal, recover, writes: true });
    this.#state = stored ? 'committed' : 'open';
    return stored;
  }

  /** Whether the object at the key is this one. */
  async isStored(): Promise<boolean> {
    if (this.#state !== 'unsure') return this.#state === 'committed';
    return (await this.#head())?.Metadata?.[WRITER] === this.#settings.writer;
  }

  /** `undefined` if there is no object at the key, or the credentials may not look. */
  #head(): Promise<HeadObjectOutput | undefined> {
    const head = (client: S3Client): Promise<HeadObjectOutput> => client.send(new HeadObjectCommand(this.#target));
    return this.#store.call<HeadObjectOutput | undefined>(this.location, head, {
      recover: this.#tolerating([403, 404], undefined),
    });
  }

  #tolerating<T>(statuses: number[], result: T): (failure: Failure) => Promise<T> {
    return async (failure) => {
      if (statuses.includes(failure.status ?? 0)) return result;
      throw storeError(failure, pathOf(this.location));
    };
  }

  /** Frees the parts. Call it once no other request is under way. */
  async abort(): Promise<void> {
    const UploadId = await this.#id?.catch(() => undefined);
    if (UploadId === undefined || this.#state === 'committed') return;
    const send = (client: S3Client): Promise<unknown> =>
      client.send(new AbortMultipartUploadCommand({ ...this.#target, UploadId }));
    await this.#store.call(this.location, send, { recover: this.#tolerating<unknown>([404], undefined) });
  }

  /** Also deletes the object, if it is this one. */
  async undo(): Promise<void> {
    await this.abort();
    if (await this.isStored()) await deleteObject(this.#store, this.location);
  }
}
