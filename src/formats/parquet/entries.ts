/** One leaf of a nested column, buffered so that whole rows can be read without waiting. */
import { LIMITS, MB } from '../../limits.js';
import { damaged, PARQUET_LIMITS, pastLimit, type Unreadable } from './faults.js';
import type { Chunk } from './footer.js';
import type { FetchExtent } from './pages.js';
import type { Run, Runs } from './runs.js';

export const rowTooLarge = (): Unreadable => pastLimit('a row', `${LIMITS.recordBytes / MB} MB`);
const mismatch = (): Unreadable => damaged('the parts of a nested value do not match');

/** What has been buffered of one unfinished row, over all of a column's leaves. */
export interface Backlog {
  entries: number;
  bytes: number;
}

export class Entries {
  private readonly runs: Run[] = [];
  private run = 0;
  private at = 0;
  /** Rows that start in the buffer and have not been begun. */
  private starts = 0;
  private rowStart = { run: 0, at: 0 };
  private atRowStart = false;

  constructor(private readonly source: Runs) {}

  begin(chunks: Map<number, Chunk>, fetch: FetchExtent): void {
    this.source.begin(chunks, fetch);
    this.runs.length = this.run = this.at = this.starts = 0;
  }

  /** A row is known to be whole only once the next has started. */
  get wholeRows(): number {
    return this.source.left === 0 ? this.starts : Math.max(this.starts - 1, 0);
  }

  get exhausted(): boolean {
    return this.source.left === 0 && this.run === this.runs.length;
  }

  /** Buffers at least one whole row. */
  async fill(backlog: Backlog): Promise<void> {
    this.runs.splice(0, this.run);
    this.run = 0;
    while (this.wholeRows === 0) {
      const run = await this.source.next();
      const before = this.starts;
      for (let at = 0; at < run.count; at++) if (run.repetitions[at] === 0) this.starts++;
      this.runs.push(run);
      if (this.starts > before) continue;
      const { values, first, present } = run;
      backlog.entries += run.count;
      if (!run.fromDictionary && present > 0) backlog.bytes += values.end(first + present - 1) - values.start(first);
      if (backlog.bytes > LIMITS.recordBytes) throw rowTooLarge();
      if (backlog.entries > PARQUET_LIMITS.rowValues) {
        throw pastLimit('a row', `${PARQUET_LIMITS.rowValues.toLocaleString('en-US')} values`);
      }
    }
  }

  beginRow(): void {
    this.starts--;
    this.rowStart = { run: this.run, at: this.at };
    this.atRowStart = true;
  }

  /** Goes back to read the row a second time. */
  repeatRow(): void {
    ({ run: this.run, at: this.at } = this.rowStart);
    this.atRowStart = true;
  }

  endRow(): void {
    if (this.repetition !== 0) throw mismatch();
  }

  /** Passes a row that is not wanted. */
  skipRow(): void {
    this.beginRow();
    do this.pass();
    while (this.repetition !== 0);
  }

  /** Of the next entry. */
  get definition(): number {
    return this.runs[this.run]?.definitions[this.at] ?? 0;
  }

  get repetition(): number {
    return this.runs[this.run]?.repetitions[this.at] ?? 0;
  }

  /** Passes the next entry, and returns the run that it was in. */
  private pass(): Run {
    const run = this.runs[this.run];
    if (!run || (this.repetition === 0) !== this.atRowStart) throw mismatch();
    this.atRowStart = false;
    if (++this.at === run.count) {
      this.run++;
      this.at = 0;
    }
    return run;
  }

  /** Passes the next entry, and returns its value if it has one. */
  take(): Buffer | undefined {
    const { at } = this;
    const run = this.pass();
    const slot = run.slots[at] ?? -1;
    return slot < 0 ? undefined : run.values.at(run.first + slot);
  }
}
