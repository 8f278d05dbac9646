/**
 * An index of where the fields of many records end, made in one pass over the input.
 *
 * It has two lists of addresses. `ends` has every delimiter and line break outside quotes. `stops` has every line
 * break, even inside quotes, and every doubled quote. So a record is one line with the right number of fields exactly
 * if its first stop is also its last field's end. indexed.ts reads those records, and splitRecord reads the rest.
 *
 * A byte is taken to be inside quotes if an odd number of quotes come before it. That is right only while each
 * quote is at the start or the end of a field, or is doubled. The index ends at the first quote that is not.
 */
import { input } from '../buffers';
import { dialect, NONE } from './dialect';
import { BREAK_TABLE, findMasks, masks } from './masks';

const ENDS_BYTES: usize = 128 * 1024;
const STOPS_BYTES: usize = 32 * 1024;
/** The most that one block adds to a list, with room for the writes that overshoot. */
const BLOCK_ENTRY_BYTES: usize = 4 * (64 + 16);

/** These follow each list. They are above any address, and differ so that neither is taken for the other. */
const NO_END: usize = usize.MAX_VALUE;
export const NO_STOP: usize = usize.MAX_VALUE - 1;

const QUOTE_BYTE = memory.data(1);

export namespace fieldIndex {
  /** The entry of `ends` that has the line break before the next record. */
  export let entry: usize = 0;
  /** The entry of `stops` that has the next record's first stop. */
  export let stop: usize = 0;
  /** Some field that `ends` covers may be quoted. */
  export let hasQuotes = false;
}

let ends: usize = 0;
let stops: usize = 0;
/** Past the last entry of `ends`. */
let endsUsed: usize = 0;
let inputVersion: u32 = 0;
let hasBitmask = false;

export function allocateIndex(processorHasBitmask: bool): void {
  ends = heap.alloc(ENDS_BYTES + 2 * BLOCK_ENTRY_BYTES + 4 * usize(dialect.width));
  stops = heap.alloc(STOPS_BYTES + 2 * BLOCK_ENTRY_BYTES);
  endsUsed = ends;
  inputVersion = input.version - 1;
  hasBitmask = processorHasBitmask;
}

/** Sets each bit that has an odd number of set bits at or below it. */
function runningParity(bits: u64): u64 {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ (bits << 32);
}

/**
 * Writes the addresses of the mask's first two bits, or garbage if it has fewer. Returns its other bits.
 * `blockTwice` has the block's address in both of its halves.
 */
function putTwo(to: usize, blockTwice: u64, mask: u64): u64 {
  const first = ctz(mask);
  mask &= mask - 1;
  store<u64>(to, blockTwice + (first | (ctz(mask) << 32)));
  return mask & (mask - 1);
}

function putFour(to: usize, blockTwice: u64, mask: u64): u64 {
  return inline.always(putTwo(to + 8, blockTwice, inline.always(putTwo(to, blockTwice, mask))));
}

/** Writing a few entries too many costs less than a mispredicted branch on their number. */
function putEnds(to: usize, blockTwice: u64, mask: u64): usize {
  const end = to + (usize(popcnt(mask)) << 2);
  mask = inline.always(putFour(to, blockTwice, mask));
  if (mask === 0) return end;
  mask = inline.always(putFour(to + 16, blockTwice, mask));
  mask = inline.always(putFour(to + 32, blockTwice, mask));
  for (to += 48; mask !== 0; to += 16) mask = inline.always(putFour(to, blockTwice, mask));
  return end;
}

function putStops(to: usize, blockTwice: u64, mask: u64): usize {
  const end = to + (usize(popcnt(mask)) << 2);
  mask = inline.always(putTwo(to, blockTwice, mask));
  for (to += 8; mask !== 0; to += 16) mask = inline.always(putFour(to, blockTwice, mask));
  return end;
}

function scan(start: usize): void {
  // V8 would build a vector constant anew for every block, but it keeps a loaded one in a register.
  const delimiter = v128.load8_splat(dialect.delimiter);
  store<u8>(QUOTE_BYTE, dialect.quote);
  const quote = v128.load8_splat(QUOTE_BYTE);
  const breakTable = v128.load(BREAK_TABLE);
  const realQuotes = dialect.quote === NONE ? u64(0) : u64.MAX_VALUE;
  const lastEnd = ends + ENDS_BYTES;
  const lastStop = stops + STOPS_BYTES;
  let end = input.end;
  let nextEnd = fieldIndex.entry + 4;
  let nextStop = stops;
  // What the block before leaves behind: all bits if it ends inside quotes, and 1 if it ends with that byte.
  let inQuotes: u64 = 0;
  let afterSeparator: u64 = 1;
  let afterClosing: u64 = 0;

  for (let block = start; block < end && nextEnd < lastEnd && nextStop < lastStop; block += 64) {
    inline.always(findMasks(block, delimiter, quote, breakTable, hasBitmask));
    let separators = masks.separators;
    let stopping = masks.breaks;
    const quotes = masks.quotes & realQuotes;
    if ((quotes | inQuotes | afterClosing) !== 0) {
      fieldIndex.hasQuotes = true;
      const inside = inline.always(runningParity(quotes)) ^ inQuotes;
      const opening = quotes & inside;
      const closing = quotes & ~inside;
      separators &= ~inside;
      const followsSeparator = (separators << 1) | afterSeparator;
      const followsClosing = (closing << 1) | afterClosing;
      const stray = (opening & ~(followsSeparator | followsClosing)) | (followsClosing & ~(separators | opening));
      if (stray !== 0) end = min(end, block + usize(ctz(stray)));
      stopping |= opening & followsClosing;
      inQuotes = u64(i64(inside) >> 63);
      afterClosing = closing >> 63;
    }
    afterSeparator = separators >> 63;
    if (block + 64 > end) {
      const beforeEnd = (u64(1) << u64(end - block)) - 1;
      separators &= beforeEnd;
      stopping &= beforeEnd;
    }
    const blockTwice = u64(block) | (u64(block) << 32);
    nextEnd = inline.always(putEnds(nextEnd, blockTwice, separators));
    nextStop = inline.always(putStops(nextStop, blockTwice, stopping));
  }

  endsUsed = nextEnd;
  // A record's last end is looked up before it is known to be there, and a CRLF takes two steps at once.
  for (let i = 0; i < dialect.width + 2; i++) store<usize>(nextEnd + (usize(i) << 2), NO_END);
  store<usize>(nextStop, NO_STOP);
  store<usize>(nextStop, NO_STOP, 4);
}

/** Moves the index on to a record's start. Returns false if it does not cover that record. */
export function seekInIndex(start: usize): bool {
  if (inputVersion !== input.version) return false;
  while (load<usize>(fieldIndex.entry) < start - 1) fieldIndex.entry += 4;
  while (load<usize>(fieldIndex.stop) < start) fieldIndex.stop += 4;
  return load<usize>(fieldIndex.entry) === start - 1 && load<usize>(fieldIndex.stop) !== NO_STOP;
}

/** Indexes from a record's start. With `keepsEnds`, the old entries stay, and it returns false if they leave too little room. */
export function buildIndex(start: usize, keepsEnds: bool): bool {
  if (keepsEnds && endsUsed > ends + ENDS_BYTES / 2) return false;
  inputVersion = input.version;
  fieldIndex.entry = keepsEnds ? endsUsed : ends;
  fieldIndex.stop = stops;
  if (!keepsEnds) fieldIndex.hasQuotes = false;
  store<usize>(fieldIndex.entry, start - 1);
  scan(start);
  return true;
}
