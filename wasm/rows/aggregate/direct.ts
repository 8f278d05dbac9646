/**
 * Grouping with no hashing, for keys that are dictionary codes or integers in a small range. Together they make an
 * index into an array of records. The array is only a cache: a row whose place is empty asks the hash table.
 */
import { MAX_BATCH_ROWS, State, VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { extremes, findExtremes } from '../expression/results';
import { gather32 } from '../gather';
import { create, List, reserve } from '../memory';
import { Vector } from '../vector';
import { GROUP_OF_ROW, groupOf, groups } from './groups';

const MAX_PLACES: f64 = 1024 * 1024;
/** The array is cleared whenever a key's domain changes. Each row pays for clearing so many places. */
const PLACES_PER_ROW: f64 = 16;

/** The values of one key that the array has places for. */
@unmanaged
class Domain {
  /** For a range: its first number. The last of `size` places is for NULL. */
  least: i64;
  size: u32;
  scale: i32;
  /** 0 for a range. */
  dictionaryId: u32;
}

let domains = changetype<List<Domain>>(0);
let places: usize = 0;
let capacity: f64 = 0;
/** How many places may yet be cleared. */
let credit: f64 = 0;
/** The array is for the domains as they are, and for records that still exist. */
let isCurrent = false;

const INDEXES = memory.data(4 * MAX_BATCH_ROWS + 16, 16);

export function resetDirect(): void {
  domains = create<List<Domain>>();
  capacity = 0;
  credit = 0;
  isCurrent = false;
}

export function addDomain(): void {
  domains.push(create<Domain>());
}

export function forgetRecords(): void {
  isCurrent = false;
}

function coverDictionary(domain: Domain, key: Vector): void {
  if (domain.dictionaryId === key.dictionaryId && domain.size >= u32(key.entries)) return;
  // A dictionary that has grown may well grow again.
  domain.size = domain.dictionaryId === key.dictionaryId ? 2 * key.entries : key.entries;
  domain.dictionaryId = key.dictionaryId;
  isCurrent = false;
}

function coverRange(domain: Domain, key: Vector, rows: i32): bool {
  if (key.type > ValueType.Numeric || key.scale === VARYING_SCALE) return false;
  findExtremes(key, rows);
  let least = extremes.least;
  let greatest = extremes.greatest;
  if (least < i64.MIN_VALUE / 4 || greatest > i64.MAX_VALUE / 4 || f64(greatest - least) >= MAX_PLACES) return false;
  if (domain.dictionaryId === 0 && domain.size > 0 && domain.scale === key.scale) {
    const last = domain.least + i64(domain.size) - 2;
    if (least >= domain.least && greatest <= last) return true;
    if (f64(max(greatest, last) - min(least, domain.least)) < MAX_PLACES / 2) {
      least = min(least, domain.least);
      greatest = max(greatest, last);
    }
  }
  // One batch seldom has the very least and greatest values of a wide range.
  const margin = (greatest - least) >> 4;
  domain.least = least - margin;
  domain.size = u32(greatest - least + 2 * margin) + 2;
  domain.scale = key.scale;
  domain.dictionaryId = 0;
  isCurrent = false;
  return true;
}

function prepare(rows: i32): bool {
  credit += PLACES_PER_ROW * f64(rows);
  let size: f64 = 1;
  for (let i = 0; i < domains.length && size <= MAX_PLACES; i++) {
    const key = groups.keys.at(i);
    if (key.constant) continue;
    if (key.codes !== 0) coverDictionary(domains.at(i), key);
    else if (!coverRange(domains.at(i), key, rows)) return false;
    size *= f64(domains.at(i).size);
  }
  if (size > MAX_PLACES) return false;
  if (isCurrent) return true;
  if (size > credit) return false;
  credit -= size;
  if (size > capacity) {
    capacity = min(MAX_PLACES, max(size, 2 * capacity));
    places = reserve(usize(capacity) << 2);
  }
  memory.fill(places, 0, usize(size) << 2);
  isCurrent = true;
  return true;
}

/** Multiplies each row's index by the domain's size, and adds the row's place in the domain. */
function addDigit(domain: Domain, key: Vector, rows: i32): void {
  if (key.constant) return;
  const size = i32x4.splat(domain.size);
  const end = usize(rows) << 2;
  if (key.codes !== 0) {
    const codes = key.codes;
    for (let i: usize = 0; i < end; i += 16)
      v128.store(INDEXES + i, i32x4.add(i32x4.mul(v128.load(INDEXES + i), size), v128.load(codes + i)));
    return;
  }
  const values = key.values;
  const least = u32(domain.least);
  const forNull = domain.size - 1;
  if (key.unusual !== 0) {
    for (let i: usize = 0; i < end; i += 4) {
      const digit = select<u32>(
        load<u32>(values + (i << 1)) - least,
        forNull,
        load<u8>(key.states + (i >> 2)) === State.Valid,
      );
      store<u32>(INDEXES + i, load<u32>(INDEXES + i) * domain.size + digit);
    }
    return;
  }
  const base = i32x4.splat(least);
  for (let i: usize = 0; i < end; i += 16) {
    const second = i + 8 < end ? v128.load(values + (i << 1), 16) : base;
    const lows = v128.shuffle<i32>(v128.load(values + (i << 1)), second, 0, 2, 4, 6);
    v128.store(INDEXES + i, i32x4.add(i32x4.mul(v128.load(INDEXES + i), size), i32x4.sub(lows, base)));
  }
}

/** Fills GROUP_OF_ROW, unless the keys do not allow it. */
export function groupDirectly(rows: i32): bool {
  if (!prepare(rows)) return false;
  memory.fill(INDEXES, 0, usize(rows) << 2);
  for (let i = 0; i < domains.length; i++) addDigit(domains.at(i), groups.keys.at(i), rows);
  gather32<u32>(GROUP_OF_ROW, places, INDEXES, rows);
  const end = usize(rows) << 2;
  for (let four: usize = 0; four < end; four += 16) {
    if (i32x4.all_true(v128.load(GROUP_OF_ROW + four))) continue;
    for (let i = four; i < min(four + 16, end); i += 4) {
      const place = places + (usize(load<u32>(INDEXES + i)) << 2);
      if (load<usize>(place) === 0) store<usize>(place, groupOf(i >> 2));
      store<usize>(GROUP_OF_ROW + i, load<usize>(place));
    }
  }
  return true;
}
