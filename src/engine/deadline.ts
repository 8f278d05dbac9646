import { setMaxListeners } from 'node:events';
import { S3FileError, SQLSTATE } from '../errors.js';

/** One reason for all, since the default one takes a stack trace each time. */
const STOPPED = new DOMException('The work is no longer needed', 'AbortError');

/**
 * A signal that ends with `outer`, after `ms` if that is given, or at `stop`, which must be called in the end.
 * AbortSignal.any will not do: on Node 20 it lets a timeout's signal be collected before it fires.
 */
export function deadline(outer: AbortSignal, ms?: number): { signal: AbortSignal; stop(): void } {
  outer.throwIfAborted();
  const controller = new AbortController();
  const relay = (): void => controller.abort(outer.reason);
  const expire = (): void => controller.abort(new S3FileError(SQLSTATE.ioError, `no answer came within ${ms} ms`));
  const timer = ms === undefined ? undefined : setTimeout(expire, ms);
  setMaxListeners(0, controller.signal);
  outer.addEventListener('abort', relay);
  return {
    signal: controller.signal,
    stop() {
      clearTimeout(timer);
      outer.removeEventListener('abort', relay);
      controller.abort(STOPPED);
    },
  };
}
