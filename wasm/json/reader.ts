/**
 * Finds the records in a JSON file.
 *
 * The file is a run of documents or, if it begins with `[`, of arrays of documents. A document is
 * a record or, with a path, holds an array of records. The state is only how many of those
 * arrays are open and what comes next in the innermost, and it is the same before every record.
 * So a range may start at any record.
 */
import { Mode, Status } from '../../src/formats/stream/abi';
import { Cause } from '../../src/formats/stream/cause';
import { input, output } from '../buffers';
import { byteAt, COMMA, equal, find, isSpace, LF, skipSpace } from '../bytes';
import { beginRecord, blame, giveUp, LOOKAHEAD, record, settings } from '../record';
import { abandon, accept, reject } from '../rows';
import { readObject } from './object';
import { endOfBadDocument, endOfBadElement } from './recovery';
import {
  CLOSE_LIST,
  CLOSE_OBJECT,
  decoded,
  decodeString,
  OPEN_LIST,
  OPEN_OBJECT,
  pastKey,
  pastString,
  pastValue,
  syntaxError,
} from './values';

enum Next {
  FirstElement,
  Element,
  Comma,
}

export namespace json {
  export let wrapped = false;
  /** The keys that lead to the records, each ended by a NUL. */
  export let path: usize = 0;
  export let pathKeys = 0;
}

let level = 0;
let next = Next.Element;

export function recordLevel(): i32 {
  return i32(json.wrapped) + i32(json.pathKeys > 0);
}

export function startJson(atRecord: bool): void {
  level = atRecord ? recordLevel() : 0;
  next = Next.Element;
}

/** From a member's start or the closing brace: the value of the member named `key`, or 0. */
function findMember(p: usize, key: usize, length: usize): usize {
  while (byteAt(p) !== CLOSE_OBJECT) {
    const value = pastKey(p);
    if (value === 0) return 0;
    decodeString(p + 1, pastString(p + 1) - 1, -1);
    record.cause = Cause.None;
    if (decoded.length === length && equal(decoded.at, key, length)) return value;
    p = pastValue(value);
    if (p === 0) return 0;
    p = skipSpace(p);
    if (byteAt(p) === COMMA) p = skipSpace(p + 1);
    else if (byteAt(p) !== CLOSE_OBJECT) return syntaxError(p);
  }
  return 0;
}

/** From a document's start to just inside its array of records, or 0. */
function enterPath(p: usize): usize {
  let key = json.path;
  for (let i = 0; i < json.pathKeys; i++) {
    if (byteAt(p) !== OPEN_OBJECT) return 0;
    const length = find(key, usize.MAX_VALUE, 0) - key;
    p = findMember(skipSpace(p + 1), key, length);
    if (p === 0) return 0;
    key += length + 1;
  }
  return byteAt(p) === OPEN_LIST ? p + 1 : 0;
}

/** From just after the array of records to the document's end, or 0. */
function leavePath(p: usize): usize {
  for (let open = json.pathKeys; open > 0; ) {
    p = skipSpace(p);
    if (byteAt(p) === CLOSE_OBJECT) {
      open--;
      p++;
      continue;
    }
    p = byteAt(p) === COMMA ? pastKey(skipSpace(p + 1)) : syntaxError(p);
    if (p !== 0) p = pastValue(p);
    if (p === 0) return 0;
  }
  return p;
}

/** A literal or an escape that is cut off looks like an error a little before the input's end. */
function mayBeUnfinished(p: usize): bool {
  return !input.atEof && p + LOOKAHEAD > input.end;
}

/** Reads a record or enters a document. Returns where to go on, or 0 for more input. */
function readElement(start: usize): usize {
  inline.always(beginRecord());
  const isRecord = level === recordLevel();
  let end: usize;
  if (isRecord && byteAt(start) === OPEN_OBJECT) {
    end = inline.always(readObject(start));
    if (end !== 0) {
      accept(start, end);
      next = Next.Comma;
      return end;
    }
  } else {
    end = isRecord ? 0 : enterPath(start);
    if (end !== 0) {
      level++;
      next = Next.FirstElement;
      return end;
    }
    end = pastValue(start);
    if (end !== 0 && mayBeUnfinished(end)) return 0;
    // `2024-01-01 started` is one bad line, not a number and then more.
    if (level === 0 && (byteAt(start) | 0x20) !== OPEN_OBJECT) end = 0;
    blame(isRecord ? Cause.NotAnObject : Cause.NoRecords, start, 0);
  }

  if (end === 0) {
    if (mayBeUnfinished(record.at)) return 0;
    if (record.cause === Cause.TooDeep || settings.mode === Mode.Probe) end = input.end;
    else end = level === 0 ? endOfBadDocument(start) : endOfBadElement(start);
    if (end === 0) return 0;
    if (record.at >= input.end) giveUp(Cause.JsonCutOff, start);
  }
  let last = end;
  while (last > start && isSpace(byteAt(last - 1))) last--;
  reject(start, last);
  next = Next.Comma;
  return end;
}

/** Steps over one bracket or comma between elements. Returns where to go on, or 0 for more input. */
function readPunctuation(p: usize): usize {
  const c = byteAt(p);
  let end = p + 1;
  if (level === 0 && c === OPEN_LIST) {
    level++;
    next = Next.FirstElement;
  } else if (level > 0 && next === Next.Comma && c === COMMA) next = Next.Element;
  else if (level > 0 && next !== Next.Element && c === CLOSE_LIST) {
    if (json.pathKeys > 0 && level === recordLevel()) end = leavePath(end);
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
    if (output.at >= output.full) return Status.OutputFull;
    if (p >= input.end) {
      if (!input.atEof) return Status.NeedsInput;
      if (level > 0) abandon(Cause.JsonCutOff, p);
      return Status.AtEnd;
    }

    const c = byteAt(p);
    const atElement = level === 0 ? !json.wrapped : next !== Next.Comma && c !== CLOSE_LIST && c !== COMMA;
    if (atElement && c === OPEN_OBJECT && p > input.limit && level === recordLevel()) return Status.AtLimit;
    const end = atElement ? inline.always(readElement(p)) : readPunctuation(p);
    if (end === 0) return Status.NeedsInput;
    input.at = end;
  }
}

/** The first place after `p` where a record could start, or 0. */
export function jsonCandidate(from: usize): usize {
  for (let p = find(from + 1, input.end, OPEN_OBJECT); p < input.end; p = find(p + 1, input.end, OPEN_OBJECT)) {
    let before = p - 1;
    while (before > from && isSpace(byteAt(before))) before--;
    const c = byteAt(before);
    if (recordLevel() > 0 ? c === COMMA || isSpace(c) : c === CLOSE_OBJECT || byteAt(p - 1) === LF) return p;
  }
  return 0;
}
