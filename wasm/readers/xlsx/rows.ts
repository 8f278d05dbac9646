/** Makes the rows on the tape the rows of a batch. */
import { Form, MAX_COLUMNS } from '../../../src/formats/stream/abi';
import { CellKind, RowField, SHEET_COLUMNS, Unbound, VALUE_KINDS } from '../../../src/formats/xlsx/abi';
import { ValueType } from '../../../src/rows/abi';
import { byteAt, COMMA, CR, findAny, LF, QUOTE } from '../../bytes';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { isGuarded } from '../../convert/plain';
import { allocateScratch } from '../../convert/scratch';
import { markInvalid, setSource } from '../../rows/batch';
import { addRow, beginBatch, storeCells } from '../batch';
import { Column, columnIn, columns } from '../columns';
import { invalidRecord } from '../host';
import { beginRecord, fill, progress, record, settings } from '../record';
import { computing } from './cells';
import { columnOf, kindOf, lengthOf, numberOf, pastCell, pastRow, tape, textOf } from './tape';

const NUMBERS = CellKind.Integer | CellKind.Decimal;

/** For each column of the sheet, in 16 bits: the column that it fills. */
let table: usize = 0;
/** For each column of the target, the kinds that it takes, in one byte. */
let accepted: usize = 0;
let firstColumn: usize = 0;
let lastColumn: usize = 0;
/** The column that takes the sheet's name, or -1. */
let nameColumn = -1;
let nameAt: usize = 0;
let nameLength: usize = 0;
/** The caller has said how dates or numbers are spelled, which concerns only the cells that hold text. */
let hasSpelling = false;
/** The offset of the cell at which `emitRows` stopped, or 0. */
let refused: usize = 0;

export function resetRows(): void {
  table = heap.alloc(2 * SHEET_COLUMNS);
  accepted = heap.alloc(MAX_COLUMNS);
}

/** The host fills it before `emitRows`. */
export function columnTable(): usize {
  return table;
}

export function acceptKinds(column: i32, kinds: i32): void {
  store<u8>(accepted + usize(column), kinds);
}

export function beginEmitting(): void {
  firstColumn = intArgument('firstColumn');
  lastColumn = intArgument('lastColumn');
  nameColumn = intArgument('nameColumn');
  nameAt = textArgument('name');
  nameLength = lengthOfArgument('name');
  hasSpelling = boolArgument('hasSpelling');
}

function fillFrom(cell: usize, column: Column): void {
  const kind = kindOf(cell);
  const text = textOf(cell);
  const length = lengthOf(cell);
  const takesAllDigits = column.type === ValueType.Float8 && (kind & NUMBERS) !== 0 && text + length < pastCell(cell);
  if (takesAllDigits) fill(column, Form.Text, text + length, pastCell(cell) - text - length);
  else inline.always(fill(column, Form.Text, text, length));
  // How texts are spelled must not touch a typed cell, and these two forms are converted just as they are written.
  // Only a number may still be a date, as 20240131 may. Text is the quickest form, so it stays where it does no harm.
  if (kind !== CellKind.Text && (hasSpelling || inline.always(isGuarded(column))))
    column.form = kind & NUMBERS ? Form.JsonNumber : Form.JsonBool;
}

/** Returns the first cell that makes the row invalid, or 0. */
function fillColumns(row: usize): usize {
  for (let cell = row + RowField.Cells, end = pastRow(row); cell < end; cell = pastCell(cell)) {
    const index = i32(load<i16>(table + 2 * columnOf(cell)));
    const kind = kindOf(cell);
    if (index === Unbound.Ignored || kind === CellKind.Null) continue;
    if (index === Unbound.Refused || (kind & VALUE_KINDS & byteAt(accepted + usize(index))) === 0) return cell;
    if ((kind & CellKind.Uncomputed) !== 0 && !computing.wasDone) return cell;
    inline.always(fillFrom(cell, columnIn(columns.all, index)));
  }
  if (nameColumn >= 0) fill(columnIn(columns.all, nameColumn), Form.Text, nameAt, nameLength);
  return 0;
}

function putField(to: usize, from: usize, end: usize): usize {
  const isQuoted = findAny(from, end, COMMA, QUOTE, LF) < end || findAny(from, end, CR, CR, CR) < end;
  if (isQuoted) store<u8>(to++, QUOTE);
  for (; from < end; from++) {
    if (byteAt(from) === QUOTE) store<u8>(to++, QUOTE);
    store<u8>(to++, byteAt(from));
  }
  if (isQuoted) store<u8>(to++, QUOTE);
  return to;
}

let sourceStart: usize = 0;
let sourceEnd: usize = 0;
/** Shared strings can make a short row very long, so its source text leaves out the cells that go past this. */
const SOURCE_BYTES: usize = 1024 * 1024;

/** Writes the row as a line of CSV, for invalid_row_column. */
function writeSource(row: usize): void {
  let room: usize = 0;
  let commas = lastColumn;
  let end = row + RowField.Cells;
  for (; end < pastRow(row) && room < SOURCE_BYTES; end = pastCell(end)) {
    room += 2 * lengthOf(end) + 2;
    commas = max(commas, columnOf(end));
  }
  let to = allocateScratch(room + commas);
  sourceStart = to;
  let column = min(firstColumn, columnOf(row + RowField.Cells));
  for (let cell = row + RowField.Cells; cell < end; cell = pastCell(cell)) {
    for (; column < columnOf(cell); column++) store<u8>(to++, COMMA);
    to = putField(to, textOf(cell), textOf(cell) + lengthOf(cell));
  }
  for (; column < lastColumn; column++) store<u8>(to++, COMMA);
  sourceEnd = to;
}

/**
 * Adds the rows between two offsets to the batch, and returns the offset of the first that it has not added. It stops
 * when the batch is full, and at a row that has a refused cell.
 */
export function emitRows(from: usize, to: usize): usize {
  if (progress.batchRows === 0) beginBatch();
  refused = 0;
  let row = tape.start + from;
  for (; row < tape.start + to && !progress.paused; row = pastRow(row)) {
    if (progress.records < progress.resumeAt) {
      progress.records++;
      continue;
    }
    inline.always(beginRecord());
    if (settings.capture) writeSource(row);
    const cell = inline.always(fillColumns(row));
    if (cell !== 0) {
      refused = cell - tape.start;
      break;
    }
    const line = f64(numberOf(row) - 1);
    if (!inline.always(storeCells(sourceStart, sourceEnd)))
      invalidRecord(record.cause, line, sourceStart, sourceEnd, record.at, record.length, record.column);
    inline.always(addRow(line));
    progress.records++;
  }
  return row - tape.start;
}

export function refusedCell(): usize {
  return refused;
}

/** Adds the row at which `emitRows` stopped as an invalid one. Its cause is a text in the scratch memory. */
export function addInvalidRow(offset: usize, causeAt: usize, causeLength: usize): void {
  markInvalid(progress.batchRows, causeAt, causeLength);
  setSource(progress.batchRows, sourceStart, sourceEnd - sourceStart);
  addRow(f64(numberOf(tape.start + offset) - 1));
  progress.records++;
}
