/**
 * Gives the rows of a sheet's table, without repeats of its header and without its footer. The last rows are held back
 * until the sheet ends, and are then judged by the rules for CSV.
 */

import { S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS, MB } from '../../limits.js';
import type { Options } from '../../options.js';
import { RowError } from '../../rows/target.js';
import { filledCells, isText } from '../csv/cells.js';
import { hasValues } from '../csv/dialect.js';
import { footerOf, LINES_JUDGED } from '../csv/footer.js';
import { subtotalDoubt } from '../csv/inner-totals.js';
import { COLUMNS_JUDGED } from '../csv/layout.js';
import type { HeadRecord } from '../csv/records.js';
import { SubtotalSearch } from '../csv/subtotal-search.js';
import { type FirstRows, mayEndGroup, suspectOf } from '../csv/suspects.js';
import { type Footer, type FooterDoubt, NO_FOOTER, type RowVisitor } from '../stream/ending.js';
import { Pass, type SheetCells } from './pass.js';
import { pastLimit, sizeText } from './refusals.js';
import { recordOf, type Table } from './table.js';

/** Fewer of the last rows are judged if they take more than this. */
const TAIL_BYTES = MB;
/** A footer may put so many labels under a column of values. */
const STRAY_TEXTS = 5;
const SUM_AMONG_ROWS = 'cannot tell whether this line is a row or a subtotal: its formula sums up other rows';

/** Rows that follow one another on the tape, by their offsets. */
export type Run = [from: number, to: number];

export class Body {
  /** What the caller should be told about the footer. */
  notice?: string;
  /** The number of the table's last row, once the sheet has ended. */
  #lastRow = 0;
  /** The range names the very row at which the cells end, so all of them are read. */
  #endsAsNamed = false;
  #doubt?: FooterDoubt;
  /** The first row that has a total's formula. */
  #firstSum?: HeadRecord;
  /** Some row may be a subtotal, which takes another pass to tell. */
  #hasSuspect = false;
  readonly #firstRows?: FirstRows;

  /** A sample does not `verify` totals, since it needs only types. */
  constructor(
    readonly cells: SheetCells,
    readonly pass: Pass,
    readonly table: Table,
    readonly options: Options,
    readonly verifies: boolean,
  ) {
    const { wasm, exports } = cells.parts;
    const seeksTotals = verifies && options.skip_footer === undefined;
    this.#firstRows = seeksTotals && table.width > 1 ? table.firstRows : undefined;
    wasm.call(exports.beginWatching, {
      labels: this.#firstRows !== undefined,
      sums: seeksTotals && options.header,
      labelColumn: this.#firstRows?.alwaysLabelled ? table.left : -1,
    });
    for (const row of pass.rows) if (table.repeatedRows.includes(pass.tape.numberOf(row))) exports.watchForRepeat(row);
  }

  #record(row: number): HeadRecord {
    const { tape } = this.pass;
    const { firstBodyRow } = this.table;
    const record = recordOf(row, this.table, tape, this.options);
    record.sumsAll = record.isSum && tape.sumsFrom(row) <= firstBodyRow && record.nextLine > firstBodyRow;
    return record;
  }

  #isRow = (record: HeadRecord): boolean =>
    (record.isSum || hasValues(record)) && !this.table.repeated.includes(record.text);

  /** How many of the waiting rows are at or above this row of the sheet. */
  #countUpTo(number: number): number {
    const { rows, tape } = this.pass;
    return rows.findLastIndex((row) => tape.numberOf(row) <= number) + 1;
  }

  get #lastNumber(): number {
    const last = this.pass.rows.at(-1);
    return last === undefined ? 0 : this.pass.tape.numberOf(last);
  }

  /** How many of the waiting rows cannot be part of the footer. */
  #countSafe(): number {
    const { pass, options } = this;
    if (options.skip_footer === undefined) {
      let count = Math.max(pass.rows.length - LINES_JUDGED, 0);
      while (count < pass.rows.length - 2 && pass.bytesFrom(count) > TAIL_BYTES) count++;
      return count;
    }
    const count = this.#countUpTo(this.#lastNumber - options.skip_footer);
    if (pass.bytesFrom(count) <= LIMITS.recordBytes) return count;
    throw pastLimit(this.cells.path, 'what skip_footer covers is', sizeText(LIMITS.recordBytes));
  }

  /** The first `count` of the waiting rows, less the repeats of the header. */
  #runsOf(count: number): Run[] {
    const { pass } = this;
    const { nextNotable } = this.cells.parts.exports;
    const end = pass.offsetOf(count);
    const runs: Run[] = [];
    let from = pass.offsetOf(0);
    for (let row = nextNotable(from, end); row < end; ) {
      const [record, next] = [this.#record(row), pass.tape.pastRow(row)];
      if (this.table.repeated.includes(record.text)) {
        runs.push([from, row]);
        from = next;
      } else if (record.isSum) this.#firstSum ??= record;
      else if (this.#firstRows && !this.#hasSuspect && mayEndGroup(record.fields, this.#firstRows)) {
        const below = next < pass.tape.length ? this.#record(next) : undefined;
        this.#hasSuspect = suspectOf(record, below, this.#firstRows) !== undefined;
      }
      row = nextNotable(next, end);
    }
    return [...runs, [from, end]];
  }

  /** Reads the sheet again, and shows `visit` each of the table's rows down to this one. */
  async #revisit(lastRow: number, visit: (record: HeadRecord) => void): Promise<void> {
    const pass = new Pass(this.cells);
    try {
      for (; !pass.ended; pass.drop(pass.rows.length)) {
        await pass.parseMore();
        for (const record of pass.rows.map((row) => this.#record(row)))
          if (record.line >= this.table.line && record.line < lastRow && this.#isRow(record)) visit(record);
      }
    } finally {
      await pass.close();
    }
  }

  #findFooter(): Promise<Footer> | Footer {
    const { table, options } = this;
    if (options.skip_footer !== undefined) return { lines: options.skip_footer };
    const rows = this.pass.rows.map((row) => this.#record(row)).filter(this.#isRow);
    // With one column, any cell but a total's formula can be a row.
    if (table.width < 2 && !rows.at(-1)?.isSum) return NO_FOOTER;
    const lines = this.#lastNumber;
    const visitRows: RowVisitor = (footer, positions, visit) =>
      this.#revisit(lines - footer, ({ fields }) => visit(positions.map((position) => fields[position] ?? '')));
    // If a column of dates or numbers has gone on with text, the first rows say nothing of what a row is down here.
    const wide = rows.filter((row) => filledCells(row).length > 1);
    const hasTurned = table.valueColumns.some(
      (holdsValues, at) => holdsValues && wide.filter(({ fields }) => isText(fields[at] ?? '')).length > STRAY_TEXTS,
    );
    const valueColumns = table.valueColumns.map((holdsValues) => holdsValues && !hasTurned);
    // No row of a sheet has too few or too many fields.
    const layout = { ...table, valueColumns, required: valueColumns.length, names: new Array(COLUMNS_JUDGED) };
    const tail = { path: this.cells.path, visitRows: this.verifies ? visitRows : undefined };
    return footerOf({ tail, rows, lines, linesInFile: lines, layout, options });
  }

  /** Each step gives runs that last until the next. */
  async *runs(): AsyncGenerator<Run[]> {
    const { pass, table } = this;
    for (; ; await pass.parseMore()) {
      if (pass.rows.length > 0 && pass.tape.numberOf(pass.offsetOf(0)) <= table.line)
        pass.drop(this.#countUpTo(table.line));
      const count = this.#countSafe();
      yield this.#runsOf(count);
      pass.drop(count);
      if (pass.ended) break;
    }
    if (this.verifies) await this.cells.refuseHiddenValues(table.line + 1);
    this.#lastRow = this.#lastNumber;
    this.#endsAsNamed = this.#lastRow === this.cells.range.bottom && this.options.skip_footer === undefined;
    const { lines, notice, doubt } = await this.#findFooter();
    this.#doubt = doubt && { line: this.#lastRow - lines, ...doubt };
    if (!this.#endsAsNamed) [this.#lastRow, this.notice] = [this.#lastRow - lines, notice];
    else if (lines > 0) this.notice = this.#namedAnyway(this.#lastRow - lines + 1);
    yield this.#runsOf(this.#countUpTo(this.#lastRow));
  }

  #namedAnyway(row: number): string {
    return `${this.cells.path}: row ${row} may be a total or a note, but it is read, since range includes it`;
  }

  async #searchForSubtotal(first: FirstRows): Promise<FooterDoubt | undefined> {
    const search = new SubtotalSearch(first);
    let count = 0;
    let above: HeadRecord | undefined;
    const add = (next?: HeadRecord): void => {
      const suspect = above && mayEndGroup(above.fields, first) && suspectOf(above, next, first);
      if (suspect) search.suspects.set(count, suspect);
      if (above) search.add(above.fields);
      count += Number(above !== undefined);
      above = next;
    };
    try {
      await this.#revisit(this.#lastRow, add);
      add();
      search.end();
      return undefined;
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      return { message: error.message, detail: error.detail ?? '', hint: error.hint ?? '', line: error.line };
    }
  }

  /** After the last run: throws if a row that was given may be a total, or if one that was not may be a row. */
  async requireCertain(): Promise<void> {
    const sum = this.#firstSum;
    const first = this.#hasSuspect ? this.#firstRows : undefined;
    // Following the hint for a later line would leave this one among the rows.
    const isSumFirst = sum && sum.line < (this.#doubt?.line ?? Number.POSITIVE_INFINITY);
    const doubt = isSumFirst
      ? { ...subtotalDoubt(sum), message: SUM_AMONG_ROWS, line: sum.line }
      : (this.#doubt ?? (first && (await this.#searchForSubtotal(first))));
    if (!doubt) return;
    const row = (doubt.line ?? 0) + 1;
    if (this.#endsAsNamed) this.notice ??= this.#namedAnyway(row);
    else throw new S3FileError(SQLSTATE.badFileFormat, `${this.cells.path}, row ${row}: ${doubt.message}`, doubt);
  }
}
