/** Writes Avro container files. avsc encodes the records, so that the reader is checked against another implementation. */
import { crc32, deflateRawSync } from 'node:zlib';
import { compress, init } from '@bokuweb/zstd-wasm';
import avro from 'avsc';
import { snappyCompress } from 'hysnappy';

await init();

/** It takes a number or a bigint. */
const long = avro.types.LongType.__with({
  fromBuffer: (bytes) => bytes.readBigInt64LE(),
  toBuffer: (value) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value) => typeof value === 'bigint' || Number.isInteger(value),
  compare: (a, b) => Number(a > b) - Number(a < b),
});

export const SYNC = Buffer.from('0123456789abcdef');

export const varint = (value) => long.toBuffer(value);
export const sized = (content) => Buffer.concat([varint(Buffer.byteLength(content)), Buffer.from(content)]);

const CODECS = {
  null: (bytes) => bytes,
  deflate: deflateRawSync,
  zstandard: (bytes) => compress(bytes),
  snappy(bytes) {
    const checksum = Buffer.alloc(4);
    checksum.writeUInt32BE(crc32(bytes));
    return Buffer.concat([snappyCompress(bytes), checksum]);
  },
};

export function avroHeader(schema, { codec = 'null', metadata = {} } = {}) {
  const entries = Object.entries({ 'avro.schema': JSON.stringify(schema), 'avro.codec': codec, ...metadata });
  return Buffer.concat([Buffer.from('Obj\x01'), varint(entries.length), ...entries.flat().map(sized), varint(0), SYNC]);
}

/** `stored` is already compressed. */
export const avroBlock = (records, stored) => Buffer.concat([varint(records), sized(stored), SYNC]);

/** With `wrapUnions`, a union's value is written as `{ type: value }`. */
export function avroFile(schema, records, { codec = 'null', metadata, blockRecords = 1000, wrapUnions = 'auto' } = {}) {
  const typeHook = (part) => (part === 'long' || part?.type === 'long' ? long : undefined);
  const type = avro.Type.forSchema(schema, { typeHook, wrapUnions });
  const blocks = [];
  for (let first = 0; first < records.length; first += blockRecords) {
    const encoded = records.slice(first, first + blockRecords).map((record) => type.toBuffer(record));
    blocks.push(avroBlock(encoded.length, CODECS[codec](Buffer.concat(encoded))));
  }
  return Buffer.concat([avroHeader(schema, { codec, metadata }), ...blocks]);
}
