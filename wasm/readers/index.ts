/**
 * The byte-level readers of CSV, JSON, XML and text, in AssemblyScript with SIMD. They turn
 * UTF-8 straight into rows for PostgreSQL. src/formats/stream/reader.ts is their only caller.
 *
 * Input may be cut anywhere: a record that is not all there is parsed again when more has come.
 */
import { Form, Mode, Status, Syntax } from '../../src/formats/stream/abi';
import { accept, progress } from './accept';
import { growOutput, input, output } from './buffers';
import { columnIn, columns } from './columns';
import { csv, csvCandidate, parseCsv } from './csv/reader';
import { json, jsonCandidate, parseJson, startJson } from './json/reader';
import { lineAt, lines } from './lines';
import { beginRecord, fill, settings } from './record';
import { parseText, textCandidate } from './txt/reader';
import { parseXml, xmlCandidate } from './xml/reader';

export { allocate } from '../convert/cell';
export { extendInput } from './buffers';
export { addColumn } from './columns';
export * from './csv/setup';
export { addCondition } from './filter';
export * from './json/setup';
export * from './setup';
export * from './xml/setup';

function run(): Status {
  lines.counted = input.at;
  progress.valid = 0;
  if (settings.syntax === Syntax.Csv) return parseCsv();
  if (settings.syntax === Syntax.Json) return parseJson();
  return settings.syntax === Syntax.Xml ? parseXml() : parseText();
}

/** Reads records. `pastLimit` is how much of the input lies past the range's end, or -1 if that is yet to come. */
export function parse(pastLimit: f64, atEof: bool, overflowed: bool): Status {
  input.limit = pastLimit < 0 ? usize.MAX_VALUE : pastLimit > f64(pending()) ? 0 : input.end - usize(pastLimit);
  input.atEof = atEof;
  input.overflowed = overflowed;
  const status = run();
  lineAt(input.at);
  return status;
}

function candidateAfter(p: usize): usize {
  if (settings.syntax === Syntax.Csv) return csvCandidate(p);
  if (settings.syntax === Syntax.Json) return jsonCandidate(p);
  return settings.syntax === Syntax.Xml ? xmlCandidate(p) : textCandidate(p);
}

function seemsRecord(p: usize): bool {
  if (settings.syntax === Syntax.Xml || settings.syntax === Syntax.Text) return true;
  // An inner array of objects looks like the array of records until it ends.
  progress.proofsWanted = settings.syntax === Syntax.Json && json.recordLevel > 0 ? 4096 : 4;
  progress.doubted = false;
  input.at = p;
  const full = output.full;
  run();
  output.full = full;
  startJson(true);
  return !progress.doubted;
}

const MAX_CANDIDATES = 256;

/**
 * How far into the input the first record after its first byte seems to start, or -1. With
 * `anyway`, the first candidate will do if none looks right. The input is then discarded.
 */
export function guess(atEof: bool, anyway: bool): i32 {
  const start = input.at;
  const mode = settings.mode;
  const line = lines.count;
  settings.mode = Mode.Probe;
  input.limit = usize.MAX_VALUE;
  input.atEof = atEof;
  input.overflowed = false;

  const first = candidateAfter(start);
  let p = first;
  for (let tried = 1; p !== 0 && !seemsRecord(p); tried++) p = tried < MAX_CANDIDATES ? candidateAfter(p) : 0;
  if (p === 0 && anyway) p = first;

  settings.mode = mode;
  lines.count = line;
  csv.emptyRows = 0;
  input.at = input.end;
  return p === 0 ? -1 : i32(p - start);
}

export function pending(): usize {
  return input.end - input.at;
}

export function line(): f64 {
  return lines.count;
}

export function records(): f64 {
  return progress.records;
}

export function emptyRows(): f64 {
  return csv.emptyRows;
}

export function seenKinds(column: i32): i32 {
  return columnIn(columns.all, column).seenKinds;
}

export function outputStart(): usize {
  return output.start;
}

export function outputLength(): usize {
  return output.at - output.start;
}

/** Empties the output, and returns how many rows it held. */
export function takeOutput(): i32 {
  const rows = output.rows;
  output.at = output.start;
  output.rows = 0;
  return rows;
}

/** Room for a row that the host encodes. */
export function appendRow(length: usize): usize {
  if (output.at + length > output.end) growOutput(output.at, length);
  output.at += length;
  output.rows++;
  return output.at - length;
}

/** These three let the host make a row of values that it has in hand. */
export function beginCells(): void {
  beginRecord();
}

export function setCell(column: i32, at: usize, length: usize): void {
  fill(columnIn(columns.all, column), Form.Text, at, length);
}

export function endCells(): void {
  lines.counted = 0;
  accept(0, 0);
}
