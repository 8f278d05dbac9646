/**
 * Decides which parts of a scan are being read, and so bounds its memory.
 *
 * The first slot in order always runs, so no scan waits for another. Slots after it run only
 * as far as the consumer has shown appetite, and as the shared memory allows. A scan whose
 * consumer has gone quiet gives all of those back.
 */
import { KB, MB } from '../limits.js';
import type { FormatName } from '../options.js';
import type { Context } from './events.js';
import type { FileRun, Slot } from './file-run.js';
import type { Task } from './pool.js';

export const FIRST_RANGE_BYTES = MB;

/** What the first slot may hold beyond its reservation. */
const FIRST_SLOT_CREDIT = MB;
const MAX_CREDIT = 16 * MB;
/** A reader's own buffers and its connection's. */
const TASK_BYTES = 256 * KB;
/** Small files cost time in requests rather than in bytes, so many more are fetched at once. */
const SMALL_BYTES = 256 * KB;
const MAX_SLOTS = 128;
const MAX_WAITING_BYTES = 24 * MB;
const IDLE_MS = 2000;

export class Schedule {
  readonly #format: FormatName;
  readonly #waiting: { take(): FileRun | undefined };
  readonly #context: Context;
  readonly #open: FileRun[] = [];
  readonly #started = new Set<Slot>();
  #reserved = 0;
  /** What has been handed on. */
  readonly #done = { slots: 0, bytesIn: 0, bytesOut: 0 };
  #idleTimer?: NodeJS.Timeout;
  #asleep = false;

  constructor(format: FormatName, runs: { take(): FileRun | undefined }, context: Context) {
    this.#format = format;
    this.#waiting = runs;
    this.#context = context;
  }

  /** The file whose rows come next, if it has been listed. */
  currentFile(): FileRun | undefined {
    return this.#open[0] ?? this.#openNext();
  }

  closeFile(): void {
    for (const slot of this.#open.shift()?.slots ?? []) this.#stop(slot);
  }

  /** The current file's next slot, running. */
  currentSlot(): (Slot & { task: Task }) | undefined {
    const [run] = this.#open;
    const slot = run && !run.ended ? (run.slots[0] ?? run.plan(this.#rangeBytes())) : undefined;
    if (!slot) return undefined;
    if (!slot.task) slot.run.settleStart();
    const task = slot.task ?? this.#start(slot);
    task.order({ type: 'grant', bytes: FIRST_SLOT_CREDIT });
    this.#fill();
    return Object.assign(slot, { task });
  }

  /** The slot's guess was wrong. The next `currentSlot` reads it again, from the true start. */
  redo(slot: Slot): void {
    this.#stop(slot);
  }

  finishSlot(slot: Slot, bytesOut: number): void {
    this.#stop(slot);
    slot.run.slots.shift();
    this.#done.slots++;
    this.#done.bytesIn += slot.run.bytesOf(slot);
    this.#done.bytesOut += bytesOut;
  }

  /** Brackets the time in which the consumer holds the scan up. */
  pause(): void {
    this.#idleTimer = setTimeout(() => {
      this.#asleep = true;
      const first = this.#open[0]?.slots[0];
      for (const slot of this.#started) if (slot !== first) this.#stop(slot);
      if (first) this.#release(first);
      Object.assign(this.#done, { slots: 0, bytesIn: 0, bytesOut: 0 });
    }, IDLE_MS);
  }

  resume(): void {
    clearTimeout(this.#idleTimer);
    this.#asleep = false;
  }

  close(): void {
    clearTimeout(this.#idleTimer);
    this.#asleep = true;
    for (const slot of this.#started) this.#stop(slot);
  }

  #openNext(): FileRun | undefined {
    const run = this.#waiting.take();
    if (run) this.#open.push(run);
    return run;
  }

  #rangeBytes(): number {
    const grown = Math.max(FIRST_RANGE_BYTES, Math.floor(this.#done.bytesIn / MB / 4) * MB);
    return Math.min(grown, this.#context.engine.splitBytes);
  }

  #fill(): void {
    if (this.#asleep) return;
    for (let index = 0; ; index++) {
      const run = this.#open[index] ?? this.#openNext();
      if (!run) return;
      for (let position = 0; !run.ended; position++) {
        const slot = run.slots[position] ?? run.plan(this.#rangeBytes());
        if (!slot) break;
        if (!this.#admit(slot)) return;
      }
      if (run.undecided) return;
    }
  }

  #hasAppetite(slot: Slot): boolean {
    const { slots, bytesIn } = this.#done;
    // Until a file's opening read has been taken whole, a few rows may be all that is wanted.
    if (slot.part && slots === 0) return false;
    if (this.#started.size >= Math.min(3 + 4 * slots, MAX_SLOTS)) return false;
    let connections = 0;
    let ahead = 0;
    let waiting = 0;
    for (const other of this.#started) {
      const bytes = other.run.bytesOf(other);
      if (bytes > SMALL_BYTES && !other.task?.finished) connections++;
      ahead += Math.min(bytes, this.#context.engine.splitBytes);
      if (other.task?.finished) waiting += bytes;
    }
    // Parts that are read and waiting show that the consumer is the slower.
    if (waiting >= MAX_WAITING_BYTES) return false;
    const connected = slot.run.bytesOf(slot) <= SMALL_BYTES || connections < this.#context.engine.connections;
    return connected && (ahead < 3 * FIRST_RANGE_BYTES + 4 * bytesIn || this.#started.size < 2);
  }

  /** Reserves what the slot's rows are likely to need, and starts it if need be. */
  #admit(slot: Slot): boolean {
    if (slot.task?.finished) return true;
    if (!slot.task && !this.#hasAppetite(slot)) return false;
    const { engine } = this.#context;
    const { bytesIn, bytesOut } = this.#done;
    const growth = bytesIn > 0 ? bytesOut / bytesIn : 1.5;
    const credit = Math.min(Math.ceil(slot.run.bytesOf(slot) * growth * 1.25), MAX_CREDIT) + 16 * KB;
    const more = credit + TASK_BYTES - slot.reserved;
    if (slot.task && more < TASK_BYTES) return true;
    if (this.#reserved + more > engine.readAheadBytes / 2 || !engine.reserve(more)) return false;
    this.#reserved += more;
    slot.reserved += more;
    (slot.task ?? this.#start(slot)).order({ type: 'grant', bytes: credit - slot.credit });
    slot.credit = credit;
    return true;
  }

  #start(slot: Slot): Task {
    const { run } = slot;
    const { engine, signal, stats } = this.#context;
    const assignment = { format: this.#format, object: run.file, content: run.content(), work: run.workOf(slot) };
    slot.task = engine.pool.start(assignment, run.bytesOf(slot), {
      owner: signal,
      sign: run.sign,
      spent(bytes, retries) {
        stats.bytes += bytes;
        stats.retries += retries;
      },
      divided: (division) => {
        run.divide(division);
        this.#fill();
      },
      finished: () => this.#fill(),
    });
    this.#started.add(slot);
    return slot.task;
  }

  #release(slot: Slot): void {
    this.#context.engine.release(slot.reserved);
    this.#reserved -= slot.reserved;
    slot.reserved = 0;
  }

  #stop(slot: Slot): void {
    slot.task?.cancel();
    slot.task = undefined;
    slot.credit = 0;
    this.#release(slot);
    this.#started.delete(slot);
  }
}
