/**
 * A shortcut for a scan of text columns with nothing to convert or compute: it goes from a split record
 * straight to a row for PostgreSQL, without a batch. src/rows/copy.ts describes the encoding.
 */
import { ColumnFlag, Mode } from '../../../src/formats/stream/abi';
import { byteAt, copy } from '../../bytes';
import { constantFields } from '../../rows/encode';
import { bigEndian32 } from '../../rows/fields';
import { growOutput, output } from '../../rows/output';
import { input } from '../buffers';
import { columnIn, columns } from '../columns';
import { progress, settings } from '../record';
import { dialect } from './dialect';
import { fields } from './fields';

export namespace direct {
  export let isPossible = false;
}

/** For each column that is sent, where its entry is in `fields.ends`. */
let offsets: usize = 0;

/** Comes after the operators, the columns and the dialect are set up. */
export function planDirectRows(computes: bool): void {
  direct.isPossible = false;
  if (computes || settings.mode !== Mode.Emit || progress.resumeAt > 0 || constantFields.needOrigin) return;
  if (dialect.spaceAfterDelimiter || dialect.trimSpaces || dialect.nullLength > 0) return;
  for (let i = 0; i < columns.neededCount; i++) {
    const column = columnIn(columns.needed, i);
    if (!column.takesAnyText || !(column.flags & ColumnFlag.Binary) || column.position < 0) return;
  }
  offsets = heap.alloc(usize(columns.sentCount) * 4);
  for (let i = 0; i < columns.sentCount; i++)
    store<usize>(offsets + usize(i) * 4, columnIn(columns.sent, i).position * 4);
  direct.isPossible = true;
}

/** For a record that has been split. A row may not overtake those that wait in the batch. */
export function canWriteDirectly(): bool {
  if (!direct.isPossible || settings.mode !== Mode.Emit || progress.batchRows > 0) return false;
  return !fields.hasEscapes && fields.count === dialect.width && fields.end <= input.valid;
}

/** Copies the inside of a quoted field, in which every quote is doubled. Returns the length of the copy. */
function copyUndoubled(to: usize, from: usize, end: usize): usize {
  const start = to;
  while (from < end) {
    const c = byteAt(from);
    store<u8>(to++, c);
    from += c === dialect.quote ? 2 : 1;
  }
  return to - start;
}

export function writeDirectRow(start: usize, hasDoubledQuotes: bool): void {
  const count = usize(columns.sentCount);
  const most: usize = 2 + count * 4 + (fields.end - start) + constantFields.length;
  let to = output.at + most > output.end ? growOutput(output.at, most) : output.at;
  store<u16>(to, bswap<u16>(u16(columns.sentCount + constantFields.count)));
  to += 2;

  const gap = dialect.delimiterLength;
  const quote = dialect.quote;
  const ends = fields.ends;
  for (let next = offsets, last = offsets + count * 4; next < last; next += 4) {
    const entry = ends + load<usize>(next);
    const delimiters = load<u64>(entry);
    let from = usize(u32(delimiters)) + gap;
    let end = usize(delimiters >> 32);
    // An empty field is NULL, whose length is -1.
    let word = u32(end - from) - u32(end === from);
    if (byteAt(from) === quote) {
      from++;
      do end--;
      while (byteAt(end) !== quote);
      word = u32(end - from);
      if (hasDoubledQuotes) {
        const length = copyUndoubled(to + 4, from, end);
        store<u32>(to, bigEndian32(u32(length)));
        to += 4 + length;
        continue;
      }
    }
    // Copying more than most fields have is cheaper than a branch on each length.
    store<u32>(to, inline.always(bigEndian32(word)));
    v128.store(to, v128.load(from), 4);
    v128.store(to, v128.load(from, 16), 20);
    if (end - from > 32) copy(to + 4, from, end - from);
    to += 4 + end - from;
  }
  if (constantFields.length > 0) copy(to, constantFields.at, constantFields.length);
  output.at = to + constantFields.length;
  output.rows++;
  progress.records++;
  if (output.at >= output.full) progress.paused = true;
}
