/** A worker thread. It runs many tasks at once, each fetching its own bytes and parsing them as they come. */
import { setMaxListeners } from 'node:events';
import { getPriority, setPriority } from 'node:os';
import { parentPort, workerData } from 'node:worker_threads';
import { reportOf, S3FileError } from '../errors.js';
import { RowError, type Sink } from '../formats/format.js';
import { formatNamed } from '../formats/index.js';
import { type ByteSource, inMemory } from '../formats/source.js';
import type { Failure } from '../store/failures.js';
import { pathOf } from '../store/location.js';
import { type RangeSource, readBytes, readRange, type SignedRequest, type Traffic } from '../store/range.js';
import { Arena } from './arena.js';
import type { Assignment, FromWorker, Message, Order, Report, ToWorker } from './messages.js';

/** Well within both a signature's life and the margin by which credentials are refreshed. */
const SIGNATURE_MS = 60_000;

const arena = new Arena(workerData);

class Task {
  readonly #id: number;
  readonly #abort = new AbortController();
  readonly #traffic: Traffic = { bytes: 0, retries: 0 };
  readonly #calls = new Map<number, (answer: Order & { type: 'signed' }) => void>();
  #lastCall = 0;
  #signed?: { request: Promise<SignedRequest>; at: number };
  #credit = 0;
  #wake?: () => void;

  constructor(id: number) {
    this.#id = id;
    setMaxListeners(0, this.#abort.signal);
  }

  obey(order: Order): void {
    if (order.type === 'signed') this.#calls.get(order.call)?.(order);
    if (order.type === 'grant') this.#credit += order.bytes;
    if (order.type === 'cancel') {
      this.#abort.abort();
      for (const [call, answer] of this.#calls) answer({ type: 'signed', call });
    }
    this.#wake?.();
  }

  #post(message: Message, transfer: ArrayBuffer[] = []): void {
    parentPort?.postMessage({ task: this.#id, message, traffic: this.#traffic } satisfies FromWorker, transfer);
  }

  #sign(refusal?: Failure): Promise<SignedRequest> {
    this.#abort.signal.throwIfAborted();
    if (!refusal && this.#signed && Date.now() - this.#signed.at < SIGNATURE_MS) return this.#signed.request;
    const call = ++this.#lastCall;
    const request = new Promise<SignedRequest>((resolve, reject) => {
      this.#calls.set(call, (answer) => {
        this.#calls.delete(call);
        if (answer.request) resolve(answer.request);
        else reject(answer.error ? S3FileError.from(answer.error) : this.#abort.signal.reason);
      });
    });
    this.#signed = { request, at: Date.now() };
    this.#post({ type: 'sign', call, refusal });
    return request;
  }

  #source({ object }: Assignment): ByteSource {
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
      checkpoint: () => this.#abort.signal.throwIfAborted(),
    };
  }

  #sink(): Sink {
    return {
      divide: (division) => this.#post({ type: 'divide', division }),
      notice: (message) => this.#post({ type: 'notice', message }),
      guessed: (skip) => this.#post({ type: 'guessed', skip }),
      rows: async (batch) => {
        this.#credit -= batch.bytes.length;
        const bytes = arena.allocate(batch.bytes.length);
        bytes.set(batch.bytes);
        this.#post(
          { type: 'rows', batch: { ...batch, bytes } },
          bytes.buffer instanceof ArrayBuffer ? [bytes.buffer] : [],
        );
        while (this.#credit <= 0 && !this.#abort.signal.aborted) {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
        this.#abort.signal.throwIfAborted();
      },
    };
  }

  async #work(assignment: Assignment): Promise<Report> {
    const { work } = assignment;
    const format = await formatNamed(assignment.format);
    const remote = this.#source(assignment);
    const content = work.kind === 'sample' && work.keep ? await remote.slice(0, remote.size) : assignment.content;
    const source = content ? inMemory(remote, content) : remote;
    if (work.kind === 'sample')
      return { type: 'sampled', sample: await format.sample(source, work.options, work.budget), content };
    const reading =
      work.kind === 'open'
        ? format.open(source, work.target, work.opening, this.#sink())
        : format.read(source, work.target, work.part, this.#sink());
    return { type: 'read', outcome: await reading };
  }

  async run(assignment: Assignment): Promise<void> {
    try {
      this.#post(await this.#work(assignment));
    } catch (error) {
      const place = error instanceof RowError ? { line: error.line, capturable: error.capturable } : {};
      this.#post({ type: 'failed', error: reportOf(error), ...place });
      // Other requests of the task may still be under way.
      this.obey({ type: 'cancel' });
    }
  }
}

const tasks = new Map<number, Task>();

parentPort?.on('message', ({ task: id, order }: ToWorker) => {
  if (order.type !== 'start') return tasks.get(id)?.obey(order);
  const task = new Task(id);
  tasks.set(id, task);
  task.run(order.assignment).finally(() => tasks.delete(id));
});

// The backend that takes the rows is what a scan waits for, so it should win a contended core.
// Only on Linux is a priority the calling thread's own.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + 5, 19));

// The first query should not wait for the most used format to load.
await formatNamed('csv');
