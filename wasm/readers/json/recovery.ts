/** Where a malformed JSON record ends, so that it costs no other. Each function returns 0 if more input is needed. */

import { BACKSLASH, byteAt, COMMA, find, isSpace, LF, pastWord, QUOTE, skipSpace, spells } from '../../bytes';
import { input } from '../buffers';
import { CLOSE_LIST, CLOSE_OBJECT, OPEN_LIST, OPEN_OBJECT } from './values';

/** JSON has no comments, but people write them. */
export function startsComment(p: usize): bool {
  return spells(p, '//') || spells(p, '/*') || spells(p, '# ');
}

export function endOfComment(p: usize): usize {
  const end = spells(p, '/*') ? pastWord(p + 2, input.end, '*/') : pastWord(p, input.end, '\n');
  return end === 0 && input.atEof ? input.end : end;
}

/** Between documents: at the next line that does not continue this one, or at the next `}{"`. */
export function endOfBadDocument(p: usize): usize {
  for (; p + 2 < input.end || (input.atEof && p < input.end); p++) {
    if (byteAt(p) === CLOSE_OBJECT && spells(p, '}{"')) return p + 1;
    if (byteAt(p) !== LF) continue;
    const c = byteAt(p + 1);
    if (!isSpace(c) && c !== CLOSE_OBJECT && c !== CLOSE_LIST && c !== QUOTE) return p;
  }
  return input.atEof ? input.end : 0;
}

function opensRecord(c: u32, openerOfLast: u32): bool {
  return c === OPEN_OBJECT || c === openerOfLast;
}

/**
 * Among records: at the comma or `closer` that follows once its own brackets have closed. A string
 * ends with its line at the latest, and then so does the element, if the next line opens another.
 */
export function endOfBadElement(start: usize, closer: u32): usize {
  let depth = 0;
  for (let p = start; p < input.end; p++) {
    const c = byteAt(p);
    if (c === OPEN_OBJECT || c === OPEN_LIST) depth++;
    else if (depth === 0 && (c === COMMA || c === closer)) return p;
    else if (depth > 0 && (c === CLOSE_OBJECT || c === CLOSE_LIST)) depth--;
    else if (p > start && startsComment(p) && (isSpace(byteAt(p - 1)) || byteAt(p - 1) === COMMA)) {
      p = endOfComment(p);
      if (p-- === 0) return 0;
    } else if (c === QUOTE) {
      for (p++; p < input.end && byteAt(p) !== QUOTE && byteAt(p) !== LF; p++) if (byteAt(p) === BACKSLASH) p++;
      if (p >= input.end || byteAt(p) === QUOTE || find(start, p, LF) < p) continue;
      const next = skipSpace(p);
      let last = p;
      while (isSpace(byteAt(last))) last--;
      if (opensRecord(byteAt(next), byteAt(start)) && byteAt(last) === COMMA) return last;
      if (byteAt(next) === closer && byteAt(last) === CLOSE_OBJECT) return last + 1;
    }
  }
  return input.atEof ? input.end : 0;
}
