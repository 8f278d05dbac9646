import { availableParallelism } from 'node:os';
import { MB } from '../limits.js';
import { DEFAULT_MEMORY_BYTES, memory } from './budget.js';
import { Pool } from './pool.js';

export interface EngineSettings {
  threads?: number;
  /** Large ranges that one scan may fetch at once. */
  connections?: number;
  /** The budget for all work in the process. */
  memoryBytes?: number;
  /** How much of that all scans together may hold in rows read ahead. */
  readAheadBytes?: number;
  /** The largest range. Tests make it small. */
  splitBytes?: number;
  /** What the threads run. Only tests replace it. */
  workerScript?: URL;
}

/** What all scans in a process share: the threads, and the memory for reading ahead. */
export class Engine {
  readonly pool: Pool;
  readonly connections: number;
  readonly readAheadBytes: number;
  readonly splitBytes: number;
  #reserved = 0;

  constructor(settings: EngineSettings = {}) {
    // One backend cannot take rows faster than about eight threads make them.
    this.pool = new Pool(settings.threads ?? Math.min(availableParallelism(), 8), settings.workerScript);
    this.connections = settings.connections ?? Math.max(12, 4 * this.pool.size);
    memory.total = settings.memoryBytes ?? Math.max(DEFAULT_MEMORY_BYTES, 2 * (settings.readAheadBytes ?? 0));
    this.readAheadBytes = settings.readAheadBytes ?? memory.total / 2;
    this.splitBytes = 2 * Math.ceil((settings.splitBytes ?? 8 * MB) / 2);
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
