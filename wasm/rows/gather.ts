/**
 * Copies the elements of an array whose numbers are listed, as u16s or u32s. Every access to memory has its bounds
 * checked on some processors, so four numbers are read at once, and what they name is written at once.
 */

function fourIndexes<T>(indexes: usize, first: usize): v128 {
  return sizeof<T>() === 2 ? v128.load16x4_u(indexes + (first << 1)) : v128.load(indexes + (first << 2));
}

function indexAt<T>(indexes: usize, i: usize): usize {
  return usize(load<T>(indexes + i * sizeof<T>()));
}

export function gather8<T>(to: usize, from: usize, indexes: usize, count: i32): void {
  const start = i32x4.splat(i32(from));
  let i: usize = 0;
  for (; i + 4 <= usize(count); i += 4) {
    const at = i32x4.add(start, inline.always(fourIndexes<T>(indexes, i)));
    const low = u32(load<u8>(i32x4.extract_lane(at, 0))) | (u32(load<u8>(i32x4.extract_lane(at, 1))) << 8);
    const high = u32(load<u8>(i32x4.extract_lane(at, 2))) | (u32(load<u8>(i32x4.extract_lane(at, 3))) << 8);
    store<u32>(to + i, low | (high << 16));
  }
  for (; i < usize(count); i++) store<u8>(to + i, load<u8>(from + indexAt<T>(indexes, i)));
}

export function gather32<T>(to: usize, from: usize, indexes: usize, count: i32): void {
  const start = i32x4.splat(i32(from));
  let i: usize = 0;
  for (; i + 4 <= usize(count); i += 4) {
    const at = i32x4.add(start, i32x4.shl(inline.always(fourIndexes<T>(indexes, i)), 2));
    let four = v128.load32_zero(i32x4.extract_lane(at, 0));
    four = v128.load32_lane(i32x4.extract_lane(at, 1), four, 1);
    four = v128.load32_lane(i32x4.extract_lane(at, 2), four, 2);
    v128.store(to + (i << 2), v128.load32_lane(i32x4.extract_lane(at, 3), four, 3));
  }
  for (; i < usize(count); i++) store<u32>(to + (i << 2), load<u32>(from + (indexAt<T>(indexes, i) << 2)));
}

export function gather64<T>(to: usize, from: usize, indexes: usize, count: i32): void {
  const start = i32x4.splat(i32(from));
  let i: usize = 0;
  for (; i + 4 <= usize(count); i += 4) {
    const at = i32x4.add(start, i32x4.shl(inline.always(fourIndexes<T>(indexes, i)), 3));
    const first = v128.load64_lane(i32x4.extract_lane(at, 1), v128.load64_zero(i32x4.extract_lane(at, 0)), 1);
    const second = v128.load64_lane(i32x4.extract_lane(at, 3), v128.load64_zero(i32x4.extract_lane(at, 2)), 1);
    v128.store(to + (i << 3), second, 16);
    v128.store(to + (i << 3), first);
  }
  for (; i < usize(count); i++) store<i64>(to + (i << 3), load<i64>(from + (indexAt<T>(indexes, i) << 3)));
}
