/**
 * The main thread's side of one task.
 *
 * A task starts once the budget has memory for it. It can be interrupted and run again, on any thread,
 * without its reader noticing: the object is pinned, so the same work gives the same rows, and the new
 * run leaves out those that were sent before.
 */

import { reportOf, SQLSTATE } from '../errors.js';
import type { Division } from '../formats/format.js';
import { MB } from '../limits.js';
import { pathOf, storedOf } from '../store/location.js';
import type { Signer, Traffic } from '../store/range.js';
import type { Arena } from './arena.js';
import { type Claim, memory } from './budget.js';
import { copyBytesOf, workingBytesOf } from './footprint.js';
import { type Assignment, endsTask, type FromWorker, isJob, type Job, type Order, type Report } from './messages.js';
import { NOTHING_SENT, rowsIn, type Sent, withBatch } from './sent.js';
import { signatureAtHand, signatureFrom } from './signature.js';
import type { Run, Thread } from './thread.js';
import type { UnpackedFiles } from './unpacked.js';

export interface TaskHooks {
  /** Stands for the query, whose tasks share one part of the memory. */
  owner?: object;
  /** Bytes of rows that it may send before it is granted more. */
  credit?: number;
  /** A job has no object, and needs none. */
  sign?: Signer;
  /** Told what the task's reads have cost since the last call. */
  spent?(bytes: number, retries: number): void;
  divided?(division: Division): void;
  /** The worker is done, though its reports may be unread. */
  finished?(): void;
}

/** What a task needs of its pool. */
export interface TaskHost {
  arena: Arena;
  unpacked: UnpackedFiles;
  chooseThread(owner: object): Thread;
  ended(task: Task): void;
}

/** A task with less memory than this is not worth interrupting for it. */
const LARGE_BYTES = 8 * MB;
/** A task that has read less than this is cheap to run again. */
const CHEAP_BYTES = MB;
/** How long a reader may hold up a task whose memory another query is waiting for. */
const PATIENCE_MS = 2000;
/** A task is interrupted only once it has been held up this many times as long as it would take to catch up again. */
const HELD_TO_WORKED = 4;

const activityOf = (assignment: Assignment | Job): string =>
  isJob(assignment) ? assignment.activity : `reading ${pathOf(assignment.object)}`;

export class Task {
  finished = false;
  readonly #host: TaskHost;
  readonly #hooks: TaskHooks;
  #assignment: Assignment | Job;
  #reports: Report[] = [];
  #wake?: () => void;
  /** Absent while the task is put off, until its reader asks for more. */
  #claim?: Claim;
  #run?: Run;
  #urgent = false;
  #division?: Division;
  /** Its use of a temporary file, which lasts over all its runs. */
  #unpacking?: { descriptor: Promise<number>; done: AbortController; isOpen?: boolean };
  #credit: number;
  #sent = NOTHING_SENT;
  /** For each batch that its reader has yet to take, what had been sent before it. */
  #sentBeforeUnread: Sent[] = [];
  /** The traffic and the times of the present run alone. */
  #spent: Traffic = { bytes: 0, retries: 0 };
  #ms = { worked: 0, held: 0, sinceGrant: 0 };

  constructor(
    assignment: Assignment | Job,
    /** About how many bytes it will read. */
    readonly load: number,
    hooks: TaskHooks,
    host: TaskHost,
  ) {
    this.#assignment = assignment;
    this.#hooks = hooks;
    this.#credit = hooks.credit ?? 0;
    this.#host = host;
  }

  get owner(): object {
    return this.#hooks.owner ?? this;
  }

  get bytesRead(): number {
    return this.#spent.bytes;
  }

  /** Whether little would be lost by running it again. */
  get isCheap(): boolean {
    return rowsIn(this.#sent) === 0 && this.#spent.bytes < CHEAP_BYTES && (this.#claim?.bytes ?? 0) <= LARGE_BYTES;
  }

  /** How long the present run has been at work, or blocked by its thread. */
  get workedMs(): number {
    return this.#ms.worked;
  }

  get #versionId(): string | undefined {
    return isJob(this.#assignment) ? undefined : storedOf(this.#assignment.object).versionId;
  }

  /** Runs the task, as soon as there is memory for it. */
  start(): void {
    const copied = copyBytesOf(this.#assignment);
    const claim = memory.open(this.owner, this.#urgent);
    this.#claim = claim;
    memory.grow(claim, workingBytesOf(this.#assignment) + copied, () => {
      const run = this.#host.chooseThread(this.owner).add(this, claim);
      this.#run = run;
      this.#spent = { bytes: 0, retries: 0 };
      this.#ms = { worked: 0, held: 0, sinceGrant: 0 };
      const { sign } = this.#hooks;
      const signature = sign && signatureAtHand(sign, this.#versionId);
      const terms = { credit: this.#credit, memory: claim.bytes - copied, sent: this.#sent, signature };
      run.thread.start(run, this.#assignment, terms);
    });
  }

  /** Leaves its thread for the one that is now the best. */
  move(): void {
    this.#interrupt();
    this.start();
  }

  /** Lets the task send this many more bytes of rows. */
  grant(bytes: number): void {
    this.#credit += bytes;
    this.#ms.sinceGrant = 0;
    this.#run?.thread.send(this.#run, { type: 'grant', bytes });
  }

  /** Whoever takes a batch must release it to the pool's arena. */
  async next(): Promise<Report> {
    this.#urgent = true;
    if (this.#claim) memory.hurry(this.#claim);
    for (;;) {
      const report = this.#reports.shift();
      if (report?.type === 'rows') this.#sentBeforeUnread.shift();
      if (report) return report;
      if (!this.#claim && !this.finished) this.start();
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** Drops what is unread. A waiting `next` gets a failure. */
  cancel(): void {
    this.#dropRows();
    this.#reports = [];
    this.#interrupt();
    this.#end({ type: 'failed', error: { sqlstate: SQLSTATE.internal, message: 'the task was cancelled' } });
  }

  /** Fails the task, because its thread has died. */
  lose(cause: string): void {
    this.#fail(`a worker thread of the sidecar died while ${activityOf(this.#assignment)}`, cause);
  }

  /** To be called at a steady interval. While queries wait for memory, an idle cursor or a slow client gives way. */
  check(intervalMs: number, isMemoryWanted: boolean): void {
    const claim = this.#run?.claim;
    const ms = this.#ms;
    if (!claim || memory.isWaiting(claim)) return;
    // The task that writes its temporary file may be the one that waits for the overdraft.
    if (isMemoryWanted && this.#unpacking && !this.#unpacking.isOpen) memory.setAside(claim);
    // A task is held up once it has sent all the rows that it may. Its first interval always counts as work.
    if (this.#credit > 0 || rowsIn(this.#sent) === 0 || ms.worked === 0) {
      ms.worked += intervalMs;
      return;
    }
    ms.held += intervalMs;
    ms.sinceGrant += intervalMs;
    const isIdle = ms.sinceGrant >= PATIENCE_MS;
    // Idle cursors that filled the budget would also keep every other scan from reading ahead.
    const isInTheWay = isMemoryWanted || (isIdle && claim.urgent && memory.free < memory.total / 2);
    if (!isInTheWay || ms.held < PATIENCE_MS) return;
    if (claim.bytes > LARGE_BYTES && ms.held >= HELD_TO_WORKED * ms.worked) {
      this.#dropRows();
      this.#interrupt();
    } else if (isIdle && isMemoryWanted) memory.setAside(claim);
  }

  receive({ message, traffic }: FromWorker): void {
    const run = this.#run;
    const answer = (order: Order): void => run?.thread.send(run, order);
    this.#hooks.spent?.(traffic.bytes - this.#spent.bytes, traffic.retries - this.#spent.retries);
    this.#spent = traffic;
    // A listing gives only the ETag. With the version too, an overwrite need not fail the scan.
    if (!isJob(this.#assignment)) storedOf(this.#assignment.object).versionId ??= traffic.versionId;
    if (message.type === 'divide') this.#divide(message.division);
    else if (message.type === 'unpack') this.#unpack(answer);
    else if (message.type === 'need') {
      if (run)
        memory.grow(run.claim, message.bytes + copyBytesOf(this.#assignment), () =>
          answer({ type: 'allow', bytes: message.bytes }),
        );
    } else if (message.type === 'sign') {
      const { sign } = this.#hooks;
      const { call } = message;
      if (!sign) return;
      signatureFrom(sign, this.#versionId, message.refusal).then(
        (signature) => answer({ type: 'signed', call, signature }),
        (error: unknown) => answer({ type: 'signed', call, error: reportOf(error) }),
      );
    } else if (endsTask(message)) {
      this.#end(message);
      this.#hooks.finished?.();
    } else {
      if (message.type === 'rows') this.#count(message);
      if (message.type === 'guessed') this.#keepGuess(message.skip);
      this.#reports.push(message);
      this.#wake?.();
    }
  }

  #unpack(answer: (order: Order) => void): void {
    const { sign, spent } = this.#hooks;
    if (isJob(this.#assignment) || !sign) return;
    if (!this.#unpacking) {
      const done = new AbortController();
      const file = this.#host.unpacked.open(this.#assignment.object, { owner: this.owner, sign, spent }, done.signal);
      this.#unpacking = { descriptor: file.then(({ descriptor }) => descriptor), done };
    }
    const unpacking = this.#unpacking;
    unpacking.descriptor.then(
      (descriptor) => {
        unpacking.isOpen = true;
        answer({ type: 'unpacked', descriptor });
      },
      (error: unknown) => {
        if (this.finished) return;
        this.#interrupt();
        this.#end({ type: 'failed', error: reportOf(error) });
      },
    );
  }

  #divide(division: Division): void {
    const earlier = this.#division;
    this.#division = division;
    if (!earlier) this.#hooks.divided?.(division);
    else if ('from' in earlier !== 'from' in division && !isJob(this.#assignment))
      this.#fail(`the store honoured ranges of ${pathOf(this.#assignment.object)} only some of the time`);
  }

  /** Another run must start at the same record, and a guess can depend on how the bytes arrive. */
  #keepGuess(skip: number): void {
    if (isJob(this.#assignment)) return;
    const { work } = this.#assignment;
    if (work.kind === 'read')
      this.#assignment = { ...this.#assignment, work: { ...work, part: { ...work.part, skip } } };
  }

  #count({ batch }: Report & { type: 'rows' }): void {
    this.#sentBeforeUnread.push(this.#sent);
    this.#sent = withBatch(this.#sent, batch);
    this.#credit -= batch.bytes.length;
  }

  /** Forgets the rows that its reader has not taken, so that another run will send them. */
  #dropRows(): void {
    for (const { batch } of this.#reports.filter((each) => each.type === 'rows')) {
      this.#credit += batch.bytes.length;
      this.#host.arena.release(batch.bytes);
    }
    this.#sent = this.#sentBeforeUnread[0] ?? this.#sent;
    this.#sentBeforeUnread = [];
    this.#reports = this.#reports.filter(({ type }) => type !== 'rows');
  }

  #interrupt(): void {
    const [run, claim] = [this.#run, this.#claim];
    this.#run = this.#claim = undefined;
    if (run) run.thread.abandon(run);
    else if (claim) memory.close(claim);
  }

  #fail(message: string, detail?: string): void {
    this.#interrupt();
    this.#end({ type: 'failed', error: { sqlstate: SQLSTATE.ioError, message, detail, hint: 'Run the query again.' } });
  }

  #end(report: Report): void {
    this.finished = true;
    this.#run = this.#claim = undefined;
    this.#unpacking?.done.abort();
    this.#host.ended(this);
    this.#reports.push(report);
    this.#wake?.();
  }
}
