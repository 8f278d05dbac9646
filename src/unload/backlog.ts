/** Work that goes on in the background, bounded by its number and by the bytes that it holds. */
export class Backlog {
  readonly #running = new Set<Promise<void>>();
  #bytes = 0;
  #wake?: () => void;

  /** The first failure aborts `stop`, with the error as its reason. */
  constructor(
    readonly stop: AbortController,
    readonly most: { tasks: number; bytes: number },
  ) {}

  get signal(): AbortSignal {
    return this.stop.signal;
  }

  /** Resolves once there was room, and the task has been started. There is one caller at a time. */
  async start(bytes: number, task: () => Promise<void>): Promise<void> {
    const running = this.#running;
    while (running.size >= this.most.tasks || (running.size > 0 && this.#bytes + bytes > this.most.bytes)) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.signal.throwIfAborted();
    const done: Promise<void> = task()
      .catch((error: unknown) => this.stop.abort(error))
      .then(() => {
        running.delete(done);
        this.#bytes -= bytes;
        this.#wake?.();
      });
    running.add(done);
    this.#bytes += bytes;
  }

  /** Never fails. */
  async settle(): Promise<void> {
    await Promise.all(this.#running);
  }
}
