/**
 * Finds the row elements in an XML file, at any depth.
 *
 * The state is the same after every row, so a range may start at any row. The tags out there go to
 * the host, which checks across ranges that they nest and that the file is whole.
 */
import { Status } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, equal, find, isSpace, skipSpace, spells } from '../../bytes';
import { abandon, accept, reject } from '../accept';
import { input } from '../buffers';
import { element } from '../host';
import { lineAt } from '../lines';
import { beginRecord, giveUp, LOOKAHEAD, progress, record } from '../record';
import { examineAttributes, tag } from './attributes';
import { closedItself, GREATER, isSpecial, LESS, pastEndTag, pastName, pastSpecial, SLASH } from './markup';
import { readRow, xml } from './row';

/** What lies outside the rows. */
export namespace outside {
  /** The rows were chosen because they repeat, so no data may follow the first but in rows. */
  export let guessed = false;
  /** How many more elements with the rows' name only wrap the rows. */
  export let wrappers = 0;
  /** What was made of the file's head holds only if all rows are siblings, with no data between them. */
  export let confined = false;
  /** With `confined`: a row has been read. */
  export let afterRow = false;
  /** From then on: how far below the rows the reader is. It stays at -1 once their parent has ended. */
  export let depth = 0;
}

function forbidsData(): bool {
  return outside.afterRow && (outside.guessed || outside.depth >= 0);
}

/** Stops at data that the rows leave out, or returns 0 if more input is needed to quote it. */
function refuseData(p: usize): usize {
  if (input.atEof || p + LOOKAHEAD <= input.end) abandon(Cause.BesideRows, p);
  return 0;
}

function isRowName(p: usize): bool {
  if (!inline.always(equal(xml.row, p, xml.rowLength))) return false;
  const c = byteAt(p + xml.rowLength);
  return c === GREATER || c === SLASH || isSpace(c);
}

/** Markup that is cut off looks like an error a little before the input's end. */
function mayBeUnfinished(): bool {
  return !input.atEof && record.at + LOOKAHEAD > input.end;
}

/** A malformed row runs to the next row's end tag or start tag. 0 if more input is needed. */
function endOfBadRow(start: usize): usize {
  for (let p = find(start + 1, input.end, LESS); p < input.end; p = find(p + 1, input.end, LESS)) {
    if (isRowName(p + 1)) return p;
    if (byteAt(p + 1) !== SLASH || !isRowName(p + 2)) continue;
    const end = skipSpace(p + 2 + xml.rowLength);
    if (byteAt(end) === GREATER) return end + 1;
  }
  return input.atEof ? input.end : 0;
}

/** Bytes that were read past the ends of bad rows, such as in search of a comment's end, and will be read again. */
let wasted: u64 = 0;

/** This and the next function return where to go on, or 0 if more input is needed. */
function takeRow(start: usize): usize {
  inline.always(beginRecord());
  let end = inline.always(readRow(start + 1 + xml.rowLength));
  if (end !== 0) {
    accept(start, end);
    return end;
  }
  if (mayBeUnfinished()) return 0;
  end = record.cause === Cause.TooDeep ? input.end : endOfBadRow(start);
  if (end === 0) return 0;
  if (record.at > end) wasted += record.at - end;
  if (record.at >= input.end) giveUp(Cause.XmlCutOff, start);
  // Putting aside row after row like that would take quadratic time.
  if (wasted > 64 * u64(input.end - input.start + 1024 * 1024)) abandon(record.cause, record.at, record.length);
  let last = end;
  while (isSpace(byteAt(last - 1))) last--;
  reject(start, last);
  return end;
}

function passOtherMarkup(start: usize): usize {
  let end: usize;
  if (isSpecial(start)) {
    if (forbidsData() && spells(start, '<![')) return refuseData(start);
    end = pastSpecial(start);
  } else {
    const closes = byteAt(start + 1) === SLASH;
    const name = start + 1 + usize(closes);
    const nameEnd = pastName(name);
    end = nameEnd === 0 ? 0 : closes ? pastEndTag(start, name, nameEnd - name) : examineAttributes(nameEnd);
    if (end !== 0 && outside.afterRow) {
      if (!closes && tag.hasData && forbidsData()) return refuseData(start);
      if (outside.depth >= 0) outside.depth += closes ? -1 : i32(!closedItself(end));
    }
    if (end !== 0) element(!closes, closes || closedItself(end), name, nameEnd - name, lineAt(start));
  }
  if (end !== 0 || mayBeUnfinished()) return end;
  if (record.at >= input.end) abandon(Cause.XmlCutOff, start);
  else abandon(record.cause, record.at, record.length);
  return 0;
}

export function parseXml(): Status {
  wasted = 0;
  while (true) {
    const p = forbidsData() ? skipSpace(input.at) : find(input.at, input.end, LESS);
    input.at = p;
    if (p >= input.end) return input.atEof ? Status.AtEnd : Status.NeedsInput;
    if (progress.paused) return Status.Paused;
    let end: usize;
    if (byteAt(p) !== LESS) end = refuseData(p);
    else if (!inline.always(isRowName(p + 1))) end = passOtherMarkup(p);
    else if (outside.wrappers > 0) {
      end = passOtherMarkup(p);
      if (end !== 0) outside.wrappers--;
    } else if (outside.depth !== 0) end = refuseData(p);
    else if (p > input.limit) return Status.AtLimit;
    else {
      end = takeRow(p);
      if (end !== 0) outside.afterRow = outside.confined;
    }
    if (end === 0) return Status.NeedsInput;
    input.at = end;
  }
}

/** The first place after `p` where a row could start, or 0. */
export function xmlCandidate(p: usize): usize {
  for (p = find(p + 1, input.end, LESS); p < input.end; p = find(p + 1, input.end, LESS))
    if (isRowName(p + 1)) return p;
  return 0;
}
