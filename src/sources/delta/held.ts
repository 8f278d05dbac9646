import { memory } from '../../engine/budget.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { MB } from '../../limits.js';
import { pastLimit } from './faults.js';

/** Roughly what it takes to keep a text in a set, apart from its characters. */
const ENTRY_BYTES = 120;
const SMALL_BYTES = 8 * MB;

/** Counts texts that must be kept while the log is read, against the sidecar's memory. */
export class Held {
  #bytes = 0;

  /** `what` and `hint` are for the error when there are too many. */
  constructor(
    private readonly what: string,
    private readonly hint?: string,
  ) {}

  add(text: string): void {
    const bytes = text.length + ENTRY_BYTES;
    this.#bytes += bytes;
    memory.charge(bytes);
    if (this.#bytes <= SMALL_BYTES) return;
    const limit = memory.total / 2;
    if (this.#bytes > limit)
      throw pastLimit(this.what, `${Math.floor(limit / MB)} MB, half of the sidecar's memory`, this.hint);
    // This cannot wait for memory, so it gives up once many such reads together have far overdrawn the budget.
    if (memory.free < -memory.total) throw new S3FileError(SQLSTATE.outOfMemory, 'the s3file sidecar is out of memory');
  }

  release(): void {
    memory.charge(-this.#bytes);
    this.#bytes = 0;
  }
}
