/**
 * Finds the fields of a log's entry.
 *
 * S3 and the older load balancers do not escape the quotes in a request or a user agent. So such a field ends at the
 * first quote after which the rest of the line makes sense. In the rest, no bare field may hold a quote.
 */
import { Enclosure } from '../../../src/formats/aws-logs/abi';
import { byteAt, find, findAny, LF, MINUS, QUOTE, SPACE } from '../../bytes';

const OPEN_BRACKET: u32 = 0x5b;
const CLOSE_BRACKET: u32 = 0x5d;
/** How many quotes of one entry may be tried in vain. This keeps the work linear. */
const MOST_STRAY_QUOTES = 200;

export namespace shape {
  export let delimiter: u32 = SPACE;
  /** The known fields, with a byte for the Enclosure of each. */
  export let fields = 0;
  export let enclosures: usize = 0;
  export let required = 0;
  /** AWS may have added fields after the known ones. */
  export let mayGrow = false;
  export let hasQuotes = false;
}

export namespace entry {
  /** For each known field, where its text starts and where it ends. */
  export let bounds: usize = 0;
  export let fields = 0;
}

let triesLeft = 0;

function setBounds(field: i32, start: usize, end: usize): void {
  if (field >= shape.fields) return;
  store<usize>(entry.bounds + (usize(field) << 3), start);
  store<usize>(entry.bounds + (usize(field) << 3), end, 4);
}

/** The next quote that a space or the end follows, or `end`. */
function closingQuote(p: usize, end: usize): usize {
  p = inline.always(find(p, end, QUOTE));
  while (p + 1 < end && byteAt(p + 1) !== SPACE) p = find(p + 1, end, QUOTE);
  return p;
}

function splitFreeText(open: usize, end: usize, field: i32): bool {
  for (let close = closingQuote(open + 1, end); close < end; close = closingQuote(close + 1, end)) {
    setBounds(field, open + 1, close);
    if (splitFrom(close + 2, end, field + 1)) return true;
    if (--triesLeft <= 0) break;
  }
  return false;
}

/** `p` is at the start of that field, or one past `end` if the entry has ended. */
function splitFrom(p: usize, end: usize, field: i32): bool {
  const delimiter = shape.delimiter;
  const quote = shape.hasQuotes ? QUOTE : delimiter;
  const unknown = shape.hasQuotes ? Enclosure.MayBeQuoted : Enclosure.None;
  for (; p < end; field++) {
    if (field >= shape.fields && !shape.mayGrow) return false;
    const enclosure = field < shape.fields ? i32(load<u8>(shape.enclosures + field)) : unknown;
    const first = byteAt(p);
    let stop: usize;
    if (enclosure === Enclosure.Brackets) {
      stop = find(p, end, CLOSE_BRACKET) + 1;
      if (first !== OPEN_BRACKET || stop > end) return false;
      inline.always(setBounds(field, p + 1, stop - 1));
    } else if (enclosure === Enclosure.None || first !== QUOTE) {
      stop = inline.always(findAny(p, end, delimiter, quote, LF));
      if (enclosure === Enclosure.FreeText && (first !== MINUS || stop !== p + 1)) return false;
      inline.always(setBounds(field, p, stop));
    } else if (enclosure === Enclosure.MayBeQuoted) {
      stop = inline.always(closingQuote(p + 1, end)) + 1;
      if (stop > end) return false;
      inline.always(setBounds(field, p + 1, stop - 1));
    } else return splitFreeText(p, end, field);
    if (stop < end && byteAt(stop) !== delimiter) return false;
    p = stop + 1;
  }
  entry.fields = field;
  return field >= shape.required;
}

/** Fills `entry`, and returns whether the text is one. A delimiter at its end counts for nothing. */
export function splitEntry(start: usize, end: usize): bool {
  triesLeft = MOST_STRAY_QUOTES;
  return splitFrom(start, end, 0);
}

export function startOfField(field: i32): usize {
  return load<usize>(entry.bounds + (usize(field) << 3));
}

export function endOfField(field: i32): usize {
  return load<usize>(entry.bounds + (usize(field) << 3), 4);
}
