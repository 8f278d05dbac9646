/** Parquet's split-block Bloom filters, which prove that a chunk lacks a value. */
import type { Column } from '../../rows/column.js';
import { Reading } from './abi.js';
import { scientific } from './convert.js';
import { type Decoding, decodingFor } from './decoding.js';
import type { Range } from './fetch.js';
import type { Footer } from './footer.js';
import { BloomFilterHeader, type ColumnChunk } from './metadata.js';
import type { Condition } from './prune.js';
import type { Scalar } from './scalars.js';
import { readStruct } from './thrift.js';
import { xxh64 } from './xxhash.js';

/** With more values than this, some false match is nearly certain. */
const MOST_VALUES = 256;
const BLOCK_BYTES = 32;
/** One for each word of a block. */
const SALTS = [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];
const INVERTIBLE = [Reading.Int32, Reading.Uint32, Reading.Int64];

/** The one stored value that is read as a filter's value, if there is just one. */
function storedAs(text: string, scalar: Scalar, column: Column, decoding: Decoding): Buffer | undefined {
  // varchar(n) drops excess spaces.
  if (decoding.reading === Reading.Text) return column.typmod < 0 ? Buffer.from(text) : undefined;
  const number = INVERTIBLE.includes(decoding.reading) ? scientific(text) : undefined;
  if (!number || number.exponent + decoding.scale < 0) return undefined;
  const slot = number.digits * 10n ** BigInt(number.exponent + decoding.scale);
  const stored = slot / decoding.factor - decoding.offset;
  // A date's infinity is a count of days like any other, but lies outside this range.
  if (slot % decoding.factor !== 0n || stored < decoding.least || stored > decoding.most) return undefined;
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64LE(stored);
  return bytes.subarray(0, scalar.width);
}

/** The hashes of the values that a condition looks for, if it can pass no others. */
export function hashesFor(condition: Condition, scalar: Scalar, column: Column): bigint[] | undefined {
  const values = condition.op === 'in' ? condition.values : condition.op === '=' ? [condition.value] : undefined;
  if (!values || values.length > MOST_VALUES) return undefined;
  const decoding = decodingFor(scalar, column);
  const stored = values.map((value) => storedAs(value, scalar, column, decoding));
  return stored.every((each) => each !== undefined) ? stored.map(xxh64) : undefined;
}

/** Finds where a chunk's filter lies. Older writers do not say how long it is, but put one straight after another. */
export function bloomLocator({ groups, dataEnd }: Footer): (chunk: ColumnChunk | undefined) => Range | undefined {
  const starts = groups.flatMap(({ chunks }) => chunks.flatMap((chunk) => chunk.meta_data?.bloom_filter_offset ?? []));
  const nextAfter = new Map(starts.sort((a, b) => a - b).map((start, at) => [start, starts[at + 1]]));
  return (chunk) => {
    const { bloom_filter_offset: start, bloom_filter_length: length } = chunk?.meta_data ?? {};
    return start ? { start, end: length ? start + length : (nextAfter.get(start) ?? dataEnd) } : undefined;
  };
}

/** Throws if the header is malformed. */
export function mayContain(filter: Buffer, hashes: bigint[]): boolean {
  const { value: header, length } = readStruct(BloomFilterHeader, filter);
  const size = header.numBytes ?? 0;
  const isKnown = header.algorithm?.BLOCK && header.hash?.XXHASH && header.compression?.UNCOMPRESSED;
  if (!isKnown || size <= 0 || size % BLOCK_BYTES !== 0 || length + size > filter.length) return true;
  return hashes.some((hash) => {
    const block = length + BLOCK_BYTES * Number(((hash >> 32n) * BigInt(size / BLOCK_BYTES)) >> 32n);
    const key = Number(BigInt.asUintN(32, hash));
    return SALTS.every((salt, word) => (filter.readUInt32LE(block + 4 * word) >>> (Math.imul(key, salt) >>> 27)) & 1);
  });
}
