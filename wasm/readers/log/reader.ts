/** Reads the entries of AWS's logs. An entry is a line, unless a user agent with line breaks in it makes it several. */
import { Status } from '../../../src/formats/stream/abi';
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, CR, equal, find, LF, QUOTE, SPACE, spells, TAB } from '../../bytes';
import { accept, reject } from '../accept';
import { input } from '../buffers';
import { passLine } from '../lines';
import { beginRecord, giveUp, progress } from '../record';
import { fillCells } from './cells';
import { shape, splitEntry } from './split';

/** The line that names the fields. Files that are joined end to end repeat it. */
export namespace header {
  export let at: usize = 0;
  export let length: usize = 0;
}

/** The line break that ends the entry whose first line ends at `lineEnd`, or the input's end. */
function endOfEntry(lineEnd: usize): usize {
  // A folded header goes on with white space, or with nothing but its closing quote.
  while (shape.hasQuotes && lineEnd + 1 < input.end) {
    const c = byteAt(lineEnd + 1);
    if (c !== SPACE && c !== TAB && c !== QUOTE) break;
    lineEnd = find(lineEnd + 1, input.end, LF);
  }
  return lineEnd;
}

function isHeader(start: usize, end: usize): bool {
  if (header.length === 0) return false;
  return (end - start === header.length && equal(start, header.at, header.length)) || spells(start, '#Version:');
}

function readEntry(start: usize, end: usize): void {
  inline.always(beginRecord());
  if (splitEntry(start, end)) {
    inline.always(fillCells());
    accept(start, end);
  } else {
    giveUp(Cause.NotAnEntry, start, end - start);
    reject(start, end);
  }
}

export function parseLog(): Status {
  while (true) {
    const start = input.at;
    if (start >= input.end) return input.atEof ? Status.AtEnd : Status.NeedsInput;
    if (start > input.limit) return Status.AtLimit;
    if (progress.paused) return Status.Paused;
    const lineEnd = inline.always(find(start, input.end, LF));
    const stop = inline.always(endOfEntry(lineEnd));
    if (stop + 1 >= input.end && !input.atEof) return Status.NeedsInput;

    let end = stop;
    while (end > start && (byteAt(end - 1) === CR || byteAt(end - 1) === SPACE || byteAt(end - 1) === LF)) end--;
    if (end > start && !isHeader(start, end)) readEntry(start, end);
    input.at = min(stop + 1, input.end);
    if (stop === lineEnd && stop < input.end) inline.always(passLine(start, input.at));
  }
}

/** The first place after `p` where an entry could start, or 0. */
export function logCandidate(p: usize): usize {
  const next = endOfEntry(find(p, input.end, LF)) + 1;
  return next < input.end || (next === input.end && input.atEof) ? next : 0;
}
