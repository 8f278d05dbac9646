/** Reads the ordinary records of a CSV file from the field index: those of one line, with the right number of fields. */
import { Mode } from '../../../src/formats/stream/abi';
import { byteAt, CR, LF, SPACE } from '../../bytes';
import { validUntil } from '../../bytes/utf8';
import { accept } from '../accept';
import { addRow, collector } from '../batch';
import { input } from '../buffers';
import { lineAt, lines } from '../lines';
import { beginRecord, progress, settings } from '../record';
import { setIndexEntry } from '../unconverted';
import { fillCells } from './cells';
import { dialect, isBare, isComment, NONE } from './dialect';
import { direct, writeDirectRow } from './direct';
import { allocateIndex, buildIndex, fieldIndex, NO_STOP, seekInIndex } from './field-index';
import { fields } from './fields';
import { watchLabels } from './labels';
import { isRepeat } from './repeats';

/** The index is wasted on a file of mostly other records. After so many more misses than hits, it rests for a while. */
const MOST_MISSES = 16;
const RESTING_RECORDS: f64 = 4096;

let misses = 0;
/** The index is not used before this record. */
let firstRecord: f64 = 0;

export function planIndexedRecords(hasBitmask: bool): void {
  const hasOtherEscape = dialect.escaper !== NONE && dialect.escaper !== dialect.quote;
  const isIndexable = dialect.delimiterLength === 1 && !dialect.aligned && !hasOtherEscape && dialect.width > 0;
  if (isIndexable) allocateIndex(hasBitmask);
  firstRecord = isIndexable ? 0 : Infinity;
  misses = 0;
}

/** Returns the start of the first record that it has left. */
function readRecords(start: usize): usize {
  const width = usize(dialect.width) << 2;
  const delimiter = byteAt(dialect.delimiter);
  const comment = dialect.commentLength > 0 ? byteAt(dialect.comment) : NONE;
  const limit = input.limit;
  const valid = input.valid;
  const emits = settings.mode === Mode.Emit && progress.records >= progress.resumeAt;
  const defers = emits && !collector.convertsAtOnce && !dialect.trimSpaces && !dialect.spaceAfterDelimiter;
  const writes = emits && direct.isPossible;
  let entry = fieldIndex.entry;
  let stop = fieldIndex.stop;
  let line = lineAt(start);
  fields.count = dialect.width;

  while (start <= limit && !progress.paused) {
    const end = load<usize>(entry + width);
    let lastStop = stop;
    if (load<usize>(stop) !== end) {
      while (load<usize>(lastStop) !== NO_STOP && byteAt(load<usize>(lastStop)) === dialect.quote) lastStop += 4;
      if (load<usize>(lastStop) !== end) break;
    }
    if (end >= valid) break;
    let next = end + 1;
    if (byteAt(end) === CR) {
      if (next === input.end) break;
      next += usize(byteAt(next) === LF);
    }
    const first = byteAt(start);
    if (first <= SPACE || first === delimiter || first === comment) {
      if (isBare(start, end, false) || isComment(start)) break;
    }
    if (inline.always(isRepeat(start, end - start))) break;

    const hasEscapes = lastStop !== stop;
    fields.ends = entry;
    fields.end = end;
    inline.always(watchLabels(start));
    if (writes && progress.batchRows === 0) writeDirectRow(start, hasEscapes);
    else if (defers && !hasEscapes) {
      inline.always(setIndexEntry(progress.batchRows, entry));
      inline.always(addRow(line));
      progress.records++;
    } else {
      fields.hasEscapes = hasEscapes;
      inline.always(beginRecord());
      fillCells();
      accept(start, end);
    }

    const breakEntries = (next - end) << 2;
    entry += width + breakEntries - 4;
    stop = lastStop + breakEntries;
    start = next;
    lines.count = ++line;
    lines.counted = next;
  }
  fieldIndex.entry = entry;
  fieldIndex.stop = stop;
  return start;
}

/** Reads as many records as it can from `start` on, which may be none, and returns where it has got to. */
export function readIndexedRecords(start: usize): usize {
  if (progress.records < firstRecord || settings.mode === Mode.Probe) return start;
  if (!seekInIndex(start) && !buildIndex(start, progress.batchRows > 0)) {
    progress.paused = true;
    return start;
  }
  if (input.valid <= start) input.valid = validUntil(start, input.end);
  const before = progress.records;
  const next = readRecords(start);
  misses = next === start ? misses + 1 : max(misses - i32(progress.records - before), 0);
  if (misses > MOST_MISSES) {
    misses = 0;
    firstRecord = progress.records + RESTING_RECORDS;
  }
  return next;
}
