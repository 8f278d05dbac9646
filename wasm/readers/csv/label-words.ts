/** Tells whether a cell begins or ends like one of the host's words. It runs for every record, so it compares only four bytes. */
import { byteAt, find, LF, SPACE } from '../../bytes';

const LOWER_CASE: u32 = 0x20202020;
const LOWER_A: u32 = 0x61;

/** The first four bytes of each word, and its last four. */
let keys: usize = 0;
let keysEnd: usize = 0;

/** A bit for the hash of each key, which rules most cells out at once. */
const HASH_BITS: u32 = 16;
const HASH_TABLE_BYTES: u32 = 1 << (HASH_BITS - 3);
const hashes = memory.data(HASH_TABLE_BYTES);

/** `bytes` run from a word's edge inwards. A word of three letters has a space for the fourth. */
function keyOf(bytes: u32, length: usize): u32 {
  const lower = bytes | LOWER_CASE;
  const isShort = (u32(length === 3) | u32(lower >> 24 < LOWER_A)) !== 0;
  return select<u32>((lower & 0xffffff) | (SPACE << 24), lower, isShort);
}

function startKey(start: usize, end: usize): u32 {
  return inline.always(keyOf(load<u32>(start), end - start));
}

function endKey(start: usize, end: usize): u32 {
  return inline.always(keyOf(bswap<u32>(load<u32>(end - 4)), end - start));
}

function hashOf(key: u32): u32 {
  return (key * 0x9e3779b1) >> (32 - HASH_BITS);
}

function isListed(key: u32): bool {
  for (let at = keys; at < keysEnd; at += 4) if (load<u32>(at) === key) return true;
  return false;
}

function isKey(key: u32): bool {
  const hash = inline.always(hashOf(key));
  return ((byteAt(hashes + (hash >> 3)) >> (hash & 7)) & 1) !== 0 && isListed(key);
}

function addKey(key: u32): void {
  if (isKey(key)) return;
  const hash = hashOf(key);
  store<u8>(hashes + (hash >> 3), byteAt(hashes + (hash >> 3)) | (1 << (hash & 7)));
  store<u32>(keysEnd, key);
  keysEnd += 4;
}

/** The words have a line each, of three bytes or more. */
export function setLabelWords(at: usize, length: usize): void {
  memory.fill(hashes, 0, HASH_TABLE_BYTES);
  keys = keysEnd = heap.alloc(2 * (length + 1));
  for (let start = at; start < at + length; ) {
    const end = find(start, at + length, LF);
    addKey(startKey(start, end));
    addKey(endKey(start, end));
    start = end + 1;
  }
}

/** For a cell of three bytes or more. */
export function isLikeWord(start: usize, end: usize): bool {
  return (
    inline.always(isKey(inline.always(startKey(start, end)))) || inline.always(isKey(inline.always(endKey(start, end))))
  );
}
