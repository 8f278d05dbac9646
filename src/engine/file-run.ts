/** One file in a scan: the parts that it is cut into, and how far they have been proved. */
import type { Division, Outcome, Part, Target } from '../formats/format.js';
import type { InputFile } from '../sources/files/listing/input.js';
import type { Signer } from '../store/range.js';
import type { Work } from './messages.js';
import type { Task } from './pool.js';
import type { Share } from './shard.js';

export interface Slot {
  run: FileRun;
  /** Absent for the opening read. */
  part?: Part;
  task?: Task;
  /** Its claim on the memory for reading ahead, and how much of that the task has been granted. */
  reserved: number;
  credit: number;
  /** The records that an earlier read of it has sent. */
  resume?: number;
}

export class FileRun {
  readonly file: InputFile;
  /** Planned and not yet handed on, in order. */
  readonly slots: Slot[];
  /** Of the parts handed on so far. */
  lines = 0;
  records = 0;
  /** Where the next range's first record starts, once the range before it has ended. */
  overrun?: number;
  /** The last record has been read, though the last range may not have. */
  ended = false;
  /** Some part asked for the format's `recheck`. */
  needsRecheck = false;
  /** The fields of its rows that it lacks, where their columns have a value for that case. */
  absent?: Promise<number[]>;

  readonly #share: Share;
  readonly #openingEnd: number;
  #division?: Division;
  /** The next range's offset, or the next part's index. */
  #next = 0;
  /** The opening read takes the whole file. */
  #streamed = false;

  constructor(
    share: Share,
    readonly target: () => Target,
    readonly sign: Signer,
    /** Gives the file's bytes, if they need not be fetched. */
    readonly content: () => Uint8Array | undefined,
    firstBytes: number,
  ) {
    this.file = share.file;
    this.#share = share;
    this.#openingEnd = Math.min(firstBytes, share.from || share.to);
    this.slots = [{ run: this, reserved: 0, credit: 0 }];
  }

  /** Whether all of the file's records belong to this scan. */
  get whole(): boolean {
    return this.#share.from === 0 && this.#share.to >= this.file.size;
  }

  get reachesEnd(): boolean {
    return this.ended || this.#share.to >= this.file.size;
  }

  /** The opening read has yet to say whether there are large parts to come. */
  get undecided(): boolean {
    return !this.#division && this.file.size > this.#openingEnd;
  }

  divide(division: Division): void {
    if (this.#division) return;
    const { from, to } = this.#share;
    this.#division =
      'parts' in division ? { parts: division.parts.filter(({ start }) => start >= from && start < to) } : division;
    this.#next = 'from' in division ? division.from : 0;
    this.#streamed = 'parts' in division && division.parts.length === 0;
  }

  /** Plans one more part, a range of about `bytes` if the file is cut into ranges. */
  plan(bytes: number): Slot | undefined {
    const division = this.#division;
    if (!division || this.ended) return undefined;
    const part = 'parts' in division ? division.parts[this.#next++] : this.#nextRange(bytes, division.detail);
    const slot = part && { run: this, part, reserved: 0, credit: 0 };
    if (slot) this.slots.push(slot);
    return slot;
  }

  /** A shard skims the ranges before its own, since only that proves where its first record starts. */
  #nextRange(bytes: number, detail: unknown): Part | undefined {
    const start = this.#next;
    const skim = start < this.#share.from;
    const stop = Math.min(skim ? this.#share.from : this.#share.to, this.file.size);
    if (start >= stop) return undefined;
    this.#next = Math.min(start + bytes, stop);
    return { start, end: this.#next, skim, detail };
  }

  /** How much of the file a slot reads. */
  bytesOf({ part }: Slot): number {
    if (part) return part.end - part.start;
    return this.#streamed ? this.file.size : Math.min(this.file.size, this.#openingEnd);
  }

  workOf({ part, resume }: Slot): Work {
    const target = { ...this.target(), resume };
    return part
      ? { kind: 'read', target, part }
      : { kind: 'open', target, opening: { end: this.#openingEnd, skim: this.#share.from > 0 } };
  }

  /** The first slot starts where the one before it ended, so it need not guess. */
  settleStart(): void {
    const [first] = this.slots;
    if (first?.part && this.overrun !== undefined) first.part = { ...first.part, skip: this.overrun };
  }

  advance({ lines, records, overrun, needsRecheck = false }: Outcome): void {
    this.needsRecheck ||= needsRecheck;
    this.lines += lines;
    this.records += records;
    this.overrun = overrun;
    this.ended = overrun === undefined && this.#division !== undefined && 'from' in this.#division;
  }
}
