/** One file in a scan: the parts that it is cut into, and how far they have been proved. */
import type { Division, Outcome, Part, Target } from '../formats/format.js';
import type { StoredObject } from '../store/location.js';
import type { Signer } from '../store/range.js';
import type { Work } from './messages.js';
import type { Task } from './pool.js';
import { evenOffset, type Share } from './shard.js';

/** A part's place in the order in which rows are handed on. */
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

/** A long range is fetched in segments of this share of the usual range, of which it holds four at most. */
const SEGMENT_SHARE = 3 / 8;

const lengthOf = ({ start, end }: Part): number => end - start;
const totalLength = (parts: Part[]): number => parts.reduce((sum, part) => sum + lengthOf(part), 0);

export class FileRun<File extends StoredObject = StoredObject> {
  readonly file: File;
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
  /** If the format has listed the parts: the bytes of those from `#next` on. */
  #listedBytesLeft = 0;
  /** The opening read takes the whole file. */
  #streamed = false;

  constructor(
    share: Share<File>,
    /** Gives what this file's tasks lay over the scan's shared target. */
    readonly target: () => Partial<Target>,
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

  get #isCutIntoRanges(): boolean {
    return this.#division !== undefined && 'from' in this.#division;
  }

  get isJoinable(): boolean {
    return this.#division !== undefined && 'parts' in this.#division && this.#division.joinable === true;
  }

  get hasUnplannedPart(): boolean {
    const division = this.#division;
    if (!division || this.ended) return false;
    return 'parts' in division ? this.#next < division.parts.length : this.unplannedBytes > 0;
  }

  /** What is to be read and is in no slot yet. Until the file is divided, that is all after the opening read. */
  get unplannedBytes(): number {
    if (this.#division && 'parts' in this.#division) return this.#listedBytesLeft;
    return Math.max(Math.min(this.#share.to, this.file.size) - (this.#division ? this.#next : this.#openingEnd), 0);
  }

  divide(division: Division): void {
    if (this.#division) return;
    if ('from' in division) {
      this.#division = division;
      this.#next = division.from;
      return;
    }
    const { from, to } = this.#share;
    const parts = division.parts.filter(({ start }) => start >= from && start < to);
    this.#division = { ...division, parts };
    this.#listedBytesLeft = totalLength(parts);
    this.#streamed = division.parts.length === 0;
  }

  /** Plans one more part: a range of about `bytes`, or the next listed part, joined with others up to that size. */
  plan(bytes: number): Slot | undefined {
    const division = this.#division;
    if (!division || !this.hasUnplannedPart) return undefined;
    const part =
      'parts' in division
        ? this.#nextListed(division.parts, division.joinable ? bytes : 0)
        : this.#nextRange(bytes, division.detail);
    const slot = { run: this, part, reserved: 0, credit: 0 };
    this.slots.push(slot);
    return slot;
  }

  #nextListed(parts: Part[], bytes: number): Part {
    const first = parts[this.#next++] as Part;
    const joined: Part[] = [];
    let length = lengthOf(first);
    // A part is joined if that brings the length nearer to the wanted one.
    for (let part = parts[this.#next]; part && length + lengthOf(part) / 2 < bytes; part = parts[++this.#next]) {
      joined.push(part);
      length += lengthOf(part);
    }
    this.#listedBytesLeft -= length;
    return joined.length > 0 ? { ...first, joined } : first;
  }

  /** A shard skims the ranges before its own, since only that proves where its first record starts. */
  #nextRange(bytes: number, detail: unknown): Part {
    const start = this.#next;
    const skim = start < this.#share.from;
    this.#next = Math.min(start + evenOffset(bytes), skim ? this.#share.from : this.#share.to, this.file.size);
    return { start, end: this.#next, skim, detail };
  }

  /** How much of the file a slot reads. */
  bytesOf({ part }: Slot): number {
    if (part) return lengthOf(part) + totalLength(part.joined ?? []);
    return this.#streamed ? this.file.size : Math.min(this.file.size, this.#openingEnd);
  }

  /** A long part keeps a thread busy by itself, since it fetches ahead of what it decodes. */
  isLong(slot: Slot, splitBytes: number): boolean {
    return (this.#isCutIntoRanges || slot.part?.joined !== undefined) && this.bytesOf(slot) > splitBytes;
  }

  workOf(slot: Slot, splitBytes: number): Work {
    const { part, resume } = slot;
    const target = { ...this.target(), resume };
    if (!part) return { kind: 'open', target, opening: { end: this.#openingEnd, skim: this.#share.from > 0 } };
    const isLongRange = this.#isCutIntoRanges && this.isLong(slot, splitBytes);
    return {
      kind: 'read',
      target,
      part,
      segmentBytes: isLongRange ? Math.ceil(splitBytes * SEGMENT_SHARE) : undefined,
    };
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
    this.ended = overrun === undefined && this.#isCutIntoRanges;
  }
}
