// Iceberg's types, values and transforms, for the writer in iceberg.js. It shares no code with the reader.
//
// A value is a boolean, a number (int, float, double, and date as days), a string, a Buffer (binary, fixed, uuid), or a
// bigint (long, a time or timestamp in its own units, and a decimal without its point).
import murmurhash from 'murmurhash';

const DECIMAL_BYTES = 16;

const time = (name, unit, isAdjustedToUTC) => ({ type: 'INT64', logical_type: { type: name, unit, isAdjustedToUTC } });

/** For each type: its Avro type, and its Parquet column. */
const TYPES = {
  boolean: ['boolean', { type: 'BOOLEAN' }],
  int: ['int', { type: 'INT32' }],
  long: ['long', { type: 'INT64' }],
  float: ['float', { type: 'FLOAT' }],
  double: ['double', { type: 'DOUBLE' }],
  date: ['int', { type: 'INT32', logical_type: { type: 'DATE' } }],
  time: ['long', time('TIME', 'MICROS', false)],
  timestamp: ['long', time('TIMESTAMP', 'MICROS', false)],
  timestamptz: ['long', time('TIMESTAMP', 'MICROS', true)],
  timestamp_ns: ['long', time('TIMESTAMP', 'NANOS', false)],
  timestamptz_ns: ['long', time('TIMESTAMP', 'NANOS', true)],
  string: ['string', { type: 'BYTE_ARRAY', converted_type: 'UTF8' }],
  uuid: ['bytes', { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 }],
};
const BINARY = ['bytes', { type: 'BYTE_ARRAY' }];

const decimalOf = (type) => /^decimal\((\d+), ?(\d+)\)$/.exec(type)?.slice(1).map(Number);

export const avroType = (type) => (TYPES[type] ?? BINARY)[0];

export function parquetType(type) {
  const [precision, scale] = decimalOf(type) ?? [];
  if (!precision) return (TYPES[type] ?? BINARY)[1];
  return {
    type: 'FIXED_LEN_BYTE_ARRAY',
    type_length: DECIMAL_BYTES,
    logical_type: { type: 'DECIMAL', precision, scale },
  };
}

function bigEndian(value, length = 1) {
  if (BigInt.asIntN(8 * length, value) !== value) return bigEndian(value, length + 1);
  return Buffer.from(Array.from({ length }, (_, at) => Number((value >> BigInt(8 * (length - 1 - at))) & 255n)));
}

/** The value as Parquet and Avro store it. */
export const stored = (value, type) => (value !== null && decimalOf(type) ? bigEndian(value, DECIMAL_BYTES) : value);

/** The value as a bound. */
export function serialised(value, type) {
  if (decimalOf(type)) return bigEndian(value);
  const Typed = {
    boolean: Uint8Array,
    int: Int32Array,
    long: BigInt64Array,
    float: Float32Array,
    double: Float64Array,
  }[avroType(type)];
  return Buffer.from(Typed ? Typed.of(Typed === BigInt64Array ? BigInt(value) : value).buffer : value);
}

const compare = (a, b) =>
  typeof a === 'string' || a instanceof Buffer
    ? Buffer.compare(Buffer.from(a), Buffer.from(b))
    : Number(a > b) - Number(a < b);

/** The least and the greatest of the values that are neither NULL nor NaN, if there are any. */
export function rangeOf(values) {
  const sorted = values.filter((value) => value !== null && !Number.isNaN(value)).sort(compare);
  return sorted.length > 0 ? [sorted[0], sorted.at(-1)] : undefined;
}

/** A text's bounds, cut to so many characters. The upper one is raised so that it stays above. */
export function shortened([lower, upper], length) {
  const [least, greatest] = [[...lower], [...upper]];
  if (greatest.length > length) greatest[length - 1] = String.fromCodePoint(greatest[length - 1].codePointAt(0) + 1);
  return [least.slice(0, length).join(''), greatest.slice(0, length).join('')];
}

const floorDivide = (a, b) => (a - (((a % b) + b) % b)) / b;

function microseconds(value, type) {
  if (type === 'date') return BigInt(value) * 86_400_000_000n;
  return type.endsWith('_ns') ? floorDivide(value, 1000n) : value;
}

export const resultType = (transform, type) => (/^(identity|truncate|void)/.test(transform) ? type : 'int');

export function transformed(transform, value, type) {
  const [name, size] = transform.split(/[[\]]/);
  if (value === null || name === 'void') return null;
  if (name === 'identity') return value;
  if (name === 'bucket') {
    const isLong = /^(int|long)$/.test(avroType(type));
    const bytes = isLong
      ? serialised(type.endsWith('_ns') ? microseconds(value, type) : value, 'long')
      : serialised(value, type);
    return (murmurhash.v3(bytes, 0) & 0x7fffffff) % size;
  }
  if (name === 'truncate') {
    if (typeof value === 'string') return [...value].slice(0, size).join('');
    const whole = floorDivide(BigInt(value), BigInt(size)) * BigInt(size);
    return type === 'int' ? Number(BigInt.asIntN(32, whole)) : type === 'long' ? BigInt.asIntN(64, whole) : whole;
  }
  if (!/^(year|month|day|hour)$/.test(name)) return 0;
  const hours = Number(floorDivide(microseconds(value, type), 3_600_000_000n));
  const date = new Date(hours * 3_600_000);
  const year = date.getUTCFullYear() - 1970;
  return { year, month: 12 * year + date.getUTCMonth(), day: Math.floor(hours / 24), hour: hours }[name];
}
