/** How the host sets an instance up for one read. */

import { Mode, Syntax } from '../../src/formats/stream/abi';
import { Reading } from '../../src/rows/spelling/clues';
import { PADDING } from '../bytes';
import { given } from '../convert/spelling/given';
import { constants, progress } from './accept';
import { resetBuffers } from './buffers';
import { columnIn, columns } from './columns';
import { csv } from './csv/reader';
import { filter } from './filter';
import { lines } from './lines';
import { resetNames } from './names';
import { record, settings } from './record';
import { text } from './txt/reader';

/** Forgets everything, and frees all memory. */
export function reset(
  mode: Mode,
  capture: bool,
  checkAll: bool,
  refuseUnknown: bool,
  utc: bool,
  maxDepth: i32,
  firstLine: f64,
): void {
  heap.reset();
  resetBuffers();
  resetNames();
  settings.mode = mode;
  settings.capture = capture;
  settings.checkAll = checkAll;
  settings.refuseUnknown = refuseUnknown;
  settings.utc = utc;
  settings.maxDepth = maxDepth;
  settings.kindsFromText = false;
  columns.count = columns.neededCount = columns.sentCount = 0;
  columns.guarded = false;
  filter.root = 0;
  record.id = 0;
  progress.records = progress.resumeAt = 0;
  csv.emptyRows = 0;
  lines.count = firstLine;
  lines.loneCrBreaks = false;
  setConstants(0, 0, 0, false);
}

/** Room for a setting, which lasts until `reset`. */
export function keep(length: usize): usize {
  return heap.alloc(length + PADDING);
}

export function setConstants(at: usize, length: usize, fields: i32, asText: bool): void {
  constants.at = at;
  constants.length = length;
  constants.fields = fields;
  constants.asText = asText;
}

/** So many of the first records are only counted. */
export function resumeAt(records: f64): void {
  progress.resumeAt = records;
}

/** See spelling/given.ts. */
export function setGiven(
  kindsFromText: bool,
  decimal: i32,
  thousands: i32,
  nullText: usize,
  nullLength: i32,
  dateFormat: bool,
  timestampFormat: bool,
): void {
  settings.kindsFromText = kindsFromText;
  given.decimal = decimal;
  given.thousands = thousands;
  given.nullText = nullText;
  given.nullLength = nullLength;
  given.dateFormat = dateFormat;
  given.timestampFormat = timestampFormat;
}

export function setReadingRules(index: i32, accepted: Reading, assumed: Reading, signs: i32, currency: u32): void {
  const column = columnIn(columns.all, index);
  column.accepted = accepted;
  column.assumed = assumed;
  column.signs = signs;
  column.currency = currency;
}

export function seenClues(column: i32): i32 {
  return columnIn(columns.all, column).clues;
}

export function seenCurrency(column: i32): u32 {
  return columnIn(columns.all, column).currency;
}

export function useText(lineBreak: usize, length: usize, dropsCr: bool): void {
  settings.syntax = Syntax.Text;
  text.lineBreak = lineBreak;
  text.breakLength = length;
  text.dropsCr = dropsCr;
}
