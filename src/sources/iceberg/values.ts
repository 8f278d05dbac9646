/** Iceberg's three ways to write one value: as JSON in a schema, as bytes in a bound, and as Avro in a partition. */
import { isUtf8 } from 'node:buffer';
import type { AvroValue } from '../../formats/avro/values.js';
import type { TableField, TableType, TableValue } from '../lake/table.js';

export const SECONDS_IN_DAY = 86_400n;
const MS_IN_DAY = 86_400_000;
const MAX_DECIMAL_BYTES = 32;
const TIME_DIGITS = 6;

export const unitsInSecond = (digits: number): bigint => 10n ** BigInt(digits);

/** The days from 1970 to the first of a month, which counts from 0 and may pass 11. Undefined if that is too far. */
export function daysToMonth(year: number, month: number): bigint | undefined {
  const ms = new Date(0).setUTCFullYear(year, month, 1);
  return Number.isNaN(ms) ? undefined : BigInt(ms / MS_IN_DAY);
}

function unscaled(bytes: Buffer): bigint | undefined {
  if (bytes.length === 0 || bytes.length > MAX_DECIMAL_BYTES) return undefined;
  return BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString('hex')}`));
}

function littleEndian(bytes: Buffer): bigint | undefined {
  return bytes.length === 8 ? bytes.readBigInt64LE() : bytes.length === 4 ? BigInt(bytes.readInt32LE()) : undefined;
}

/**
 * A lower or an upper bound, or undefined if it is of no use. It keeps the type that its column had when it was written,
 * which its length shows: an int may since have become a long, a float a double, and a date a timestamp.
 */
export function fromBound(bytes: Buffer | undefined, type: TableType): TableValue | undefined {
  if (!bytes) return undefined;
  switch (type.kind) {
    case 'boolean':
      return bytes.length === 1 ? bytes[0] !== 0 : undefined;
    case 'integer':
    case 'date':
    case 'time':
      return littleEndian(bytes);
    case 'timestamp':
      if (bytes.length !== 4) return littleEndian(bytes);
      return BigInt(bytes.readInt32LE()) * SECONDS_IN_DAY * unitsInSecond(type.digits);
    case 'float':
      return bytes.length === 8 ? bytes.readDoubleLE() : bytes.length === 4 ? bytes.readFloatLE() : undefined;
    case 'decimal':
      return unscaled(bytes);
    case 'text':
      return isUtf8(bytes) ? bytes.toString() : undefined;
    default:
      // Writers disagree on the order of UUIDs, and no filter on bytes reaches the sidecar.
      return undefined;
  }
}

const fromHex = (text: string): Buffer | undefined =>
  text.length % 2 === 0 && /^[\da-f]*$/i.test(text) ? Buffer.from(text, 'hex') : undefined;

function fromUuid(text: string): Buffer | undefined {
  return text.length === 36 ? fromHex(text.replaceAll('-', '')) : undefined;
}

function fitting(value: bigint | undefined, bits: number): bigint | undefined {
  return value !== undefined && BigInt.asIntN(bits, value) === value ? value : undefined;
}

/** A partition's value, or undefined if it is not of this type. `logicalType` is what the manifest's schema calls it. */
export function fromAvro(value: AvroValue, type: TableType, logicalType: unknown): TableValue | undefined {
  if (value === null) return null;
  const whole = typeof value === 'bigint' || Number.isInteger(value) ? BigInt(value as number) : undefined;
  switch (type.kind) {
    case 'boolean':
      return typeof value === 'boolean' ? value : undefined;
    case 'integer':
      return fitting(whole, type.bits);
    case 'date':
      return fitting(whole, 32);
    case 'time':
      return whole;
    case 'timestamp':
      if (whole === undefined) return undefined;
      if (logicalType === 'date') return whole * SECONDS_IN_DAY * unitsInSecond(type.digits);
      return String(logicalType).endsWith('-millis') ? whole * unitsInSecond(type.digits - 3) : whole;
    case 'float':
      return typeof value === 'number' ? value : undefined;
    case 'decimal':
      return Buffer.isBuffer(value) ? unscaled(value) : undefined;
    case 'text':
      return typeof value === 'string' ? value : undefined;
    case 'uuid':
      if (typeof value === 'string') return fromUuid(value);
      return Buffer.isBuffer(value) && value.length === 16 ? value : undefined;
    case 'bytes':
      return Buffer.isBuffer(value) ? value : undefined;
    default:
      return undefined;
  }
}

function fromDate(text: string): bigint | undefined {
  const [, year, month, day] = /^([+-]?\d{4,6})-(0[1-9]|1[0-2])-(\d\d)$/.exec(text)?.map(Number) ?? [];
  if (year === undefined || !month || !day) return undefined;
  const [first, next] = [daysToMonth(year, month - 1), daysToMonth(year, month)];
  return first === undefined || next === undefined || day > next - first ? undefined : first + BigInt(day - 1);
}

function fromTime(text: string, digits: number): bigint | undefined {
  const [, hours, minutes, seconds = '0', fraction = ''] =
    /^([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?$/.exec(text) ?? [];
  if (!hours) return undefined;
  const whole = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
  return BigInt(whole + fraction.padEnd(digits, '0').slice(0, digits));
}

/** The default of a date stays as it was written when its column becomes a timestamp. */
function fromTimestamp(text: string, digits: number): bigint | undefined {
  const [, date = '', time = '00:00', sign, offset = '00:00'] =
    /^([^T]+)(?:T([\d:.]+)(?:Z|([+-])(\d\d:\d\d))?)?$/.exec(text) ?? [];
  const [days, units, ahead] = [fromDate(date), fromTime(time, digits), fromTime(offset, digits)];
  if (days === undefined || units === undefined || ahead === undefined) return undefined;
  return fitting(days * SECONDS_IN_DAY * unitsInSecond(digits) + units + (sign === '-' ? ahead : -ahead), 64);
}

function fromDecimal(text: string, precision: number, scale: number): bigint | undefined {
  const [, whole, fraction = '', exponent = '0'] =
    /^([+-]?\d{1,80})(?:\.(\d{0,80}))?(?:e([+-]?\d\d?))?$/i.exec(text) ?? [];
  if (!whole) return undefined;
  const shift = scale + Number(exponent) - fraction.length;
  const [written, factor] = [BigInt(whole + fraction), 10n ** BigInt(Math.abs(shift))];
  if (shift < 0 && written % factor !== 0n) return undefined;
  const digits = shift < 0 ? written / factor : written * factor;
  return String(digits).replace('-', '').length <= precision ? digits : undefined;
}

function fromText(text: string, type: TableType): TableValue | undefined {
  switch (type.kind) {
    case 'boolean':
      return text === 'true' ? true : text === 'false' ? false : undefined;
    case 'integer':
      return /^-?\d{1,19}$/.test(text) ? fitting(BigInt(text), type.bits) : undefined;
    case 'float':
      if (text !== 'NaN' && Number.isNaN(Number(text))) return undefined;
      return type.bits === 32 ? Math.fround(Number(text)) : Number(text);
    case 'decimal':
      return fromDecimal(text, type.precision, type.scale);
    case 'date':
      return fromDate(text);
    case 'time':
      return fromTime(text, TIME_DIGITS);
    case 'timestamp':
      return fromTimestamp(text, type.digits);
    case 'text':
      return text;
    case 'uuid':
      return fromUuid(text);
    case 'bytes':
      return fromHex(text);
    default:
      return undefined;
  }
}

const allOf = (values: (TableValue | undefined)[]): TableValue[] | undefined =>
  values.every((value) => value !== undefined) ? values : undefined;

/** A struct is keyed by its fields' ids. A field that it leaves out has its own default. */
function fromStruct(json: Record<string, unknown>, fields: TableField[]): TableValue | undefined {
  return allOf(
    fields.map(({ id, type, initialDefault = null }) =>
      `${id}` in json ? fromJson(json[`${id}`], type) : initialDefault,
    ),
  );
}

/** A default, or undefined if it is not of this type. */
export function fromJson(json: unknown, type: TableType): TableValue | undefined {
  if (json === null) return null;
  if (typeof json !== 'object') return fromText(Object.is(json, -0) ? '-0' : String(json), type);
  if (Array.isArray(json))
    return type.kind === 'list' ? allOf(json.map((item) => fromJson(item, type.element.type))) : undefined;
  if (type.kind === 'struct') return fromStruct(json as Record<string, unknown>, type.fields);
  const { keys, values } = json as Record<string, unknown>;
  if (type.kind !== 'map' || !Array.isArray(keys) || !Array.isArray(values) || keys.length !== values.length)
    return undefined;
  return allOf(keys.map((key, at) => allOf([fromJson(key, type.key.type), fromJson(values[at], type.value.type)])));
}
