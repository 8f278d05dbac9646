/** One WebAssembly reader at work on one part of a file, with the answers that it needs from its host. */

import { SQLSTATE } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import { Operators, type Outlet } from '../../rows/operators.js';
import { RowError } from '../../rows/target.js';
import type { Field, Target, TargetColumn } from '../format.js';
import { type KeyMatch, keyMatcher } from '../match.js';
import { Answer, ColumnFlag, EXACT_NAME, MAX_COLUMNS, Mode, type Place, SIMILAR_NAME } from './abi.js';
import { Cause } from './cause.js';
import { explain, printable } from './causes.js';
import { Converter, type Refusals } from './converter.js';
import { damageShownBy } from './damage.js';
import type { Grammar, Layout, Tracker } from './grammar.js';
import { seenIn } from './spelling.js';
import { type ReaderHost, Wasm } from './wasm.js';

export interface Job<L extends Layout> {
  path: string;
  grammar: Grammar<L>;
  layout: L;
  /** For messages. */
  encoding: string;
  target: Target;
  mode: Mode;
  /** The input begins at a record in mid-file, not at the file's start. */
  atRecord: boolean;
}

/** Ends a read at a value whose spelling has yet to be settled. */
export class Unsettled extends Error {
  constructor(readonly records: number) {
    super('a spelling is not settled');
  }
}

const EXAMPLE_BYTES = 200;
/** A subtotal's line is short, so no more of a record than this is judged. */
const LABELLED_BYTES = 32 * KB;
/** How much of the text at a fault is looked at for its message. */
const QUOTED_BYTES = 400;

/** A column whose values are only looked at. */
const OBSERVED: TargetColumn = {
  name: '',
  type: 'text',
  typmod: -1,
  binary: true,
  used: true,
  send: false,
  inferred: false,
};

/** A column that is not sent is checked only for its structure, which is all that a text column has. */
function asBound(column: TargetColumn): TargetColumn {
  return column.send || column.type.startsWith('json')
    ? column
    : { ...column, type: 'text', container: undefined, typmod: -1, binary: true };
}

export class Reader<L extends Layout> implements ReaderHost {
  readonly wasm = Wasm.acquire();
  readonly tracker?: Tracker;
  /** Only in Mode.Emit. */
  readonly operators?: Operators;
  /** In Mode.Observe, where bad records are passed over: the first of them. */
  firstError?: RowError;

  readonly #job: Job<L>;
  readonly #converter: Converter;
  readonly #observed: Field[] = [];
  readonly #observedIndex = new Map<string, number>();
  #match?: (key: string) => KeyMatch | undefined;
  #ownColumn = -1;

  constructor(job: Job<L>) {
    const { grammar, layout, target, mode, atRecord } = job;
    this.#job = job;
    this.tracker = grammar.tracker?.(target.options, layout);
    this.wasm.reader = this;
    this.wasm.call(this.wasm.exports.reset, {
      mode,
      capture: target.capture,
      checkAll: target.checkAll,
      refuseUnknown: target.refuseUnknown,
      marksLacking: target.marksLacking ?? false,
      maxDepth: LIMITS.depth,
      firstLine: atRecord ? 0 : layout.line,
      resumeAt: target.resume ?? 0,
    });
    this.#converter = new Converter(
      this.wasm,
      grammar,
      target,
      (form, text, column) => grammar.decode?.(form, text, column, layout) ?? text,
    );
    const positions = mode === Mode.Observe ? [] : (grammar.positions?.(layout, target, job.path) ?? []);
    if (mode === Mode.Emit) this.operators = new Operators(this.wasm.exports, target);
    const { stages = [], computes = false } = this.operators ?? {};
    if (mode === Mode.Emit) this.#bind(positions, stages);
    if (mode === Mode.Observe) for (const source of grammar.fields?.(layout) ?? []) this.#observe(source);
    grammar.use(this.wasm, layout, target.options, { positions, ownColumn: this.#ownColumn, atRecord, computes });
    if (mode === Mode.Emit) this.wasm.call(this.wasm.exports.prepareBatches, { stages: stages.length });
  }

  /**
   * What an aggregate or a top-N sends depends on where batches end, and a task that is run again must send the same.
   * So their input must be parsed in the same slices, however it arrives.
   */
  get needsWholeSlices(): boolean {
    const { aggregate, top } = this.#job.target;
    return aggregate !== undefined || top !== undefined;
  }

  #bind(positions: number[], stages: number[][]): void {
    const { grammar, layout, target } = this.#job;
    for (const [index, column] of target.columns.entries()) {
      const bound = asBound(column);
      const settings = this.#converter.addColumn(bound, bound.type, grammar.columnRules?.(column, layout));
      this.wasm.call(this.wasm.exports.addColumn, {
        ...settings,
        flags: settings.flags | (column.send ? ColumnFlag.Send : 0) | (target.checkAll ? ColumnFlag.Check : 0),
        position: positions[index] ?? -1,
        stage: stages.findIndex((needed) => needed.includes(index)),
      });
    }
    this.#ownColumn = grammar.ownColumn?.(target.columns, target.options) ?? -1;
  }

  /** Adds a column whose values are only looked at. Returns its index, or -1 if there is no room. */
  #observe(source: string): number {
    if (this.#observed.length === MAX_COLUMNS) return -1;
    const settings = this.#converter.addColumn(OBSERVED, 'any');
    const flags = ColumnFlag.Check | (settings.flags & ColumnFlag.RewriteFirst);
    const index = this.#observed.push({ source, kinds: [] }) - 1;
    this.wasm.call(this.wasm.exports.addColumn, { ...settings, flags, position: index, stage: -1 });
    this.#observedIndex.set(source, index);
    return index;
  }

  fields(): Field[] {
    const { grammar, layout } = this.#job;
    const ofFile = grammar.fileClues?.(layout) ?? [];
    return this.#observed.flatMap((field, index) => {
      const present = grammar.hasHeader || this.wasm.exports.seenKinds(index) !== 0;
      return present ? [{ ...field, kinds: [...seenIn(this.wasm, index), ...ofFile] }] : [];
    });
  }

  /**
   * Hands the records of the last `parse` to the operators, and sends their rows if there are enough or `drains` is set.
   * If a value is refused, it sends the rows before that one, and throws.
   */
  async endBatch(outlet: Outlet, drains: boolean): Promise<void> {
    const { endBatch, reportRefusal } = this.wasm.exports;
    if (endBatch() || drains) await this.operators?.drain(outlet);
    // Values may also have been refused in rows that the filter then ruled out.
    this.#converter.takeRefusals();
    reportRefusal();
  }

  resolveName(place: Place, at: number, length: number, parentAt: number, parentLength: number): number {
    const { grammar, layout, target, mode } = this.#job;
    const name = grammar.fieldName?.(place, this.wasm.text(at, length), this.wasm.text(parentAt, parentLength), layout);
    if (name === undefined || mode === Mode.Skim) return Answer.Leave;
    if (mode === Mode.Observe) {
      const index = this.#observedIndex.get(name) ?? this.#observe(name);
      return index < 0 ? Answer.Leave : index | EXACT_NAME;
    }
    this.#match ??= keyMatcher(
      target.columns.map((column, index) => (index === this.#ownColumn ? '\0' : column.name)),
      target.options.tableColumns,
    );
    const match = this.#match(name);
    this.tracker?.field?.(name, match && target.columns[match.column]?.name, this.#job.path);
    if (!match) return Answer.No;
    const isNeeded = target.checkAll || target.columns[match.column]?.send;
    if (!isNeeded) return Answer.Leave;
    return match.column | (match.exact ? EXACT_NAME : match.bySquashing ? 0 : SIMILAR_NAME);
  }

  example(index: number, at: number, length: number): void {
    const field = this.#observed[index];
    if (field)
      field.example = this.wasm
        .text(at, Math.min(length, EXAMPLE_BYTES))
        .replace(/\uFFFD$/, '')
        .replaceAll('\0', '');
  }

  #explain(cause: Cause, line: number, at: number, length: number, index: number, refusals: Refusals = {}): RowError {
    const { grammar, layout, target, encoding } = this.#job;
    const near = this.wasm.memory.subarray(at, at + QUOTED_BYTES);
    const column = target.columns[index]?.name ?? this.#observed[index]?.source;
    const error =
      (cause === Cause.Value && refusals.first) ||
      explain({ cause, near, length, column, width: grammar.width?.(layout), encoding, intoTable: target.intoTable });
    return new RowError(error.sqlstate, error.message, line, error);
  }

  invalidRecord(
    cause: Cause,
    line: number,
    recordStart: number,
    recordEnd: number,
    faultAt: number,
    faultLength: number,
    faultColumn: number,
  ): void {
    const refusals = this.#converter.takeRefusals();
    if (!this.operators) {
      this.firstError ??= this.#explain(cause, line, faultAt, faultLength, faultColumn, refusals);
      return;
    }
    const { stop, unsettled } = refusals;
    if (unsettled) throw new Unsettled(this.wasm.exports.records());
    if (stop) throw new RowError(stop.sqlstate, stop.message, line, stop);
    const error = this.#explain(cause, line, faultAt, faultLength, faultColumn, refusals);
    if (error.sqlstate === SQLSTATE.limitExceeded) throw error;
    const { capture, refusesDamage, options } = this.#job.target;
    const record = { cause, memory: this.wasm.memory, start: recordStart, end: recordEnd };
    const damage = refusesDamage && damageShownBy(record, error, options);
    if (damage) throw new RowError(damage.sqlstate, damage.message, line, damage);
    if (!capture) throw error.invalidRow();
    const source = printable(this.wasm.memory.subarray(recordStart, recordEnd));
    this.operators.markInvalid(this.wasm.exports.batchRows(), error.message, source);
  }

  brokenFile(cause: Cause, line: number, faultAt: number, faultLength: number): void {
    throw this.#explain(cause, line, faultAt, faultLength, -1);
  }

  element(opens: number, closes: number, at: number, length: number, line: number): void {
    this.tracker?.element?.(opens !== 0, closes !== 0, this.wasm.text(at, length), line);
  }

  labelled(labelAt: number, labelLength: number, at: number, length: number, line: number, record: number): void {
    const startOf = (from: number, bytes: number): string => this.wasm.text(from, Math.min(bytes, LABELLED_BYTES));
    this.tracker?.labelled?.({ label: startOf(labelAt, labelLength), text: () => startOf(at, length), line, record });
  }
}
