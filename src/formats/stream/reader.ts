/** One WebAssembly reader at work on one part of a file, with the answers that it needs from its host. */

import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { KB, LIMITS } from '../../limits.js';
import { type EncodedRows, encodeRow } from '../../rows/copy.js';
import { requireCertain, requireCertainElements } from '../../rows/dates.js';
import { isExactDouble } from '../../rows/doubles.js';
import { type Localiser, localiserFor } from '../../rows/locale.js';
import type { Doubt } from '../../rows/spelling/clues.js';
import { type Field, RowError, type Target, type TargetColumn } from '../format.js';
import { type KeyMatch, keyMatcher } from '../match.js';
import { Answer, ColumnFlag, EXACT_NAME, Form, Mode, type Place, Type } from './abi.js';
import { bindColumn, bindFilter } from './bind.js';
import { Cause } from './cause.js';
import { explain, printable } from './causes.js';
import type { Grammar, Layout, Tracker } from './grammar.js';
import { bindConventions, flagsFor, NO_READING_RULES, readingRulesFor, refusalOf, seenIn } from './spelling.js';
import { type Host, Wasm } from './wasm.js';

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
  /** The most comparisons worth making here for one record. */
  mostTests?: number;
}

/** Ends a read at a value whose spelling has yet to be settled. */
export class Unsettled extends Error {
  constructor(readonly records: number) {
    super('a spelling is not settled');
  }
}

/** About as long as it takes to send a row to PostgreSQL and test it there. */
const MOST_TESTS = 32;
const EXAMPLE_BYTES = 200;
/** A subtotal's line is short, so no more of a record than this is judged. */
const LABELLED_BYTES = 32 * KB;

function inColumn(column: TargetColumn | undefined, error: S3FileError): S3FileError {
  return new S3FileError(error.sqlstate, `column ${quoted(column?.name ?? '')}: ${error.message}`, error);
}

/** A column that is not sent is checked only for its structure, which is all that a text column has. */
function asBound(column: TargetColumn): TargetColumn {
  return column.send || column.type.startsWith('json')
    ? column
    : { ...column, type: 'text', container: undefined, typmod: -1, binary: true };
}

export class Reader<L extends Layout> implements Host {
  readonly wasm: Wasm;
  readonly tracker?: Tracker;
  /** In Mode.Observe, where bad records are passed over: the first of them. */
  firstError?: RowError;

  readonly #job: Job<L>;
  readonly #localisers: (Localiser | undefined)[] = [];
  readonly #needed: boolean[] = [];
  readonly #observed: Field[] = [];
  readonly #observedIndex = new Map<string, number>();
  #match?: (key: string) => KeyMatch | undefined;
  #ownColumn = -1;
  /** Why a value of the current record was refused. */
  #refusal?: S3FileError;
  /** Why the query must stop at this record, even if invalid rows are kept. */
  #stop?: S3FileError;

  constructor(job: Job<L>) {
    const { grammar, layout, target, mode, atRecord } = job;
    this.#job = job;
    this.tracker = grammar.tracker?.(target.options, layout);
    this.wasm = Wasm.acquire(this);
    this.wasm.call(this.wasm.exports.reset, {
      mode,
      capture: target.capture,
      checkAll: target.checkAll,
      refuseUnknown: target.refuseUnknown,
      maxDepth: LIMITS.depth,
      firstLine: atRecord ? 0 : layout.line,
      resumeAt: target.resume ?? 0,
    });
    bindConventions(this.wasm, grammar, target);
    const positions = mode === Mode.Observe ? [] : (grammar.positions?.(layout, target, job.path) ?? []);
    if (mode === Mode.Emit) this.#bind(positions);
    if (mode === Mode.Observe) for (const source of grammar.fields?.(layout) ?? []) this.#observe(source);
    grammar.use(this.wasm, layout, target.options, { positions, ownColumn: this.#ownColumn, atRecord });
  }

  #bind(positions: number[]): void {
    const { grammar, target, mostTests = MOST_TESTS } = this.#job;
    const { columns, constants, options } = target;
    for (const [index, column] of columns.map(asBound).entries()) {
      const localiser = column.container ? undefined : localiserFor(column.type, options);
      this.#localisers.push(localiser);
      this.#needed.push(column.send || target.checkAll);
      bindColumn(this.wasm, column, {
        needed: column.send || target.checkAll,
        allowedKinds: column.inferred ? (grammar.fits[column.type] ?? 0) : 0,
        rewriteFirst: localiser !== undefined,
        flags: flagsFor(column, grammar, options),
        position: positions[index] ?? -1,
        reading: readingRulesFor(column, target),
      });
    }
    if (target.filter) bindFilter(this.wasm, target.filter, columns, mostTests);
    this.wasm.call(this.wasm.exports.setConstants, constants);
    this.#ownColumn = grammar.ownColumn?.(columns, options) ?? -1;
  }

  /** Adds a column whose values are only looked at. Returns its index, or -1 if there is no room. */
  #observe(source: string): number {
    const localiser = localiserFor('any', this.#job.target.options);
    const index = this.wasm.call(this.wasm.exports.addColumn, {
      type: Type.Text,
      flags: ColumnFlag.Check | (localiser ? ColumnFlag.RewriteFirst : 0),
      allowedKinds: 0,
      precision: -1,
      scale: 0,
      position: this.#observed.length,
      ...NO_READING_RULES,
    });
    if (index < 0) return index;
    this.#localisers.push(localiser);
    this.#observed.push({ source, kinds: [] });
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

  /** The rows written since the last call. They are overwritten when the reader goes on. */
  take(): EncodedRows {
    const { outputStart, outputLength, takeOutput } = this.wasm.exports;
    const bytes = this.wasm.memory.subarray(outputStart(), outputStart() + outputLength());
    return { bytes, rows: takeOutput() };
  }

  resolveName(place: Place, at: number, length: number, parentAt: number, parentLength: number): number {
    const { grammar, target, mode } = this.#job;
    const name = grammar.fieldName?.(place, this.wasm.text(at, length), this.wasm.text(parentAt, parentLength));
    if (name === undefined || mode === Mode.Skim) return Answer.Leave;
    if (mode === Mode.Observe) {
      const index = this.#observedIndex.get(name) ?? this.#observe(name);
      return index < 0 ? Answer.Leave : index | EXACT_NAME;
    }
    this.#match ??= keyMatcher(target.columns.map((column, index) => (index === this.#ownColumn ? '\0' : column.name)));
    const match = this.#match(name);
    this.tracker?.field?.(name, match && target.columns[match.column]?.name, this.#job.path);
    if (!match) return Answer.No;
    return this.#needed[match.column] ? match.column | (match.exact ? EXACT_NAME : 0) : Answer.Leave;
  }

  /** A record is blamed on the first of its values to be refused. */
  #refuse(column: TargetColumn | undefined, error: S3FileError): void {
    this.#refusal ??= inColumn(column, error);
  }

  /** Runs a check of one value. If that throws, the value is refused, and `undefined` returned. */
  #attempt<T>(column: TargetColumn | undefined, check: () => T): T | undefined {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof S3FileError)) throw error;
      this.#refuse(column, error);
      return undefined;
    }
  }

  rewrite(index: number, form: Form, at: number, length: number): number {
    const { grammar, layout, target } = this.#job;
    const column = target.columns[index];
    const original = this.wasm.text(at, length);
    const rewritten = this.#attempt(column, () => {
      const text = form === Form.Text ? original : (grammar.decode?.(form, original, column, layout) ?? original);
      return this.#localisers[index]?.(text) ?? text;
    });
    if (rewritten === undefined) return Answer.No;
    return rewritten === original ? Answer.Leave : this.wasm.put(rewritten, this.wasm.exports.allocate)[1];
  }

  isUnambiguous(index: number, at: number, length: number): boolean {
    const column = this.#job.target.columns[index];
    const check = column?.container ? requireCertainElements : requireCertain;
    return this.#attempt(column, () => check(this.wasm.text(at, length), column?.type ?? '') ?? true) ?? false;
  }

  allows(index: number, doubt: Doubt, at: number, length: number): boolean {
    const { columns, settled, options } = this.#job.target;
    const column = columns[index];
    if (!column) return false;
    const refusal = refusalOf(doubt, column, () => this.wasm.text(at, length), options, settled);
    if (refusal === 'unsettled') throw new Unsettled(this.wasm.exports.records());
    if (!refusal) return true;
    this.#refuse(column, refusal.error);
    if (refusal.stops) this.#stop = inColumn(column, refusal.error);
    return false;
  }

  parseDouble(at: number, length: number): number {
    const text = this.wasm.text(at, length);
    return /\d$/.test(text) ? Number(text) : Number.NaN;
  }

  isExactDouble(at: number, length: number): boolean {
    return isExactDouble(this.wasm.text(at, length));
  }

  example(index: number, at: number, length: number): void {
    const field = this.#observed[index];
    if (field)
      field.example = this.wasm
        .text(at, Math.min(length, EXAMPLE_BYTES))
        .replace(/\uFFFD$/, '')
        .replaceAll('\0', '');
  }

  #explain(cause: Cause, line: number, at: number, length: number, index: number): RowError {
    const { grammar, layout, target, encoding } = this.#job;
    const near = this.wasm.memory.subarray(at, at + 400);
    const column = target.columns[index]?.name ?? this.#observed[index]?.source;
    const error =
      (cause === Cause.Value && this.#refusal) ||
      explain({ cause, near, length, column, width: grammar.width?.(layout), encoding, intoTable: target.intoTable });
    this.#refusal = undefined;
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
    const { target, mode } = this.#job;
    if (mode === Mode.Observe) {
      this.firstError ??= this.#explain(cause, line, faultAt, faultLength, faultColumn);
      return;
    }
    if (this.#stop) throw new RowError(this.#stop.sqlstate, this.#stop.message, line, this.#stop);
    const error = this.#explain(cause, line, faultAt, faultLength, faultColumn);
    if (error.sqlstate === SQLSTATE.limitExceeded) throw error;
    if (!target.capture) throw error.invalidRow();
    const nulls = target.columns.filter((column) => column.send).map(() => null);
    const raw = printable(this.wasm.memory.subarray(recordStart, recordEnd));
    this.wasm.put(encodeRow(nulls, { line, cause: error.message, raw }, target.constants), this.wasm.exports.appendRow);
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
