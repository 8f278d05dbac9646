/** Line numbers, counted only as far as someone asks. */
import { byteAt, CR, LF } from '../bytes';

export namespace lines {
  /** Line breaks before `counted`. */
  export let count: f64 = 0;
  export let counted: usize = 0;
  export let loneCrBreaks = false;
}

/** The line of `p`, from 0. `p` must not be before any earlier one. */
export function lineAt(p: usize): f64 {
  let at = lines.counted;
  let breaks: u32 = 0;
  if (!lines.loneCrBreaks) {
    while (at + 16 <= p) {
      let sums = i8x16.splat(0);
      for (const stop = min(p - 15, at + 255 * 16); at < stop; at += 16) {
        sums = i8x16.sub(sums, i8x16.eq(v128.load(at), i8x16.splat(i8(LF))));
      }
      const quarters = i32x4.extadd_pairwise_i16x8_u(i16x8.extadd_pairwise_i8x16_u(sums));
      breaks += i32x4.extract_lane(quarters, 0) + i32x4.extract_lane(quarters, 1);
      breaks += i32x4.extract_lane(quarters, 2) + i32x4.extract_lane(quarters, 3);
    }
  }
  for (; at < p; at++) {
    const c = byteAt(at);
    if (c === LF || (c === CR && lines.loneCrBreaks && byteAt(at + 1) !== LF)) breaks++;
  }
  lines.counted = at;
  lines.count += f64(breaks);
  return lines.count;
}
