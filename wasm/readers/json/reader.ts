/**
 * Finds the records in a JSON file.
 *
 * The file is a run of documents or, if it is `wrapped`, of arrays of documents. A document is
 * a record or, with a path, holds an array or an object of records. The state is only how many of
 * those are open and what comes next in the innermost, and it is the same before every record.
 * So a range may start at any record.
 */
import { Shape } from '../../../src/formats/json/shape';
import { Mode, Status } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, COMMA, find, isSpace, LF, QUOTE, skipSpace } from '../../bytes';
import { abandon, accept, reject } from '../accept';
import { input } from '../buffers';
import { lines } from '../lines';
import { beginRecord, blame, giveUp, LOOKAHEAD, progress, record, settings } from '../record';
import { readObject } from './object';
import { enterPath, leavePath, path } from './path';
import { endOfBadDocument, endOfBadElement, endOfComment, startsComment } from './recovery';
import { readShaped } from './shapes';
import { CLOSE_LIST, CLOSE_OBJECT, OPEN_LIST, OPEN_OBJECT, pastKey, pastValue, syntaxError, value } from './values';

enum Next {
  ElementOrEnd,
  Element,
  Comma,
}

export namespace json {
  export let wrapped = false;
  export let shape = Shape.Object;
  /** How many arrays, or keyed objects, are open around a record. */
  export let recordLevel = 0;
  /** What was made of the file's head holds only if no second document follows. */
  export let oneDocument = false;
}

let level = 0;
let next = Next.Element;

export function startJson(atRecord: bool): void {
  level = atRecord ? json.recordLevel : 0;
  next = Next.Element;
}

export function startAfterRecord(): void {
  level = json.recordLevel;
  next = Next.Comma;
}

/** What ends the innermost open array or keyed object. */
function closer(): u32 {
  return path.keyed && level === json.recordLevel ? CLOSE_OBJECT : CLOSE_LIST;
}

function hasShape(c: u32): bool {
  return json.shape === Shape.Object ? c === OPEN_OBJECT : json.shape === Shape.Value || c === OPEN_LIST;
}

function opensRecord(c: u32): bool {
  return path.keyed ? c === QUOTE : inline.always(hasShape(c));
}

/** A literal or an escape that is cut off looks like an error a little before the input's end. */
function mayBeUnfinished(p: usize): bool {
  return !input.atEof && p + LOOKAHEAD > input.end;
}

function rejectTrimmed(start: usize, end: usize): void {
  while (end > start && isSpace(byteAt(end - 1))) end--;
  reject(start, end);
}

/** Passes over a value that is not what was expected. Returns its end, or 0. */
function pastMisfit(p: usize, cause: Cause): usize {
  const end = pastValue(p);
  if (end !== 0 && mayBeUnfinished(end)) return syntaxError(end);
  blame(cause, p, 0);
  // `2024-01-01 started` is one bad line, not a number and then more.
  return level === 0 && (byteAt(p) | 0x20) !== OPEN_OBJECT ? 0 : end;
}

/** Puts an element aside. `end` is 0 if it is malformed. Returns where to go on, or 0 for more input. */
function rejectElement(start: usize, end: usize): usize {
  if (end === 0) {
    if (mayBeUnfinished(record.at)) return 0;
    if (record.cause === Cause.TooDeep || settings.mode === Mode.Probe) end = input.end;
    else end = level === 0 ? endOfBadDocument(start) : endOfBadElement(start, closer());
    if (end === 0) return 0;
    if (record.at >= input.end) giveUp(Cause.JsonCutOff, start);
  }
  rejectTrimmed(start, end);
  next = Next.Comma;
  return end;
}

/** A number or a word has no closing mark, so only what follows it shows that it is whole. */
function endsValue(p: usize): bool {
  const c = byteAt(p);
  return c === COMMA || c === closer() || startsComment(p) || (input.atEof && p >= input.end);
}

/** This and the next three return where to go on, or 0 for more input. */
function readRecord(start: usize): usize {
  inline.always(beginRecord());
  let end: usize;
  const isObject = json.shape === Shape.Object && !path.keyed && byteAt(start) === OPEN_OBJECT;
  value.maySpanLines = !isObject;
  if (isObject) end = inline.always(readObject(start));
  else {
    const p = path.keyed ? pastKey(start) : start;
    if (p === 0) return rejectElement(start, 0);
    if (!hasShape(byteAt(p)))
      return rejectElement(start, pastMisfit(p, json.shape === Shape.Object ? Cause.NotAnObject : Cause.NotAnArray));
    end = readShaped(json.shape, path.keyed ? start : 0, p);
    if (end !== 0 && json.shape === Shape.Value && !endsValue(skipSpace(end))) end = syntaxError(skipSpace(end));
  }
  if (end === 0) return rejectElement(start, 0);
  accept(start, end);
  // A record of one line need not be searched for line breaks.
  if (!value.maySpanLines && lines.counted === start) lines.counted = end;
  next = Next.Comma;
  return end;
}

function enterDocument(start: usize): usize {
  beginRecord();
  const end = enterPath(start);
  if (end === 0) return rejectElement(start, pastMisfit(start, Cause.NoRecords));
  level++;
  next = Next.ElementOrEnd;
  return end;
}

/** Puts a comment or a stray comma aside, as an invalid row of its own. */
function rejectLitter(cause: Cause, start: usize, end: usize): usize {
  if (end === 0 || mayBeUnfinished(start)) return 0;
  giveUp(cause, start, 1);
  rejectTrimmed(start, end);
  if (next === Next.Element) next = Next.ElementOrEnd;
  return end;
}

function readPunctuation(p: usize): usize {
  const c = byteAt(p);
  let end = p + 1;
  if (level === 0 && c === OPEN_LIST) {
    level++;
    next = Next.ElementOrEnd;
  } else if (level > 0 && c === COMMA) {
    const following = inline.always(skipSpace(end));
    if (following >= input.end && !input.atEof) return 0;
    if (next === Next.Comma && byteAt(following) !== closer()) {
      next = Next.Element;
      return following;
    }
    return rejectLitter(Cause.StrayComma, p, end);
  } else if (level > 0 && c === closer()) {
    if (path.count > 0 && level === json.recordLevel) end = leavePath(end);
    if (end !== 0) {
      level--;
      next = Next.Comma;
    } else if (!mayBeUnfinished(record.at))
      abandon(record.at >= input.end ? Cause.JsonCutOff : record.cause, record.at, 1);
  } else if (mayBeUnfinished(p)) return 0;
  else abandon(Cause.JsonSyntax, p, 1);
  return end;
}

export function parseJson(): Status {
  while (true) {
    const p = skipSpace(input.at);
    input.at = p;
    if (progress.paused) return Status.Paused;
    if (p >= input.end) {
      if (!input.atEof) return Status.NeedsInput;
      if (level > 0) abandon(Cause.JsonCutOff, p);
      return Status.AtEnd;
    }

    const c = byteAt(p);
    const mayBeComment = (c === 0x2f || c === 0x23) && json.recordLevel > 0;
    if (mayBeComment && mayBeUnfinished(p)) return Status.NeedsInput;
    let end: usize = 0;
    if (mayBeComment && startsComment(p)) end = rejectLitter(Cause.Comment, p, endOfComment(p));
    else if (json.oneDocument && level === 0 && next === Next.Comma && (c | 0x20) === OPEN_OBJECT) {
      if (mayBeUnfinished(p)) return Status.NeedsInput;
      abandon(Cause.SecondDocument, p);
      end = p + 1;
    } else if (level === 0 ? json.wrapped : next === Next.Comma || c === COMMA || c === closer())
      end = readPunctuation(p);
    else if (level < json.recordLevel) end = enterDocument(p);
    else if (p > input.limit && opensRecord(c)) return Status.AtLimit;
    else end = inline.always(readRecord(p));
    if (end === 0) return Status.NeedsInput;
    input.at = end;
  }
}

/** The first place after `from` where a record could start, or 0. */
export function jsonCandidate(from: usize): usize {
  if (json.shape === Shape.Value && !path.keyed) {
    const comma = find(from, input.end, COMMA);
    return comma < input.end && skipSpace(comma + 1) < input.end ? skipSpace(comma + 1) : 0;
  }
  const opener = path.keyed ? QUOTE : json.shape === Shape.Array ? OPEN_LIST : OPEN_OBJECT;
  for (let p = find(from + 1, input.end, opener); p < input.end; p = find(p + 1, input.end, opener)) {
    let before = p - 1;
    while (before > from && isSpace(byteAt(before))) before--;
    const c = byteAt(before);
    // In ASCII, a closing bracket comes two after its opening one.
    if (json.recordLevel > 0 ? c === COMMA || isSpace(c) : c === opener + 2 || byteAt(p - 1) === LF) return p;
  }
  return 0;
}
