/**
 * Tells a bad record from a sign that its whole file is bad. A load into a table sets only the first kind aside, since
 * a file that it has loaded in part cannot be loaded again.
 */
import { reportOf, S3FileError } from '../../errors.js';
import type { Options } from '../../options.js';
import { Cause } from './cause.js';

const [LF, CR, OPEN_OBJECT, CLOSE_OBJECT] = [0x0a, 0x0d, 0x7b, 0x7d];

export interface BadRecord {
  cause: Cause;
  /** A NUL follows the last byte of the input. */
  memory: Buffer;
  start: number;
  end: number;
}

function isCutOff({ cause, memory, start, end }: BadRecord): boolean {
  const last = memory[end - 1];
  if (end === start || memory[end] !== 0 || last === LF || last === CR) return false;
  if (cause === Cause.JsonSyntax) return memory[start] === OPEN_OBJECT && last !== CLOSE_OBJECT;
  return cause === Cause.ShortRow || cause === Cause.JsonCutOff || cause === Cause.NotAnEntry;
}

/** The record's error as the file's, if it is the file that is damaged or does not fit. */
export function damageShownBy(record: BadRecord, error: S3FileError, { given }: Options): S3FileError | undefined {
  const { cause } = record;
  if (cause === Cause.Encoding && !given.includes('encoding')) {
    const hint = `${error.hint} If it is UTF-8 with a few bad bytes, encoding => 'UTF-8' makes only their rows invalid.`;
    return S3FileError.from({ ...reportOf(error), hint });
  }
  // What follows an unclosed quote may be the lines of one value, and not rows.
  return cause === Cause.UnclosedQuote || cause === Cause.UnknownField || isCutOff(record) ? error : undefined;
}
