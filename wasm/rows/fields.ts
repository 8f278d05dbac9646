/** Single values as fields of binary COPY: a length, and the type's binary form. Each returns where its field ends. */
import { ValueType } from '../../src/rows/abi';
import { copy } from '../bytes';

/** As in src/rows/copy.ts. */
export const AS_TEXT: u32 = 1 << 30;

/** No field that a slot holds in itself is longer. */
export const LONGEST_FIXED_FIELD: usize = 32;

const NUMERIC_NEGATIVE: u32 = 0x4000;
const NUMERIC_BASE: u64 = 10_000;

/** Reverses the bytes, which WebAssembly has no instruction for. */
export function bigEndian32(value: u32): u32 {
  return rotl<u32>(value & 0xff00ff00, 8) | rotr<u32>(value & 0x00ff00ff, 8);
}

export function putNull(to: usize): usize {
  store<i32>(to, -1);
  return to + 4;
}

export function putLacking(to: usize): usize {
  store<u32>(to, bigEndian32(u32(-2)));
  return to + 4;
}

export function putBytes(to: usize, at: usize, length: usize, mark: u32): usize {
  store<u32>(to, inline.always(bigEndian32(u32(length) | mark)));
  inline.always(copy(to + 4, at, length));
  return to + 4 + length;
}

function put32(to: usize, value: u32): usize {
  store<u32>(to, 4 << 24);
  store<u32>(to, inline.always(bigEndian32(value)), 4);
  return to + 8;
}

export function put64(to: usize, value: i64): usize {
  store<u32>(to, 8 << 24);
  store<u32>(to, inline.always(bigEndian32(u32(value >> 32))), 4);
  store<u32>(to, inline.always(bigEndian32(u32(value))), 8);
  return to + 12;
}

/** A numeric's digits in base 10,000, the least significant first, as u16s. */
const NUMERIC_DIGITS = memory.data(64, 2);

/**
 * Writes the first `count` of NUMERIC_DIGITS, of which the last is not 0, after the header that
 * PostgreSQL wants: the number of digits, the weight of the first, the sign and the display scale.
 */
function putNumericDigits(to: usize, count: i32, negative: bool, scale: i32): usize {
  let last = 0;
  while (last < count && load<u16>(NUMERIC_DIGITS + (usize(last) << 1)) === 0) last++;
  const weight = count === 0 ? 0 : count - 1 - ((scale + 3) >> 2);
  store<u32>(to, u32(8 + 2 * (count - last)) << 24);
  store<u32>(to, inline.always(bigEndian32((u32(count - last) << 16) | (u32(weight) & 0xffff))), 4);
  store<u32>(to, inline.always(bigEndian32((negative ? NUMERIC_NEGATIVE << 16 : 0) | u32(scale))), 8);
  to += 12;
  for (let i = count - 1; i >= last; i--, to += 2) {
    const digit = u32(load<u16>(NUMERIC_DIGITS + (usize(i) << 1)));
    store<u16>(to, (digit >> 8) | (digit << 8));
  }
  return to;
}

function putNumeric(to: usize, digits: i64, scale: i32): usize {
  let rest = u64(digits < 0 ? -digits : digits);
  let count = 0;
  // Digits in base 10,000 are counted from the point, so the last may have fewer than four decimals.
  const odd = scale & 3;
  if (odd !== 0 && rest !== 0) {
    const higher = odd === 2 ? rest / 100 : odd === 1 ? rest / 10 : rest / 1000;
    const unit: u64 = odd === 2 ? 100 : odd === 1 ? 10 : 1000;
    const padding: u64 = odd === 2 ? 100 : odd === 1 ? 1000 : 10;
    store<u16>(NUMERIC_DIGITS, (rest - higher * unit) * padding);
    rest = higher;
    count = 1;
  }
  for (; rest > u64(u32.MAX_VALUE); rest /= NUMERIC_BASE)
    store<u16>(NUMERIC_DIGITS + (usize(count++) << 1), rest % NUMERIC_BASE);
  for (let small = u32(rest); small !== 0; small /= u32(NUMERIC_BASE))
    store<u16>(NUMERIC_DIGITS + (usize(count++) << 1), small % u32(NUMERIC_BASE));
  return inline.always(putNumericDigits(to, count, digits < 0, scale));
}

/** For the types below Text. */
export function putFixed(to: usize, type: ValueType, slot: i64, scale: i32): usize {
  switch (type) {
    case ValueType.Bool:
      store<u32>(to, 1 << 24);
      store<u8>(to, slot, 4);
      return to + 5;
    case ValueType.Int2:
      store<u32>(to, 2 << 24);
      store<u16>(to, bswap<u16>(u16(slot)), 4);
      return to + 6;
    case ValueType.Int4:
    case ValueType.Date:
      return inline.always(put32(to, u32(slot)));
    case ValueType.Float4:
      return inline.always(put32(to, reinterpret<u32>(f32(reinterpret<f64>(slot)))));
    case ValueType.Numeric:
      return putNumeric(to, slot, scale);
    default:
      return inline.always(put64(to, slot));
  }
}
