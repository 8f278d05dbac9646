/** A worker's account of the memory that one task uses, against what the main thread's budget has allowed it. */
import { TASK_BYTES } from './messages.js';

export class Allowance {
  readonly #uses = new Map<unknown, number>();
  readonly #ask: (bytes: number) => void;
  #used = TASK_BYTES;
  #allowed: number;
  /** What has been allowed beyond the task's first estimate. */
  added = 0;

  constructor(allowed: number, ask: (bytes: number) => void) {
    this.#allowed = allowed;
    this.#ask = ask;
  }

  get suffices(): boolean {
    return this.#used <= this.#allowed;
  }

  /** Each use counts at the most that it has been, since freed memory is not returned at once. */
  use(purpose: unknown, bytes: number): void {
    const more = Math.ceil(bytes) - (this.#uses.get(purpose) ?? 0);
    if (more <= 0) return;
    this.#uses.set(purpose, Math.ceil(bytes));
    this.#used += more;
    if (!this.suffices) this.#ask(this.#used);
  }

  allow(bytes: number): void {
    this.added += bytes - this.#allowed;
    this.#allowed = bytes;
  }
}
