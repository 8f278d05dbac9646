/**
 * The byte-level readers of CSV, JSON, XML, text and logs, in AssemblyScript with SIMD. They turn UTF-8 into
 * column batches. src/formats/stream/reader.ts is their only caller.
 *
 * Input may be cut anywhere: a record that is not all there is parsed again when more has come.
 */
import { Mode, Status, Syntax } from '../../src/formats/stream/abi';
import { beginBatch } from './batch';
import { input } from './buffers';
import { columnIn, columns } from './columns';
import { csv, csvCandidate, parseCsv } from './csv/reader';
import { json, jsonCandidate, parseJson, startJson } from './json/reader';
import { lineAt, lines } from './lines';
import { logCandidate, parseLog } from './log/reader';
import { progress, settings } from './record';
import { parseText, textCandidate } from './txt/reader';
import { parseXml, xmlCandidate } from './xml/reader';

export { allocate } from '../convert/scratch';
export { setConventions } from '../convert/setup';
export * from '../convert/single';
export * from '../rows/exports';
export { endBatch, prepareBatches, reportRefusal } from './batch';
export { extendInput } from './buffers';
export { addColumn } from './columns';
export * from './csv/setup';
export * from './json/setup';
export * from './log/setup';
export * from './setup';
export * from './xlsx';
export * from './xml/setup';

function run(): Status {
  lines.counted = input.at;
  beginBatch();
  if (settings.syntax === Syntax.Csv) return parseCsv();
  if (settings.syntax === Syntax.Json) return parseJson();
  if (settings.syntax === Syntax.Log) return parseLog();
  return settings.syntax === Syntax.Xml ? parseXml() : parseText();
}

/**
 * Reads records into a batch, which the host must then end. `pastLimit` is how much of the input lies
 * past the range's end, or -1 if that is yet to come.
 */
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
  if (settings.syntax === Syntax.Log) return logCandidate(p);
  return settings.syntax === Syntax.Xml ? xmlCandidate(p) : textCandidate(p);
}

function seemsRecord(p: usize): bool {
  if (settings.syntax !== Syntax.Csv && settings.syntax !== Syntax.Json) return true;
  // An inner array of objects looks like the array of records until it ends.
  progress.proofsWanted = settings.syntax === Syntax.Json && json.recordLevel > 0 ? 4096 : 4;
  progress.doubted = false;
  input.at = p;
  run();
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

export function batchRows(): i32 {
  return progress.batchRows;
}
