/** The threads that encode for every export in a process. They exist only while there is work. */
import { availableParallelism } from 'node:os';
import Tinypool from 'tinypool';
import { S3FileError } from '../errors.js';
import type { Plan } from './plan.js';
import type { Job, JobResult, Piece } from './worker.js';

/** One backend cannot make rows faster than this many compress them. */
export const THREADS = Math.min(availableParallelism(), 4);
const IDLE_MS = 10_000;

let pool: Tinypool | undefined;
let running = 0;
let idle: NodeJS.Timeout | undefined;

export async function stopThreads(): Promise<void> {
  const stopping = pool;
  pool = undefined;
  await stopping?.destroy();
}

/** `rows` is handed over, and is empty afterwards. */
export async function encodeInThread(plan: Plan, rows?: Uint8Array<ArrayBuffer>): Promise<Piece[]> {
  pool ??= new Tinypool({
    filename: new URL('worker.js', import.meta.url).href,
    minThreads: THREADS,
    maxThreads: THREADS,
  });
  clearTimeout(idle);
  running++;
  try {
    const result: JobResult = await pool.run({ plan, rows } satisfies Job, { transferList: rows && [rows.buffer] });
    if ('error' in result) throw S3FileError.from(result.error);
    return result.pieces;
  } finally {
    if (--running === 0) idle = setTimeout(stopThreads, IDLE_MS).unref();
  }
}
