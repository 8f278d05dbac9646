/** Reads lines that end in any string. */
import { Form, Status } from '../../../src/formats/stream/abi';
import { byteAt, CR, equal, find, LF } from '../../bytes';
import { accept } from '../accept';
import { input } from '../buffers';
import { columnIn, columns } from '../columns';
import { passLine } from '../lines';
import { beginRecord, fill, progress } from '../record';

export namespace text {
  export let lineBreak: usize = 0;
  export let breakLength: usize = 0;
  export let dropsCr = false;
}

/** The next whole line break, or the input's end. */
function findBreak(p: usize): usize {
  while (true) {
    p = inline.always(find(p, input.end, byteAt(text.lineBreak)));
    if (p + text.breakLength > input.end) return input.end;
    if (equal(p, text.lineBreak, text.breakLength)) return p;
    p++;
  }
}

export function parseText(): Status {
  const endsAtLineFeeds = text.breakLength === 1 && byteAt(text.lineBreak) === LF;
  while (true) {
    const start = input.at;
    if (start >= input.end) return input.atEof ? Status.AtEnd : Status.NeedsInput;
    if (start > input.limit) return Status.AtLimit;
    if (progress.paused) return Status.Paused;
    const stop = inline.always(findBreak(start));
    const ended = stop < input.end;
    if (!ended && !input.atEof) return Status.NeedsInput;

    const end = ended && text.dropsCr && stop > start && byteAt(stop - 1) === CR ? stop - 1 : stop;
    inline.always(beginRecord());
    if (columns.count > 0) inline.always(fill(columnIn(columns.all, 0), Form.Text, start, end - start));
    accept(start, end);
    input.at = ended ? stop + text.breakLength : stop;
    if (ended && endsAtLineFeeds) inline.always(passLine(start, input.at));
  }
}

/** The first place after `p` where a line could start, or 0. */
export function textCandidate(p: usize): usize {
  const stop = findBreak(p);
  return stop < input.end ? stop + text.breakLength : 0;
}
