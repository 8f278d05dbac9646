/** What a check is asked, and what it finds at each step. */
import { once } from 'node:events';
import { deadline } from '../engine/deadline.js';
import { reportOf, S3FileError, SQLSTATE } from '../errors.js';
import type { StoreSettings } from '../store/clients.js';
import { withoutSuggestion } from '../store/failures.js';

export interface CheckRequest {
  path?: string;
  store: StoreSettings;
  /** An ordinary role is told nothing of the sidecar's own settings. The command has no sidecar, and uses its own. */
  asker: 'superuser' | 'role' | 'command';
  /** The formats whose loaders the role may not use. */
  deniedFormats: string[];
}

export interface Finding {
  /** A warning needs attention, but the object is within reach. A step that was not tried is skipped. */
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  detail?: string;
  hint?: string;
  /** Of the error behind it, if there was one. */
  sqlstate?: string;
}

export const SKIPPED: Finding = { status: 'skipped' };

export const ok = (detail: string): Finding => ({ status: 'ok', detail });

export const skipped = (detail: string): Finding => ({ status: 'skipped', detail });

/** The error in the words that a read would use. `remedy` serves if it has no hint of its own. */
export function failed(error: unknown, remedy: string): Finding {
  const { sqlstate, message, detail, hint = remedy } = reportOf(error);
  const sentence = `${message.replace(/^(?!s3)[a-z]/, (first) => first.toUpperCase())}.`;
  return {
    status: 'failed',
    detail: detail ? `${sentence} ${detail}` : sentence,
    hint: withoutSuggestion(hint),
    sqlstate,
  };
}

export class OutOfTime extends S3FileError {
  constructor(ms: number) {
    super(SQLSTATE.ioError, `no answer came within ${Number((ms / 1000).toFixed(1))} s`);
  }
}

/** Gives up after `ms`, even on work that takes no signal, as fetching credentials does not. */
export async function within<T>(ms: number, outer: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { signal, stop } = deadline(outer, ms);
  try {
    return await Promise.race([work(signal), once(signal, 'abort').then(() => Promise.reject(signal.reason))]);
  } catch (error) {
    throw signal.aborted ? new OutOfTime(ms) : error;
  } finally {
    stop();
  }
}
