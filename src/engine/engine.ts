import { availableParallelism } from 'node:os';
import { MB } from '../limits.js';
import { DEFAULT_MEMORY_BYTES, memory } from './budget.js';
import { Pool } from './pool.js';
import { evenOffset } from './shard.js';

export interface EngineSettings {
  threads?: number;
  /** Large ranges that one scan may fetch at once. */
  connections?: number;
  /** The budget for all work in the process. */
  memoryBytes?: number;
  /** How much of that all scans together may hold in rows read ahead. */
  readAheadBytes?: number;
  /** The usual size of a range, once a scan is under way. Tests make it small. */
  splitBytes?: number;
  /** What the threads run. Only tests replace it. */
  workerScript?: URL;
}

/** One backend cannot take rows faster than about this many threads make them. */
const MAX_DEFAULT_THREADS = 8;
const CONNECTIONS_PER_THREAD = 4;
const MIN_DEFAULT_CONNECTIONS = 12;
const DEFAULT_SPLIT_BYTES = 8 * MB;

/** What all scans in a process share: the threads, and the memory for reading ahead. */
export class Engine {
  readonly pool: Pool;
  readonly connections: number;
  readonly readAheadBytes: number;
  readonly readAheadBytesPerScan: number;
  readonly splitBytes: number;
  #reserved = 0;

  constructor(settings: EngineSettings = {}) {
    const threads = settings.threads ?? Math.min(availableParallelism(), MAX_DEFAULT_THREADS);
    this.pool = new Pool(threads, settings.workerScript);
    this.connections = settings.connections ?? Math.max(MIN_DEFAULT_CONNECTIONS, CONNECTIONS_PER_THREAD * threads);
    memory.total = settings.memoryBytes ?? Math.max(DEFAULT_MEMORY_BYTES, 2 * (settings.readAheadBytes ?? 0));
    this.readAheadBytes = settings.readAheadBytes ?? memory.total / 2;
    this.readAheadBytesPerScan = this.readAheadBytes / 2;
    this.splitBytes = evenOffset(settings.splitBytes ?? DEFAULT_SPLIT_BYTES);
  }

  get reserved(): number {
    return this.#reserved;
  }

  /** Never waits: a scan that is refused goes on with its first task alone. */
  reserve(bytes: number): boolean {
    if (this.#reserved + bytes > this.readAheadBytes || bytes > memory.free) return false;
    this.#reserved += bytes;
    memory.charge(bytes);
    return true;
  }

  release(bytes: number): void {
    this.#reserved -= bytes;
    memory.charge(-bytes);
  }
}
