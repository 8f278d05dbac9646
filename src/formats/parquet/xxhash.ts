/** XXH64 with a seed of 0, the hash of Parquet's Bloom filters. Only a filter's own few values are hashed. */
const PRIME_1 = 0x9e3779b185ebca87n;
const PRIME_2 = 0xc2b2ae3d27d4eb4fn;
const PRIME_3 = 0x165667b19e3779f9n;
const PRIME_4 = 0x85ebca77c2b2ae63n;
const PRIME_5 = 0x27d4eb2f165667c5n;
const STRIPE_BYTES = 32;

const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);
const rotate = (value: bigint, bits: bigint): bigint => wrap((value << bits) | (wrap(value) >> (64n - bits)));
const round = (sum: bigint, word: bigint): bigint => wrap(rotate(sum + word * PRIME_2, 31n) * PRIME_1);

function hashStripes(bytes: Buffer): bigint {
  let sums = [PRIME_1 + PRIME_2, PRIME_2, 0n, -PRIME_1];
  for (let at = 0; at + STRIPE_BYTES <= bytes.length; at += STRIPE_BYTES)
    sums = sums.map((sum, word) => round(sum, bytes.readBigUInt64LE(at + 8 * word)));
  const joined = [1n, 7n, 12n, 18n].reduce((hash, bits, word) => hash + rotate(sums[word] ?? 0n, bits), 0n);
  return sums.reduce((hash, sum) => (hash ^ round(0n, sum)) * PRIME_1 + PRIME_4, joined);
}

export function xxh64(bytes: Buffer): bigint {
  const { length } = bytes;
  let hash = (length >= STRIPE_BYTES ? hashStripes(bytes) : PRIME_5) + BigInt(length);
  let at = length - (length % STRIPE_BYTES);
  for (; at + 8 <= length; at += 8) hash = rotate(hash ^ round(0n, bytes.readBigUInt64LE(at)), 27n) * PRIME_1 + PRIME_4;
  for (; at + 4 <= length; at += 4)
    hash = rotate(hash ^ (BigInt(bytes.readUInt32LE(at)) * PRIME_1), 23n) * PRIME_2 + PRIME_3;
  for (; at < length; at++) hash = rotate(hash ^ (BigInt(bytes.readUInt8(at)) * PRIME_5), 11n) * PRIME_1;
  const mix = (value: bigint, bits: bigint): bigint => wrap(value) ^ (wrap(value) >> bits);
  return mix(mix(mix(hash, 33n) * PRIME_2, 29n) * PRIME_3, 32n);
}
