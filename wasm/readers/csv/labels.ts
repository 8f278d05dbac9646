/**
 * Shows the host the records that could be subtotals: those with a label that begins or ends like a word for
 * total, and those whose first field is empty. The host decides.
 */
import { LONG_GROUP, MAX_LABEL_FIELDS, Mode, SHORTEST_DETAIL } from '../../../src/formats/stream/abi';
import { byteAt, COLON, DOT, EQUALS, MINUS } from '../../bytes';
import { boolArgument, intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { input } from '../buffers';
import { labelled } from '../host';
import { lineAt } from '../lines';
import { progress, settings } from '../record';
import { dialect } from './dialect';
import { fields, lineEnd, pastBreak } from './fields';
import { isLikeWord, setLabelWords } from './label-words';

const ASTERISK: u32 = 0x2a;

const positions = memory.data(MAX_LABEL_FIELDS * 4);
let count: usize = 0;
let watchesEmptyFirst = false;

/**
 * The positions of two fields that differ from row to row, or -1. A subtotal may have its label in one, but
 * leaves the other empty or short.
 */
let firstDetail = -1;
let secondDetail = -1;

/** Labels that were seen lately. An entry has a label's hash, and the number of records before its last use. */
const RECENT_ENTRIES: u32 = 256;
const RECENT_ENTRY_BYTES: u32 = 16;
const recent = memory.data(RECENT_ENTRIES * RECENT_ENTRY_BYTES, 8);

/** A quote, a space, or one of the marks that people put around a label. */
function isMark(c: u32): bool {
  return c <= ASTERISK || c === MINUS || c === DOT || c === COLON || c === EQUALS;
}

export function forgetLabels(): void {
  count = 0;
}

/** Call this first, and then `watchCsvField`. */
export function setCsvLabels(): void {
  firstDetail = intArgument('firstDetail');
  secondDetail = intArgument('secondDetail');
  watchesEmptyFirst = boolArgument('watchesEmptyFirst');
  setLabelWords(textArgument('words'), lengthOfArgument('words'));
  memory.fill(recent, 0, RECENT_ENTRIES * RECENT_ENTRY_BYTES);
}

export function watchCsvField(position: u32): void {
  if (count < usize(MAX_LABEL_FIELDS)) store<u32>(positions + count++ * 4, position);
}

/** A step of the FNV-1a hash. */
function mix(hash: u64, value: u32): u64 {
  return (hash ^ u64(value)) * 0x100000001b3;
}

/**
 * Notes the label, and returns whether it was seen too recently to end a long group. With other fields empty, it
 * counts as another label.
 */
function isRecent(from: usize, to: usize): bool {
  let hash: u64 = 1;
  for (let p = from; p < to; p++) hash = mix(hash, byteAt(p));
  for (let i = 0; i < min(fields.count, dialect.width); i++) {
    const entry = fields.ends + usize(i) * 4;
    hash = mix(hash, u32(load<usize>(entry) + dialect.delimiterLength === load<usize>(entry, 4)));
  }
  const slot = recent + usize(u32(hash ^ (hash >> 40)) % RECENT_ENTRIES) * RECENT_ENTRY_BYTES;
  const wasSeen = load<u64>(slot) === hash && progress.records - load<f64>(slot, 8) <= f64(LONG_GROUP);
  store<u64>(slot, hash);
  store<f64>(slot, progress.records, 8);
  return wasSeen;
}

/** Shows the host a record and its label, with the next line if that has arrived. */
function show(start: usize, from: usize, to: usize): void {
  const next = pastBreak(fields.end);
  labelled(from, to - from, start, (next === 0 ? input.end : lineEnd(next)) - start, lineAt(start), progress.records);
}

function showLabels(start: usize): void {
  if (settings.mode !== Mode.Emit) return;
  for (let i: usize = 0; i < count; i++) {
    const position = load<u32>(positions + i * 4);
    if (position >= u32(fields.count)) return;
    const entry = fields.ends + usize(position) * 4;
    let from = load<usize>(entry) + dialect.delimiterLength;
    let to = load<usize>(entry, 4);
    while (from < to && inline.always(isMark(byteAt(from)))) from++;
    while (from < to && inline.always(isMark(byteAt(to - 1)))) to--;
    const isLabel =
      to - from < 3 ? from === to && position === 0 && watchesEmptyFirst : inline.always(isLikeWord(from, to));
    if (isLabel && !isRecent(from, to)) show(start, from, to);
  }
}

function hasDetail(position: i32): bool {
  if (u32(position) >= u32(fields.count)) return false;
  const delimiters = load<u64>(fields.ends + usize(position) * 4);
  return usize(delimiters >> 32) - usize(delimiters) >= dialect.delimiterLength + SHORTEST_DETAIL;
}

/**
 * Looks at a record that has just been split. Most are ruled out by their details, which are much quicker to
 * test than their labels.
 */
export function watchLabels(start: usize): void {
  if (count > 0 && !(inline.always(hasDetail(firstDetail)) && inline.always(hasDetail(secondDetail))))
    showLabels(start);
}
