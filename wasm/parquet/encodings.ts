/**
 * Brings the values of a page, in any encoding, to one of two plain forms. Values of a fixed width lie one after
 * another, as PLAIN stores them. Others are described by a table of spans: each value's address and length, as two
 * 32-bit integers.
 */
import { Fault, SPAN_BYTES } from '../../src/formats/parquet/abi';
import { copy } from '../bytes';
import { bitsAt, Input, unpack } from './bits';
import { damaged } from './host';
import { Hybrid } from './hybrid';

const STEP: u32 = 512;
const some = memory.data(STEP * 4 + 16, 16);
const input = changetype<Input>(memory.data(offsetof<Input>(), 8));
const runs = changetype<Hybrid>(memory.data(offsetof<Hybrid>(), 8));

/** PLAIN booleans, which are bits, as a byte each. */
export function plainBooleans(at: usize, count: u32, to: usize): void {
  const bits = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128);
  const bytes = i8x16(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
  for (const end = to + count; to < end; to += 16, at += 2) {
    v128.store(to, i8x16.min_u(v128.and(i8x16.swizzle(v128.load32_zero(at), bytes), bits), i8x16.splat(1)));
  }
}

/** RLE booleans, as a byte each. */
export function runBooleans(at: usize, end: usize, count: u32, to: usize): void {
  runs.open(at, end, 1);
  for (let done: u32 = 0; done < count; done += STEP) {
    const taken = min(count - done, STEP);
    runs.read(some, taken);
    for (let i: u32 = 0; i < taken; i++) store<u8>(to + done + i, load<u32>(some + i * 4));
  }
}

/** PLAIN byte arrays, each of which follows its own length. */
export function prefixedSpans(at: usize, end: usize, count: u32, spans: usize): void {
  for (const last = spans + usize(count) * SPAN_BYTES; spans < last; spans += SPAN_BYTES) {
    const length: usize = load<u32>(at);
    at += 4;
    if (at > end) damaged(Fault.EndsTooSoon);
    if (length > end - at) damaged(Fault.ValuePastPage);
    store<u32>(spans, at);
    store<u32>(spans, length, 4);
    at += length;
  }
}

/** BYTE_STREAM_SPLIT: the first bytes of all values, then their second bytes, and so on. */
export function joinStreams(at: usize, count: usize, width: usize, to: usize): void {
  let done: usize = 0;
  if (width === 4 || width === 8) {
    for (; done + 8 <= count; done += 8) {
      const low = inline.always(pairs(at + done, count));
      const high = inline.always(pairs(at + done + 2 * count, count));
      const first = i16x8.shuffle(low, high, 0, 8, 1, 9, 2, 10, 3, 11);
      const second = i16x8.shuffle(low, high, 4, 12, 5, 13, 6, 14, 7, 15);
      const out = to + done * width;
      if (width === 4) {
        v128.store(out, first);
        v128.store(out, second, 16);
        continue;
      }
      const upperLow = inline.always(pairs(at + done + 4 * count, count));
      const upperHigh = inline.always(pairs(at + done + 6 * count, count));
      const third = i16x8.shuffle(upperLow, upperHigh, 0, 8, 1, 9, 2, 10, 3, 11);
      const fourth = i16x8.shuffle(upperLow, upperHigh, 4, 12, 5, 13, 6, 14, 7, 15);
      v128.store(out, i32x4.shuffle(first, third, 0, 4, 1, 5));
      v128.store(out, i32x4.shuffle(first, third, 2, 6, 3, 7), 16);
      v128.store(out, i32x4.shuffle(second, fourth, 0, 4, 1, 5), 32);
      v128.store(out, i32x4.shuffle(second, fourth, 2, 6, 3, 7), 48);
    }
  }
  for (; done < count; done++) {
    for (let byte: usize = 0; byte < width; byte++)
      store<u8>(to + done * width + byte, load<u8>(at + byte * count + done));
  }
}

/** Eight bytes of one stream, interleaved with those of the next. */
function pairs(at: usize, streamLength: usize): v128 {
  return v128.or(v128.load_ext<u8>(at), i16x8.shl(v128.load_ext<u8>(at + streamLength), 8));
}

/** Adds one miniblock's deltas to `value`, one after another, and writes each sum. Returns the last. */
function addDeltas<T>(value: u64, least: u64, count: u32, width: u32, to: usize, stride: usize): u64 {
  const at = input.at;
  if (width <= 32) {
    for (let done: u32 = 0; done < count; done += STEP) {
      const taken = min(count - done, STEP);
      if (width === 0) memory.fill(some, 0, taken * 4);
      else unpack(at, done, taken, width, some);
      for (let i: u32 = 0; i < taken; i++, to += stride) {
        value += least + u64(load<u32>(some + i * 4));
        store<T>(to, value);
      }
    }
    return value;
  }
  for (let bit: u32 = 0; count > 0; count--, bit += width, to += stride) {
    value += least + (inline.always(bitsAt(at, bit, 32)) | (inline.always(bitsAt(at, bit + 32, width - 32)) << 32));
    store<T>(to, value);
  }
  return value;
}

/** DELTA_BINARY_PACKED: writes `count` integers, which is not 0, `stride` bytes apart. Returns where the input ends. */
function deltas<T>(at: usize, end: usize, count: u32, to: usize, stride: usize): usize {
  input.at = at;
  input.end = end;
  const perBlock = input.varint();
  const miniblocks = input.varint();
  const total = input.varint();
  if (
    total !== u64(count) ||
    perBlock === 0 ||
    miniblocks === 0 ||
    miniblocks > perBlock ||
    perBlock > u64(u32.MAX_VALUE)
  ) {
    damaged(Fault.MalformedDeltas);
  }
  if (perBlock % (8 * miniblocks) !== 0) damaged(Fault.MalformedDeltas);
  const perMiniblock = perBlock / miniblocks;
  let value = input.zigzag();
  store<T>(to, value);
  for (let done: u32 = 1; done < count; ) {
    const least = input.zigzag();
    const widths = input.take(miniblocks);
    for (let each: usize = 0; each < usize(miniblocks) && done < count; each++) {
      const width: u32 = load<u8>(widths + each);
      const taken = min(count - done, u32(perMiniblock));
      const available = u64(end - input.at);
      if (width > 64 || u64(taken) * width > available * 8) damaged(Fault.MalformedDeltas);
      value = addDeltas<T>(value, least, taken, width, to + usize(done) * stride, stride);
      input.take(min((perMiniblock * width) >> 3, available));
      done += taken;
    }
  }
  return input.at;
}

export function deltaIntegers(at: usize, end: usize, count: u32, width: usize, to: usize): void {
  if (width === 4) deltas<u32>(at, end, count, to, 4);
  else deltas<u64>(at, end, count, to, 8);
}

/** DELTA_LENGTH_BYTE_ARRAY: all the lengths, and then all the bytes. */
export function lengthsFirstSpans(at: usize, end: usize, count: u32, spans: usize): void {
  at = deltas<u32>(at, end, count, spans + 4, SPAN_BYTES);
  for (const last = spans + usize(count) * SPAN_BYTES; spans < last; spans += SPAN_BYTES) {
    const length: usize = load<u32>(spans, 4);
    if (length > end - at) damaged(Fault.ValuePastPage);
    store<u32>(spans, at);
    at += length;
  }
}

/**
 * DELTA_BYTE_ARRAY, in which a value is a prefix of the one before it and then a suffix. This first step writes the
 * lengths of the two where each value's span will go, and returns where the suffixes start.
 */
export function prefixLengths(at: usize, end: usize, count: u32, spans: usize): usize {
  return deltas<u32>(deltas<u32>(at, end, count, spans, SPAN_BYTES), end, count, spans + 4, SPAN_BYTES);
}

/** The second step checks those lengths, and returns the size of all the values. Unless `width` is 0, each is that long. */
export function measurePrefixed(at: usize, end: usize, count: u32, width: u32, spans: usize): f64 {
  let total: u64 = 0;
  let length: u32 = 0;
  for (const last = spans + usize(count) * SPAN_BYTES; spans < last; spans += SPAN_BYTES) {
    const prefix = load<u32>(spans);
    const suffix = load<u32>(spans, 4);
    if (usize(suffix) > end - at) damaged(Fault.ValuePastPage);
    if (prefix > length) damaged(Fault.PrefixTooLong);
    length = prefix + suffix;
    if (width > 0 && length !== width) damaged(Fault.WrongLength);
    at += suffix;
    total += length;
  }
  return f64(total);
}

/** The last step writes the values one after another, and their spans. */
export function joinPrefixed(at: usize, count: u32, spans: usize, to: usize): void {
  let previous = to;
  for (const last = spans + usize(count) * SPAN_BYTES; spans < last; spans += SPAN_BYTES) {
    const prefix = load<u32>(spans);
    const suffix = load<u32>(spans, 4);
    inline.always(copy(to, previous, prefix));
    inline.always(copy(to + prefix, at, suffix));
    store<u32>(spans, to);
    store<u32>(spans, prefix + suffix, 4);
    previous = to;
    at += suffix;
    to += prefix + suffix;
  }
}
