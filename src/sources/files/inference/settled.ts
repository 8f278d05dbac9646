/**
 * What the files have proved about how they are to be read: where their records are, and how each
 * column's dates and numbers are spelled. A view, a table or a feed stores it as the option `settled`.
 */
import { z } from 'zod';
import { badArgument } from '../../../errors.js';
import { parseLarge } from '../../../formats/json/untrusted.js';

const settled = z.object({
  recordPath: z.string().optional(),
  /**
   * By the name that a scan looks for in the files. It is a list rather than an object, since a column may be named
   * `__proto__`.
   */
  spellings: z.array(z.tuple([z.string(), z.record(z.string(), z.string())])).default([]),
});
export type Settled = z.infer<typeof settled>;

export function parseSettled(stored: unknown): Settled {
  try {
    return parseLarge(settled, typeof stored === 'string' ? JSON.parse(stored) : (stored ?? {}));
  } catch {
    throw badArgument('settled is not as s3file wrote it', 'Leave it out, and it is worked out from the files again.');
  }
}

/** `undefined` if there is nothing to store. */
export function settledText({ recordPath, spellings }: Settled): string | undefined {
  if (recordPath === undefined && spellings.length === 0) return undefined;
  return JSON.stringify({ recordPath, spellings: spellings.length > 0 ? spellings : undefined });
}
