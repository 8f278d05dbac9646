/** The worker threads, and the main thread's side of each task on them. */
import { Worker } from 'node:worker_threads';
import { messageOf, reportOf, SQLSTATE } from '../errors.js';
import type { Division } from '../formats/format.js';
import { pathOf } from '../store/location.js';
import type { Signer, Traffic } from '../store/range.js';
import { Arena } from './arena.js';
import type { Assignment, FromWorker, Message, Order, Report, ToWorker } from './messages.js';

export interface TaskHooks {
  sign: Signer;
  /** Told what the task's reads have cost since the last call. */
  spent?(bytes: number, retries: number): void;
  divided?(division: Division, traffic: Traffic): void;
  /** The worker is done, though its reports may be unread. */
  finished?(): void;
}

interface Thread {
  worker: Worker;
  tasks: Map<number, Task>;
  arena: Arena;
}

function discard(message: Message, arena: Arena): void {
  if (message.type === 'rows') arena.release(message.batch.bytes);
}

export class Task {
  finished = false;
  readonly #id: number;
  readonly #thread: Thread;
  readonly #hooks: TaskHooks;
  readonly #reports: Report[] = [];
  #spent: Traffic = { bytes: 0, retries: 0 };
  #wake?: () => void;

  constructor(
    id: number,
    thread: Thread,
    readonly assignment: Assignment,
    /** About how many bytes it will read. */
    readonly load: number,
    hooks: TaskHooks,
  ) {
    this.#id = id;
    this.#thread = thread;
    this.#hooks = hooks;
  }

  get bytesRead(): number {
    return this.#spent.bytes;
  }

  order(order: Order): void {
    if (!this.finished) this.#thread.worker.postMessage({ task: this.#id, order } satisfies ToWorker);
  }

  /** Whoever takes a batch must release it to the pool's arena. */
  async next(): Promise<Report> {
    for (;;) {
      const report = this.#reports.shift();
      if (report) return report;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** Drops what is unread. A waiting `next` gets a failure. */
  cancel(): void {
    this.order({ type: 'cancel' });
    for (const report of this.#reports.splice(0)) discard(report, this.#thread.arena);
    this.#end({ type: 'failed', error: { sqlstate: SQLSTATE.internal, message: 'the task was cancelled' } });
  }

  #end(report: Report): void {
    this.finished = true;
    this.#thread.tasks.delete(this.#id);
    if (this.#thread.tasks.size === 0) this.#thread.worker.unref();
    this.#reports.push(report);
    this.#wake?.();
  }

  lose(cause: string): void {
    const message = `a worker thread of the sidecar died while reading ${pathOf(this.assignment.object)}`;
    this.#end({
      type: 'failed',
      error: { sqlstate: SQLSTATE.ioError, message, detail: cause, hint: 'Run the query again.' },
    });
  }

  receive({ message, traffic }: FromWorker): void {
    this.#hooks.spent?.(traffic.bytes - this.#spent.bytes, traffic.retries - this.#spent.retries);
    this.#spent = traffic;
    if (message.type === 'divide') this.#hooks.divided?.(message.division, traffic);
    else if (message.type === 'sign') {
      const { call } = message;
      this.#hooks.sign(message.refusal).then(
        (request) => this.order({ type: 'signed', call, request }),
        (error: unknown) => this.order({ type: 'signed', call, error: reportOf(error) }),
      );
    } else if (message.type === 'read' || message.type === 'sampled' || message.type === 'failed') {
      this.#end(message);
      this.#hooks.finished?.();
    } else {
      this.#reports.push(message);
      this.#wake?.();
    }
  }
}

const loadOf = ({ tasks }: Thread): number => [...tasks.values()].reduce((sum, task) => sum + task.load + 1, 0);

/** A thread is started when all others are busy, and one that dies is replaced in the same way. */
export class Pool {
  readonly arena = new Arena();
  readonly #threads = new Set<Thread>();
  #lastTask = 0;

  constructor(readonly size: number) {}

  get workers(): Worker[] {
    return [...this.#threads].map(({ worker }) => worker);
  }

  get taskCount(): number {
    return [...this.#threads].reduce((sum, { tasks }) => sum + tasks.size, 0);
  }

  #spawn(): Thread {
    const worker = new Worker(new URL('worker.js', import.meta.url), {
      workerData: this.arena.memory,
      resourceLimits: { maxYoungGenerationSizeMb: 8 },
    });
    const thread: Thread = { worker, tasks: new Map(), arena: this.arena };
    const bury = (cause: string): void => {
      this.#threads.delete(thread);
      for (const task of [...thread.tasks.values()]) task.lose(cause);
    };
    worker.on('message', (sent: FromWorker) => {
      const task = thread.tasks.get(sent.task);
      if (task) task.receive(sent);
      else discard(sent.message, this.arena);
    });
    worker.on('error', (error) => bury(messageOf(error)));
    worker.on('exit', (code) => bury(`It exited with code ${code}.`));
    worker.unref();
    this.#threads.add(thread);
    return thread;
  }

  /** Starts threads ahead of need. */
  warm(count: number): void {
    while (this.#threads.size < Math.min(count, this.size)) this.#spawn();
  }

  start(assignment: Assignment, load: number, hooks: TaskHooks): Task {
    const [least] = [...this.#threads].sort((a, b) => loadOf(a) - loadOf(b));
    const thread = least && (least.tasks.size === 0 || this.#threads.size >= this.size) ? least : this.#spawn();
    const task = new Task(++this.#lastTask, thread, assignment, load, hooks);
    thread.tasks.set(this.#lastTask, task);
    thread.worker.ref();
    task.order({ type: 'start', assignment });
    return task;
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }
}
