/**
 * Decides which parts of a scan are being read, and so bounds its memory.
 *
 * The first slot in order always runs, so no scan waits for another. Slots after it run as far as
 * read-ahead.ts and the shared memory allow. A scan whose consumer has gone quiet gives all of those back.
 */
import type { Target } from '../formats/format.js';
import { KB, MB } from '../limits.js';
import type { FormatName } from '../options.js';
import type { Context } from './events.js';
import type { FileRun, Slot } from './file-run.js';
import type { Task } from './pool.js';
import { type Consumed, type Demand, type Pending, ReadAhead } from './read-ahead.js';

/** What the first slot may hold beyond its reservation. */
const FIRST_SLOT_CREDIT = MB;
/** A reader's own buffers and its connection's. */
const BUFFER_BYTES = 256 * KB;
/** A consumer that takes no rows for this long has gone quiet. */
const IDLE_MS = 2000;

/** The files that a scan has yet to open. */
export interface FileQueue<Run extends FileRun> {
  /** The next file, if it has been listed. */
  take(): Run | undefined;
  /** The size of those that have been listed. */
  readonly bytes: number;
}

export class Schedule<Run extends FileRun> {
  readonly #format: FormatName;
  readonly #queue: FileQueue<Run>;
  readonly #context: Context;
  readonly #readAhead: ReadAhead;
  readonly #open: Run[] = [];
  readonly #started = new Set<Slot>();
  #target: Target;
  #reserved = 0;
  #idleTimer?: NodeJS.Timeout;
  #asleep = false;

  constructor(format: FormatName, target: Target, queue: FileQueue<Run>, demand: Demand, context: Context) {
    this.#format = format;
    this.#target = target;
    this.#queue = queue;
    this.#context = context;
    this.#readAhead = new ReadAhead(demand, context.engine);
  }

  /** The file whose rows come next, if it has been listed. */
  currentFile(): Run | undefined {
    return this.#open[0] ?? this.#openNext();
  }

  closeFile(): void {
    for (const slot of this.#open.shift()?.slots ?? []) this.#stop(slot);
  }

  /** The current file's next slot, running. */
  currentSlot(): (Slot & { task: Task }) | undefined {
    const [run] = this.#open;
    const slot = run && !run.ended ? (run.slots[0] ?? this.#planPart(run)) : undefined;
    if (!slot) return undefined;
    if (slot.task) slot.task.grant(FIRST_SLOT_CREDIT);
    else slot.run.settleStart();
    const task = slot.task ?? this.#start(slot, FIRST_SLOT_CREDIT);
    this.#fill();
    return Object.assign(slot, { task });
  }

  /** The queue has a file that it lacked before. */
  readAhead(): void {
    if (this.#open[0]?.slots[0]?.task) this.#fill();
  }

  /** The slot's guess was wrong. The next `currentSlot` reads it again, from the true start. */
  redo(slot: Slot): void {
    this.#stop(slot);
  }

  /** The next `currentSlot` starts every task again, with this target. Only the first has handed on any rows. */
  retarget(target: Target): void {
    this.#target = target;
    for (const slot of this.#started) this.#stop(slot);
  }

  finishSlot(slot: Slot, output: Omit<Consumed, 'bytesIn'>): void {
    this.#stop(slot);
    slot.run.slots.shift();
    // Records that an opening read skipped by their statistics say nothing of how many of the others will pass.
    const records = !slot.part && slot.run.isJoinable ? 0 : output.records;
    this.#readAhead.noteConsumed({ ...output, records, bytesIn: slot.run.bytesOf(slot) });
  }

  /** `pause` and `resume` bracket the time in which the consumer holds the scan up. */
  pause(): void {
    this.#idleTimer = setTimeout(() => {
      this.#asleep = true;
      const first = this.#open[0]?.slots[0];
      for (const slot of this.#started) if (slot !== first) this.#stop(slot);
      if (first) this.#release(first);
      this.#readAhead.reset();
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

  #openNext(): Run | undefined {
    const run = this.#queue.take();
    if (run) this.#open.push(run);
    return run;
  }

  #planPart(run: FileRun): Slot | undefined {
    if (!run.hasUnplannedPart) return undefined;
    const leftInInput = (): number => this.#open.reduce((sum, open) => sum + open.unplannedBytes, this.#queue.bytes);
    return run.plan(this.#readAhead.nextPartBytes(run, leftInInput));
  }

  /** Starts as many slots as it may, in order. */
  #fill(): void {
    if (this.#asleep) return;
    for (let index = 0; ; index++) {
      const run = this.#open[index] ?? this.#openNext();
      if (!run) return;
      for (let position = 0; !run.ended; position++) {
        const slot = run.slots[position] ?? this.#planPart(run);
        if (!slot) break;
        if (!this.#admit(slot)) return;
      }
      // This file's parts, which are needed sooner, may take all that a gradual scan reads ahead.
      if (run.undecided && this.#readAhead.isGradual) return;
    }
  }

  #mayStart(next: Slot): boolean {
    const pending = (slot: Slot): Pending => ({
      bytes: slot.run.bytesOf(slot),
      isOpening: !slot.part,
      isLong: slot.run.isLong(slot, this.#context.engine.splitBytes),
      finished: slot.task?.finished ?? false,
    });
    return this.#readAhead.allows(pending(next), Array.from(this.#started, pending));
  }

  /** Reserves what the slot's rows are likely to need, and starts it if need be. */
  #admit(slot: Slot): boolean {
    if (slot.task?.finished) return true;
    if (!slot.task && !this.#mayStart(slot)) return false;
    const { engine } = this.#context;
    const credit = this.#readAhead.creditFor(slot.run.bytesOf(slot));
    const more = credit + BUFFER_BYTES - slot.reserved;
    if (slot.task && more < BUFFER_BYTES) return true;
    if (this.#reserved + more > engine.readAheadBytesPerScan || !engine.reserve(more)) return false;
    this.#reserved += more;
    slot.reserved += more;
    if (slot.task) slot.task.grant(credit - slot.credit);
    else this.#start(slot, credit);
    slot.credit = credit;
    return true;
  }

  #start(slot: Slot, credit: number): Task {
    const { run } = slot;
    const { engine, signal, stats } = this.#context;
    const assignment = {
      format: this.#format,
      object: run.file,
      content: run.content(),
      work: run.workOf(slot, engine.splitBytes),
      sharedTarget: this.#target,
    };
    slot.task = engine.pool.start(assignment, run.bytesOf(slot), {
      owner: signal,
      credit,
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
