/** Parquet's RLE encoding: runs of one repeated value, mixed with runs of bit-packed ones. */
import { Fault } from '../../src/formats/parquet/abi';
import { bitsAt, greatest, Input, unpack } from './bits';
import { damaged } from './host';

/** More values than any page is read for, and few enough to count in 32 bits. */
const LONGEST_RUN: u64 = 0x7fff_fff8;
const STEP: u32 = 512;
const some = memory.data(STEP * 4, 16);

/** It may write up to 12 bytes more. */
function fill(to: usize, count: u32, value: u32): void {
  const lanes = i32x4.splat(value);
  for (const end = to + usize(count) * 4; to < end; to += 16) v128.store(to, lanes);
}

/** How many of the bits from number `first` on are set. */
function countOnes(start: usize, first: u32, count: u32): u32 {
  let ones: u32 = 0;
  for (let done: u32 = 0; done < count; done += 56) {
    ones += u32(popcnt(inline.always(bitsAt(start, first + done, min<u32>(count - done, 56)))));
  }
  return ones;
}

/** A stream of levels, dictionary codes or booleans. */
@unmanaged
export class Hybrid extends Input {
  width: u32 = 0;
  /** Values left in the current run. */
  left: u32 = 0;
  /** Where the current run's bits are, or 0 if it repeats one value. */
  packed: usize = 0;
  /** The repeated value, or how many packed ones have been passed. */
  current: u32 = 0;

  open(at: usize, end: usize, width: u32): void {
    if (width > 32) damaged(Fault.TooWide);
    this.at = at;
    this.end = end;
    this.width = width;
    this.left = 0;
  }

  copy(other: Hybrid): void {
    memory.copy(changetype<usize>(this), changetype<usize>(other), offsetof<Hybrid>());
  }

  private nextRun(): void {
    const header = this.varint();
    const length = min(header >> 1, LONGEST_RUN);
    const width = u64(this.width);
    if (header & 1 && width > 0) {
      // Some writers leave out the padding of the last run.
      const available = u64(this.end - this.at);
      this.left = u32(length * width <= available ? length * 8 : (available * 8) / width);
      this.packed = this.take(min(length * width, available));
      this.current = 0;
    } else {
      this.left = u32(header & 1 ? min(length * 8, LONGEST_RUN) : length);
      this.packed = 0;
      this.current = u32(bitsAt(this.take((width + 7) >> 3), 0, this.width));
    }
  }

  /** How many of the next `count` values are in the current run, which is not empty. */
  private available(count: u32): u32 {
    while (this.left === 0) this.nextRun();
    return min(count, this.left);
  }

  private pass(count: u32): void {
    this.left -= count;
    if (this.packed) this.current += count;
  }

  /** Writes the next values as 32-bit integers. It may write up to 12 bytes more. */
  read(to: usize, count: u32): void {
    while (count > 0) {
      const taken = this.available(count);
      if (this.packed) unpack(this.packed, this.current, taken, this.width, to);
      else fill(to, taken, this.current);
      this.pass(taken);
      to += usize(taken) * 4;
      count -= taken;
    }
  }

  skip(count: u32): void {
    while (count > 0) {
      const taken = this.available(count);
      this.pass(taken);
      count -= taken;
    }
  }

  /** Passes over the next values if they are one run of `value`, as the levels of a page with no NULLs are. */
  skipIfAll(value: u32, count: u32): bool {
    if (this.available(count) < count || this.packed !== 0 || this.current !== value) return false;
    this.pass(count);
    return true;
  }

  /** Passes over some levels, and counts those that are the highest possible. */
  countHighest(highest: u32, count: u32): u32 {
    let found: u32 = 0;
    while (count > 0) {
      let taken = this.available(count);
      if (!this.packed) {
        if (this.current > highest) damaged(Fault.LevelTooDeep);
        if (this.current === highest) found += taken;
      } else if (highest === 1) found += countOnes(this.packed, this.current, taken);
      else {
        taken = min(taken, STEP);
        unpack(this.packed, this.current, taken, this.width, some);
        if (greatest(some, taken) > highest) damaged(Fault.LevelTooDeep);
        for (let i: u32 = 0; i < taken; i++) found += u32(load<u32>(some + i * 4) === highest);
      }
      this.pass(taken);
      count -= taken;
    }
    return found;
  }
}
