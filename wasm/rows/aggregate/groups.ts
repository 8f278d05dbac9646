/**
 * The hash table of groups. A group is one record: its count of rows, its keys, and its aggregates' states.
 * A batch is looked up in steps that each run over all rows, so that their cache misses overlap.
 */
import { MAX_BATCH_ROWS, State, VARYING_SCALE } from '../../../src/rows/abi';
import { Arena, create, List, reserveZeros } from '../memory';
import { isBytes, mix, mixBytes, sameBytes } from '../scalars';
import { addressIn, lengthIn, slotOf, Vector } from '../vector';

/** A record starts with its rows, an i64. */
const KEYS_OFFSET: usize = 8;
/** A key is a slot and a tag, which is an i32: one more than the scale, or 0 for NULL. */
const KEY_BYTES: usize = 12;

/** A place in the table is the upper half of a hash and a record's address. At most half are taken. */
const FIRST_TABLE_BITS = 12;

export namespace groups {
  /** The addresses of the records, in the order in which the groups appeared. */
  export let records = changetype<List<usize>>(0);
  /** It holds the records, and their texts. */
  export let arena = changetype<Arena>(0);
  export let recordBytes: usize = 0;
  /** Each key's values in the batch at hand. */
  export let keys = changetype<List<Vector>>(0);
}

/** The address of each selected row's record. */
export const GROUP_OF_ROW = memory.data(4 * MAX_BATCH_ROWS + 16, 16);
const HASHES = memory.data(8 * MAX_BATCH_ROWS, 16);

let table: usize = 0;
let tableBits = 0;

export function resetGroups(): void {
  groups.records = create<List<usize>>();
  groups.arena = create<Arena>();
  groups.keys = create<List<Vector>>();
  groups.recordBytes = KEYS_OFFSET;
  table = 0;
  tableBits = 0;
}

/** Keys must be added before states. */
export function addKeyField(): void {
  groups.keys.push(changetype<Vector>(0));
  groups.recordBytes += KEY_BYTES;
}

/** Returns where the state lies in a record. It starts as zeros. */
export function addStateField(bytes: usize): usize {
  groups.recordBytes += bytes;
  return groups.recordBytes - bytes;
}

export function keyIn(record: usize, key: i32): usize {
  return record + KEYS_OFFSET + usize(key) * KEY_BYTES;
}

export function clearGroups(): void {
  groups.records.length = 0;
  groups.arena.clear();
  if (table !== 0) memory.fill(table, 0, usize(8) << tableBits);
}

/** Makes room for so many more groups. */
export function makeRoom(more: i32): void {
  const wanted = 2 * (groups.records.length + more);
  if (table !== 0 && wanted <= 1 << tableBits) return;
  const old = table;
  const oldEnd: usize = old === 0 ? 0 : old + (usize(8) << tableBits);
  // Fourfold steps leave little behind in tables that were outgrown.
  tableBits = max(FIRST_TABLE_BITS, tableBits);
  while (wanted > 1 << tableBits) tableBits += 2;
  table = reserveZeros(usize(8) << tableBits);
  const mask = (u32(1) << tableBits) - 1;
  for (let at = old; at < oldEnd; at += 8) {
    if (load<u32>(at, 4) === 0) continue;
    let index = load<u32>(at) >> (32 - tableBits);
    while (load<u32>(table + (usize(index) << 3), 4) !== 0) index = (index + 1) & mask;
    store<u64>(table + (usize(index) << 3), load<u64>(at));
  }
}

/** The slot of a NULL is taken for 0. A tag is left out, since values that differ only in it are few. */
function mixKey(hash: u64, key: Vector, row: usize): u64 {
  const index = key.indexOf(row);
  const slot = key.stateAt(index) === State.Valid ? key.slotAt(index) : 0;
  return isBytes(key.type) ? mixBytes(hash, slot) : inline.always(mix(hash, slot));
}

function hasKey(field: usize, key: Vector, row: usize): bool {
  const index = key.indexOf(row);
  const tag = key.tagAt(index);
  if (tag !== load<i32>(field, 8)) return false;
  const slot = key.slotAt(index);
  return (
    tag === 0 || (isBytes(key.type) ? inline.always(sameBytes(load<i64>(field), slot)) : load<i64>(field) === slot)
  );
}

function addGroup(row: usize): usize {
  const bytes = groups.recordBytes;
  const record = groups.arena.allocate(bytes);
  // This may overshoot, but only into what the arena has yet to hand out.
  for (let at: usize = 0; at < bytes; at += 16) v128.store(record + at, i64x2.splat(0));
  for (let i = 0; i < groups.keys.length; i++) {
    const key = groups.keys.at(i);
    const index = key.indexOf(row);
    const tag = key.tagAt(index);
    if (tag === 0) continue;
    let slot = key.slotAt(index);
    if (isBytes(key.type)) {
      const at = groups.arena.allocate(lengthIn(slot));
      memory.copy(at, addressIn(slot), lengthIn(slot));
      slot = slotOf(at, lengthIn(slot));
    }
    store<i64>(keyIn(record, i), slot);
    store<i32>(keyIn(record, i), tag, 8);
  }
  groups.records.push(record);
  return record;
}

function findOrAdd(row: usize, hash: u32): usize {
  const mask = (u32(1) << tableBits) - 1;
  let place: usize;
  for (let index = hash >> (32 - tableBits); ; index = (index + 1) & mask) {
    place = table + (usize(index) << 3);
    const record = load<usize>(place, 4);
    if (record === 0) break;
    if (load<u32>(place) !== hash) continue;
    let key = 0;
    while (key < groups.keys.length && hasKey(keyIn(record, key), groups.keys.at(key), row)) key++;
    if (key === groups.keys.length) return record;
  }
  const added = addGroup(row);
  store<u32>(place, hash);
  store<usize>(place, added, 4);
  return added;
}

/** The record of one row's group. The keys may be dictionary vectors. */
export function groupOf(row: usize): usize {
  let hash: u64 = 0;
  for (let i = 0; i < groups.keys.length; i++) hash = inline.always(mixKey(hash, groups.keys.at(i), row));
  return findOrAdd(row, u32(hash >> 32));
}

function hashKey(key: Vector, rows: i32): void {
  const values = key.values;
  const end = usize(rows) << 3;
  if (isBytes(key.type))
    for (let i: usize = 0; i < end; i += 8)
      store<u64>(HASHES + i, inline.always(mixBytes(load<u64>(HASHES + i), slotUnlessNull(key, i))));
  else if (key.unusual !== 0)
    for (let i: usize = 0; i < end; i += 8)
      store<u64>(HASHES + i, inline.always(mix(load<u64>(HASHES + i), slotUnlessNull(key, i))));
  else
    for (let i: usize = 0; i < end; i += 8)
      store<u64>(HASHES + i, inline.always(mix(load<u64>(HASHES + i), load<u64>(values + i))));
}

function slotUnlessNull(key: Vector, offset: usize): i64 {
  return key.stateAt(offset >> 3) === State.Valid ? load<i64>(key.values + offset) : 0;
}

/** For each row, the first record with the same hash, or 0. */
function findCandidates(rows: i32): void {
  const start = table;
  const shift = 32 - tableBits;
  const mask = (u32(1) << tableBits) - 1;
  for (let row: usize = 0; row < usize(rows); row++) {
    const hash = load<u32>(HASHES + (row << 3), 4);
    let index = hash >> shift;
    let place = load<u64>(start + (usize(index) << 3));
    while (u32(place) !== hash && place !== 0) {
      index = (index + 1) & mask;
      place = load<u64>(start + (usize(index) << 3));
    }
    store<u32>(GROUP_OF_ROW + (row << 2), u32(place >> 32));
  }
}

/** Forgets each candidate that differs from its row in this key. */
function checkCandidates(index: i32, rows: i32): void {
  const key = groups.keys.at(index);
  const offset = keyIn(0, index);
  const isPlain = key.unusual === 0 && key.scale !== VARYING_SCALE && !isBytes(key.type);
  const values = key.values;
  const tag = key.scale + 1;
  for (let row: usize = 0; row < usize(rows); row++) {
    const record = load<usize>(GROUP_OF_ROW + (row << 2));
    if (record === 0) continue;
    const field = record + offset;
    const same = isPlain
      ? load<i64>(field) === load<i64>(values + (row << 3)) && load<i32>(field, 8) === tag
      : inline.always(hasKey(field, key, row));
    if (!same) store<usize>(GROUP_OF_ROW + (row << 2), 0);
  }
}

/** Fills GROUP_OF_ROW. The keys must be flat. */
export function groupByHash(rows: i32): void {
  memory.fill(HASHES, 0, usize(rows) << 3);
  for (let i = 0; i < groups.keys.length; i++) hashKey(groups.keys.at(i), rows);
  findCandidates(rows);
  for (let i = 0; i < groups.keys.length; i++) checkCandidates(i, rows);
  for (let row: usize = 0; row < usize(rows); row++) {
    if (load<usize>(GROUP_OF_ROW + (row << 2)) !== 0) continue;
    store<usize>(GROUP_OF_ROW + (row << 2), findOrAdd(row, load<u32>(HASHES + (row << 3), 4)));
  }
}
