/** How the host sets an instance up for one read. */
import { Mode, Syntax } from '../src/formats/stream/abi';
import { resetBuffers } from './buffers';
import { PADDING } from './bytes';
import { columns } from './columns';
import { dialect, isDump } from './csv/dialect';
import { planDirectRows } from './csv/direct';
import { allocateFields } from './csv/fields';
import { csv } from './csv/reader';
import { filter } from './filter';
import { extra } from './json/object';
import { json, startJson } from './json/reader';
import { lines } from './lines';
import { resetNames } from './names';
import { record, settings } from './record';
import { constants, progress } from './rows';
import { text } from './text';
import { xml } from './xml/row';

export namespace current {
  export let syntax = Syntax.Text;
}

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

export function useCsv(
  delimiter: usize,
  delimiterLength: usize,
  spaceAfter: bool,
  quote: u32,
  escaper: u32,
  width: i32,
): void {
  current.syntax = Syntax.Csv;
  settings.kindsFromText = true;
  dialect.delimiter = delimiter;
  dialect.delimiterLength = delimiterLength;
  dialect.spaceAfterDelimiter = spaceAfter;
  dialect.quote = quote;
  dialect.escaper = escaper;
  dialect.width = width;
  lines.loneCrBreaks = !isDump();
  allocateFields();
}

export function setCsvRules(
  nullText: usize,
  nullLength: usize,
  comment: usize,
  commentLength: usize,
  skipEmpty: bool,
  pad: bool,
  trim: bool,
): void {
  dialect.nullText = nullText;
  dialect.nullLength = nullLength;
  dialect.comment = comment;
  dialect.commentLength = commentLength;
  dialect.skipEmptyRows = skipEmpty;
  dialect.padShortRows = pad;
  dialect.trimSpaces = trim;
  planDirectRows();
}

export function useJson(wrapped: bool, path: usize, pathKeys: i32, extraColumn: i32, atRecord: bool): void {
  current.syntax = Syntax.Json;
  json.wrapped = wrapped;
  json.path = path;
  json.pathKeys = pathKeys;
  extra.column = extraColumn;
  startJson(atRecord);
}

export function useXml(
  row: usize,
  rowLength: usize,
  includeText: bool,
  textColumn: i32,
  emptyAsNull: bool,
  nestedAsJson: bool,
): void {
  current.syntax = Syntax.Xml;
  xml.row = row;
  xml.rowLength = rowLength;
  xml.includeText = includeText;
  xml.textColumn = textColumn;
  xml.emptyAsNull = emptyAsNull;
  xml.nestedAsJson = nestedAsJson;
}

export function useText(lineBreak: usize, length: usize, dropsCr: bool): void {
  current.syntax = Syntax.Text;
  text.lineBreak = lineBreak;
  text.breakLength = length;
  text.dropsCr = dropsCr;
}
