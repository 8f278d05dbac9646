/** Runs V8's garbage collector, for the places where V8 would do so too late. */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

let collector: ((options?: { type: 'minor' }) => void) | undefined;

/** 'young' takes under a millisecond, and frees only what was made since about the last two collections. */
export function collectGarbage(generation: 'young' | 'all'): void {
  if (!collector) setFlagsFromString('--expose-gc');
  collector ??= runInNewContext('gc') as NonNullable<typeof collector>;
  if (generation === 'young') collector({ type: 'minor' });
  else collector();
}
