// Writes deletion vectors, as Delta and Iceberg store them.
import { crc32 } from 'node:zlib';

const uint16s = (values) => Buffer.from(Uint16Array.from(values).buffer);
const uint32s = (...values) => Buffer.from(Uint32Array.from(values).buffer);
const bigEndian = (value) => uint32s(value).reverse();

/** The remainders of ascending `values`, by their quotients. */
function split(values, divisor) {
  const groups = new Map();
  for (const value of values) {
    const key = Math.floor(value / divisor);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value % divisor);
  }
  return groups;
}

/** Whichever of runs, an array and a bitset is the smallest. */
function container(values) {
  const runs = [];
  for (const [index, value] of values.entries()) {
    if (value - 1 === values[index - 1]) runs[runs.length - 1]++;
    else runs.push(value, 0);
  }
  if (runs.length + 1 < Math.min(values.length, 4096))
    return { isRuns: true, bytes: uint16s([runs.length / 2, ...runs]) };
  if (values.length <= 4096) return { bytes: uint16s(values) };
  const bytes = Buffer.alloc(8192);
  for (const value of values) bytes[value >> 3] |= 1 << (value & 7);
  return { bytes };
}

function bucket(values) {
  const groups = [...split(values, 2 ** 16)];
  const containers = groups.map(([, low]) => container(low));
  const flags = Buffer.alloc(Math.ceil(groups.length / 8));
  for (const [index, { isRuns }] of containers.entries()) if (isRuns) flags[index >> 3] |= 1 << (index & 7);
  const hasRuns = flags.some(Boolean);
  const header = Buffer.concat([
    ...(hasRuns ? [uint16s([12347, groups.length - 1]), flags] : [uint32s(12346, groups.length)]),
    uint16s(groups.flatMap(([key, low]) => [key, low.length - 1])),
  ]);
  let end = header.length + 4 * groups.length;
  const offsets = containers.map(({ bytes }) => {
    end += bytes.length;
    return end - bytes.length;
  });
  const hasOffsets = !hasRuns || groups.length >= 4;
  return Buffer.concat([header, uint32s(...(hasOffsets ? offsets : [])), ...containers.map(({ bytes }) => bytes)]);
}

/** The magic number and a portable 64-bit Roaring bitmap of ascending `positions`. */
export function portableVector(positions) {
  const buckets = [...split(positions, 2 ** 32)];
  const parts = buckets.flatMap(([key, low]) => [uint32s(key), bucket(low)]);
  return Buffer.concat([uint32s(1681511377, buckets.length, 0), ...parts]);
}

/** The same in Delta's older form, for positions below 2^32. */
export function nativeVector(positions) {
  const only = bucket(positions);
  return Buffer.concat([uint32s(1681511376, 1, only.length), only]);
}

/** With its length and its checksum. */
export const framed = (vector) => Buffer.concat([bigEndian(vector.length), vector, bigEndian(crc32(vector))]);
