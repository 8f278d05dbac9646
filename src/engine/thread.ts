/** The main thread's side of one worker thread. */
import { Worker } from 'node:worker_threads';
import { messageOf } from '../errors.js';
import type { Target } from '../formats/format.js';
import { MB } from '../limits.js';
import type { Arena } from './arena.js';
import { type Claim, memory } from './budget.js';
import {
  type Assignment,
  endsTask,
  type FromWorker,
  isJob,
  type Job,
  type Order,
  type Terms,
  type ToWorker,
  type WorkerSettings,
} from './messages.js';
import { Pulse } from './pulse.js';
import type { Task } from './task.js';

/** One attempt at a task. It lasts, with its memory, until the worker has let go of it. */
export interface Run {
  id: number;
  thread: Thread;
  claim: Claim;
  /** Absent once the task has been cancelled, or has gone elsewhere. */
  task?: Task;
  /** How long the worker has had to let go of it since. */
  abandonedMs: number;
  /** The target that it shares with the other tasks of its scan. */
  target?: Target;
}

/** A thread that is silent for this long does not answer, even if no one task is to blame. */
const SILENT_MS = 3000;
/** A thread that one task keeps to itself for this long does not answer. */
const BLOCKED_MS = 300;

/** A task with this much memory can keep its thread for tenths of a second at a time. */
const LARGE_TASK_BYTES = 64 * MB;

/** Ids must fit a word of the pulse, where 0 stands for no run. */
const MAX_RUN_ID = 0x7fffffff;
/** A worker's objects are few and short-lived, so a small young generation saves memory at little cost. */
const YOUNG_GENERATION_MB = 8;

let lastRun = 0;

export class Thread {
  readonly worker: Worker;
  readonly runs = new Map<number, Run>();
  /** How long the last ping has gone unanswered. Times are counted in checks, so a pause of the process adds nothing. */
  silentMs = 0;
  idleMs = 0;
  readonly #pulse = new Pulse();
  /** The shared targets that the worker holds, with their ids and the number of runs that use them. */
  readonly #targets = new Map<Target, { targetId: number; runs: number }>();
  #running = 0;
  #runningMs = 0;
  #ending = false;

  /** `died` is told why the worker ended, once all that it sent has been received. */
  constructor(script: URL, arena: Arena, died: (cause: string) => void) {
    this.worker = new Worker(script, {
      workerData: { arena: arena.memory, pulse: this.#pulse.memory } satisfies WorkerSettings,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    });
    const { threadId } = this.worker;
    let cause: string | undefined;
    this.worker.on('message', (sent: FromWorker) => this.#receive(sent, arena));
    this.worker.on('error', (error) => {
      cause = messageOf(error);
    });
    this.worker.on('exit', (code) => {
      arena.reclaim(threadId);
      died(cause ?? `It exited with code ${code}.`);
      for (const run of this.runs.values()) this.#forget(run);
    });
    this.worker.unref();
  }

  get tasks(): Task[] {
    return [...this.runs.values()].flatMap(({ task }) => task ?? []);
  }

  /** Work that needs much memory also tends to take long turns. */
  get load(): number {
    let load = 0;
    for (const { task, claim } of this.runs.values()) load += task ? task.load + claim.bytes : 0;
    return load;
  }

  get hasLargeTask(): boolean {
    return [...this.runs.values()].some(({ claim }) => claim.bytes >= LARGE_TASK_BYTES);
  }

  get answers(): boolean {
    return this.#runningMs < BLOCKED_MS && this.silentMs < SILENT_MS;
  }

  /** The run whose code the worker is in. */
  get current(): Run | undefined {
    return this.runs.get(this.#pulse.running);
  }

  add(task: Task, claim: Claim): Run {
    lastRun = (lastRun % MAX_RUN_ID) + 1;
    const run = { id: lastRun, thread: this, claim, task, abandonedMs: 0 };
    this.runs.set(run.id, run);
    this.worker.ref();
    return run;
  }

  start(run: Run, assignment: Assignment | Job, terms: Terms): void {
    if (isJob(assignment) || !assignment.sharedTarget) {
      this.send(run, { type: 'start', assignment, terms });
      return;
    }
    const { sharedTarget: target, ...rest } = assignment;
    const held = this.#targets.get(target) ?? { targetId: run.id, runs: 0 };
    const { targetId } = held;
    if (held.runs++ === 0) this.worker.postMessage({ targetId, target } satisfies ToWorker);
    this.#targets.set(target, held);
    run.target = target;
    this.send(run, { type: 'start', assignment: rest, terms, targetId });
  }

  send({ id }: Run, order: Order): void {
    this.worker.postMessage({ task: id, order } satisfies ToWorker);
  }

  abandon(run: Run): void {
    run.task = undefined;
    memory.withdraw(run.claim);
    this.send(run, { type: 'cancel' });
  }

  /** To be called at a steady interval. */
  check(intervalMs: number): void {
    const { pinged, running } = this.#pulse;
    this.silentMs = pinged ? this.silentMs + intervalMs : 0;
    this.#runningMs = pinged && running !== 0 && running === this.#running ? this.#runningMs + intervalMs : 0;
    this.#running = running;
    this.idleMs = this.runs.size === 0 ? this.idleMs + intervalMs : 0;
    // While a live task has the thread, the others get no chance to end.
    if (!this.current?.task) for (const run of this.runs.values()) if (!run.task) run.abandonedMs += intervalMs;
    if (pinged) return;
    this.#pulse.pinged = true;
    this.worker.postMessage('ping' satisfies ToWorker);
  }

  async end(): Promise<void> {
    this.#ending = true;
    await this.worker.terminate();
  }

  #receive(sent: FromWorker, arena: Arena): void {
    const { message } = sent;
    const run = this.runs.get(sent.task);
    if (message.type === 'rows') arena.adopt(message.batch.bytes);
    if (run && endsTask(message)) this.#forget(run);
    if (run?.task) run.task.receive(sent);
    else if (message.type === 'rows') arena.release(message.batch.bytes);
  }

  #forget(run: Run): void {
    this.runs.delete(run.id);
    // Whoever waits for the worker to end needs it to keep the process alive.
    if (this.runs.size === 0 && !this.#ending) this.worker.unref();
    if (run.target) this.#releaseTarget(run.target);
    memory.close(run.claim);
  }

  #releaseTarget(target: Target): void {
    const held = this.#targets.get(target);
    if (!held || --held.runs > 0) return;
    this.#targets.delete(target);
    this.worker.postMessage({ targetId: held.targetId } satisfies ToWorker);
  }
}
