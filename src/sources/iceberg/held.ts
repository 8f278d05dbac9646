import { memory } from '../../engine/budget.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';

/** The memory of a manifest or a file once it is decoded, without its texts and bounds. */
export const ENTRY_BYTES = 400;

/** Counts the memory that decoded metadata takes. Manifests are compressed, so their own sizes are no bound on it. */
export class Held {
  #bytes = 0;

  /** `table` is for the error. */
  constructor(readonly table: string) {}

  add(bytes: number): void {
    this.#bytes += bytes;
    memory.charge(bytes);
    if (this.#bytes <= LIMITS.icebergEntryBytes) return;
    throw new S3FileError(
      SQLSTATE.limitExceeded,
      `the manifests of ${this.table} need more memory than the limit of ${LIMITS.icebergEntryBytes / MB} MB`,
      { hint: 'Filter on a partition column, or compact the table.' },
    );
  }

  release(): void {
    memory.charge(-this.#bytes);
    this.#bytes = 0;
  }
}
