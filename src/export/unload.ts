/** An export: rows are encoded on threads, packed into files in order, and uploaded, each stage holding up the last. */
import { setMaxListeners } from 'node:events';
import type { Stats } from '../engine/events.js';
import { messageOf, reportOf, S3FileError } from '../errors.js';
import { MB } from '../limits.js';
import { PART_BYTES } from '../store/upload.js';
import { Backlog, isMemoryShort } from './backlog.js';
import type { Destination, Written } from './destination.js';
import { Files } from './files.js';
import { folderOf } from './names.js';
import type { Feed } from './rows.js';
import { encodeInThread, THREADS } from './threads.js';

/** Rows for one job. For Parquet they become a row group, which readers like large. */
const JOB_BYTES = { parquet: 8 * MB, csv: MB, json: MB };
/** While memory is short, jobs are no larger than this. */
const SMALL_JOB_BYTES = 2 * MB;

/** A query may give no row for hours, and a failure must not wait for the next. */
function nextOf(feed: AsyncIterator<Feed>, signal: AbortSignal): Promise<IteratorResult<Feed>> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener('abort', abort);
    feed
      .next()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', abort));
  });
}

function joined(chunks: Uint8Array[], length: number): Uint8Array<ArrayBuffer> {
  const bytes = Buffer.allocUnsafeSlow(length);
  chunks.reduce((at, chunk) => {
    bytes.set(chunk, at);
    return at + chunk.length;
  }, 0);
  return bytes;
}

async function encodeAll(feed: AsyncIterator<Feed>, files: Files, jobs: Backlog): Promise<void> {
  const { plan } = files.destination;
  const chunks: Uint8Array[] = [];
  let length = 0;
  let folder = '';
  let earlier = Promise.resolve();

  async function flush(): Promise<void> {
    if (length === 0) return;
    await jobs.start(length, () => {
      const into = folder;
      const encoding = encodeInThread(plan, joined(chunks.splice(0), length));
      // Pieces are written in the order of their jobs, and none after a failure.
      earlier = Promise.allSettled([earlier, encoding])
        .then(async () => {
          jobs.signal.throwIfAborted();
          for (const piece of await encoding) await files.add(into, piece);
        })
        .catch((error: unknown) => jobs.stop.abort(error));
      return earlier;
    });
    length = 0;
  }

  for (let next = await nextOf(feed, jobs.signal); !next.done; next = await nextOf(feed, jobs.signal)) {
    const { value } = next;
    if ('folder' in value) {
      await flush();
      folder = folderOf(plan, value.folder);
      continue;
    }
    chunks.push(value.bytes);
    length += value.bytes.length;
    jobs.gather(length);
    files.stats.rows += value.rows;
    if (length >= JOB_BYTES[plan.format] || (length >= SMALL_JOB_BYTES && isMemoryShort())) await flush();
  }
  await flush();
  await jobs.settle();
  jobs.signal.throwIfAborted();
}

/** The feed must throw rather than end, unless it has given every row. After a failure, nothing written remains. */
export async function unload(
  destination: Destination,
  feed: AsyncIterator<Feed>,
  signal: AbortSignal,
  stats: Stats,
): Promise<Written[]> {
  const { plan } = destination;
  const stop = new AbortController();
  const relay = (): void => stop.abort(signal.reason);
  const jobs = new Backlog(stop, { tasks: 2 * THREADS + 2, bytes: (THREADS + 1.5) * JOB_BYTES.parquet });
  const requests = new Backlog(stop, { tasks: 16, bytes: 4 * PART_BYTES });
  let files: Files;
  setMaxListeners(0, stop.signal);
  signal.throwIfAborted();
  signal.addEventListener('abort', relay);
  try {
    const [head] = plan.format === 'parquet' ? [] : await encodeInThread(plan);
    files = new Files(destination, head?.bytes, requests, stats);
    await encodeAll(feed, files, jobs);
    // A result without rows still has columns to tell of.
    if (stats.rows === 0 && plan.folders.length === 0) await files.open('');
    await files.close();
    await requests.settle();
    stop.signal.throwIfAborted();
    await destination.commit(files.written, stop.signal);
  } catch (error) {
    stop.abort(error);
    await jobs.settle();
    await requests.settle();
    await destination.undo().catch((failure: unknown) => {
      const report = reportOf(stop.signal.reason);
      const left = `Some of what was written to ${plan.path} could not be removed: ${messageOf(failure)}.`;
      throw S3FileError.from({ ...report, detail: [report.detail, left].filter(Boolean).join(' ') });
    });
    throw stop.signal.reason;
  } finally {
    signal.removeEventListener('abort', relay);
  }
  await destination.removeOld();
  return files.written;
}
