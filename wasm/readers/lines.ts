/** Line numbers, counted only as far as someone asks. */
import { byteAt, CR, firstBytes, LF } from '../bytes';

export namespace lines {
  /** Line breaks before `counted`. */
  export let count: f64 = 0;
  export let counted: usize = 0;
  export let loneCrBreaks = false;
}

/** A vector of bytes can count so many before one of its sums overflows. */
const MOST_SUMMED_BYTES: usize = 254 * 16;

/** For 1 to MOST_SUMMED_BYTES bytes. */
function countLineFeeds(p: usize, end: usize): u32 {
  const lineFeeds = i8x16.splat(i8(LF));
  let sums = i8x16.splat(0);
  for (; p + 16 < end; p += 16) sums = i8x16.sub(sums, i8x16.eq(v128.load(p), lineFeeds));
  const inside = inline.always(firstBytes(end - p));
  sums = i8x16.sub(sums, v128.and(i8x16.eq(v128.load(p), lineFeeds), inside));
  const quarters = i32x4.extadd_pairwise_i16x8_u(i16x8.extadd_pairwise_i8x16_u(sums));
  const halves = i64x2.extract_lane(quarters, 0) + i64x2.extract_lane(quarters, 1);
  return u32(halves) + u32(halves >> 32);
}

function countUpTo(p: usize): void {
  let at = lines.counted;
  let breaks: u32 = 0;
  if (lines.loneCrBreaks) {
    for (; at < p; at++) breaks += u32(byteAt(at) === LF || (byteAt(at) === CR && byteAt(at + 1) !== LF));
  } else {
    for (; at < p; at += MOST_SUMMED_BYTES) breaks += inline.always(countLineFeeds(at, min(p, at + MOST_SUMMED_BYTES)));
  }
  lines.counted = p;
  lines.count += f64(breaks);
}

/** The line of `p`, from 0. `p` must not be before any earlier one. */
export function lineAt(p: usize): f64 {
  if (lines.counted < p) countUpTo(p);
  return lines.count;
}

/** Counts a record that is known to be one line, which spares searching it for breaks. `next` is past its line break. */
export function passLine(start: usize, next: usize): void {
  lines.count = inline.always(lineAt(start)) + 1;
  lines.counted = next;
}
