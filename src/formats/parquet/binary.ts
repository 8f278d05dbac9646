/**
 * The fast way: stored bytes straight to PostgreSQL's binary format. A writer declines any value
 * that is unusual or might not fit, and that value then goes as text.
 */
import { isUtf8 } from 'node:buffer';
import { DAYS_TO_2000, numericTypmod } from '../../rows/column.js';
import type { TargetColumn } from '../format.js';
import { isAkin, type OnNanoseconds } from './convert.js';
import type { Fields } from './fields.js';
import { isBinary, type Scalar } from './scalars.js';
import { floatOf, JULIAN_DAY_OF_1970 } from './text.js';
import type { Values } from './values.js';

/** Writes the value between `start` and `end` at `at`. Returns its size, or DECLINED. */
export type Writer = (from: Values, start: number, end: number, to: Fields, at: number) => number;
export const DECLINED = -1;

const MICROS_IN_A_DAY = 86_400_000_000;
const WORD = 2 ** 32;
/** Doubles are exact below this, with room for the arithmetic here. */
const EXACT = 2 ** 52;
/** 4714-11-24 BC and 5874897-12-31, in days from 2000. */
const [FIRST_DATE, LAST_DATE] = [-2_451_545, 2_145_031_948];

/** Reads the stored integer. Beyond EXACT, the result is only known to be beyond it. */
type Reader = (view: DataView, start: number, end: number) => number;

const signed32: Reader = (view, start) => view.getInt32(start, true);
const unsigned32: Reader = (view, start) => view.getUint32(start, true);
const signed64: Reader = (view, start) => view.getInt32(start + 4, true) * WORD + view.getUint32(start, true);
const unsigned64: Reader = (view, start) => view.getUint32(start + 4, true) * WORD + view.getUint32(start, true);
const bigEndian: Reader = (view, start, end) => {
  let value = start < end ? view.getInt8(start) : 0;
  for (let at = start + 1; at < end; at++) value = value * 256 + view.getUint8(at);
  return value;
};

function readerOf(scalar: Scalar): Reader {
  if (isBinary(scalar)) return bigEndian;
  if (scalar.kind === 'integer' && !scalar.signed) return scalar.width === 4 ? unsigned32 : unsigned64;
  return scalar.width === 4 ? signed32 : signed64;
}

function put64(to: Fields, at: number, value: number): number {
  to.view.setInt32(at, Math.floor(value / WORD));
  to.view.setUint32(at + 4, value >>> 0);
  return 8;
}

const reverse32: Writer = ({ view }, start, _end, to, at) => {
  to.view.setInt32(at, view.getInt32(start, true));
  return 4;
};

const reverse64: Writer = ({ view }, start, _end, to, at) => {
  to.view.setInt32(at, view.getInt32(start + 4, true));
  to.view.setInt32(at + 4, view.getInt32(start, true));
  return 8;
};

const copy: Writer = ({ bytes }, start, end, to, at) => {
  if (end - start > 64) return bytes.copy(to.bytes, at, start, end);
  for (let from = start; from < end; from++) to.bytes[at++] = bytes[from] ?? 0;
  return end - start;
};

function stringWriter(longest: number): Writer {
  return ({ bytes }, start, end, to, at) => {
    if (end - start > longest) return DECLINED;
    if (end - start > 128) {
      const value = bytes.subarray(start, end);
      return isUtf8(value) && !value.includes(0) ? value.copy(to.bytes, at) : DECLINED;
    }
    const target = to.bytes;
    // Negative after a zero byte; otherwise, above 127 after a byte outside ASCII.
    let seen = 0;
    for (let from = start; from < end; from++) {
      const byte = bytes[from] ?? 0;
      seen |= byte | (byte - 1);
      target[at++] = byte;
    }
    return seen >= 0 && (seen < 0x80 || isUtf8(bytes.subarray(start, end))) ? end - start : DECLINED;
  };
}

function integerWriter(scalar: Scalar, size: number): Writer {
  const read = readerOf(scalar);
  if (read === signed32 && size === 4) return reverse32;
  if (read === signed64 && size === 8) return reverse64;
  const limit = Math.min(2 ** (size * 8 - 1), EXACT);
  return ({ view }, start, end, to, at) => {
    const value = read(view, start, end);
    if (!(value >= -limit && value < limit)) return DECLINED;
    if (size === 8) put64(to, at, value);
    else if (size === 4) to.view.setInt32(at, value);
    else to.view.setInt16(at, value);
    return size;
  };
}

/** numeric is a header, then digits in base 10,000 that are aligned on the decimal point. */
function numericWriter(scalar: Scalar, scale: number, typmod: number): Writer | undefined {
  const shape = typmod < 0 ? { precision: Number.POSITIVE_INFINITY, scale } : numericTypmod(typmod);
  if (scale > shape.scale) return undefined;
  const limit = Math.min(10 ** Math.min(shape.precision - shape.scale + scale, 16), EXACT);
  const fractionDigits = Math.ceil(scale / 4);
  const padding = 10 ** (fractionDigits * 4 - scale);
  const lowestBase = 10_000 / padding;
  const read = readerOf(scalar);
  const digits = new Int32Array(5);
  return ({ view }, start, end, to, at) => {
    const value = read(view, start, end);
    let rest = Math.abs(value);
    if (!(rest < limit)) return DECLINED;
    let count = 0;
    if (rest > 0) {
      const higher = Math.floor(rest / lowestBase);
      digits[count++] = (rest - higher * lowestBase) * padding;
      rest = higher;
    }
    while (rest > 0) {
      const higher = Math.floor(rest / 10_000);
      digits[count++] = rest - higher * 10_000;
      rest = higher;
    }
    const out = to.view;
    out.setInt16(at, count);
    out.setInt16(at + 2, count > 0 ? count - fractionDigits - 1 : 0);
    out.setInt16(at + 4, value < 0 ? 0x4000 : 0);
    out.setInt16(at + 6, shape.scale);
    for (let digit = 0; digit < count; digit++) out.setInt16(at + 8 + digit * 2, digits[count - 1 - digit] ?? 0);
    return 8 + count * 2;
  };
}

const doubleWriter =
  (read: (from: Values, start: number, end: number) => number): Writer =>
  (from, start, end, to, at) => {
    const value = read(from, start, end);
    if (Number.isNaN(value)) return DECLINED;
    to.view.setFloat64(at, value);
    return 8;
  };

function floatWriter(scalar: Scalar, type: string): Writer | undefined {
  if (scalar.kind === 'integer' && scalar.width === 4 && type === 'float8') {
    const read = readerOf(scalar);
    return doubleWriter(({ view }, start, end) => read(view, start, end));
  }
  if (scalar.kind !== 'float') return undefined;
  if (type === 'float4') return scalar.width === 4 ? reverse32 : undefined;
  return scalar.width === 8 ? reverse64 : doubleWriter(({ bytes }, start, end) => floatOf(bytes.subarray(start, end)));
}

const dateWriter: Writer = ({ view }, start, _end, to, at) => {
  const days = view.getInt32(start, true) - DAYS_TO_2000;
  if (days < FIRST_DATE || days > LAST_DATE) return DECLINED;
  to.view.setInt32(at, days);
  return 4;
};

/** Reads a time or a timestamp as microseconds. */
function microsReader(scalar: Scalar & { digits: number }, onNanoseconds: OnNanoseconds): Reader {
  const read = readerOf(scalar);
  if (scalar.digits === 6) return read;
  if (scalar.digits === 3) return (view, start, end) => read(view, start, end) * 1000;
  if (scalar.width === 4) return () => Number.NaN;
  return (view, start) => {
    // A word is 4,294,967 thousands and 296.
    const high = view.getInt32(start + 4, true);
    const low = high * 296 + view.getUint32(start, true);
    const thousands = Math.floor(low / 1000);
    if (thousands * 1000 !== low) onNanoseconds();
    const days = scalar.width === 12 ? view.getInt32(start + 8, true) - JULIAN_DAY_OF_1970 : 0;
    const micros = high * 4_294_967 + thousands;
    return Math.abs(micros) < EXACT ? days * MICROS_IN_A_DAY + micros : Number.NaN;
  };
}

function timeWriter(read: Reader, epoch: number, least: number, most: number): Writer {
  return ({ view }, start, end, to, at) => {
    const micros = read(view, start, end);
    return micros >= least && micros < most ? put64(to, at, micros - epoch) : DECLINED;
  };
}

export function writerFor(scalar: Scalar, column: TargetColumn, onNanoseconds: OnNanoseconds): Writer | undefined {
  const { type, typmod } = column;
  const { kind } = scalar;
  if (!column.binary || !isAkin(scalar, column)) return undefined;
  const stringLike = kind === 'text' || kind === 'json' || kind === 'bytes';
  const scale = kind === 'decimal' ? scalar.scale : kind === 'integer' ? 0 : undefined;
  switch (type) {
    case 'text':
    case 'varchar':
      // No character is shorter than a byte.
      return stringLike ? stringWriter(typmod < 0 ? Number.POSITIVE_INFINITY : typmod - 4) : undefined;
    case 'bool':
    case 'bytea':
    case 'uuid':
      return copy;
    case 'int2':
    case 'int4':
    case 'int8':
      return scale === 0 ? integerWriter(scalar, Number(type.at(-1))) : undefined;
    case 'numeric':
      return scale === undefined ? undefined : numericWriter(scalar, scale, typmod);
    case 'float4':
    case 'float8':
      return floatWriter(scalar, type);
    case 'date':
      return kind === 'date' ? dateWriter : undefined;
  }
  if (!('digits' in scalar) || type === 'timetz' || (typmod >= 0 && typmod < Math.min(scalar.digits, 6)))
    return undefined;
  const read = microsReader(scalar, onNanoseconds);
  if (type === 'time') return timeWriter(read, 0, 0, MICROS_IN_A_DAY);
  return timeWriter(read, DAYS_TO_2000 * MICROS_IN_A_DAY, -EXACT, EXACT);
}
