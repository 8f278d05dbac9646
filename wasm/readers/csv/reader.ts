/** Reads CSV records: decides which lines are rows, and where to go on after a bad one. */
import { Status } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, DOT, isSpace, SPACE } from '../../bytes';
import { accept, reject } from '../accept';
import { input } from '../buffers';
import { passLine } from '../lines';
import { beginRecord, giveUp, progress, record } from '../record';
import { fillCells } from './cells';
import { dialect, isBare, isComment, isDump } from './dialect';
import { canWriteDirectly, writeDirectRow } from './direct';
import { fields, lineEnd, pastBreak, splitAligned, splitRecord } from './fields';
import { readIndexedRecords } from './indexed';
import { watchLabels } from './labels';
import { isRepeat } from './repeats';

export namespace csv {
  /** Rows of bare delimiters that were skipped. */
  export let emptyRows: f64 = 0;
}

function hasRightWidth(): bool {
  if (fields.count <= dialect.width) return fields.count === dialect.width || dialect.padShortRows;
  return isBare(load<usize>(fields.ends + usize(dialect.width) * 4), fields.end, true);
}

/**
 * Rejects a record with a stray quote, up to the end of that quote's line. Returns where to go on, or 0 for more
 * input.
 */
function rejectLine(start: usize, quote: usize): usize {
  const end = lineEnd(quote);
  const next = pastBreak(end);
  if (next !== 0) reject(start, end);
  return next;
}

/**
 * A record that spans lines and has the wrong width may be a stray quote that found a partner.
 * It is, if the line after that quote is a good record, wholly between the two.
 */
function rejectWidth(start: usize, next: usize): usize {
  const end = fields.end;
  const count = fields.count;
  const quote = fields.brokenAt;
  if (quote !== 0 && !isDump()) {
    if (splitRecord(pastBreak(lineEnd(quote))) === 0) {
      if (record.cause === Cause.None) return 0;
    } else if (fields.count === dialect.width && fields.end < end) {
      giveUp(Cause.UnclosedQuote, quote);
      return rejectLine(start, quote);
    }
  }
  giveUp(count < dialect.width ? Cause.ShortRow : Cause.LongRow, start, count);
  reject(start, end);
  return next;
}

/** Where the next thing other than white space was last seen, so that a run of blank lines is scanned once. */
let nextText: usize = 0;

enum Line {
  Row,
  Skipped,
  Undecided,
}

function judgeLine(start: usize): Line {
  if (isDump()) {
    const endMarker = fields.end === start + 2 && byteAt(start) === dialect.escaper && byteAt(start + 1) === DOT;
    return endMarker || (fields.end === start && dialect.width > 1 && dialect.skipEmptyRows) ? Line.Skipped : Line.Row;
  }
  if (!dialect.skipEmptyRows || !isBare(start, fields.end, false)) return Line.Row;
  if (fields.count > 1) csv.emptyRows++;
  if (dialect.width > 1 || fields.end > start) return Line.Skipped;

  // With one column, a blank line is a NULL, unless only blank lines follow.
  if (nextText < start) nextText = start;
  while (isSpace(byteAt(nextText))) nextText++;
  if (nextText < input.end) return Line.Row;
  return input.atEof ? Line.Skipped : Line.Undecided;
}

/** Returns the next record's start, or 0 for more input. */
function readRecord(start: usize): usize {
  if (inline.always(isComment(start))) return pastBreak(lineEnd(start));

  inline.always(beginRecord());
  const next = dialect.aligned ? splitAligned(start) : inline.always(splitRecord(start));
  if (next === 0) return record.cause === Cause.None ? 0 : rejectLine(start, record.at);

  if (inline.always(isRepeat(start, fields.end - start))) return next;
  const c = byteAt(start);
  if (c <= SPACE || c === byteAt(dialect.delimiter) || fields.end === start + 2) {
    const line = judgeLine(start);
    if (line !== Line.Row) return line === Line.Skipped ? next : 0;
  }
  if (fields.count !== dialect.width && !hasRightWidth()) return rejectWidth(start, next);

  inline.always(watchLabels(start));
  if (inline.always(canWriteDirectly())) writeDirectRow(start, false);
  else {
    inline.always(fillCells());
    accept(start, fields.end);
  }
  if (fields.brokenAt === 0) passLine(start, next);
  return next;
}

export function parseCsv(): Status {
  nextText = 0;
  while (true) {
    const start = input.at;
    if (start >= input.end) return input.atEof ? Status.AtEnd : Status.NeedsInput;
    if (start > input.limit) return Status.AtLimit;
    if (progress.paused) return Status.Paused;
    input.at = readIndexedRecords(start);
    if (input.at !== start || progress.paused) continue;
    const next = inline.always(readRecord(start));
    if (next === 0) return Status.NeedsInput;
    input.at = next;
  }
}

/** The first place after `p` where a record could start, or 0. */
export function csvCandidate(p: usize): usize {
  const end = lineEnd(p);
  return end < input.end ? pastBreak(end) : 0;
}
