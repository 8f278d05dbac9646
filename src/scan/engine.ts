import { availableParallelism } from 'node:os';
import { MB } from '../limits.js';
import { Pool } from './pool.js';

export interface EngineSettings {
  threads?: number;
  /** Large ranges that one scan may fetch at once. */
  connections?: number;
  /** What all scans together may hold in rows read ahead. */
  readAheadBytes?: number;
  /** The largest range. Tests make it small. */
  splitBytes?: number;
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
    this.pool = new Pool(settings.threads ?? Math.min(availableParallelism(), 8));
    this.connections = settings.connections ?? Math.max(12, 4 * this.pool.size);
    this.readAheadBytes = settings.readAheadBytes ?? 192 * MB;
    this.splitBytes = 2 * Math.ceil((settings.splitBytes ?? 8 * MB) / 2);
  }

  get reserved(): number {
    return this.#reserved;
  }

  /** Never waits: a scan that is refused goes on with its first task alone. */
  reserve(bytes: number): boolean {
    if (this.#reserved + bytes > this.readAheadBytes) return false;
    this.#reserved += bytes;
    return true;
  }

  release(bytes: number): void {
    this.#reserved -= bytes;
  }
}
