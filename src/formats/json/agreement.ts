/** Checks that the files of one scan agree on where their records are, when the first few did not settle that. */
import type { Options } from '../../options.js';
import type { Audit } from '../format.js';
import type { Tracker } from '../stream/grammar.js';
import { type JsonLayout, otherPath } from './layout.js';

export function agreementTracker(_: Options, { recordPath }: JsonLayout): Tracker {
  return { findings: () => recordPath };
}

export function agreementAudit(): Audit {
  let first: string | undefined;
  let current: string | undefined;
  return {
    part({ findings }) {
      if (typeof findings === 'string') current = findings;
    },
    endOfFile({ path }) {
      first ??= current;
      if (first !== undefined && current !== undefined && current !== first) throw otherPath(path, current, first);
    },
    endOfScan() {},
  };
}
