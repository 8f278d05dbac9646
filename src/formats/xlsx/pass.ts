/**
 * One pass over a sheet's rows, which it parses onto the tape. A pass may begin while the last rows of another are
 * still there, and then works behind them.
 *
 * A sheet lists its merged ranges after its rows. A small one is therefore searched for them first. A large one is not,
 * so that its first rows need not wait for its end, and `refuseHiddenValues` checks it afterwards.
 */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { ZipEntry } from '../compression/zip.js';
import { Content, MERGE_FIELDS, SHEET_COLUMNS } from './abi.js';
import type { Parts, Tag } from './parts.js';
import { cellName, parseRange, type Range } from './range.js';
import { pastLimit } from './refusals.js';
import { Tape } from './tape.js';

export const SMALL_SHEET_BYTES = 16 * MB;
const LAST_ROW = 2 ** 30;
/** What a range takes while the ranges are collected and sorted. */
const MERGE_BYTES = 100;

type Merge = [top: number, bottom: number, left: number, right: number];

/** The cells of one sheet that are to be read. */
export class SheetCells {
  /** For messages. */
  readonly path: string;
  /** In the instance's memory, once they are all known. */
  #merges?: { at: number; count: number; bottom: number };
  #found: Merge[] = [];
  #mergedColumns = 0;

  constructor(
    readonly parts: Parts,
    readonly name: string,
    readonly entry: ZipEntry,
    readonly range: Range,
  ) {
    this.path = `${parts.path}, sheet ${quoted(name)}`;
  }

  #addMerge = ({ attribute }: Tag): void => {
    const { top, bottom, left, right } = parseRange(attribute('ref') ?? '') ?? {};
    if (top === undefined || bottom === undefined || left === undefined || right === undefined) return;
    this.#found.push([top, bottom, left, right]);
    this.#mergedColumns += right - left + 1;
    if (this.#mergedColumns > LIMITS.mergedColumns)
      throw pastLimit(this.path, 'its merged ranges are', `${LIMITS.mergedColumns} columns`);
  };

  /** Parses the sheet while its merged ranges are not yet known, and collects them. */
  async *#slicesWithMerges(content: Content): AsyncGenerator<number> {
    for await (const share of this.parts.slices(this.entry, content, { mergeCell: this.#addMerge })) {
      await this.parts.object.hold?.('merges', MERGE_BYTES * this.#found.length);
      yield share;
    }
  }

  #settleMerges(): void {
    const found = this.#found.splice(0).sort(([a], [b]) => a - b);
    const list = new Uint32Array(MERGE_FIELDS * found.length);
    for (const [index, merge] of found.entries()) list.set(merge, MERGE_FIELDS * index);
    const [at] = this.parts.wasm.put(new Uint8Array(list.buffer));
    this.#merges = { at, count: found.length, bottom: found.reduce((last, [, bottom]) => Math.max(last, bottom), 0) };
  }

  /** Adds rows to the tape, and pauses after each slice with the share of the sheet that has been read. */
  async *parse(
    { top = 1, bottom = LAST_ROW, left = 0, right = SHEET_COLUMNS }: Range = this.range,
  ): AsyncGenerator<number> {
    const { parts, entry } = this;
    if (!this.#merges && entry.size <= SMALL_SHEET_BYTES) {
      for await (const _ of this.#slicesWithMerges(Content.Nothing));
      this.#settleMerges();
    }
    const { at = 0, count = 0 } = this.#merges ?? {};
    parts.wasm.call(parts.exports.beginSheet, { top, bottom, left, right, mergesAt: at, merges: count });
    for await (const share of this.#merges ? parts.slices(entry, Content.Rows) : this.#slicesWithMerges(Content.Rows)) {
      yield share;
      if (this.#merges && parts.exports.currentRow() > bottom) return;
    }
  }

  /** After a whole pass: throws if it took a value from a cell that a merged range covers, from row `top` on. */
  async refuseHiddenValues(top: number): Promise<void> {
    if (this.#merges) return;
    this.#settleMerges();
    const { bottom: lastMerged = 0 } = this.#merges ?? {};
    const bottom = Math.min(lastMerged, this.range.bottom ?? LAST_ROW);
    if (bottom < top) return;
    const { exports } = this.parts;
    const start = exports.tapeLength();
    for await (const _ of this.parse({ ...this.range, top, bottom })) {
      exports.cutTape(start, exports.tapeLength());
      if (exports.hiddenRow() === 0) continue;
      const cell = cellName(exports.hiddenRow(), exports.hiddenColumn());
      throw new S3FileError(
        SQLSTATE.badFileFormat,
        `${this.path}: cell ${cell} has a value that a merged range hides`,
        {
          detail: 'In a sheet this large, that is seen only after its rows have been read.',
          hint: 'Unmerge the cells, or clear what they hide, or leave them out with range.',
        },
      );
    }
  }
}

export class Pass {
  readonly tape: Tape;
  /** The offsets of the rows that are waiting, in order. */
  rows: number[] = [];
  ended = false;
  /** How much of the sheet has been parsed, from 0 to 1. */
  share = 0;
  readonly #slices: AsyncGenerator<number>;
  readonly #start: number;
  /** Where the last of `rows` ends. */
  #end: number;

  constructor(cells: SheetCells) {
    this.tape = new Tape(cells.parts);
    this.#slices = cells.parse();
    this.#start = this.#end = this.tape.length;
  }

  /** The offset of a waiting row, or the end of the last. */
  offsetOf(index: number): number {
    return this.rows[index] ?? this.#end;
  }

  /** The size of the waiting rows from this one on. */
  bytesFrom(index: number): number {
    return this.#end - this.offsetOf(index);
  }

  async parseMore(): Promise<void> {
    const { done, value } = await this.#slices.next();
    this.ended = done === true;
    this.share = done ? 1 : value;
    for (const { length } = this.tape; this.#end < length; this.#end = this.tape.pastRow(this.#end))
      this.rows.push(this.#end);
  }

  /** Frees the first rows. The offsets of the others change. */
  drop(count: number): void {
    if (count === 0) return;
    const bytes = this.offsetOf(count) - this.#start;
    this.tape.parts.exports.cutTape(this.#start, this.#start + bytes);
    this.rows = this.rows.slice(count).map((row) => row - bytes);
    this.#end -= bytes;
  }

  async close(): Promise<void> {
    this.drop(this.rows.length);
    await this.#slices.return(undefined);
  }
}
