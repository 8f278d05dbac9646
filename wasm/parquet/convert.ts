/**
 * Turns stored values, in one of the plain forms of encodings.ts, into the slots of a vector.
 *
 * A value that is unusual, or that might not fit its column, is declined: its state becomes AsText, and the host then
 * writes its text or finds its row invalid. src/formats/parquet/decoding.ts chooses the rules for a column.
 */
import { JULIAN_DAY_OF_1970, Reading, SPAN_BYTES } from '../../src/formats/parquet/abi';
import { State } from '../../src/rows/abi';
import { validUntil } from '../bytes/utf8';

/** Stands for a stored integer that 64 bits cannot hold. A reading that may give it has a `least` above it. */
const TOO_WIDE = i64.MIN_VALUE;
const MICROS_IN_A_DAY: i64 = 86_400_000_000;
/** So many days, and any INT64 of nanoseconds, can be counted in microseconds. */
const MOST_DAYS: i64 = 100_000_000;

/** Loading 16 bytes from `KEPT + 32 - n` gives a mask of the first n, for n from -16 to 32. */
const KEPT = memory.data(64, 16);
memory.fill(KEPT, 0xff, 32);

@unmanaged
export class Conversion {
  reading: Reading;
  /** Bytes in a stored value, or 0 if the values are spans. */
  width: usize;
  /** Whether an integer may lie outside these, and must then be declined. For text, `most` is the longest in bytes. */
  checksRange: bool;
  least: i64;
  most: i64;
  /** An integer's slot is (value + offset) * factor. */
  offset: i64;
  factor: i64;
  /** Set once a time has lost some nanoseconds. */
  cutNanoseconds: bool;

  @inline get stride(): usize {
    return this.width === 0 ? usize(SPAN_BYTES) : this.width;
  }
}

function bigEndian(at: usize, length: usize): i64 {
  if (length === 0) return 0;
  if (length <= 8) return bswap<i64>(load<i64>(at)) >> i64(64 - 8 * length);
  const low = at + length - 8;
  const value = bswap<i64>(load<i64>(low));
  // The bytes above the lowest eight must only repeat the sign.
  const sign = value >> 63;
  for (; at + 8 <= low; at += 8) if (load<i64>(at) !== sign) return TOO_WIDE;
  return at === low || (load<i64>(at) ^ sign) << i64(64 - 8 * (low - at)) === 0 ? value : TOO_WIDE;
}

function microsOf(conversion: Conversion, nanos: i64): i64 {
  const micros = nanos / 1000;
  const rest = nanos - micros * 1000;
  if (rest !== 0) conversion.cutNanoseconds = true;
  return micros + (rest >> 63);
}

/** Reads integers into slots. Returns where they are, which for INT64 is where they were. */
function widen(conversion: Conversion, from: usize, to: usize, end: usize): usize {
  const start = to;
  const width = conversion.width;
  switch (conversion.reading) {
    case Reading.Int64:
      return from;
    case Reading.Int32:
      for (; to < end; to += 32, from += 16) {
        const four = v128.load(from);
        v128.store(to, i64x2.extend_low_i32x4_s(four));
        v128.store(to, i64x2.extend_high_i32x4_s(four), 16);
      }
      break;
    case Reading.Uint32:
      for (; to < end; to += 16, from += 8) v128.store(to, v128.load_ext<u32>(from));
      break;
    case Reading.Boolean:
      for (; to < end; to += 32, from += 4) {
        const four = i32x4.extend_low_i16x8_u(v128.load_ext<u8>(from));
        v128.store(to, i64x2.extend_low_i32x4_u(four));
        v128.store(to, i64x2.extend_high_i32x4_u(four), 16);
      }
      break;
    case Reading.BigEndian:
      for (; to < end; to += 8, from += conversion.stride) {
        const at: usize = width === 0 ? load<usize>(from) : from;
        store<i64>(to, inline.always(bigEndian(at, width === 0 ? load<usize>(from, 4) : width)));
      }
      break;
    case Reading.Nanoseconds:
      for (; to < end; to += 8, from += 8) store<i64>(to, inline.always(microsOf(conversion, load<i64>(from))));
      break;
    default:
      for (; to < end; to += 8, from += 12) {
        const days = i64(load<i32>(from, 8)) - JULIAN_DAY_OF_1970;
        const micros = inline.always(microsOf(conversion, load<i64>(from)));
        store<i64>(to, abs(days) < MOST_DAYS ? days * MICROS_IN_A_DAY + micros : TOO_WIDE);
      }
  }
  return start;
}

function integers(conversion: Conversion, from: usize, count: usize, slots: usize, states: usize): bool {
  const bytes = count << 3;
  const source = widen(conversion, from, slots, slots + bytes);
  const offset = conversion.offset;
  let declined = false;
  if (conversion.checksRange) {
    const least = i64x2.splat(conversion.least);
    const most = i64x2.splat(conversion.most);
    const offsets = i64x2.splat(offset);
    let outside = i64x2.splat(0);
    let done: usize = 0;
    for (; done + 32 <= bytes; done += 32) {
      const first = v128.load(source + done);
      const second = v128.load(source + done, 16);
      const below = v128.or(i64x2.lt_s(first, least), i64x2.lt_s(second, least));
      outside = v128.or(outside, v128.or(below, v128.or(i64x2.gt_s(first, most), i64x2.gt_s(second, most))));
      v128.store(slots + done, i64x2.add(first, offsets));
      v128.store(slots + done, i64x2.add(second, offsets), 16);
    }
    const firstToCheck: usize = v128.any_true(outside) ? usize(0) : done >> 3;
    for (; done < bytes; done += 8) store<i64>(slots + done, load<i64>(source + done) + offset);
    for (let i = firstToCheck; i < count; i++) {
      const value = load<i64>(slots + (i << 3)) - offset;
      if (value >= conversion.least && value <= conversion.most) continue;
      declined = decline(states, count, i, declined);
    }
  } else if (source !== slots) memory.copy(slots, source, bytes);
  const factor = conversion.factor;
  if (factor !== 1) for (let at = slots; at < slots + bytes; at += 8) store<i64>(at, load<i64>(at) * factor);
  return declined;
}

/** The states are written only once a value is declined. Returns true. */
function decline(states: usize, count: usize, index: usize, declinedBefore: bool): bool {
  if (!declinedBefore) memory.fill(states, u8(State.Valid), count);
  store<u8>(states + index, State.AsText);
  return true;
}

function doubles(reading: Reading, from: usize, to: usize, end: usize): void {
  if (reading === Reading.Double) {
    memory.copy(to, from, end - to);
    return;
  }
  for (; to < end; to += 16, from += 8) {
    const two = v128.load64_zero(from);
    if (reading === Reading.Float) v128.store(to, f64x2.promote_low_f32x4(two));
    else if (reading === Reading.Int32AsDouble) v128.store(to, f64x2.convert_low_i32x4_s(two));
    else v128.store(to, f64x2.convert_low_i32x4_u(two));
  }
}

function spans(width: usize, from: usize, to: usize, end: usize): void {
  if (width === 0) memory.copy(to, from, end - to);
  else for (; to < end; to += 8, from += width) store<u64>(to, u64(from) | (u64(width) << 32));
}

/** Whether every byte is ASCII other than NUL. */
function isPlainAscii(at: usize, length: usize): bool {
  const one = i8x16.splat(1);
  let odd = i8x16.splat(0);
  for (; length > 32; length -= 32, at += 32) {
    odd = v128.or(odd, i8x16.lt_s(i8x16.min_s(v128.load(at), v128.load(at, 16)), one));
  }
  const first = v128.and(i8x16.lt_s(v128.load(at), one), v128.load(KEPT + 32 - length));
  const second = v128.and(i8x16.lt_s(v128.load(at, 16), one), v128.load(KEPT + 48 - length));
  return !v128.any_true(v128.or(odd, v128.or(first, second)));
}

function checkTexts(longest: usize, count: usize, slots: usize, states: usize): bool {
  let declined = false;
  for (let i: usize = 0; i < count; i++) {
    const at: usize = load<u32>(slots + (i << 3));
    const length: usize = load<u32>(slots + (i << 3), 4);
    if (length <= longest && (inline.always(isPlainAscii(at, length)) || validUntil(at, at + length) === at + length))
      continue;
    declined = decline(states, count, i, declined);
  }
  return declined;
}

/**
 * Returns whether any value was declined, and only then writes `states`. It may write 3 slots too many,
 * but does so before it writes any state.
 */
export function convert(conversion: Conversion, from: usize, count: usize, slots: usize, states: usize): bool {
  const reading = conversion.reading;
  const end = slots + (count << 3);
  switch (reading) {
    case Reading.None:
      memory.fill(slots, 0, count << 3);
      memory.fill(states, u8(State.AsText), count);
      return count > 0;
    case Reading.Int32AsDouble:
    case Reading.Uint32AsDouble:
    case Reading.Float:
    case Reading.Double:
      doubles(reading, from, slots, end);
      return false;
    case Reading.Text:
    case Reading.Bytes:
      spans(conversion.width, from, slots, end);
      return reading === Reading.Text && checkTexts(usize(conversion.most), count, slots, states);
    default:
      return integers(conversion, from, count, slots, states);
  }
}
