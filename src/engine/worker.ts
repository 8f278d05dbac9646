/** A worker thread. It runs many tasks at once, each fetching its own bytes and parsing them as they come. */
import { setMaxListeners } from 'node:events';
import { getPriority, setPriority } from 'node:os';
import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import { reportOf, S3FileError } from '../errors.js';
import { isExported } from '../export/names.js';
import { inMemory, type ObjectBytes } from '../formats/bytes.js';
import { RowError, type Sink } from '../formats/format.js';
import { formatNamed } from '../formats/index.js';
import { MB } from '../limits.js';
import type { EncodedRows } from '../rows/copy.js';
import type { Failure } from '../store/failures.js';
import { pathOf } from '../store/location.js';
import { type RangeSource, readBytes, readRange, type SignedRequest, type Traffic } from '../store/range.js';
import { Allowance } from './allowance.js';
import { Arena } from './arena.js';
import {
  type Assignment,
  type FromWorker,
  isJob,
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

/** Well within both a signature's life and the margin by which credentials are refreshed. */
const SIGNATURE_MS = 60_000;

/** V8 is slow to notice that so much has been dropped, and the budget is about to give it to another task. */
const COLLECTED_BYTES = 16 * MB;

const settings: WorkerSettings = workerData;
const arena = new Arena(settings.arena);
const pulse = new Pulse(settings.pulse);
let collect: (() => void) | undefined;

async function collectGarbage(): Promise<void> {
  await setImmediate();
  if (!collect) setFlagsFromString('--expose-gc');
  collect ??= runInNewContext('gc') as () => void;
  collect();
}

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
  #signed?: { request: Promise<SignedRequest>; at: number; versionId?: string };
  #credit: number;
  readonly #allowance: Allowance;
  /** What is still to be left out. */
  readonly #repeated: Terms['sent'];
  readonly #sleepers: (() => void)[] = [];

  constructor(id: number, { credit, memory, sent }: Terms) {
    this.#id = id;
    this.#credit = credit;
    this.#allowance = new Allowance(memory, (bytes) => this.#post({ type: 'need', bytes }));
    this.#repeated = sent;
    setMaxListeners(0, this.#abort.signal);
  }

  obey(order: Order): void {
    if (order.type === 'signed') this.#calls.get(order.call)?.(order);
    if (order.type === 'grant') this.#credit += order.bytes;
    if (order.type === 'allow') this.#allowance.allow(order.bytes);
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

  #sign(refusal?: Failure): Promise<SignedRequest> {
    this.#abort.signal.throwIfAborted();
    const signed = this.#signed;
    // An answer may have named the version since, and further requests should ask for it.
    const { versionId } = this.#traffic;
    if (!refusal && signed && signed.versionId === versionId && Date.now() - signed.at < SIGNATURE_MS)
      return signed.request;
    const call = ++this.#lastCall;
    const request = new Promise<SignedRequest>((resolve, reject) => {
      this.#calls.set(call, (answer) => {
        this.#calls.delete(call);
        if (answer.request) resolve(answer.request);
        else reject(answer.error ? S3FileError.from(answer.error) : this.#abort.signal.reason);
      });
    });
    this.#signed = { request, at: Date.now(), versionId };
    this.#post({ type: 'sign', call, refusal });
    return request;
  }

  #source({ object }: Assignment): ObjectBytes {
    const range: RangeSource = {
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

  /** Batches may be cut at other rows than in an earlier run, but the rows are the same. */
  #unsent({ bytes, rows }: EncodedRows): EncodedRows {
    const repeated = this.#repeated;
    const left = { bytes: Math.min(repeated.bytes, bytes.length), rows: Math.min(repeated.rows, rows) };
    if ((left.bytes === bytes.length) !== (left.rows === rows) || (left.bytes === 0) !== (left.rows === 0))
      throw new Error('a second run of a task gave other rows than the first');
    repeated.bytes -= left.bytes;
    repeated.rows -= left.rows;
    return { bytes: bytes.subarray(left.bytes), rows: rows - left.rows };
  }

  #send({ bytes: own, rows }: EncodedRows): void {
    if (rows === 0) return;
    this.#credit -= own.length;
    const bytes = arena.allocate(own.length);
    bytes.set(own);
    this.#post({ type: 'rows', batch: { rows, bytes } }, bytes.buffer instanceof ArrayBuffer ? [bytes.buffer] : []);
  }

  #sink(): Sink {
    return {
      divide: (division) => this.#post({ type: 'divide', division }),
      notice: (message) => this.#post({ type: 'notice', message }),
      guessed: (skip) => this.#post({ type: 'guessed', skip }),
      rows: (batch) => {
        this.#send(this.#unsent(batch));
        return this.#until(() => this.#credit > 0 || this.#repeated.rows > 0);
      },
    };
  }

  async #work(assignment: Assignment): Promise<Report> {
    const { work } = assignment;
    const format = await formatNamed(assignment.format);
    const remote = this.#source(assignment);
    const content = work.kind === 'sample' && work.keep ? await remote.slice(0, remote.size) : assignment.content;
    const source = content ? inMemory(remote, content) : remote;
    if (work.kind === 'sample' && work.sniff) {
      const { sniffFile } = await import('../formats/sniff-file.js');
      return { type: 'sampled', sample: await sniffFile(source, work.options), content };
    }
    if (work.kind === 'sample')
      return { type: 'sampled', sample: await format.sample(source, work.options, work.budget), content };
    if (work.kind === 'recheck') {
      await format.recheck?.(source, work.options);
      return { type: 'rechecked' };
    }
    const reading =
      work.kind === 'open'
        ? format.open(source, work.target, work.opening, this.#sink())
        : format.read(source, work.target, work.part, this.#sink());
    return { type: 'read', outcome: await reading };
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
    if (this.#allowance.added >= COLLECTED_BYTES) await collectGarbage();
    this.#post(report, report.type === 'returned' ? report.transfer : []);
  }
}

const tasks = new Map<number, Task>();

parentPort?.on('message', (sent: ToWorker) => {
  pulse.pinged = false;
  if (sent === 'ping') return;
  const { task: id, order } = sent;
  if (order.type !== 'start') return tasks.get(id)?.obey(order);
  const task = new Task(id, order.terms);
  tasks.set(id, task);
  pulse.running = id;
  task.run(order.assignment).finally(() => tasks.delete(id));
  pulse.running = 0;
});
pulse.follow();

// The first query should not wait for the most used format to load.
await formatNamed('csv');

// The backend that takes the rows is what a scan waits for, so it should win a contended core.
// Only on Linux is a priority the calling thread's own.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + 5, 19));
