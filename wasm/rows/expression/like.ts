/**
 * `LIKE`. A pattern is cut into segments at each `%`. A text matches if it starts with the first,
 * ends with the last, and has the others in between. Taking each at its earliest place loses nothing.
 */
import { ANY_CHARACTER, ANY_TEXT } from '../../../src/rows/abi';
import { equal, find } from '../../bytes';
import { create } from '../memory';
import { Truth } from '../selection';
import { addressIn, lengthIn, Vector } from '../vector';
import { applyStates } from './logic';
import { Node } from './node';

@unmanaged
class Segment {
  at: usize;
  length: usize;
  /** It has no `_`. */
  literal: bool;
  characters: i32;
  next: Segment | null;
}

const NOT_FOUND: usize = usize.MAX_VALUE;

function isContinuation(at: usize): bool {
  return (load<u8>(at) & 0xc0) === 0x80;
}

function segmentsOf(at: usize, end: usize): Segment {
  const first = create<Segment>();
  for (let segment = first; ; segment = changetype<Segment>(segment.next)) {
    const stop = find(at, end, ANY_TEXT);
    segment.at = at;
    segment.length = stop - at;
    segment.literal = find(at, stop, ANY_CHARACTER) === stop;
    for (; at < stop; at++) segment.characters += i32(!isContinuation(at));
    if (at++ === end) break;
    segment.next = create<Segment>();
  }
  return first;
}

/** Where the segment ends if it is found right at `at`. */
function matchAt(segment: Segment, at: usize, end: usize): usize {
  const length = segment.length;
  if (length > end - at) return NOT_FOUND;
  if (segment.literal) return equal(at, segment.at, length) ? at + length : NOT_FOUND;
  for (let i: usize = 0; i < length; i++) {
    const wanted = load<u8>(segment.at + i);
    if (at === end || (wanted !== ANY_CHARACTER && wanted !== load<u8>(at))) return NOT_FOUND;
    at++;
    if (wanted === ANY_CHARACTER) while (at < end && isContinuation(at)) at++;
  }
  return at;
}

/** Where the first occurrence of some bytes ends. It looks for their first and last byte at sixteen places at once. */
function search(wanted: usize, length: usize, firstByte: v128, lastByte: v128, at: usize, end: usize): usize {
  for (let places = i32(end - at - length) + 1; places > 0; places -= 16, at += 16) {
    const both = v128.and(i8x16.eq(v128.load(at), firstByte), i8x16.eq(v128.load(at + length - 1), lastByte));
    for (let hits = i8x16.bitmask(both) & ((1 << min(places, 16)) - 1); hits !== 0; hits &= hits - 1) {
      const start = at + ctz(hits);
      if (equal(start, wanted, length)) return start + length;
    }
  }
  return NOT_FOUND;
}

function matchAnywhere(segment: Segment, at: usize, end: usize): usize {
  const length = segment.length;
  if (segment.literal && length > 0) {
    const firstByte = v128.load8_splat(segment.at);
    return search(segment.at, length, firstByte, v128.load8_splat(segment.at + length - 1), at, end);
  }
  for (; at + length <= end; at++) {
    const past = at < end && isContinuation(at) ? NOT_FOUND : matchAt(segment, at, end);
    if (past !== NOT_FOUND) return past;
  }
  return NOT_FOUND;
}

function matchesEnd(segment: Segment, at: usize, end: usize): bool {
  if (segment.length > end - at) return false;
  let start = end;
  if (segment.literal) start -= segment.length;
  else for (let left = segment.characters; left > 0 && start > at; ) left -= i32(!isContinuation(--start));
  return matchAt(segment, start, end) === end;
}

function matches(first: Segment, at: usize, end: usize): bool {
  at = matchAt(first, at, end);
  let segment = first.next;
  if (!segment) return at === end;
  for (; at !== NOT_FOUND; segment = changetype<Segment>(segment.next)) {
    if (!segment.next) return matchesEnd(segment, at, end);
    at = matchAnywhere(segment, at, end);
  }
  return false;
}

/** The text between the two `%` of the commonest kind of pattern, or null. */
function substringOf(first: Segment): Segment | null {
  const middle = first.next;
  if (first.length > 0 || !middle || !middle.literal || middle.length === 0) return null;
  const last = middle.next;
  return last && last.length === 0 && !last.next ? middle : null;
}

function testSubstring(truths: usize, substring: Segment, values: usize, rows: i32): void {
  const wanted = substring.at;
  const length = substring.length;
  const firstByte = v128.load8_splat(wanted);
  const lastByte = v128.load8_splat(wanted + length - 1);
  for (let row: usize = 0; row < usize(rows); row++) {
    const at = usize(load<u32>(values + (row << 3)));
    const end = at + load<u32>(values + (row << 3), 4);
    const past = inline.always(search(wanted, length, firstByte, lastByte, at, end));
    store<u8>(truths + row, past !== NOT_FOUND ? Truth.True : Truth.False);
  }
}

export function testLike(truths: usize, node: Node, a: Vector, rows: i32): void {
  if (node.cache === 0) node.cache = changetype<usize>(segmentsOf(node.list, node.list + usize(node.listLength)));
  const first = changetype<Segment>(node.cache);
  const substring = substringOf(first);
  if (substring) testSubstring(truths, substring, a.values, rows);
  else {
    for (let row: usize = 0; row < usize(rows); row++) {
      const slot = a.slotAt(row);
      const holds = matches(first, addressIn(slot), addressIn(slot) + lengthIn(slot));
      store<u8>(truths + row, holds ? Truth.True : Truth.False);
    }
  }
  applyStates(truths, a, rows);
}
