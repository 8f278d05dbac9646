/**
 * The host's side of converting text to a column's type (wasm/convert/). It decides the rare cases that
 * need a regular expression or a message, and remembers why it refused a value.
 */
import { quoted, S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import { State, ValueType } from '../../rows/abi.js';
import { requireCertain, requireCertainElements } from '../../rows/dates.js';
import { isExactDouble } from '../../rows/doubles.js';
import { type Localiser, localiserFor } from '../../rows/locale.js';
import type { Doubt } from '../../rows/spelling/clues.js';
import type { Value } from '../../rows/values.js';
import type { TargetColumn } from '../format.js';
import { Answer, ColumnFlag, Form } from './abi.js';
import { columnSettings } from './bind.js';
import type { ColumnSettings } from './exports.js';
import type { ColumnRules } from './grammar.js';
import { bindConventions, type ConversionRules, refusalOf, type ValueRules } from './spelling.js';
import { type ConversionHost, Wasm } from './wasm.js';

/** What was found wrong with the values of one record. */
export interface Refusals {
  /** Why the first of them was refused. */
  first?: S3FileError;
  /** Why the query must stop at this record, even if invalid rows are kept. */
  stop?: S3FileError;
  /** One of them cannot be read until its column's spelling is settled. */
  unsettled?: boolean;
}

/** Turns a cell that is not yet plain text into text. It may throw to refuse the value. */
type Decoder = (form: Form, text: string, column: TargetColumn) => string;

function inColumn(column: TargetColumn, error: S3FileError): S3FileError {
  return new S3FileError(error.sqlstate, `column ${quoted(column.name)}: ${error.message}`, error);
}

export class Converter implements ConversionHost {
  readonly #columns: { column: TargetColumn; localiser: Localiser | undefined }[] = [];
  #refusals: Refusals = {};

  /** The instance must just have reset its heap. */
  constructor(
    readonly wasm: Wasm,
    readonly typing: ValueRules,
    readonly rules: ConversionRules,
    readonly decode?: Decoder,
  ) {
    wasm.converter = this;
    bindConventions(wasm, typing, rules);
  }

  /** Takes the next column, and returns its settings. `readAs` is the type whose date format applies to it. */
  addColumn(column: TargetColumn, readAs = column.type, own: ColumnRules = {}): ColumnSettings {
    const localiser = own.rewrite ?? (column.container ? undefined : localiserFor(readAs, this.rules.options));
    this.#columns.push({ column, localiser });
    const settings = columnSettings(column, this.typing, this.rules);
    if (localiser) settings.flags |= ColumnFlag.RewriteFirst;
    if (own.emptyIsNull) settings.flags |= ColumnFlag.EmptyIsNull;
    return settings;
  }

  /** What has been refused since the last call. */
  takeRefusals(): Refusals {
    const refusals = this.#refusals;
    this.#refusals = {};
    return refusals;
  }

  #at(index: number): { column: TargetColumn; localiser: Localiser | undefined } {
    const entry = this.#columns[index];
    if (!entry) throw new Error(`there is no column ${index} to convert`);
    return entry;
  }

  /** Runs a check of one value. If that throws, the value is refused, and `undefined` returned. */
  #attempt<T>(column: TargetColumn, check: () => T): T | undefined {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof S3FileError)) throw error;
      this.#refusals.first ??= inColumn(column, error);
      return undefined;
    }
  }

  rewrite(index: number, form: Form, at: number, length: number): number {
    const { column, localiser } = this.#at(index);
    const original = this.wasm.text(at, length);
    const rewritten = this.#attempt(column, () => {
      const text = form === Form.Text ? original : (this.decode?.(form, original, column) ?? original);
      return localiser?.(text) ?? text;
    });
    if (rewritten === undefined) return Answer.No;
    return rewritten === original ? Answer.Leave : this.wasm.put(rewritten, this.wasm.exports.allocate)[1];
  }

  isUnambiguous(index: number, at: number, length: number): boolean {
    const { column } = this.#at(index);
    const check = column.container ? requireCertainElements : requireCertain;
    return this.#attempt(column, () => check(this.wasm.text(at, length), column.type) ?? true) ?? false;
  }

  allows(index: number, doubt: Doubt, at: number, length: number): boolean {
    const { column } = this.#at(index);
    const refusal = refusalOf(doubt, column, () => this.wasm.text(at, length), this.rules.options, this.rules.settled);
    if (refusal === 'unsettled') this.#refusals.unsettled = true;
    else if (refusal) {
      this.#refusals.first ??= inColumn(column, refusal.error);
      if (refusal.stops) this.#refusals.stop = inColumn(column, refusal.error);
    }
    return refusal === undefined;
  }

  parseDouble(at: number, length: number): number {
    const text = this.wasm.text(at, length);
    return /\d$/.test(text) ? Number(text) : Number.NaN;
  }

  isExactDouble(at: number, length: number): boolean {
    return isExactDouble(this.wasm.text(at, length));
  }
}

function convertedValue(wasm: Wasm, state: State, type: ValueType): Value {
  if (state === State.Null) return null;
  const slot = wasm.exports.convertedSlot();
  const textInSlot = (): string => wasm.text(Number(BigInt.asUintN(32, slot)), Number(slot >> 32n));
  if (state === State.AsText) return { asText: textInSlot() };
  if (type === ValueType.Text) return textInSlot();
  if (type === ValueType.Numeric) return { digits: slot, scale: wasm.exports.convertedScale() };
  const isFloat = type === ValueType.Float4 || type === ValueType.Float8;
  return isFloat ? (new Float64Array(BigInt64Array.of(slot).buffer)[0] ?? Number.NaN) : slot;
}

/**
 * Converts texts that come from no reader, such as the values in a file's key, one for each column. They are spelled
 * plainly or as the options say. A column that is not sent gives NULL. It throws if a value is refused.
 */
export function convertValues(
  columns: TargetColumn[],
  texts: (string | null)[],
  options: Options,
  utc: boolean,
): Value[] {
  const wasm = Wasm.acquire();
  try {
    wasm.exports.resetHeap();
    const converter = new Converter(wasm, { fits: {} }, { options, utc, settled: true });
    return columns.map((column, index) => {
      const settings = converter.addColumn(column);
      const text = texts[index] ?? null;
      if (text === null || !column.send) return null;
      const state = wasm.call(wasm.exports.convertText, { ...settings, index, text });
      if (state < 0) throw converter.takeRefusals().first;
      return convertedValue(wasm, state, settings.type);
    });
  } finally {
    wasm.release();
  }
}
