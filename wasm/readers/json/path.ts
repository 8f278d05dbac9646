/** Follows the keys that lead from a document's start to its records, and from there to its end. */
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, COMMA, equal, find, QUOTE, skipSpace } from '../../bytes';
import { giveUp, record } from '../record';
import {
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

export namespace path {
  /** Each is ended by a NUL. */
  export let keys: usize = 0;
  export let count = 0;
  /** The keys lead to an object whose values are the records, not to an array. */
  export let keyed = false;
  /** The document was taken for a wrapper, so it may have no other key. */
  export let soleKey = false;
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

/** From a document's start to just inside the array or object of its records, or 0. */
export function enterPath(p: usize): usize {
  let key = path.keys;
  for (let i = 0; i < path.count; i++) {
    if (byteAt(p) !== OPEN_OBJECT) return 0;
    const length = find(key, usize.MAX_VALUE, 0) - key;
    p = findMember(skipSpace(p + 1), key, length);
    if (p === 0) return 0;
    key += length + 1;
  }
  return byteAt(p) === (path.keyed ? OPEN_OBJECT : OPEN_LIST) ? p + 1 : 0;
}

/** From just after the records to the document's end, or 0. */
export function leavePath(p: usize): usize {
  for (let open = path.count; open > 0; ) {
    p = skipSpace(p);
    if (byteAt(p) === CLOSE_OBJECT) {
      open--;
      p++;
      continue;
    }
    if (path.soleKey && byteAt(p) === COMMA && byteAt(skipSpace(p + 1)) === QUOTE)
      return giveUp(Cause.BesideRecords, skipSpace(p + 1));
    p = byteAt(p) === COMMA ? pastKey(skipSpace(p + 1)) : syntaxError(p);
    if (p !== 0) p = pastValue(p);
    if (p === 0) return 0;
  }
  return p;
}
