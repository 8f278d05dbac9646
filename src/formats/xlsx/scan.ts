/** Reads the chosen sheets of a workbook one after another, into one set of batches. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import type { Outlet } from '../../rows/operators.js';
import { RowError } from '../../rows/target.js';
import type { ObjectBytes } from '../bytes.js';
import { positionsOf } from '../csv/index.js';
import { SPELLING_ARGUMENTS } from '../declaration.js';
import type { Outcome, Sink, Target } from '../format.js';
import { listOf, MISSED_BY_SAMPLE, NOT_IN_TABLE } from '../match.js';
import { Mode } from '../stream/abi.js';
import { Unsettled } from '../stream/reader.js';
import { CellKind, SHEET_COLUMNS, Unbound, VALUE_KINDS } from './abi.js';
import { Body, type Run } from './body.js';
import { isPattern, namesOf } from './choose-sheets.js';
import { requireNothingMissed } from './empty-sheet.js';
import { type Opened, withSheets } from './open.js';
import { Pass, type SheetCells } from './pass.js';
import { cellName, columnLetters } from './range.js';
import { findTable, type Table } from './table.js';
import type { Cell } from './tape.js';
import { kindsFitting } from './types.js';

const COMPUTE = 'Open the workbook in a spreadsheet program and save it, which stores the values.';

const numberOf = (name: string): number => Number(/^column_(\d{1,5})$/.exec(name)?.[1] ?? 0);

const kindsTakenBy = ({ inferred, send, type }: Target['columns'][number]): number =>
  inferred && send ? kindsFitting(type) : VALUE_KINDS;

/** Each column's position in the table, or -1. `own` is the column that takes the sheet's name. */
function matchColumns(table: Table, own: number, target: Target, path: string): number[] {
  const { options } = target;
  const ownPosition = target.columns[own]?.position ?? Number.POSITIVE_INFINITY;
  const columns = target.columns
    .filter((_, index) => index !== own)
    .map((column) => {
      const { position = 0, name } = column;
      return position > ownPosition && !numberOf(name) ? { ...column, position: position - 1 } : column;
    });
  // A column with no name may have its first value anywhere below the head.
  const reach = columns.map(({ name, position }, index) => (table.header ? numberOf(name) : (position ?? index) + 1));
  const width = Math.min(Math.max(table.names.length, table.width, ...reach), SHEET_COLUMNS - table.left);
  const names = Array.from({ length: table.firstRow ? width : 0 }, (_, position) => table.names[position] ?? '');
  const required = table.header ? table.names.length : table.width;
  // Sheets are united as the files of a folder are.
  const allowMissing = target.allowMissing || (isPattern(options.sheet) && !options.listed);
  const matched = positionsOf({ names, required, header: table.header }, { ...target, columns, allowMissing }, path);
  return own < 0 ? matched : matched.toSpliced(own, 0, -1);
}

class SheetScan {
  readonly #pass: Pass;
  /** For each column of the sheet, the target's column that it fills. */
  readonly #filled = new Map<number, number>();

  constructor(
    readonly opened: Opened,
    readonly cells: SheetCells,
    readonly target: Target,
    readonly outlet: Outlet,
  ) {
    this.#pass = new Pass(cells);
  }

  #bind(table: Table): void {
    const { target, cells } = this;
    const { wasm, exports } = cells.parts;
    const { columns, options } = target;
    const own = columns.findLastIndex(({ name }) => name !== '' && name === options.sheet_column);
    const positions = matchColumns(table, own, target, cells.path);
    const bound = new Int16Array(wasm.memory.buffer, exports.columnTable(), SHEET_COLUMNS);
    bound.fill(target.refuseUnknown ? Unbound.Refused : Unbound.Ignored);
    for (const [index, column] of columns.entries()) {
      exports.acceptKinds(index, kindsTakenBy(column));
      const position = positions[index] ?? -1;
      if (position < 0 || index === own) continue;
      bound[table.left + position] = index;
      this.#filled.set(table.left + position, index);
    }
    wasm.call(exports.beginEmitting, {
      firstColumn: table.left,
      lastColumn: table.left + Math.max(table.width - 1, 0),
      nameColumn: own,
      name: cells.name,
      hasSpelling: SPELLING_ARGUMENTS.some((option) => options.given.includes(option)),
    });
  }

  /** Why the cell makes its row invalid. */
  #explain({ column, kind, text }: Cell, row: number, table: Table): RowError {
    const { columns, intoTable } = this.target;
    const fault = (sqlstate: string, what: string, hint?: string): RowError =>
      new RowError(sqlstate, `cell ${cellName(row, column)} of sheet ${quoted(this.cells.name)} ${what}`, row - 1, {
        hint,
      });
    const filled = columns[this.#filled.get(column) ?? -1];
    if (!filled && column < table.left) {
      const hint = `Pass range => '${columnLetters(column)}${table.firstRow}' to include it, or '${cellName(table.firstRow ?? 1, table.left)}' to leave it out.`;
      return fault(SQLSTATE.badFileFormat, 'lies left of the table', hint);
    }
    if (!filled && intoTable) return fault(SQLSTATE.undefinedColumn, 'has no column in the table', NOT_IN_TABLE);
    if (!filled) return fault(SQLSTATE.badFileFormat, 'has no column, because the sample missed it', MISSED_BY_SAMPLE);
    if (kind & CellKind.Uncomputed && !(kind & VALUE_KINDS & ~kindsTakenBy(filled))) {
      const placeholder = kind === CellKind.Uncomputed ? '' : ', only the 0 that a library wrote in its place';
      return fault(SQLSTATE.invalidText, `has a formula with no stored value${placeholder}`, COMPUTE);
    }
    if (kind === CellKind.Error) {
      const what = text.startsWith('#')
        ? `has the error ${text}`
        : `has ${quoted(text)}, which is not of the cell's type`;
      return fault(SQLSTATE.invalidText, what, 'To read such cells as NULL, pass that text as null_string.');
    }
    const value = `${kind === CellKind.Text ? 'the text ' : ''}${quoted(text)}`;
    const what = `has ${value}, which does not fit the type inferred for column ${quoted(filled.name)}`;
    return fault(SQLSTATE.invalidText, what, MISSED_BY_SAMPLE);
  }

  /** The batches point into the tape, so the last is ended too. */
  async #emit(runs: Run[], table: Table): Promise<void> {
    const { reader } = this.opened;
    const { wasm, exports } = this.cells.parts;
    const { tape } = this.#pass;
    const isFirst = wasm.exports.records() === 0;
    for (let [row, end] of runs) {
      while (row < end) {
        row = exports.emitRows(row, end);
        const refused = exports.refusedCell();
        if (refused === 0) {
          if (row < end) await reader.endBatch(this.outlet, false);
          continue;
        }
        const error = this.#explain(tape.cellAt(refused), tape.numberOf(row), table);
        if (!this.target.capture) throw error.invalidRow();
        exports.addInvalidRow(row, ...wasm.put(error.message, wasm.exports.allocate));
        row = tape.pastRow(row);
      }
    }
    // The first rows go out at once.
    await reader.endBatch(this.outlet, isFirst);
  }

  async run(notice: (message: string) => void): Promise<void> {
    const { cells } = this;
    const { options } = this.opened;
    try {
      const table = await findTable(this.#pass, cells, options);
      if (table.firstBodyRow === 0 && this.#pass.ended)
        await requireNothingMissed(this.opened.workbook, cells, table, this.target, notice);
      this.#bind(table);
      for (const message of table.notices) notice(message);
      const body = new Body(cells, this.#pass, table, options, true);
      for await (const runs of body.runs()) await this.#emit(runs, table);
      await body.requireCertain();
      if (body.notice) notice(body.notice);
    } finally {
      await this.#pass.close();
    }
  }
}

async function readSheets(opened: Opened, target: Target, sink: Sink, outlet: Outlet): Promise<void> {
  try {
    for (const cells of opened.sheets)
      await new SheetScan(opened, cells, target, outlet).run((message) => sink.notice(message));
  } catch (error) {
    // The rows above a bad one are sent, so that a LIMIT does not depend on where a batch ends.
    if (error instanceof S3FileError || error instanceof Unsettled) await opened.reader.endBatch(outlet, true);
    throw error;
  }
}

export function scanWorkbook(object: ObjectBytes, target: Target, sink: Sink): Promise<Outcome> {
  return withSheets(object, target, Mode.Emit, async (opened) => {
    const { reader, passedOver } = opened;
    const outlet: Outlet = { rows: (rows) => sink.rows(rows), hold: object.hold };
    if (passedOver.length > 0) sink.notice(`${object.path}: skipped the hidden sheets ${listOf(namesOf(passedOver))}`);
    let outcome: Outcome;
    try {
      await readSheets(opened, target, sink, outlet);
      outcome = { records: reader.wasm.exports.records(), lines: 0 };
    } catch (error) {
      if (!(error instanceof Unsettled)) throw error;
      outcome = { records: error.records, lines: 0, unsettled: true };
    }
    await reader.operators?.finish(outlet);
    return outcome;
  });
}
