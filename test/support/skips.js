// A fuzz test that skips most of its cases still passes, and checks little. This makes it fail instead.
import * as assert from 'uvu/assert';

/** Fewer runs than this say too little about a share. */
const FEWEST_RUNS = 50;

/**
 * Calls `check(seed, skip)` for each seed. `check` calls `skip(reason)` for a case that it checks only in part or not at all.
 * `most` gives the largest share of the cases that may be skipped for each reason.
 */
export async function forEachSeed(runs, most, check) {
  const skipped = new Map();
  const skip = (reason) => void skipped.set(reason, (skipped.get(reason) ?? 0) + 1);
  for (let seed = 0; seed < runs; seed++) await check(seed, skip);
  for (const [reason, count] of runs < FEWEST_RUNS ? [] : skipped) {
    assert.ok(count <= runs * (most[reason] ?? 0), `${count} of ${runs} cases were skipped: ${reason}`);
  }
}
