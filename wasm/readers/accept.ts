/** What becomes of a record once a reader has filled its cells, or has found that it cannot. */
import { Mode } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { byteAt } from '../bytes';
import { validUntil } from '../bytes/utf8';
import { observeCell } from '../convert/spelling/observe';
import { addRow, storeCells } from './batch';
import { input } from './buffers';
import { columnIn, columns } from './columns';
import { brokenFile, invalidRecord } from './host';
import { lineAt } from './lines';
import { blame, progress, record, settings } from './record';

function doubt(): void {
  progress.doubted = progress.paused = true;
}

/** Reports that the rest of the file cannot be read. It returns only in Mode.Probe. */
export function abandon(cause: Cause, at: usize, length: usize = 0): void {
  if (settings.mode === Mode.Probe) doubt();
  else brokenFile(cause, lineAt(min(at, input.end)), at, length);
}

/** Bytes that are not text are blamed before any other fault, since they are its likely cause. */
function checkEncoding(start: usize, end: usize): void {
  if (input.valid <= start) input.valid = validUntil(start, input.end);
  if (input.valid >= end) return;
  record.cause = Cause.None;
  blame(byteAt(input.valid) === 0 ? Cause.Nul : Cause.Encoding, input.valid, 1);
}

/** Hands over a record that cannot be read, for the reason in `record.cause`. */
export function reject(start: usize, end: usize): void {
  if (settings.mode === Mode.Probe) {
    doubt();
    return;
  }
  if (record.cause === Cause.TooDeep) abandon(Cause.TooDeep, start);
  if (settings.mode !== Mode.Skim && progress.records >= progress.resumeAt) {
    if (end > input.valid) checkEncoding(start, end);
    const line = lineAt(start);
    invalidRecord(record.cause, line, start, end, record.at, record.length, record.column);
    // The host has not thrown, so it has marked the batch's next row as invalid.
    if (settings.mode === Mode.Emit) addRow(line);
  }
  progress.records++;
}

function observe(): void {
  for (let i = 0; i < columns.count; i++) {
    const column = columnIn(columns.all, i);
    if (column.record === record.id) inline.always(observeCell(column));
  }
}

/** Takes a well-formed record, whose source text runs from `start` to `end`. */
export function accept(start: usize, end: usize): void {
  const mode = settings.mode;
  if (mode === Mode.Probe) {
    if (--progress.proofsWanted === 0) progress.paused = true;
    return;
  }
  if (end > input.valid) checkEncoding(start, end);
  if (mode === Mode.Emit) {
    if (record.cause === Cause.None && progress.records >= progress.resumeAt && inline.always(storeCells(start, end)))
      inline.always(addRow(inline.always(lineAt(start))));
  } else if (mode === Mode.Observe && record.cause !== Cause.Encoding && record.cause !== Cause.Nul) observe();

  if (record.cause === Cause.None) progress.records++;
  else reject(start, end);
}
