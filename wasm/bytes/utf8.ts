/**
 * Finds bytes that PostgreSQL's text cannot hold: invalid UTF-8, and NUL.
 *
 * Blocks are checked by the table look-up of Keiser and Lemire, "Validating UTF-8 in less than
 * one instruction per byte" (2021): three nibbles of each pair of bytes select the faults that
 * the pair could be, and a fault is real if all three agree. Only a failed block is walked.
 */
import { byteAt } from './index';

const SHORT: i8 = 1; // a lead byte with no continuation after it
const LONG: i8 = 2; // a continuation after ASCII
const OVERLONG_3: i8 = 4;
const LARGE: i8 = 8; // past U+10FFFF
const SURROGATE: i8 = 16;
const OVERLONG_2: i8 = 32;
const F_THEN_8: i8 = 64; // overlong after F0, too large after F5 and up
const TWO_CONTINUATIONS: i8 = -128;
const ANY: i8 = SHORT | LONG | TWO_CONTINUATIONS;
const BEYOND: i8 = ANY | LARGE | F_THEN_8;
const CONTINUES: i8 = LONG | OVERLONG_2 | TWO_CONTINUATIONS;

/** Nonzero where the 16 bytes at `p` go wrong, given the three before them. */
function faults(p: usize): v128 {
  const current = v128.load(p);
  const previous = v128.load(p - 1);
  // biome-ignore format: one table entry for each value of a nibble
  const firstHigh = i8x16.swizzle(i8x16(
    LONG, LONG, LONG, LONG, LONG, LONG, LONG, LONG,
    TWO_CONTINUATIONS, TWO_CONTINUATIONS, TWO_CONTINUATIONS, TWO_CONTINUATIONS,
    SHORT | OVERLONG_2, SHORT, SHORT | OVERLONG_3 | SURROGATE, SHORT | LARGE | F_THEN_8,
  ), i8x16.shr_u(previous, 4));
  // biome-ignore format: as above
  const firstLow = i8x16.swizzle(i8x16(
    ANY | OVERLONG_2 | OVERLONG_3 | F_THEN_8, ANY | OVERLONG_2, ANY, ANY, ANY | LARGE, BEYOND, BEYOND, BEYOND,
    BEYOND, BEYOND, BEYOND, BEYOND, BEYOND, BEYOND | SURROGATE, BEYOND, BEYOND,
  ), v128.and(previous, i8x16.splat(15)));
  // biome-ignore format: as above
  const secondHigh = i8x16.swizzle(i8x16(
    SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, SHORT,
    CONTINUES | OVERLONG_3 | F_THEN_8, CONTINUES | OVERLONG_3 | LARGE, CONTINUES | SURROGATE | LARGE, CONTINUES | SURROGATE | LARGE,
    SHORT, SHORT, SHORT, SHORT,
  ), i8x16.shr_u(current, 4));

  // Two continuations in a row are right exactly in a character's third and fourth byte.
  const third = i8x16.sub_sat_u(v128.load(p - 2), i8x16.splat(i8(0xe0 - 0x80)));
  const fourth = i8x16.sub_sat_u(v128.load(p - 3), i8x16.splat(i8(0xf0 - 0x80)));
  const expected = v128.and(v128.or(third, fourth), i8x16.splat(TWO_CONTINUATIONS));
  const wrong = v128.xor(v128.and(v128.and(firstHigh, firstLow), secondHigh), expected);
  return v128.or(wrong, i8x16.eq(current, i8x16.splat(0)));
}

function blockIsValid(p: usize): bool {
  const low = i8x16.min_s(v128.load(p), v128.load(p, 16));
  const high = i8x16.min_s(v128.load(p, 32), v128.load(p, 48));
  if (i8x16.all_true(i8x16.gt_s(i8x16.min_s(low, high), i8x16.splat(0))) && byteAt(p - 1) < 0x80) return true;
  let all = i8x16.splat(0);
  for (let i: usize = 0; i < 64; i += 16) all = v128.or(all, inline.always(faults(p + i)));
  return !v128.any_true(all);
}

/** Goes a character at a time until `stop`. Returns less than `stop` at a bad character. */
function walk(p: usize, stop: usize, end: usize): usize {
  while (p < stop) {
    const lead = byteAt(p);
    if (lead - 1 < 0x7f) {
      p++;
      continue;
    }
    const length: usize = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || p + length > end) break;
    const second = byteAt(p + 1);
    if (second < (lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : u32(0x80))) break;
    if (second > (lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : u32(0xbf))) break;
    if (length > 2 && (byteAt(p + 2) & 0xc0) !== 0x80) break;
    if (length > 3 && (byteAt(p + 3) & 0xc0) !== 0x80) break;
    p += length;
  }
  return p;
}

/** The first bad or unfinished character from `start` on, or `end`. */
export function validUntil(start: usize, end: usize): usize {
  // Blocks look three bytes back, so those must be ours.
  const lead = min(start + 4, end);
  const first = walk(start, lead, end);
  if (first < lead) return first;

  let p = first;
  while (p + 64 <= end && inline.always(blockIsValid(p))) p += 64;
  if (p > first) {
    p--;
    while ((byteAt(p) & 0xc0) === 0x80) p--;
  }
  return walk(p, end, end);
}
