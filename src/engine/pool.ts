/**
 * The worker threads. Each runs many tasks by turns, so a task that never yields would stop the others.
 * The pool therefore watches its threads: it moves other tasks off one that does not answer, and replaces
 * the thread once nobody wants what it is doing.
 */
import { EventEmitter } from 'node:events';
import type { Worker } from 'node:worker_threads';
import { S3FileError } from '../errors.js';
import { Arena } from './arena.js';
import { memory } from './budget.js';
import type { Assignment, Job, Report } from './messages.js';
import { Task, type TaskHooks, type TaskHost } from './task.js';
import { Thread } from './thread.js';
import { UnpackedFiles } from './unpacked.js';

export type { Task };

const CHECK_MS = 100;
/** How long a thread may go on with a task that has been cancelled. */
const REPLACE_MS = 1000;
/** How long it may take if it is not seen to be in that task, as with one that yields but never ends. */
const LINGER_MS = 10_000;
/** After this long, a thread is reported as stuck, and even tasks that would lose much work leave it. */
const STUCK_MS = 3000;
/** How long a thread beyond the pool's size is kept without work. */
const SPARE_MS = 5000;
/** How many threads may be started in place of those that do not answer. */
const MAX_SPARES = 8;
/** How many may be started so that small queries need not wait behind large tasks. */
const MAX_QUIET_SPARES = 2;

function ignoresCancel({ current, silentMs, runs }: Thread): boolean {
  if (current && Math.min(silentMs, current.abandonedMs) >= REPLACE_MS) return true;
  return [...runs.values()].some(({ abandonedMs }) => abandonedMs >= LINGER_MS);
}

/** A thread is started when all others are busy, and one that dies is replaced in the same way. */
export class Pool extends EventEmitter<{ replaced: [] }> {
  readonly arena = new Arena();
  readonly unpacked = new UnpackedFiles((work, signal, hooks) => this.run(work, work.object.size, signal, hooks));
  readonly #script: URL;
  readonly #threads = new Set<Thread>();
  readonly #tasks = new Set<Task>();
  readonly #host: TaskHost = {
    arena: this.arena,
    unpacked: this.unpacked,
    chooseThread: (owner) => this.#chooseThread(owner),
    ended: (task) => this.#tasks.delete(task),
  };
  #watch?: NodeJS.Timeout;

  constructor(
    readonly size: number,
    script = new URL('worker.js', import.meta.url),
  ) {
    super();
    this.#script = script;
  }

  get workers(): Worker[] {
    return [...this.#threads].map(({ worker }) => worker);
  }

  get taskCount(): number {
    return this.#tasks.size;
  }

  /** Threads that have not answered for some seconds. */
  get stuckCount(): number {
    return [...this.#threads].filter(({ silentMs }) => silentMs >= STUCK_MS).length;
  }

  /** No thread answers, and no more may be started. */
  get isStuck(): boolean {
    return this.stuckCount >= this.size + MAX_SPARES;
  }

  /** Starts threads ahead of need. */
  warm(count: number): void {
    while (this.#threads.size < Math.min(count, this.size)) this.#spawn();
  }

  start(assignment: Assignment | Job, load: number, hooks: TaskHooks): Task {
    const task = new Task(assignment, load, hooks, this.#host);
    this.#tasks.add(task);
    this.#watch ??= setInterval(() => this.#check(), CHECK_MS).unref();
    task.start();
    return task;
  }

  /** Gives the value that the work returns. `load` is about how many bytes it works on, and `signal` stands for the query. */
  async run<Value>(work: Assignment | Job, load: number, signal: AbortSignal, hooks: TaskHooks = {}): Promise<Value> {
    signal.throwIfAborted();
    const task = this.start(work, load, { ...hooks, owner: signal });
    const cancel = (): void => task.cancel();
    signal.addEventListener('abort', cancel);
    const report = await task.next();
    signal.removeEventListener('abort', cancel);
    signal.throwIfAborted();
    if (report.type === 'failed') throw S3FileError.from(report.error);
    return (report as Report & { type: 'returned' }).value as Value;
  }

  async close(): Promise<void> {
    for (const task of this.#tasks) task.cancel();
    this.unpacked.close();
    await Promise.all([...this.#threads].map((thread) => thread.end()));
  }

  #spawn(): Thread {
    const thread: Thread = new Thread(this.#script, this.arena, (cause) => this.#removeDead(thread, cause));
    this.#threads.add(thread);
    return thread;
  }

  /** If it is known which task the thread died in, the others go on elsewhere. */
  #removeDead(thread: Thread, cause: string): void {
    this.#threads.delete(thread);
    const culprit = thread.current;
    for (const task of thread.tasks) {
      if (culprit && task !== culprit.task) task.move();
      else task.lose(cause);
    }
  }

  /** The threads that take new tasks. */
  #serving(): Thread[] {
    return [...this.#threads].filter(({ answers }) => answers).slice(0, this.size);
  }

  get #maySpawn(): boolean {
    return this.#threads.size < this.size + MAX_SPARES;
  }

  #chooseThread(owner: object): Thread {
    // A query that blocks one thread would most likely block the next too.
    const own = [...this.#threads].find((thread) => !thread.answers && thread.current?.task?.owner === owner);
    if (own) return own;
    const serving = this.#serving();
    const candidates = serving.length > 0 || this.#maySpawn ? serving : [...this.#threads];
    const [least] = candidates.map((thread) => ({ thread, load: thread.load })).sort((a, b) => a.load - b.load);
    const isFull = serving.length >= this.size || !this.#maySpawn;
    if (!least || (least.load > 0 && !isFull)) return this.#spawn();
    return (least.thread.hasLargeTask && this.#quietThread(owner)) || least.thread;
  }

  /** A query's only task may be all that it needs, so it does not queue behind a large one, even if that takes a spare. */
  #quietThread(owner: object): Thread | undefined {
    const threads = [...this.#threads];
    if (threads.some(({ tasks }) => tasks.some((task) => task.owner === owner))) return undefined;
    const quiet = threads.find(({ answers, hasLargeTask }) => answers && !hasLargeTask);
    return quiet ?? (threads.length < this.size + MAX_QUIET_SPARES ? this.#spawn() : undefined);
  }

  #check(): void {
    const isMemoryWanted = memory.starved.length > 0;
    for (const task of [...this.#tasks]) task.check(CHECK_MS, isMemoryWanted);
    const threads = [...this.#threads];
    for (const thread of threads) thread.check(CHECK_MS);
    const serving = this.#serving();
    for (const thread of threads) {
      if (ignoresCancel(thread)) {
        this.#retire(thread);
        this.emit('replaced');
      } else if (!thread.answers) this.#evacuate(thread);
      else if (thread.idleMs >= SPARE_MS && thread.runs.size === 0 && !serving.includes(thread)) this.#retire(thread);
    }
    const isQuiet = threads.length <= this.size && threads.every(({ runs, answers }) => runs.size === 0 && answers);
    if (!isQuiet || this.#tasks.size > 0) return;
    clearInterval(this.#watch);
    this.#watch = undefined;
  }

  /** Moves other queries' tasks off a thread that does not answer. */
  #evacuate(thread: Thread): void {
    const { current, silentMs } = thread;
    const isStuck = silentMs >= STUCK_MS;
    if (isStuck) for (const { claim } of [...thread.runs.values()]) memory.setAside(claim);
    const culprit = current?.task?.owner;
    if (!current || (this.#serving().length === 0 && !this.#maySpawn)) return;
    for (const task of thread.tasks) {
      // The thread may yet come back, so a task waits for as long as it would take to catch up elsewhere.
      const hasWaited = isStuck && silentMs >= task.workedMs - silentMs;
      if (task.owner !== culprit && (task.isCheap || hasWaited)) task.move();
    }
  }

  #retire(thread: Thread): void {
    this.#threads.delete(thread);
    for (const task of thread.tasks) task.move();
    void thread.end();
  }
}
