/** Sums: exact ones of integers and numerics in 128 bits, and those of floats in the order of the rows. */
import { State, VARYING_SCALE, ValueType } from '../../../src/rows/abi';
import { markPlace } from '../doubts';
import { measure } from '../expression/results';
import { bitsOfDigits, fitsWithZeros, powerOfTen } from '../scalars';
import { rowAt } from '../selection';
import { Vector } from '../vector';
import { GROUP_OF_ROW, groups } from './groups';

/** The sum is `high` times 2^64 plus `low`. Both are signed, so `high` changes only when `low` overflows. */
@unmanaged
export class ExactSum {
  low: i64;
  high: i64;
  /** One more than its scale, or 0 if nothing has been added. */
  tag: i32;

  @inline add(value: i64): void {
    const before = this.low;
    const after = before + value;
    this.low = after;
    if (((before ^ after) & (value ^ after)) < 0) this.high += (value >> 63) | 1;
  }

  appendZeros(zeros: i32): void {
    for (; zeros > 0; zeros--) {
      const low = this.low;
      this.high *= 10;
      for (let more = 0; more < 9; more++) this.add(low);
    }
  }

  addAtScale(value: i64, scale: i32): void {
    if (scale >= this.tag) {
      if (this.tag !== 0) this.appendZeros(scale + 1 - this.tag);
      this.tag = scale + 1;
    }
    const zeros = this.tag - 1 - scale;
    if (inline.always(fitsWithZeros(value, zeros))) {
      this.add(value * powerOfTen(zeros));
      return;
    }
    const term = changetype<ExactSum>(memory.data(24, 8));
    term.low = value;
    term.high = 0;
    term.appendZeros(zeros);
    this.high += term.high;
    this.add(term.low);
  }
}

@unmanaged
export class FloatSum {
  value: f64;
  /** 0 if nothing has been added. */
  tag: i32;
}

/** The groups are sent before they have more rows than this, which leaves a term 94 of a sum's 127 bits. */
export const MAX_ROWS_IN_SUMS: f64 = 4_294_967_296;
const TERM_BITS = 94;
/** Any i64 fits a term at this scale, so no row needs a look of its own. */
const SMALL_SCALE = 8;
/** A batch of terms with this bound adds up within an i64. */
const SMALL_TERM_BITS = 51;

/** The most bits before the point, and the most digits after it, that any term of one aggregate has had. */
@unmanaged
export class TermSizes {
  wholeBits: i32;
  scale: i32;

  /** Notes a term's size, unless it or an earlier term would then be too large at the largest scale. Returns whether it did. */
  admit(bits: i32, scale: i32): bool {
    const wholeBits = max(this.wholeBits, bits - bitsOfDigits(scale) + 2);
    const largest = max(this.scale, scale);
    if (wholeBits + bitsOfDigits(largest) > TERM_BITS) return false;
    this.wholeBits = wholeBits;
    this.scale = largest;
    return true;
  }
}

/** So many floats of this size cannot add up to an overflow, for which PostgreSQL would raise an error. */
const LARGEST_DOUBLE_TERM: f64 = 1e100;
const LARGEST_FLOAT_TERM: f64 = 1e25;

/** Marks the rows whose values might make a sum overflow. */
export function markOversizeTerms(sizes: TermSizes, terms: Vector, places: usize, count: i32, rows: i32): void {
  if (terms.type < ValueType.Numeric) return;
  if (terms.type === ValueType.Numeric) {
    const bits = terms.magnitudeBits > SMALL_TERM_BITS ? measure(terms, rows) : terms.magnitudeBits;
    if (terms.scale !== VARYING_SCALE && sizes.admit(bits, terms.scale)) return;
    const scale = terms.scale === VARYING_SCALE ? largestScale(terms, rows) : i32.MAX_VALUE;
    if (scale <= SMALL_SCALE && sizes.admit(bits, 0) && sizes.admit(0, scale)) return;
  }
  const largest = terms.type === ValueType.Float4 ? LARGEST_FLOAT_TERM : LARGEST_DOUBLE_TERM;
  for (let i = 0; i < count; i++) {
    const place = rowAt(places, i);
    const slot = terms.slotAt(place);
    const magnitude = abs(reinterpret<f64>(slot));
    const fits =
      terms.type === ValueType.Numeric
        ? sizes.admit(63 - i32(clz(slot ^ (slot << 1))), terms.scaleAt(place))
        : !(magnitude > largest && magnitude < f64.POSITIVE_INFINITY);
    if (!fits && terms.stateAt(place) === State.Valid) markPlace(place);
  }
}

function largestScale(terms: Vector, rows: i32): i32 {
  let largest = 0;
  for (let i: usize = 0; i < usize(rows); i++) largest = max(largest, i32(load<u8>(terms.scales + i)));
  return largest;
}

function stateOf<T>(place: usize, offset: usize): T {
  return changetype<T>(load<usize>(GROUP_OF_ROW + (place << 2)) + offset);
}

function addEach(offset: usize, terms: Vector, places: usize, count: i32): void {
  const values = terms.values;
  const scale = terms.scale;
  for (let i = 0; i < count; i++) {
    const place = rowAt(places, i);
    const sum = inline.always(stateOf<ExactSum>(place, offset));
    const value = load<i64>(values + (place << 3));
    if (sum.tag === scale + 1) sum.add(value);
    else sum.addAtScale(value, scale);
  }
}

/** A bound up to this is tight enough, and the terms need not be measured. */
const INT4_BITS = 32;
const PLAIN_SUM_LIMIT: f64 = 9e18;

/**
 * While every row so far has had a term, all of one scale and too small to overflow an i64 together,
 * only the sums' `low` is kept up. Their tags are then set all at once.
 */
@unmanaged
export class PlainSums {
  ended: bool;
  scale: i32;
  /** The most that the terms can have added up to. */
  bound: f64;
  /** So many of the first groups have sums with no tag yet. */
  untagged: i32;

  /** Adds a term for each row, if the sums can stay plain. */
  add(offset: usize, terms: Vector, rows: i32): bool {
    if (this.ended || terms.scale === VARYING_SCALE || (this.untagged > 0 && terms.scale !== this.scale)) return false;
    const bits = terms.magnitudeBits > INT4_BITS ? measure(terms, rows) : terms.magnitudeBits;
    this.bound += f64(rows) * f64(u64(1) << bits);
    if (this.bound > PLAIN_SUM_LIMIT) return false;
    this.scale = terms.scale;
    this.untagged = groups.records.length;
    const values = terms.values;
    for (let i: usize = 0; i < usize(rows); i++) {
      const low = load<usize>(GROUP_OF_ROW + (i << 2)) + offset;
      store<i64>(low, load<i64>(low) + load<i64>(values + (i << 3)));
    }
    return true;
  }

  /** Before the sums are added to in any other way, or are read. */
  end(offset: usize): void {
    for (let i = 0; i < this.untagged; i++) changetype<ExactSum>(groups.records.at(i) + offset).tag = this.scale + 1;
    this.untagged = 0;
    this.ended = true;
  }

  /** For a new set of groups. */
  begin(): void {
    this.ended = false;
    this.bound = 0;
  }
}

export function addExact(offset: usize, terms: Vector, places: usize, count: i32): void {
  if (terms.scale === VARYING_SCALE) {
    for (let i = 0; i < count; i++) {
      const place = rowAt(places, i);
      stateOf<ExactSum>(place, offset).addAtScale(terms.slotAt(place), terms.scaleAt(place));
    }
  } else addEach(offset, terms, places, count);
}

/** Adds all rows to one sum, if that can be done with no checks. */
export function addAllExact(sum: ExactSum, terms: Vector, rows: i32): bool {
  if (terms.scale === VARYING_SCALE) return false;
  if (terms.magnitudeBits > SMALL_TERM_BITS && measure(terms, rows) > SMALL_TERM_BITS) return false;
  const end = terms.values + (usize(rows & ~1) << 3);
  let pair = i64x2.splat(0);
  for (let at = terms.values; at < end; at += 16) pair = i64x2.add(pair, v128.load(at));
  const last = rows & 1 ? load<i64>(end) : 0;
  sum.addAtScale(i64x2.extract_lane(pair, 0) + i64x2.extract_lane(pair, 1) + last, terms.scale);
  return true;
}

export function addFloats(offset: usize, terms: Vector, places: usize, count: i32): void {
  const single = terms.type === ValueType.Float4;
  for (let i = 0; i < count; i++) {
    const place = rowAt(places, i);
    const sum = inline.always(stateOf<FloatSum>(place, offset));
    const term = reinterpret<f64>(terms.slotAt(place));
    const value = sum.tag === 0 ? term : sum.value + term;
    sum.value = single ? f64(f32(value)) : value;
    sum.tag = 1;
  }
}
