/** One read's share of the kernels' memory, which holds the file's bytes and its pages. */
import { KB, MB } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { PARQUET_LIMITS, pastLimit } from './faults.js';
import { Kernels } from './kernels.js';

/** Every task is allowed this much without asking. */
export const UNCOUNTED_BYTES = 512 * KB;

interface Block {
  at: number;
  capacity: number;
}

/** Rounds a size up by at most an eighth, so that a block also suits the next page, which is of much the same size. */
function capacityFor(size: number): number {
  const step = Math.max(2 ** (28 - Math.clz32(size)), KB);
  return (Math.floor(size / step) + 1) * step;
}

/** The kernels' heap frees nothing until it is reset, so blocks that are given back are kept here for reuse. */
export class Workspace {
  readonly kernels = Kernels.acquire();
  /** Once it is, downloads that are still under way must stop writing. */
  closed = false;
  readonly #free: Block[] = [];
  #allocated = 0;

  constructor(readonly source: ObjectBytes) {}

  /** Waits until the read may hold so much. Asking takes a message to the main thread, so it asks in large steps. */
  #hold(bytes: number): Promise<void> | undefined {
    return this.source.hold?.('pages', Math.ceil((bytes - UNCOUNTED_BYTES) / MB) * MB);
  }

  /** Waits for the memory budget, if need be. */
  async take(size: number): Promise<Block> {
    let best: Block | undefined;
    for (const block of this.#free)
      if (block.capacity >= size && !(best && best.capacity <= block.capacity)) best = block;
    if (best) {
      this.#free.splice(this.#free.indexOf(best), 1);
      return best;
    }
    const capacity = capacityFor(size);
    this.#allocated += capacity;
    if (this.#allocated > PARQUET_LIMITS.workspaceBytes) {
      const hint = 'Read fewer columns, or write the file with smaller pages or row groups.';
      throw pastLimit('one page of each column', `${PARQUET_LIMITS.workspaceBytes / MB} MB in all`, hint);
    }
    await this.#hold(this.#allocated);
    if (this.closed) throw new Error('the read has ended');
    return { at: this.kernels.exports.allocate(capacity), capacity };
  }

  give(block: Block): void {
    this.#free.push(block);
  }

  /** Copies a range of the file to an address as it arrives, for as long as it is wanted. */
  async download(start: number, end: number, to: number, isWanted = (): boolean => true): Promise<void> {
    for await (const chunk of this.source.stream(start, end)) {
      if (this.closed || !isWanted()) return;
      this.kernels.memory.bytes.set(chunk, to);
      to += chunk.length;
    }
  }

  close(): void {
    this.closed = true;
    this.kernels.release();
  }
}

/** Room for one thing at a time, such as a column's current page. */
export class Room {
  #block?: Block;

  constructor(private readonly workspace: Workspace) {}

  /** Returns the address of at least so many bytes, with padding after them. What the room held is lost. */
  async reserve(size: number): Promise<number> {
    if (!this.#block || this.#block.capacity < size) {
      this.vacate();
      this.#block = await this.workspace.take(size);
    }
    return this.#block.at;
  }

  vacate(): void {
    if (this.#block) this.workspace.give(this.#block);
    this.#block = undefined;
  }
}
