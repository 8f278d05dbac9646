/**
 * How far a scan reads ahead, and in parts of what size.
 *
 * At first a scan is gradual: it reads further ahead as PostgreSQL takes more rows, so a query that stops early
 * downloads little. A scan that reads much and sends little runs at full speed instead. That holds from the start for an
 * aggregate or a top-N, and for a filter once it has proved selective. Its parts are then of one of two kinds:
 *
 * - Ranges of the usual size, one for each connection. They shrink towards the end, so the threads finish together.
 * - Long parts, one for each thread. Grouping needs them, since each part sends a partial row for every group that it
 *   holds. A format that can join its parts always gets them, since it fetches ahead by itself.
 */
import { KB, MB } from '../limits.js';
import type { Aggregate, Top } from '../rows/query.js';
import type { Engine } from './engine.js';
import type { FileRun } from './file-run.js';

export const FIRST_RANGE_BYTES = MB;

/** A gradual scan starts with this much input and this many tasks under way. */
const INITIAL_READ_AHEAD = 3 * FIRST_RANGE_BYTES;
const INITIAL_TASKS = 3;
/** For each byte and each part that has been consumed, it reads this many more ahead. */
const READ_AHEAD_GROWTH = 4;
/** However large its parts are, it may read the next one while this one is consumed. */
const MIN_TASKS = 2;
const MAX_TASKS = 128;
/** With this much input read and waiting, the consumer is the slower side. */
const MAX_WAITING_BYTES = 24 * MB;
/** Small files cost time in requests rather than in bytes, so they do not count against the connections. */
const SMALL_BYTES = 256 * KB;
/** A filter is selective if it keeps fewer than one in this many records. */
const SELECTIVE_ONE_IN = 16;

/** A long part is at most this many times the usual size. A wrong guess of its start costs all of it. */
const LONG_PART_FACTOR = 32;
/** A file is not cut into one more part for a rest smaller than this share of a part. */
const PART_TOLERANCE = 0.1;

/** Bytes of rows expected for a byte of input, until a part has shown the real ratio. */
const ASSUMED_OUTPUT_RATIO = 1.5;
const CREDIT_MARGIN = 1.25;
const EXTRA_CREDIT = 16 * KB;
/** At full speed a part may send at least this much, which lets it finish while it waits for its turn. */
const FULL_SPEED_CREDIT = 256 * KB;
const MAX_CREDIT = 16 * MB;

/** What a request says about how many of its rows will be taken. */
export interface Demand {
  aggregate?: Aggregate;
  top?: Top;
  limit?: number;
  stops_early?: boolean;
}

/** A part, or a file's opening read, that has yet to be consumed. */
export interface Pending {
  bytes: number;
  isOpening: boolean;
  isLong: boolean;
  finished: boolean;
}

export interface Consumed {
  bytesIn: number;
  bytesOut: number;
  records: number;
  rows: number;
}

const nothingConsumed = (): Consumed & { parts: number } => ({
  parts: 0,
  bytesIn: 0,
  bytesOut: 0,
  records: 0,
  rows: 0,
});
const totalBytes = (parts: Pending[]): number => parts.reduce((sum, { bytes }) => sum + bytes, 0);

export class ReadAhead {
  readonly #engine: Engine;
  /** The scan reads everything and sends little. */
  readonly #summarises: boolean;
  readonly #groups: boolean;
  readonly #mayStopEarly: boolean;
  #consumed = nothingConsumed();
  /** The size of the long parts that are to run side by side, and how many more of them there are to be. */
  readonly #round = { bytes: 0, parts: 0 };

  constructor({ aggregate, top, limit, stops_early = false }: Demand, engine: Engine) {
    this.#engine = engine;
    this.#summarises = aggregate !== undefined || top !== undefined;
    this.#groups = aggregate !== undefined && aggregate.groups.length > 0;
    this.#mayStopEarly = limit !== undefined || stops_early;
  }

  get isGradual(): boolean {
    const { records, rows } = this.#consumed;
    return !this.#summarises && (this.#mayStopEarly || rows * SELECTIVE_ONE_IN >= records);
  }

  noteConsumed({ bytesIn, bytesOut, records, rows }: Consumed): void {
    const consumed = this.#consumed;
    consumed.parts++;
    consumed.bytesIn += bytesIn;
    consumed.bytesOut += bytesOut;
    consumed.records += records;
    consumed.rows += rows;
  }

  /** The consumer has gone quiet, so it must show again that it wants many rows. */
  reset(): void {
    this.#consumed = nothingConsumed();
  }

  /** The size of a file's next part. `leftInInput` gives the bytes of all files that are in no part yet. */
  nextPartBytes({ unplannedBytes, isJoinable }: FileRun, leftInInput: () => number): number {
    const { splitBytes, connections } = this.#engine;
    const { bytesIn } = this.#consumed;
    const bounded = (bytes: number): number => Math.min(Math.max(FIRST_RANGE_BYTES, bytes), splitBytes);
    if (this.isGradual) return isJoinable ? 0 : bounded(Math.floor(bytesIn / READ_AHEAD_GROWTH / MB) * MB);
    if (this.#groups || isJoinable) return this.#longPartBytes(unplannedBytes, leftInInput);
    // After a selective filter the first match may still be all that is wanted, and small ranges find it sooner.
    return bounded(Math.min(leftInInput() / connections, this.#summarises ? splitBytes : bytesIn));
  }

  #longPartBytes(leftInFile: number, leftInInput: () => number): number {
    const { pool, splitBytes } = this.#engine;
    const round = this.#round;
    if (round.parts === 0) {
      // A filter may let many more rows through further on, and a thread would then wait long for its part's turn.
      const trusted = this.#summarises ? splitBytes : Math.min(this.#consumed.bytesIn / 2, splitBytes);
      const forEachThread = leftInInput() / pool.size;
      const rounds = Math.max(1, Math.ceil(forEachThread / (LONG_PART_FACTOR * trusted)));
      round.bytes = Math.max(forEachThread / rounds, Math.min(FIRST_RANGE_BYTES, splitBytes));
      round.parts = pool.size;
    }
    round.parts--;
    return leftInFile / Math.max(1, Math.ceil(leftInFile / round.bytes - PART_TOLERANCE));
  }

  /** Whether a task may start, beside those that have. */
  allows(next: Pending, started: Pending[]): boolean {
    const { connections, pool, splitBytes } = this.#engine;
    const running = started.filter(({ finished }) => !finished);
    if (started.length >= MAX_TASKS) return false;
    if (next.bytes > SMALL_BYTES && running.filter(({ bytes }) => bytes > SMALL_BYTES).length >= connections)
      return false;
    if (!this.isGradual) return !next.isLong || running.filter(({ isLong }) => isLong).length < pool.size;

    const { parts, bytesIn } = this.#consumed;
    // Until a file's opening read has been taken whole, a few rows may be all that is wanted.
    if (parts === 0 && !next.isOpening) return false;
    if (started.length >= INITIAL_TASKS + READ_AHEAD_GROWTH * parts) return false;
    if (totalBytes(started.filter(({ finished }) => finished)) >= MAX_WAITING_BYTES) return false;
    const bytesAhead = started.reduce((sum, part) => sum + Math.min(part.bytes, splitBytes), 0);
    return bytesAhead < INITIAL_READ_AHEAD + READ_AHEAD_GROWTH * bytesIn || started.length < MIN_TASKS;
  }

  /** How many bytes of rows a task that reads `bytes` may send before its turn has come. */
  creditFor(bytes: number): number {
    const { bytesIn, bytesOut } = this.#consumed;
    const { pool, readAheadBytesPerScan } = this.#engine;
    const ratio = bytesIn > 0 ? bytesOut / bytesIn : ASSUMED_OUTPUT_RATIO;
    const expected = Math.min(Math.ceil(bytes * ratio * CREDIT_MARGIN), MAX_CREDIT) + EXTRA_CREDIT;
    if (this.isGradual) return expected;
    // No part shows how many groups there are until it ends. Every thread must be able to have its credit at once.
    const most = Math.floor(readAheadBytesPerScan / (2 * pool.size));
    return Math.min(Math.max(this.#groups ? bytes : bytesIn > 0 ? expected : 0, FULL_SPEED_CREDIT), most, MAX_CREDIT);
  }
}
