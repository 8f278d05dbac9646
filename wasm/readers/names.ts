/**
 * The names of JSON keys and XML elements, and their columns. The host is asked once for each.
 * Records mostly repeat one order of names, so each name remembers the one that followed it.
 */
import { Answer, EXACT_NAME, Place, SIMILAR_NAME } from '../../src/formats/stream/abi';
import { byteAt, COLON, equal, firstBytes, PADDING, QUOTE } from '../bytes';
import { allocateScratch } from '../convert/scratch';
import { Column, columnIn, columns } from './columns';
import { resolveName } from './host';

@unmanaged
export class Name {
  /** The first 16 bytes of `"name":`, as JSON has it, and a mask of those among them that count. */
  key: v128;
  keyMask: v128;
  at: usize;
  length: usize;
  place: Place;
  /** For an attribute of a child: the child's Name. */
  parent: usize;
  /** Null if it has no column, or one that is not needed. */
  column: Column | null;
  known: bool;
  /** EXACT_NAME, SIMILAR_NAME or 0. */
  closeness: i32;
  /** False once the table is full. Such a name lasts for one record. */
  kept: bool;
  follower: Name | null;
  sameHash: Name | null;
}

/** Two quotes and a colon. */
export const KEY_PUNCTUATION: usize = 3;

const BUCKETS: u32 = 4096;
const MAX_BYTES: usize = 4 * 1024 * 1024;

const table = memory.data(BUCKETS * 4);
let bytesKept: usize = 0;

/** Stands before the first name of every record. */
export const NO_NAME = changetype<Name>(memory.data(offsetof<Name>()));

export function resetNames(): void {
  memory.fill(table, 0, BUCKETS * 4);
  bytesKept = 0;
  NO_NAME.follower = null;
  NO_NAME.kept = true;
}

function create(place: Place, parent: Name, at: usize, length: usize): Name {
  const size = offsetof<Name>() + length + KEY_PUNCTUATION;
  const kept = parent.kept && bytesKept + size + PADDING < MAX_BYTES;
  if (kept) bytesKept += size + PADDING;
  const name = changetype<Name>(kept ? heap.alloc(size + 16) : allocateScratch(size));
  const key = changetype<usize>(name) + offsetof<Name>();
  name.at = key + 1;
  store<u8>(key, QUOTE);
  memory.copy(name.at, at, length);
  store<u16>(name.at + length, QUOTE | (COLON << 8));
  name.key = v128.load(key);
  name.keyMask = firstBytes(length + KEY_PUNCTUATION);
  name.length = length;
  name.place = place;
  name.parent = changetype<usize>(parent);
  name.kept = kept;
  name.follower = null;

  const answer = resolveName(place, at, length, parent.at, parent.length);
  name.known = answer !== Answer.No;
  name.closeness = answer >= 0 ? answer & (EXACT_NAME | SIMILAR_NAME) : 0;
  name.column = answer >= 0 ? columnIn(columns.all, answer - name.closeness) : null;
  return name;
}

/** Looks a name up, and notes that it followed `previous`. */
export function lookUp(previous: Name, place: Place, parent: Name, at: usize, length: usize): Name {
  let hash: u32 = 0x811c9dc5 + place + u32(changetype<usize>(parent));
  for (let i: usize = 0; i < length; i++) hash = (hash ^ byteAt(at + i)) * 0x01000193;
  const bucket = table + ((hash ^ (hash >> 16)) & (BUCKETS - 1)) * 4;

  let name = load<Name | null>(bucket);
  while (name !== null && !(name.length === length && isAt(name, place, parent, at))) name = name.sameHash;
  if (name === null) {
    name = create(place, parent, at, length);
    if (!name.kept) return name;
    name.sameHash = load<Name | null>(bucket);
    store<Name>(bucket, name);
  }
  previous.follower = name;
  return name;
}

/** Whether the input at `at` begins with this name. */
export function begins(name: Name, at: usize): bool {
  const spelling = name.at;
  const length = name.length;
  return inline.always(equal(spelling, at, length));
}

/** Whether the input at `at` begins with the name as a JSON key, with no space before its colon. */
export function isKeyAt(name: Name, at: usize): bool {
  if (v128.any_true(v128.and(v128.xor(v128.load(at), name.key), name.keyMask))) return false;
  const length = name.length + KEY_PUNCTUATION;
  const key = name.at - 1;
  return length <= 16 || inline.always(equal(key + 16, at + 16, length - 16));
}

export function isAt(name: Name, place: Place, parent: Name, at: usize): bool {
  return name.place === place && name.parent === changetype<usize>(parent) && inline.always(begins(name, at));
}

/** Of two names for one column, positive if the new one is the better match, negative if the old, and else 0. */
export function rank(name: Name, column: Column): i32 {
  return name.closeness - changetype<Name>(column.name).closeness;
}
