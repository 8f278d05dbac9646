/**
 * Finds where a record's fields end, without looking into them.
 *
 * 64 bytes at a time become a mask of their delimiters, quotes and line breaks. A quote opens a
 * field only at its start; anywhere else it is an ordinary character. After the closing quote
 * only spaces may come before the delimiter.
 */
import { Cause } from '../../../src/formats/stream/cause';
import { byteAt, CR, EQUALS, findAny, LF, QUOTE, SPACE } from '../../bytes';
import { input } from '../buffers';
import { giveUp } from '../record';
import { dialect, isDelimiter, isDump, isPadding, NONE } from './dialect';

export namespace fields {
  /** Entry 0 is the record's start less one delimiter; entry n is where field n ends, up to the width. */
  export let ends: usize = 0;
  export let count = 0;
  /** Where the record's text ends, before its line break. */
  export let end: usize = 0;
  export let hasEscapes = false;
  /** The opening quote of the first field that holds a line break, or 0. */
  export let brokenAt: usize = 0;
}

/** `fields.ends` points here, or into the field index. */
let ownEnds: usize = 0;

export function allocateFields(): void {
  ownEnds = heap.alloc(usize(dialect.width + 80) * 4);
}

function specials(v: v128, a: v128, b: v128): u64 {
  const breaks = v128.or(i8x16.eq(v, i8x16.splat(i8(LF))), i8x16.eq(v, i8x16.splat(i8(CR))));
  return u64(u32(i8x16.bitmask(v128.or(breaks, v128.or(i8x16.eq(v, a), i8x16.eq(v, b))))));
}

/** Past the line break at `p`, or 0 if its LF may be yet to come. */
export function pastBreak(p: usize): usize {
  if (p >= input.end) return input.atEof ? input.end : 0;
  if (byteAt(p) === LF) return p + 1;
  if (p + 1 === input.end && !input.atEof) return 0;
  return byteAt(p + 1) === LF ? p + 2 : p + 1;
}

export function lineEnd(p: usize): usize {
  return findAny(p, input.end, LF, CR, CR);
}

function opensField(quote: usize, start: usize, first: bool): bool {
  if (quote === start) return true;
  if (!dialect.trimSpaces)
    return dialect.spaceAfterDelimiter && !first && quote === start + 1 && byteAt(start) === SPACE;
  while (isPadding(start)) start++;
  return quote === start;
}

/** The delimiter or line break after a quoted field. 0 if more input is needed, or with a cause. */
function pastQuoted(open: usize): usize {
  const end = input.end;
  const quote = dialect.quote;
  const escaper = dialect.escaper === NONE ? quote : dialect.escaper;
  let p = open + 1;
  while (true) {
    p = fields.brokenAt === 0 ? findQuoteOrBreak(p, quote, escaper) : findAny(p, end, quote, escaper, escaper);
    if (p >= end) return input.atEof || input.overflowed ? giveUp(Cause.UnclosedQuote, open) : 0;
    const c = byteAt(p++);
    if (c !== quote && c !== escaper) {
      if (c === LF || c === CR) fields.brokenAt = open;
      continue;
    }
    const next = byteAt(p);
    if (next === quote || (c !== quote && next === escaper)) {
      fields.hasEscapes = true;
      p++;
    } else if (c === quote) break;
  }
  if (byteAt(p) <= SPACE) while (isPadding(p)) p++;
  if (p + dialect.delimiterLength > end && !input.atEof) return 0;
  const c = byteAt(p);
  return p >= end || c === LF || c === CR || isDelimiter(p) ? p : giveUp(Cause.TextAfterQuote, open);
}

function findQuoteOrBreak(p: usize, quote: u32, escaper: u32): usize {
  for (; p < input.end; p += 16) {
    const mask = inline.always(specials(v128.load(p), i8x16.splat(i8(quote)), i8x16.splat(i8(escaper))));
    if (mask !== 0) return p + usize(ctz(mask));
  }
  return input.end;
}

/** Past a spreadsheet's `="00123"` whose first quote is at `open`, or 0 if the field is anything else. */
export function pastFormula(open: usize): usize {
  if (dialect.quote !== QUOTE || byteAt(open - 1) !== EQUALS || byteAt(open) !== QUOTE) return 0;
  const close = findAny(open + 1, input.end, QUOTE, LF, CR);
  if (byteAt(close) !== QUOTE) return 0;
  const after = byteAt(close + 1);
  return close + 1 === input.end || after === LF || after === CR || isDelimiter(close + 1) ? close + 1 : 0;
}

/** As `splitRecord`, for aligned columns. Each field keeps the spaces before it, to be trimmed. */
export function splitAligned(start: usize): usize {
  const end = lineEnd(start);
  fields.ends = ownEnds;
  store<usize>(fields.ends, start - 1);
  let count = 0;
  for (let p = start; p < end; p++) {
    if (byteAt(p) === SPACE) continue;
    p = findAny(p, end, SPACE, SPACE, SPACE);
    if (++count <= dialect.width) store<usize>(fields.ends + usize(count) * 4, p);
  }
  fields.count = count;
  fields.end = end;
  fields.hasEscapes = false;
  fields.brokenAt = 0;
  return pastBreak(end);
}

/** Fills `fields` and returns the next record's start. 0 if more input is needed, or with a cause. */
export function splitRecord(start: usize): usize {
  const end = input.end;
  const first = byteAt(dialect.delimiter);
  const simple = dialect.delimiterLength === 1 ? first : NONE;
  const opener = dialect.quote !== NONE ? dialect.quote : dialect.escaper !== NONE ? dialect.escaper : LF;
  const delimiters = i8x16.splat(i8(first));
  const openers = i8x16.splat(i8(opener));
  fields.ends = ownEnds;
  const lastSlot = fields.ends + usize(dialect.width + 1) * 4;

  let slot = fields.ends;
  let dropped = 0;
  store<usize>(slot, start - dialect.delimiterLength);
  fields.hasEscapes = false;
  fields.brokenAt = 0;

  let block = start;
  let stop = end;
  while (block < end) {
    let mask =
      inline.always(specials(v128.load(block), delimiters, openers)) |
      (inline.always(specials(v128.load(block, 16), delimiters, openers)) << 16) |
      (inline.always(specials(v128.load(block, 32), delimiters, openers)) << 32) |
      (inline.always(specials(v128.load(block, 48), delimiters, openers)) << 48);
    if (block + 64 > end) mask &= (u64(1) << u64(end - block)) - 1;
    // Fields past the width are only counted.
    if (slot > lastSlot) {
      dropped += i32(slot - lastSlot) >> 2;
      store<usize>(lastSlot, load<usize>(slot));
      slot = lastSlot;
    }

    let resume = block + 64;
    while (mask !== 0) {
      const p = block + usize(ctz(mask));
      mask &= mask - 1;
      const c = byteAt(p);
      if (c === simple) {
        slot += 4;
        store<usize>(slot, p);
        continue;
      }
      if (c === LF || c === CR) {
        // MySQL leaves a CR inside a value unescaped.
        if (c === CR && isDump() && byteAt(p + 1) !== LF) continue;
        stop = p;
        resume = end;
        break;
      }

      let next = p + 1;
      if (c === first) {
        if (!isDelimiter(p)) continue;
        slot += 4;
        store<usize>(slot, p);
        next = p + dialect.delimiterLength;
      } else if (c !== dialect.quote) {
        fields.hasEscapes = true;
        if (byteAt(next++) === LF) fields.brokenAt = p;
      } else if (opensField(p, load<usize>(slot) + dialect.delimiterLength, slot === fields.ends)) {
        next = pastQuoted(p);
        if (next === 0) return 0;
      } else if (
        pastFormula(p) !== 0 &&
        opensField(p - 1, load<usize>(slot) + dialect.delimiterLength, slot === fields.ends)
      ) {
        fields.hasEscapes = true;
        next = pastFormula(p);
      }
      if (next - block >= 64) {
        resume = next;
        break;
      }
      mask &= u64.MAX_VALUE << u64(next - block);
    }
    block = resume;
  }

  store<usize>(slot + 4, stop);
  fields.count = (i32(slot - fields.ends) >> 2) + 1 + dropped;
  fields.end = stop;
  return inline.always(pastBreak(stop));
}
