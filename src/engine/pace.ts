/** Keeps long work on the main thread from holding up other requests. */
import { setImmediate } from 'node:timers/promises';

const TURN_MS = 10;

/**
 * Gives a function to await between the steps of a long loop. Every few milliseconds it lets other
 * requests run, and throws if this one has been cancelled.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let since = performance.now();
  const giveWay = async (): Promise<void> => {
    await setImmediate();
    signal?.throwIfAborted();
    since = performance.now();
  };
  return () => (performance.now() - since < TURN_MS ? undefined : giveWay());
}
