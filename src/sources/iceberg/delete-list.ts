import type { TableStore } from '../lake/store.js';
import type { DeleteFile, ListedDeletes } from '../lake/table.js';
import { requireReadable } from './faults.js';
import type { Entry } from './manifest.js';

export type ListedFile = DeleteFile & Pick<Entry, 'format' | 'isEncrypted' | 'sequenceNumber'>;

/** Delete files that differ only in their ages and their bounds. Those that apply to a data file are the newest few. */
export class DeleteList<File extends ListedFile> {
  readonly #files: File[] = [];
  #isSorted = false;
  /** So many of the first files are all needed. */
  #settled = 0;

  constructor(private readonly store: TableStore) {}

  /** All are added before any is chosen. */
  add(file: File): void {
    this.#files.push(file);
  }

  #countSince(sequenceNumber: bigint): number {
    const files = this.#files;
    if (!this.#isSorted) files.sort((a, b) => Number(b.sequenceNumber - a.sequenceNumber));
    this.#isSorted = true;
    let low = 0;
    for (let high = files.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((files[middle] as File).sequenceNumber >= sequenceNumber) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** For a data file: the files with this sequence number or a later one, unless their bounds rule them all out. */
  choose(since: bigint, mayTouch: (file: File) => boolean): ListedDeletes | undefined {
    const files = this.#files;
    let count = 0;
    for (let index = this.#countSince(since) - 1; index >= (count > 0 ? this.#settled : 0); index--) {
      const file = files[index] as File;
      if ((count > 0 && file.isNeeded) || !mayTouch(file)) continue;
      requireReadable(file.path, file);
      this.store.locate(file.path);
      file.isNeeded = true;
      count ||= index + 1;
    }
    while (files[this.#settled]?.isNeeded) this.#settled++;
    return count > 0 ? { files, count } : undefined;
  }
}
