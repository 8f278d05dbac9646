/** How the host sets an instance up for one read. */
import { Mode, Syntax } from '../src/formats/stream/abi';
import { resetBuffers } from './buffers';
import { PADDING } from './bytes';
import { columns } from './columns';
import { csv } from './csv/reader';
import { filter } from './filter';
import { lines } from './lines';
import { resetNames } from './names';
import { record, settings } from './record';
import { constants, progress } from './rows';
import { text } from './text';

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
  filter.root = 0;
  record.id = 0;
  progress.records = 0;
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

export function useText(lineBreak: usize, length: usize, dropsCr: bool): void {
  settings.syntax = Syntax.Text;
  text.lineBreak = lineBreak;
  text.breakLength = length;
  text.dropsCr = dropsCr;
}
