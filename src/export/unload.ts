/**
 * Runs an export. Its rows are encoded on the engine's threads, packed into files in order, and uploaded. Each stage has
 * a bounded backlog, and waits while the next is full, so a slow store slows the query down.
 */
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Stats } from '../engine/events.js';
import type { Pool } from '../engine/pool.js';
import { messageOf, reportOf, S3FileError } from '../errors.js';
import { compressorFor } from '../formats/compression/compress.js';
import type { Piece } from '../formats/writing/writer.js';
import { MB } from '../limits.js';
import { PART_BYTES } from '../store/upload.js';
import { Backlog, isMemoryShort } from './backlog.js';
import type { Destination, Written } from './destination.js';
import type { EncodeInput } from './encode.js';
import { Files } from './files.js';
import { folderOf } from './names.js';
import type { ExportPlan } from './plan.js';
import type { Feed } from './rows.js';
import { SharedRows } from './shared-rows.js';
import { writerOf } from './writers.js';

const ENCODE_MODULE = new URL('encode.js', import.meta.url).href;

/** One backend cannot make rows faster than this many threads compress them. */
const MAX_THREADS = 4;
/** The rows that may wait for each thread, or be encoded by it. */
const JOBS_PER_THREAD = 2;
const BYTES_PER_THREAD = 8 * MB;
/** While memory is short, jobs are no larger than this. */
const SMALL_JOB_BYTES = 2 * MB;
const UPLOAD_LIMITS = { tasks: 16, bytes: 4 * PART_BYTES };

const threadsOf = ({ size }: Pool): number => Math.min(size, MAX_THREADS);

/** There is room for a little more than the threads can work on, so that none waits for its next job. */
function jobLimits(pool: Pool): Backlog['limits'] {
  const threads = threadsOf(pool);
  return { tasks: (threads + 1) * JOBS_PER_THREAD, bytes: (threads + 1.5) * BYTES_PER_THREAD };
}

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

/**
 * The jobs of all exports queue here, and the pool gets one for each thread. If they queued on the threads, scans would
 * wait behind them, and the pool would take those threads for stuck.
 */
const inTurn = pLimit(1);

async function encodeOnPool(pool: Pool, plan: ExportPlan, rows: SharedRows, signal: AbortSignal): Promise<Piece[]> {
  const input: EncodeInput = { plan, batches: rows.batches };
  const job = { module: ENCODE_MODULE, input, activity: `writing ${plan.path}` };
  inTurn.concurrency = threadsOf(pool);
  try {
    return await inTurn(() => pool.run<Piece[]>(job, rows.bytes, signal));
  } finally {
    rows.release();
  }
}

async function encodeAll(feed: AsyncIterator<Feed>, files: Files, jobs: Backlog, pool: Pool): Promise<void> {
  const { plan } = files.destination;
  const { pieceBytes } = await writerOf(plan.format);
  let rows = new SharedRows(pool.arena);
  let folder = '';
  let earlier = Promise.resolve();

  async function flush(): Promise<void> {
    if (rows.bytes === 0) return;
    await jobs.start(rows.bytes, () => {
      const into = folder;
      const encoding = encodeOnPool(pool, plan, rows, jobs.signal);
      rows = new SharedRows(pool.arena);
      // Pieces are written in the order of their jobs, and none after a failure.
      earlier = Promise.allSettled([earlier, encoding])
        .then(async () => {
          jobs.signal.throwIfAborted();
          for (const piece of await encoding) await files.add(into, piece);
        })
        .catch((error: unknown) => jobs.stop.abort(error));
      return earlier;
    });
  }

  try {
    for (let next = await nextOf(feed, jobs.signal); !next.done; next = await nextOf(feed, jobs.signal)) {
      const { value } = next;
      if ('folder' in value) {
        await flush();
        folder = folderOf(plan, value.folder);
        continue;
      }
      rows.add(value);
      jobs.gather(rows.bytes);
      files.stats.rows += value.rows;
      if (rows.bytes >= pieceBytes || (rows.bytes >= SMALL_JOB_BYTES && isMemoryShort())) await flush();
    }
    await flush();
  } finally {
    rows.release();
  }
  await jobs.settle();
  jobs.signal.throwIfAborted();
}

/** The feed must throw rather than end, unless it has given every row. After a failure, nothing written remains. */
export async function unload(
  destination: Destination,
  feed: AsyncIterator<Feed>,
  { pool, signal, stats }: { pool: Pool; signal: AbortSignal; stats: Stats },
): Promise<Written[]> {
  const { plan } = destination;
  const [writer, compress] = await Promise.all([writerOf(plan.format), compressorFor(plan.compression)]);
  const stop = new AbortController();
  const relay = (): void => stop.abort(signal.reason);
  const jobs = new Backlog(stop, jobLimits(pool));
  const requests = new Backlog(stop, UPLOAD_LIMITS);
  const files = new Files(destination, () => writer.startFile(plan, compress), requests, stats);
  setMaxListeners(0, stop.signal);
  signal.throwIfAborted();
  signal.addEventListener('abort', relay);
  try {
    await encodeAll(feed, files, jobs, pool);
    if (stats.rows === 0 && destination.needsEmptyFile) await files.open('');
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
