/**
 * Reads a byte range of one version of an object, exactly or not at all.
 *
 * The SDK signs the request (store.ts) but does not send it: worker threads call this, and
 * they hold no credentials and load no SDK. It also does what the SDK does not: it resumes a
 * body that broke, and checks that the store honoured the range and the version.
 */
import { S3FileError, SQLSTATE } from '../errors.js';
import { KB } from '../limits.js';
import {
  ATTEMPTS,
  backOff,
  changedError,
  type Failure,
  failureFrom,
  failureOf,
  isTransient,
  storeError,
} from './failures.js';
import { type GetRequest, get, type Response } from './get.js';
import { bareEtag, pathOf, type StoredObject, WRITER } from './location.js';

/** A GET of the whole object. `Range` is not signed, so one signature serves any range. */
export type SignedRequest = GetRequest;

/** Signs a GET. If it is given the reason why the last one was refused, it corrects that or throws. */
export interface Signer {
  (refusal?: Failure): Promise<SignedRequest>;
  /** The id of the Store whose credentials it uses. A worker's has none. */
  readonly storeId?: string;
}

/** What the reads of an object have cost so far, and what their responses have shown. */
export interface Traffic {
  bytes: number;
  retries: number;
  /** The store sent the whole object for a range, so ranges are not worth asking for. */
  ignoresRange?: boolean;
  versionId?: string;
  /** The object bears an export's metadata. `header` is false if its content type says `header=absent`. */
  exported?: { header: boolean };
}

/** All that it takes to read one version of an object. */
export interface ObjectAccess {
  object: StoredObject;
  sign: Signer;
  signal: AbortSignal;
  traffic: Traffic;
}

/** How much of an error's body is searched for its code. */
const MAX_ERROR_BYTES = 8 * KB;
/** An attempt that reads this much before it breaks resets the count of attempts. A read therefore still ends. */
const PROGRESS_BYTES = 64 * KB;

class Refused extends Error {
  constructor(readonly failure: Failure) {
    super('refused');
  }
}

async function refusalOf(response: Response): Promise<Refused> {
  let text = '';
  // The status says enough if the body is cut short, or ends only with the connection.
  for (let chunk: Buffer | undefined; text.length < MAX_ERROR_BYTES; text += chunk) {
    chunk = await response.read().catch(() => undefined);
    if (!chunk) break;
  }
  const code = /<Code>([\w.]{1,64})<\/Code>/.exec(text)?.[1];
  return new Refused(failureFrom(response.status, code, (name) => response.headers.get(name)));
}

/** The offset of the response's first byte, once the response is known to be of the pinned version. */
function firstOffset(response: Response, { object, traffic }: ObjectAccess, wanted: number): number {
  const {
    etag,
    'content-range': range,
    'content-length': length,
    'x-amz-version-id': version,
  } = Object.fromEntries(response.headers);
  const [, first = '0', size = length] = response.status === 206 ? (/ (\d+)-\d+\/(\d+)/.exec(range ?? '') ?? []) : [];
  // As in If-Match, the ETag `*` stands for any version.
  const isOther = etag && object.etag !== '*' && bareEtag(etag) !== bareEtag(object.etag);
  if (isOther || (size && Number(size) !== object.size)) throw changedError(pathOf(object));
  if (Number(first) > wanted || (response.status === 206 && !range)) {
    throw new S3FileError(SQLSTATE.ioError, `the store sent the wrong range of ${pathOf(object)}`);
  }
  if (response.status === 200) traffic.ignoresRange = true;
  const type = response.headers.get('content-type') ?? '';
  if (response.headers.has(`x-amz-meta-${WRITER}`) && !type.includes('dialect=other'))
    traffic.exported = { header: !type.includes('header=absent') };
  if (version && version !== 'null') traffic.versionId = version;
  return Number(first);
}

/**
 * Yields the bytes from `start` up to `end`, each chunk overwritten by the next. With `orMore`, a store
 * that ignores the range is read on to the object's end, since asking again would start from the first byte again.
 */
export async function* readRange(
  access: ObjectAccess,
  start: number,
  end: number,
  orMore = false,
): AsyncGenerator<Buffer> {
  const { object, sign, signal, traffic } = access;
  let position = start;
  let refusal: Failure | undefined;
  for (let attempt = 1; position < end; attempt++) {
    const request = await sign(refusal);
    const resumedAt = position;
    let response: Response | undefined;
    try {
      // Unless gzip is accepted, Google Cloud Storage decompresses a stored gzip object and ignores the range.
      const headers = { ...request.headers, range: `bytes=${position}-${end - 1}`, 'accept-encoding': 'gzip' };
      response = await get({ ...request, headers }, signal);
      if (response.status !== 200 && response.status !== 206) throw await refusalOf(response);
      let offset = firstOffset(response, access, position);
      if (orMore && response.status === 200) end = object.size;
      while (position < end) {
        const chunk = await response.read();
        if (!chunk) throw new Error('the body ended early');
        traffic.bytes += chunk.length;
        const wanted = chunk.subarray(Math.max(position - offset, 0), Math.max(end - offset, 0));
        offset += chunk.length;
        position += wanted.length;
        if (wanted.length > 0) yield wanted;
      }
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof S3FileError) throw error;
      const failure = error instanceof Refused ? error.failure : failureOf(error);
      if (failure.status === 404 || failure.status === 412 || failure.status === 416)
        throw changedError(pathOf(object));
      if (position - resumedAt >= PROGRESS_BYTES) attempt = 1;
      if (attempt >= ATTEMPTS) throw storeError(failure, pathOf(object));
      refusal = isTransient(failure) ? undefined : { ...failure, versioned: request.path.includes('?versionId=') };
      if (refusal) continue;
      traffic.retries++;
      await backOff(attempt, signal);
    } finally {
      // Not awaited: whatever is left of the body is of no interest to the reader.
      void response?.close();
    }
  }
}

export async function readBytes(access: ObjectAccess, start: number, end: number): Promise<Buffer> {
  // Never from Node's shared pool, so that `buffer` holds these bytes and no others.
  const bytes = Buffer.allocUnsafeSlow(end - start);
  let filled = 0;
  for await (const chunk of readRange(access, start, end)) filled += chunk.copy(bytes, filled);
  return bytes;
}
