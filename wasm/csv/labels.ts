/**
 * Shows the host the records that could be subtotals: those with a label that begins or ends like a word for
 * total, and those whose first field is empty. This runs for every record, so it compares only four bytes.
 * The host decides.
 */
import { Mode } from '../../src/formats/stream/abi';
import { input } from '../buffers';
import { byteAt, COLON, DOT, find, LF, MINUS, SPACE } from '../bytes';
import { labelled } from '../host';
import { lineAt } from '../lines';
import { settings } from '../record';
import { progress } from '../rows';
import { dialect } from './dialect';
import { fields, lineEnd, pastBreak } from './fields';

const ASTERISK: u32 = 0x2a;
const EQUALS: u32 = 0x3d;
const LOWER_CASE: u32 = 0x20202020;

const MAX_POSITIONS: usize = 4;
const positions = memory.data(i32(MAX_POSITIONS) * 4);
let count: usize = 0;
let watchesEmptyFirst = false;

/** A bit for the hash of each word's first four bytes, and one for that of its last four. */
const WORD_HASH_BITS: u32 = 15;
const WORD_TABLE_BYTES: usize = 1 << (WORD_HASH_BITS - 3);
const words = memory.data(i32(WORD_TABLE_BYTES));

/** Labels that were seen lately. An entry has a label's hash, and the number of records before its last use. */
const RECENT_ENTRIES: u32 = 256;
const RECENT_ENTRY_BYTES: u32 = 16;
const recent = memory.data(RECENT_ENTRIES * RECENT_ENTRY_BYTES, 8);
/** A label that recurs within so many records does not end a long group. */
const LONG_GROUP: f64 = 50;

/** A quote, a space, or one of the marks that people put around a label. */
function isMark(c: u32): bool {
  return c <= ASTERISK || c === MINUS || c === DOT || c === COLON || c === EQUALS;
}

/** `bytes` are three of a word, and then the next. A word of three letters has a space for that one. */
function wordHash(bytes: u32, length: usize): u32 {
  const lower = bytes | LOWER_CASE;
  const isShort = length === 3 || lower >> 24 < 0x61;
  return (select<u32>((lower & 0xffffff) | (SPACE << 24), lower, isShort) * 0x9e3779b1) >> (32 - WORD_HASH_BITS);
}

function startHash(start: usize, end: usize): u32 {
  return inline.always(wordHash(load<u32>(start), end - start));
}

function endHash(start: usize, end: usize): u32 {
  return inline.always(wordHash(bswap<u32>(load<u32>(end - 4)), end - start));
}

function addWord(hash: u32): void {
  store<u8>(words + (hash >> 3), byteAt(words + (hash >> 3)) | (1 << (hash & 7)));
}

function isWord(hash: u32): bool {
  return ((byteAt(words + (hash >> 3)) >> (hash & 7)) & 1) !== 0;
}

export function forgetLabels(): void {
  count = 0;
}

/** The words have a line each. Call this first, and then `watchCsvField`. */
export function setCsvLabels(at: usize, length: usize, emptyFirst: bool): void {
  watchesEmptyFirst = emptyFirst;
  memory.fill(words, 0, WORD_TABLE_BYTES);
  memory.fill(recent, 0, RECENT_ENTRIES * RECENT_ENTRY_BYTES);
  for (let start = at; start < at + length; ) {
    const end = find(start, at + length, LF);
    addWord(startHash(start, end));
    addWord(endHash(start, end));
    start = end + 1;
  }
}

export function watchCsvField(position: u32): void {
  if (count < MAX_POSITIONS) store<u32>(positions + count++ * 4, position);
}

/** A step of the FNV-1a hash. */
function mix(hash: u64, value: u32): u64 {
  return (hash ^ u64(value)) * 0x100000001b3;
}

/** Notes the label too. The same one with other fields empty counts as another. */
function isRecent(from: usize, to: usize): bool {
  let hash: u64 = 1;
  for (let p = from; p < to; p++) hash = mix(hash, byteAt(p));
  for (let i = 0; i < min(fields.count, dialect.width); i++) {
    const entry = fields.ends + usize(i) * 4;
    hash = mix(hash, u32(load<usize>(entry) + dialect.delimiterLength === load<usize>(entry, 4)));
  }
  const slot = recent + usize(u32(hash ^ (hash >> 40)) % RECENT_ENTRIES) * RECENT_ENTRY_BYTES;
  const wasSeen = load<u64>(slot) === hash && progress.records - load<f64>(slot, 8) <= LONG_GROUP;
  store<u64>(slot, hash);
  store<f64>(slot, progress.records, 8);
  return wasSeen;
}

/** The host also gets the next line, if that has come. */
function show(start: usize): void {
  const next = pastBreak(fields.end);
  labelled(start, (next === 0 ? input.end : lineEnd(next)) - start, lineAt(start), progress.records);
}

/** For a record that has been split, and is about to be accepted. */
export function watchLabels(start: usize): void {
  for (let i: usize = 0; i < count; i++) {
    const position = load<u32>(positions + i * 4);
    if (position >= u32(fields.count)) return;
    const entry = fields.ends + usize(position) * 4;
    let from = load<usize>(entry) + dialect.delimiterLength;
    let to = load<usize>(entry, 4);
    while (from < to && inline.always(isMark(byteAt(from)))) from++;
    while (from < to && inline.always(isMark(byteAt(to - 1)))) to--;
    const isLabel =
      to - from < 3
        ? from === to && position === 0 && watchesEmptyFirst
        : inline.always(isWord(inline.always(startHash(from, to)))) ||
          inline.always(isWord(inline.always(endHash(from, to))));
    if (isLabel && settings.mode === Mode.Emit && !isRecent(from, to)) {
      show(start);
      return;
    }
  }
}
