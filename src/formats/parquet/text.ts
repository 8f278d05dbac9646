/** A stored value as exact text, in the form that PostgreSQL reads, and as JSON. */
import { isUtf8 } from 'node:buffer';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { KB } from '../../limits.js';
import { JULIAN_DAY_OF_1970 } from './abi.js';
import { isBinary, type Scalar } from './scalars.js';

const DAYS_IN_400_YEARS = 146_097;
const NANOS_IN_A_DAY = 86_400_000_000_000n;
/** More digits than numeric holds, and slow to print. */
const LONGEST_DECIMAL = 64 * KB;

export const hexOf = (value: Buffer): string => `\\x${value.toString('hex')}`;

/** The integer behind an integer, decimal, date, time or timestamp. For INT96, nanoseconds from 1970. */
export function integerOf(value: Buffer, scalar: Scalar): bigint {
  if (isBinary(scalar)) {
    if (value.length > LONGEST_DECIMAL)
      throw new S3FileError(SQLSTATE.invalidText, 'a decimal is too long for numeric');
    if (value.length === 16) return (value.readBigInt64BE() << 64n) | value.readBigUInt64BE(8);
    return BigInt.asIntN(value.length * 8, BigInt(`0x0${value.toString('hex')}`));
  }
  if (scalar.width === 12) {
    const nanos = BigInt(value.readInt32LE(8) - JULIAN_DAY_OF_1970) * NANOS_IN_A_DAY + value.readBigInt64LE();
    // Spark's 64-bit microseconds wrap around when it writes a year past 287,000.
    return nanos < -(2n ** 63n) * 1000n ? nanos + 2n ** 64n * 1000n : nanos;
  }
  const unsigned = scalar.kind === 'integer' && !scalar.signed;
  if (scalar.width === 4) return BigInt(unsigned ? value.readUInt32LE() : value.readInt32LE());
  return unsigned ? value.readBigUInt64LE() : value.readBigInt64LE();
}

/** Writers store infinity as the extremes of the integer. In nanoseconds those are real dates. */
export function infinitySign(ticks: bigint, scalar: Scalar): number {
  if (scalar.kind === 'timestamp' && scalar.digits === 9) return 0;
  const extreme = scalar.width === 4 ? 0x7fff_ffffn : 0x7fff_ffff_ffff_ffffn;
  return ticks >= extreme ? 1 : ticks <= -extreme ? -1 : 0;
}

/** IEEE 754's binary16: a sign, five bits of exponent and ten of fraction. */
function halfFloat(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction === 0 ? sign * Number.POSITIVE_INFINITY : Number.NaN;
  return exponent === 0 ? sign * fraction * 2 ** -14 : sign * (1 + fraction) * 2 ** (exponent - 15);
}

export function floatOf(value: Buffer): number {
  if (value.length === 2) return halfFloat(value.readUInt16LE());
  return value.length === 4 ? value.readFloatLE() : value.readDoubleLE();
}

/** The fewest digits that read back as the same number. */
export function floatText(number: number, single: boolean): string {
  if (Object.is(number, -0)) return '-0';
  for (let digits = 6; single && digits <= 9; digits++) {
    const short = Number(number.toPrecision(digits));
    if (Math.fround(short) === number) return String(short);
  }
  return String(number);
}

function decimalText(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export const floorDivide = (a: bigint, b: bigint): bigint => a / b - (a % b < 0n ? 1n : 0n);
const pad = (number: bigint | number, digits = 2): string => String(number).padStart(digits, '0');

function dateText(days: number, time = ''): string {
  // Date covers fewer years than PostgreSQL, but the calendar repeats.
  const cycles = Math.floor(days / DAYS_IN_400_YEARS);
  const date = new Date((days - cycles * DAYS_IN_400_YEARS) * 86_400_000);
  const year = date.getUTCFullYear() + cycles * 400;
  const rest = `${pad(date.getUTCMonth() + 1)}-${pad(date.getUTCDate())}${time}`;
  return year > 0 ? `${pad(year, 4)}-${rest}` : `${pad(1 - year, 4)}-${rest} BC`;
}

function timeText(ticks: bigint, digits: number): string {
  const perSecond = 10n ** BigInt(digits);
  const seconds = Number(ticks / perSecond);
  const fraction = `.${pad(ticks % perSecond, digits)}`.replace(/\.?0*$/, '');
  return `${pad(Math.floor(seconds / 3600))}:${pad(Math.floor(seconds / 60) % 60)}:${pad(seconds % 60)}${fraction}`;
}

function temporalText(value: Buffer, scalar: Scalar, separator: string, utc: string): string {
  const ticks = integerOf(value, scalar);
  const infinite = scalar.kind === 'time' ? 0 : infinitySign(ticks, scalar);
  if (infinite) return infinite > 0 ? 'infinity' : '-infinity';
  if (!('digits' in scalar)) return dateText(Number(ticks));
  const zone = scalar.zone === 'utc' ? utc : '';
  const perDay = 86_400n * 10n ** BigInt(scalar.digits);
  if (scalar.kind === 'time') {
    if (ticks >= 0n && ticks <= perDay) return timeText(ticks, scalar.digits) + zone;
    throw new S3FileError(SQLSTATE.badDateTime, `${decimalText(ticks, scalar.digits)} seconds is not a time of day`);
  }
  const days = floorDivide(ticks, perDay);
  return dateText(Number(days), separator + timeText(ticks - days * perDay, scalar.digits) + zone);
}

export function stringOf(value: Buffer): string {
  const fault = !isUtf8(value) ? 'is not valid UTF-8' : value.includes(0) ? 'holds a NUL byte' : undefined;
  if (!fault) return value.toString();
  throw new S3FileError(SQLSTATE.badEncoding, `a string ${fault}`, { hint: 'List the column as bytea in columns.' });
}

/** In 4 or 8 bytes, or in a decimal's 16. An integer beyond their range becomes the nearest within it. */
export function integerBytes(value: bigint, width: number): Buffer {
  const limit = 1n << BigInt(8 * width - 1);
  const within = value < -limit ? -limit : value >= limit ? limit - 1n : value;
  const bytes = Buffer.allocUnsafe(width);
  if (width === 4) bytes.writeInt32LE(Number(within));
  else if (width === 8) bytes.writeBigInt64LE(within);
  else {
    bytes.writeBigInt64BE(within >> 64n);
    bytes.writeBigUInt64BE(BigInt.asUintN(64, within), 8);
  }
  return bytes;
}

export const floatBytes = (value: number, width: number): Buffer =>
  Buffer.from((width === 4 ? Float32Array : Float64Array).of(value).buffer);

/** The places after the point that a stored integer has, in a number or in a count of seconds. */
const placesOf = (scalar: Scalar): number =>
  'scale' in scalar ? scalar.scale : 'digits' in scalar ? scalar.digits : 0;

/** A number or a time as another type would store it. `to` comes from `scalarFor`. */
export function restated(value: Buffer, from: Scalar, to: Scalar): Buffer {
  if (to.kind === 'float')
    return floatBytes(from.kind === 'float' ? floatOf(value) : Number(integerOf(value, from)), to.width);
  const whole = integerOf(value, from) * (from.kind === 'date' && to.kind === 'timestamp' ? 86_400n : 1n);
  return integerBytes(floorDivide(whole * 10n ** BigInt(placesOf(to)), 10n ** BigInt(placesOf(from))), to.width);
}

/** Throws an S3FileError if the value has no such text. */
export function textOf(value: Buffer, scalar: Scalar): string {
  if (scalar.widened) return textOf(restated(value, scalar, scalar.widened), scalar.widened);
  switch (scalar.kind) {
    case 'boolean':
      return value[0] ? 'true' : 'false';
    case 'integer':
      return String(integerOf(value, scalar));
    case 'decimal':
      return decimalText(integerOf(value, scalar), scalar.scale);
    case 'float':
      return floatText(floatOf(value), value.length < 8);
    case 'date':
    case 'time':
    case 'timestamp':
      return temporalText(value, scalar, ' ', '+00');
    case 'uuid':
      return value.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    case 'interval':
      return `${value.readUInt32LE(0)} mons ${value.readUInt32LE(4)} days ${timeText(BigInt(value.readUInt32LE(8)), 3)}`;
    case 'text':
    case 'json':
      return stringOf(value);
    case 'bytes':
      return hexOf(value);
    case 'null':
      throw new S3FileError(SQLSTATE.badFileFormat, 'a column that is declared to be all NULL has a value');
  }
}

/** As `to_jsonb` would write it. */
export function jsonOf(value: Buffer, scalar: Scalar): string {
  if (scalar.widened) return jsonOf(restated(value, scalar, scalar.widened), scalar.widened);
  const { kind } = scalar;
  const text = kind === 'timestamp' ? temporalText(value, scalar, 'T', '+00:00') : textOf(value, scalar);
  if (kind === 'boolean' || kind === 'integer' || kind === 'decimal') return text;
  if (kind === 'float' && Number.isFinite(floatOf(value))) return text;
  if (kind !== 'json') return JSON.stringify(text);
  try {
    // Malformed text could otherwise change the document around it.
    JSON.parse(text);
    return text;
  } catch {
    throw new S3FileError(SQLSTATE.invalidText, 'a JSON value is malformed');
  }
}

/** A map's key, which JSON needs to be a string. */
export const jsonKey = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));

/** For the record of an invalid row: a value that has no JSON is shown as its bytes. */
export function evidenceOf(value: Buffer, scalar: Scalar): string {
  try {
    return jsonOf(value, scalar);
  } catch (error) {
    if (!(error instanceof S3FileError)) throw error;
    return JSON.stringify(scalar.kind === 'text' && isUtf8(value) ? value.toString() : hexOf(value));
  }
}
