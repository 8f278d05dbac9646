/** A worker thread. It runs many tasks at once, each fetching its own bytes and parsing them as they come. */
import { setMaxListeners } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { reportOf, S3FileError } from '../errors.js';
import { inMemory, type ObjectBytes } from '../formats/bytes.js';
import { isExported } from '../formats/exported.js';
import type { Sink, Target } from '../formats/format.js';
import { formatNamed } from '../formats/index.js';
import { formatOfFile } from '../formats/reports/index.js';
import { MB } from '../limits.js';
import type { EncodedRows } from '../rows/copy.js';
import { RowError } from '../rows/target.js';
import type { Failure } from '../store/failures.js';
import { pathOf, type StoredObject, storedOf } from '../store/location.js';
import { type ObjectAccess, readBytes, readRange, type SignedRequest, type Traffic } from '../store/range.js';
import { Allowance } from './allowance.js';
import { Arena } from './arena.js';
import { collectGarbage } from './garbage.js';
import { inSegments } from './long-range.js';
import {
  type Assignment,
  type FromWorker,
  isJob,
  isMember,
  type Job,
  type JobFunction,
  type Message,
  type Order,
  type Report,
  type Terms,
  type ToWorker,
  type WorkerSettings,
} from './messages.js';
import { Pulse } from './pulse.js';
import { Unsent } from './sent.js';
import { isUsable, type Signature } from './signature.js';

/** V8 is slow to notice that so much has been dropped, and the budget is about to give it to another task. */
const COLLECTED_BYTES = 16 * MB;
/** With less than this, the query is not kept waiting for the collection. */
const COLLECTED_FIRST_BYTES = 64 * MB;

/** How far a worker's priority lies below the process's. */
const NICENESS = 5;

const settings: WorkerSettings = workerData;
const arena = new Arena(settings.arena);
const pulse = new Pulse(settings.pulse);

let bundleWork: Promise<typeof import('./bundle-work.js')> | undefined;
const bundles = (): NonNullable<typeof bundleWork> => (bundleWork ??= import('./bundle-work.js'));

async function runJob({ module, input }: Job): Promise<Report> {
  const call: JobFunction<unknown, unknown> = (await import(module)).default;
  return { type: 'returned', ...(await call(input)) };
}

class Task {
  readonly #id: number;
  readonly #abort = new AbortController();
  readonly #traffic: Traffic = { bytes: 0, retries: 0 };
  readonly #calls = new Map<number, (answer: Order & { type: 'signed' }) => void>();
  #lastCall = 0;
  #signature?: Signature;
  /** A signature that has been asked for, which the task's other requests wait for too. */
  #signing?: Promise<Signature>;
  #credit: number;
  /** Of the temporary file that holds its member. */
  #descriptor?: number;
  readonly #allowance: Allowance;
  readonly #unsent: Unsent;
  readonly #sleepers: (() => void)[] = [];

  constructor(id: number, { credit, memory, sent, signature }: Terms) {
    this.#id = id;
    this.#credit = credit;
    this.#allowance = new Allowance(memory, (bytes) => this.#post({ type: 'need', bytes }));
    this.#unsent = new Unsent(sent);
    this.#signature = signature;
    setMaxListeners(0, this.#abort.signal);
  }

  obey(order: Order): void {
    if (order.type === 'signed') this.#calls.get(order.call)?.(order);
    if (order.type === 'grant') this.#credit += order.bytes;
    if (order.type === 'allow') this.#allowance.allow(order.bytes);
    if (order.type === 'unpacked') this.#descriptor = order.descriptor;
    if (order.type === 'cancel') {
      this.#abort.abort();
      for (const [call, answer] of this.#calls) answer({ type: 'signed', call });
    }
    for (const wake of this.#sleepers.splice(0)) wake();
  }

  async #until(isReady: () => boolean): Promise<void> {
    while (!isReady() && !this.#abort.signal.aborted) await new Promise<void>((wake) => this.#sleepers.push(wake));
    this.#abort.signal.throwIfAborted();
  }

  #post(message: Message, transfer: ArrayBuffer[] = []): void {
    parentPort?.postMessage({ task: this.#id, message, traffic: this.#traffic } satisfies FromWorker, transfer);
  }

  async #sign(refusal?: Failure): Promise<SignedRequest> {
    this.#abort.signal.throwIfAborted();
    if (!refusal && this.#signature && isUsable(this.#signature, this.#traffic.versionId))
      return this.#signature.request;
    this.#signature = undefined;
    if (refusal || !this.#signing) this.#signing = this.#askForSignature(refusal);
    return (await this.#signing).request;
  }

  #askForSignature(refusal?: Failure): Promise<Signature> {
    const call = ++this.#lastCall;
    this.#post({ type: 'sign', call, refusal });
    return new Promise((resolve, reject) => {
      this.#calls.set(call, ({ signature, error }) => {
        this.#calls.delete(call);
        if (call === this.#lastCall) [this.#signature, this.#signing] = [signature, undefined];
        if (signature) resolve(signature);
        else reject(error ? S3FileError.from(error) : this.#abort.signal.reason);
      });
    });
  }

  async #unpacked(): Promise<number> {
    this.#post({ type: 'unpack' });
    await this.#until(() => this.#descriptor !== undefined);
    return this.#descriptor as number;
  }

  #source(object: StoredObject): ObjectBytes {
    const range: ObjectAccess = {
      object,
      sign: (refusal) => this.#sign(refusal),
      signal: this.#abort.signal,
      traffic: this.#traffic,
    };
    return {
      path: pathOf(object),
      size: object.size,
      slice: (start, end) => readBytes(range, start, end),
      stream: (start, end, orMore) => readRange(range, start, end, orMore),
      sequential: () => this.#traffic.ignoresRange ?? false,
      exported: () => this.#traffic.exported ?? (isExported(posix.basename(object.key)) ? {} : undefined),
      checkpoint: () => this.#abort.signal.throwIfAborted(),
      hold: (purpose, bytes) => {
        const allowance = this.#allowance;
        allowance.use(purpose, bytes);
        return allowance.suffices ? undefined : this.#until(() => allowance.suffices);
      },
    };
  }

  #send({ bytes: own, rows, partial }: EncodedRows): void {
    if (rows === 0) return;
    this.#credit -= own.length;
    const bytes = arena.allocate(own.length);
    bytes.set(own);
    this.#post(
      { type: 'rows', batch: { rows, bytes, partial } },
      bytes.buffer instanceof ArrayBuffer ? [bytes.buffer] : [],
    );
  }

  #sink(): Sink {
    return {
      divide: (division) => this.#post({ type: 'divide', division }),
      notice: (message) => this.#post({ type: 'notice', message }),
      guessed: (skip) => this.#post({ type: 'guessed', skip }),
      rows: (batch) => {
        const unsent = this.#unsent.of(batch);
        this.#send(unsent);
        // Rows that were sent before need no credit.
        return this.#until(() => this.#credit > 0 || unsent.rows === 0);
      },
    };
  }

  async #work(assignment: Assignment): Promise<Report> {
    const { work, object } = assignment;
    if (object.failure) throw S3FileError.from(object.failure);
    const stored = this.#source(storedOf(object));
    if (work.kind === 'list') return { type: 'returned', value: await (await bundles()).contentsOf(stored) };
    if (work.kind === 'unpack')
      return { type: 'returned', value: await (await bundles()).unpackInto(work.file, object, stored) };
    const format = await formatOfFile(assignment.format, assignment.object.schema);
    const remote = isMember(object)
      ? (await bundles()).openMember(object, stored, () => this.#unpacked(), this.#abort.signal)
      : stored;
    const content = work.kind === 'sample' && work.keep ? await remote.slice(0, remote.size) : assignment.content;
    const source = content ? inMemory(remote, content) : remote;
    if (work.kind === 'sample' && work.sniff) {
      const { sniffFile } = await import('../formats/sniff-file.js');
      return { type: 'sampled', sample: await sniffFile(source, work.options), content };
    }
    if (work.kind === 'sample')
      return {
        type: 'sampled',
        sample: await format.sample(source, work.options, work.budget),
        content: work.keep ? content : undefined,
      };
    if (work.kind === 'recheck') {
      await format.recheck?.(source, work.options);
      return { type: 'rechecked' };
    }
    const target = { ...assignment.sharedTarget, ...work.target } as Target;
    const outcome = await (work.kind === 'open'
      ? format.open(source, target, work.opening, this.#sink())
      : format.read(
          work.segmentBytes ? inSegments(source, work.segmentBytes) : source,
          target,
          work.part,
          this.#sink(),
        ));
    this.#unsent.finish();
    return { type: 'read', outcome };
  }

  async run(assignment: Assignment | Job): Promise<void> {
    let report: Report;
    try {
      report = await (isJob(assignment) ? runJob(assignment) : this.#work(assignment));
    } catch (error) {
      const place = error instanceof RowError ? { line: error.line, capturable: error.capturable } : {};
      report = { type: 'failed', error: reportOf(error), ...place };
      // Other requests of the task may still be under way.
      this.obey({ type: 'cancel' });
    }
    const { added } = this.#allowance;
    const collect = (): Promise<void> => setImmediate().then(() => collectGarbage('all'));
    if (added >= COLLECTED_FIRST_BYTES) await collect();
    this.#post(report, report.type === 'returned' ? report.transfer : []);
    if (added >= COLLECTED_BYTES && added < COLLECTED_FIRST_BYTES) await collect();
  }
}

const tasks = new Map<number, Task>();
const sharedTargets = new Map<number | undefined, Target>();

parentPort?.on('message', (sent: ToWorker) => {
  pulse.pinged = false;
  if (sent === 'ping') return;
  if ('targetId' in sent)
    return sent.target ? sharedTargets.set(sent.targetId, sent.target) : sharedTargets.delete(sent.targetId);
  const { task: id, order } = sent;
  if (order.type !== 'start') return tasks.get(id)?.obey(order);
  const task = new Task(id, order.terms);
  tasks.set(id, task);
  pulse.running = id;
  task.run({ ...order.assignment, sharedTarget: sharedTargets.get(order.targetId) }).finally(() => tasks.delete(id));
  pulse.running = 0;
});
pulse.follow();

// The first query should not wait for the most used format to load.
await formatNamed('csv');

// The backend that takes the rows is what a scan waits for, so it should win a contended core.
// Only on Linux is a priority the calling thread's own.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + NICENESS, constants.priority.PRIORITY_LOW));
