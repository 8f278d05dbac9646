/**
 * Reads blocks into batches. One pass over the records notes where each wanted field starts. The filter's columns are
 * then converted first, and the others only for the rows that pass.
 */
import { setImmediate } from 'node:timers/promises';
import { quoted } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import { Operators, type Outlet } from '../../rows/operators.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import type { Sink, Target, TargetColumn } from '../format.js';
import { matchHeader } from '../match.js';
import { nanosecondNotice } from '../parquet/convert.js';
import { Room, Workspace } from '../parquet/workspace.js';
import { ColumnFiller, ENOUGH_TEXT } from './column.js';
import { Cursor } from './cursor.js';
import { rowTooLarge } from './faults.js';
import { type Located, PageRoom } from './page.js';
import { FieldPass, passRecords } from './records.js';
import type { AvroField } from './schema.js';

/** A read with its bytes at hand pauses after so many batches, so that the thread hears if it is cancelled. */
const BATCHES_BETWEEN_PAUSES = 32;
/** A batch whose texts pass this must have rows that are past the limit. */
const MOST_BATCH_TEXT = 4 * LIMITS.recordBytes;

/** A column that is read from the file. */
interface Stored {
  filler: ColumnFiller;
  /** Where its value starts in each of the records that were last passed. */
  offsets: Uint32Array;
}

/** The rows that are being offered to the operators. */
interface Batch {
  /** Of its first row, counted in the read. */
  line: number;
  rows: number;
  selected: number;
  locate(column: Stored): Located;
}

const absentField = (name: string): AvroField => ({ name, type: { kind: 'null', attributes: {} }, attributes: {} });

export class RowReader {
  readonly #workspace: Workspace;
  readonly #operators: Operators;
  readonly #outlet: Outlet;
  readonly #block: Room;
  #stored: Stored[] = [];
  /** The columns to fill before each stage of the filter, and lastly all the others. */
  #steps: Stored[][] = [];
  readonly #passes: FieldPass[];
  #batches = 0;

  /** The caller must `prepare` and `close` it. */
  constructor(
    private readonly source: ObjectBytes,
    private readonly target: Target,
    private readonly fields: AvroField[],
    private readonly sink: Sink,
  ) {
    this.#workspace = new Workspace(source);
    this.#operators = new Operators(this.#workspace.kernels.exports, target, { typed: true });
    this.#outlet = { rows: sink.rows, hold: source.hold };
    this.#block = new Room(this.#workspace);
    this.#passes = fields.map(({ type }) => new FieldPass(type));
  }

  /** False if the file lacks a field, and the target has yet to learn whether other files give that a default. */
  async prepare(): Promise<boolean> {
    const { source, target, fields, sink } = this;
    const [workspace, operators] = [this.#workspace, this.#operators];
    const names = fields.map(({ name }) => name);
    const positions = matchHeader(source.path, names, target);
    // A column's own missing_value wins, and PostgreSQL puts that in the place of NULL.
    const takesDefault = ({ send, whenMissing }: TargetColumn, vector: number): boolean =>
      send && whenMissing !== 'value' && positions[vector] === -1;
    if (!target.settled && target.columns.some(takesDefault)) return false;
    const room = new PageRoom(workspace.kernels);
    const byVector = target.columns.map((column, vector): Stored | undefined => {
      const position = positions[vector] ?? -1;
      const field = fields[position];
      const fallback = takesDefault(column, vector) ? column.spelling?.default : undefined;
      if (!field && fallback === undefined) {
        if (column.send) workspace.kernels.exports.fillWithNull(vector);
        return undefined;
      }
      if (!column.send && !target.checkAll) return undefined;
      const onNanoseconds = nanosecondNotice(source.path, column, sink);
      const context = { workspace, operators, column, vector, onNanoseconds };
      const offsets = new Uint32Array(operators.capacity);
      if (!field) return { filler: new ColumnFiller(context, absentField(column.name), room, () => fallback), offsets };
      (this.#passes[position] as FieldPass).offsets = offsets;
      return { filler: new ColumnFiller(context, field, room), offsets };
    });
    this.#stored = byVector.filter((each) => each !== undefined);
    const stages = operators.stages.map((vectors) => vectors.flatMap((vector) => byVector[vector] ?? []));
    this.#steps = [...stages, this.#stored.filter((each) => !stages.flat().includes(each))];
    for (const { filler } of this.#stored) await filler.prepare();
    return true;
  }

  #shorten(batch: Batch, rows: number): void {
    if (rows === batch.rows) return;
    batch.rows = rows;
    batch.selected = this.#operators.shorten(rows);
  }

  async #fill(batch: Batch): Promise<void> {
    let text = 0;
    for (const [step, columns] of this.#steps.entries()) {
      for (const column of columns) {
        if (batch.selected === 0) return;
        this.#shorten(batch, column.filler.fill(batch.locate(column), batch.selected, batch.rows));
        text += column.filler.spelled ?? 0;
        if (text > MOST_BATCH_TEXT) throw rowTooLarge();
        // A text is held as a string, and again by the operators.
        if (text > MB) await this.source.hold?.('avro text', 3 * 2 ** Math.ceil(Math.log2(text)));
      }
      if (step < this.#steps.length - 1 && batch.selected > 0) batch.selected = this.#operators.runStage();
    }
  }

  /** Marks a filled batch's invalid rows, if they are kept. If not, it ends the batch at the first, and returns its error. */
  #check(batch: Batch): RowError | undefined {
    const { capture, constants } = this.target;
    const fillers = this.#stored.map(({ filler }) => filler);
    const suspects = fillers.filter(({ problems }) => problems.size > 0);
    const postgresChecks = ({ spelled, context }: ColumnFiller): boolean =>
      spelled !== undefined || !context.column.binary;
    const needsSources = capture && (constants.needOrigin || fillers.some(postgresChecks));
    if (suspects.length === 0 && !needsSources) return undefined;
    const located = this.#stored.map(batch.locate);
    let text = 0;
    const sourceOf = (row: number): string => {
      const members = fillers.map((filler, at) => {
        const member = filler.member(located[at] as Located, row);
        text += member.length;
        if (text > MOST_BATCH_TEXT) throw rowTooLarge();
        return member;
      });
      return `{${members.join(',')}}`;
    };
    for (const row of this.#operators.selection(batch.selected).slice()) {
      if (text > ENOUGH_TEXT) {
        this.#shorten(batch, row);
        break;
      }
      const culprit = suspects.find(({ problems }) => problems.has(row));
      const problem = culprit?.problems.get(row);
      if (culprit && problem) {
        const cause = `column ${quoted(culprit.context.column.name)}: ${problem.message}`;
        if (!capture) {
          this.#shorten(batch, row);
          return new RowError(problem.sqlstate, cause, batch.line + row, problem).invalidRow();
        }
        this.#operators.markInvalid(row, cause, sourceOf(row));
      } else if (needsSources) this.#operators.setSource(row, sourceOf(row));
    }
    return undefined;
  }

  /** Returns how many of the rows it has got through. */
  async #offer(line: number, rows: number, locate: Batch['locate']): Promise<number> {
    const operators = this.#operators;
    const batch = { line, rows, selected: operators.open(rows, line), locate };
    await this.#fill(batch);
    const invalid = batch.selected > 0 ? this.#check(batch) : undefined;
    if (operators.consume() || invalid) await operators.drain(this.#outlet);
    if (invalid) throw invalid;
    if (++this.#batches % BATCHES_BETWEEN_PAUSES === 0) await setImmediate();
    this.source.checkpoint?.();
    return batch.rows;
  }

  /** Reads a decompressed block. `firstLine` counts the read's earlier records. */
  async read(bytes: Buffer, records: number, firstLine: number): Promise<void> {
    const address = await this.#block.reserve(bytes.length);
    this.#workspace.kernels.memory.bytes.set(bytes, address);
    const [ahead, cursor] = [new Cursor(bytes), new Cursor(bytes)];
    for (let done = 0; done < records; ) {
      const passed = passRecords(ahead, this.#passes, Math.min(records - done, this.#operators.capacity));
      if (done + passed === records) ahead.requireEnd();
      for (let first = 0; first < passed; ) {
        const locate = ({ offsets }: Stored): Located => ({ cursor, address, offsets: offsets.subarray(first) });
        first += await this.#offer(firstLine + done + first, passed - first, locate);
      }
      done += passed;
    }
    ahead.requireEnd();
  }

  /** Sends what is left to send: the last rows, the partial rows of an aggregate, or the best rows of a top-N. */
  finish(): Promise<void> {
    return this.#operators.finish(this.#outlet);
  }

  /** After damage: sends the rows before it, since a LIMIT may need no more. */
  abandon(): Promise<void> {
    this.#operators.shorten(0);
    return this.#operators.drain(this.#outlet);
  }

  close(): void {
    this.#workspace.close();
  }
}
