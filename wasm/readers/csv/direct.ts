/**
 * The commonest job, text columns with nothing to convert or test, goes from a split record straight
 * to a row. That is about twice as fast as by way of cells, which any other record takes.
 */
import { Mode } from '../../../src/formats/stream/abi';
import { byteAt, copy } from '../../bytes';
import { constants, progress } from '../accept';
import { growOutput, output } from '../buffers';
import { columnIn, columns } from '../columns';
import { filter } from '../filter';
import { settings } from '../record';
import { dialect } from './dialect';
import { fields } from './fields';

/** For each column sent, its entry in `fields.ends`; or 0 if this read has no direct rows. */
let entries: usize = 0;

/** Call once the columns, the filter and the dialect are set. */
export function planDirectRows(): void {
  entries = 0;
  if (
    filter.root !== 0 ||
    constants.asText ||
    dialect.spaceAfterDelimiter ||
    dialect.trimSpaces ||
    dialect.nullLength > 0
  )
    return;
  for (let i = 0; i < columns.neededCount; i++) {
    const column = columnIn(columns.needed, i);
    if (!column.plain || column.position < 0) return;
  }
  entries = heap.alloc(usize(columns.sentCount) * 4);
  for (let i = 0; i < columns.sentCount; i++) {
    store<usize>(entries + usize(i) * 4, fields.ends + usize(columnIn(columns.sent, i).position) * 4);
  }
}

/** Returns false, having done nothing, if the record needs the general way. */
export function writeDirectRow(start: usize): bool {
  if (entries === 0 || settings.mode !== Mode.Emit) return false;
  if (fields.hasEscapes || fields.count !== dialect.width || fields.end > progress.valid) return false;

  const count = usize(columns.sentCount);
  const most: usize = 2 + count * 4 + (fields.end - start) + constants.length;
  let to = output.at + most > output.end ? growOutput(output.at, most) : output.at;
  store<u16>(to, bswap<u16>(u16(columns.sentCount + constants.fields)));
  to += 2;

  const gap = dialect.delimiterLength;
  const quote = dialect.quote;
  for (let next = entries, last = entries + count * 4; next < last; next += 4) {
    const entry = load<usize>(next);
    let from = load<usize>(entry) + gap;
    let end = load<usize>(entry, 4);
    let word = select<u32>(u32(end - from), u32.MAX_VALUE, end !== from);
    if (byteAt(from) === quote) {
      from++;
      do end--;
      while (byteAt(end) !== quote);
      word = u32(end - from);
    }
    // Copying more than most fields have is cheaper than a branch on each length.
    store<u32>(to, bswap<u32>(word));
    v128.store(to, v128.load(from), 4);
    v128.store(to, v128.load(from, 16), 20);
    if (end - from > 32) copy(to + 4, from, end - from);
    to += 4 + end - from;
  }
  if (constants.length > 0) copy(to, constants.at, constants.length);
  output.at = to + constants.length;
  output.rows++;
  progress.records++;
  return true;
}
