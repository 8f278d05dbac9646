import { memory } from '../engine/budget.js';
import { MB } from '../limits.js';

/** What the backlogs of all exports may take of the memory budget. It is more than one export needs to run at full speed. */
const SHARED_BYTES = 96 * MB;
let heldByAll = 0;

function count(bytes: number): void {
  heldByAll += bytes;
  memory.charge(bytes);
}

export const isMemoryShort = (): boolean => heldByAll > SHARED_BYTES || memory.free < 0;

/** Work that goes on in the background, bounded by its number and by the bytes that it holds. */
export class Backlog {
  readonly #running = new Set<Promise<void>>();
  #bytes = 0;
  #gathered = 0;
  #wake?: () => void;

  /** The first failure aborts `stop`, with the error as its reason. */
  constructor(
    readonly stop: AbortController,
    readonly limits: { tasks: number; bytes: number },
  ) {}

  get signal(): AbortSignal {
    return this.stop.signal;
  }

  /** Counts the bytes that the caller has gathered so far for its next task against the memory budget. */
  gather(bytes: number): void {
    count(bytes - this.#gathered);
    this.#gathered = bytes;
  }

  /**
   * Resolves once the task has been started and there is memory to gather the next. Calls must not overlap.
   * A backlog waits only for its own tasks, so an export that is held up slows the others but cannot stop them.
   */
  async start(bytes: number, task: () => Promise<void>): Promise<void> {
    const running = this.#running;
    await this.#waitWhile(() => running.size >= this.limits.tasks || this.#bytes + bytes > this.limits.bytes);
    this.signal.throwIfAborted();
    const done: Promise<void> = task()
      .catch((error: unknown) => this.stop.abort(error))
      .then(() => {
        running.delete(done);
        this.#bytes -= bytes;
        count(-bytes);
        this.#wake?.();
      });
    running.add(done);
    this.#bytes += bytes;
    count(bytes);
    this.gather(0);
    await this.#waitWhile(isMemoryShort);
  }

  async #waitWhile(isFull: () => boolean): Promise<void> {
    while (this.#running.size > 0 && isFull()) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** Waits for all the tasks to end. It never fails: see `stop` for whether one of them did. */
  async settle(): Promise<void> {
    await Promise.all(this.#running);
    this.gather(0);
  }
}
