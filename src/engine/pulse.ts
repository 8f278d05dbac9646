/** Two words of shared memory, through which the main thread can see into a worker that does not answer. */
import { promiseHooks } from 'node:v8';

const PINGED = 0;
const RUNNING = 1;
const TASK = Symbol('task');

type Marked = Promise<unknown> & { [TASK]?: number };

export class Pulse {
  readonly #words: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(8)) {
    this.#words = new Int32Array(memory);
  }

  /** The main thread has sent a ping, and the worker has yet to come to it. */
  get pinged(): boolean {
    return Atomics.load(this.#words, PINGED) === 1;
  }

  set pinged(value: boolean) {
    Atomics.store(this.#words, PINGED, Number(value));
  }

  /** The task whose code the worker is running, or 0. */
  get running(): number {
    return Atomics.load(this.#words, RUNNING);
  }

  set running(task: number) {
    Atomics.store(this.#words, RUNNING, task);
  }

  /** In the worker: keeps `running` true across awaits, by marking each promise with the task that made it. */
  follow(): void {
    const words = this.#words;
    promiseHooks.createHook({
      init(promise: Marked) {
        promise[TASK] = words[RUNNING];
      },
      before(promise: Marked) {
        words[RUNNING] = promise[TASK] ?? 0;
      },
      after() {
        words[RUNNING] = 0;
      },
    });
  }
}
