/** What the values of a Parquet column mean, from its physical type and its annotations. */
import { damaged } from './faults.js';
import { CONVERTED_TYPES, type LogicalType, PHYSICAL_TYPES, type SchemaElement } from './metadata.js';
import { required } from './thrift.js';

/** `unstated` is INT96 and the old annotations: a reading of the UTC clock, or of some local one. */
export type Zone = 'utc' | 'local' | 'unstated';

export type Meaning =
  | { kind: 'boolean' | 'float' | 'date' | 'text' | 'json' | 'bytes' | 'uuid' | 'interval' | 'null' }
  | { kind: 'integer'; bits: number; signed: boolean }
  | { kind: 'decimal'; precision: number; scale: number }
  /** `digits` is 3, 6 or 9: the unit, as places of a second. */
  | { kind: 'time' | 'timestamp'; digits: number; zone: Zone };

export type Scalar = Meaning & {
  physical: string;
  /** Bytes in a decoded value, or 0 if they vary. */
  width: number;
  /** For a string: the PostgreSQL type whose text it is, as an export noted in the footer. */
  standsFor?: string;
  /** The wider type that a table has since given the column. A value's text is as that type would have it. */
  widened?: Scalar;
};

const WIDTHS: Record<string, number> = {
  BOOLEAN: 1,
  INT32: 4,
  INT64: 8,
  INT96: 12,
  FLOAT: 4,
  DOUBLE: 8,
  BYTE_ARRAY: 0,
};
export const LARGEST_SCALE = 16383;

function decimal(precision = 0, scale = 0): Meaning {
  if (scale < 0 || scale > LARGEST_SCALE) throw damaged('a decimal has an impossible scale');
  return { kind: 'decimal', precision, scale };
}

function fromLogical(logical: LogicalType = {}): Meaning | undefined {
  const { DECIMAL, INTEGER, TIME, TIMESTAMP } = logical;
  if (logical.STRING || logical.ENUM) return { kind: 'text' };
  if (DECIMAL) return decimal(DECIMAL.precision, DECIMAL.scale);
  if (logical.DATE) return { kind: 'date' };
  if (logical.UNKNOWN) return { kind: 'null' };
  if (logical.JSON) return { kind: 'json' };
  if (logical.UUID) return { kind: 'uuid' };
  if (logical.FLOAT16) return { kind: 'float' };
  if (INTEGER) return { kind: 'integer', bits: required(INTEGER.bitWidth), signed: INTEGER.isSigned ?? true };
  const time = TIME ?? TIMESTAMP;
  if (!time) return undefined;
  const digits = time.unit?.MILLIS ? 3 : time.unit?.MICROS ? 6 : time.unit?.NANOS ? 9 : undefined;
  if (!digits) throw damaged('a time has an unknown unit');
  return { kind: TIME ? 'time' : 'timestamp', digits, zone: time.isAdjustedToUTC ? 'utc' : 'local' };
}

function fromConverted(element: SchemaElement): Meaning | undefined {
  const [name, detail] = (CONVERTED_TYPES[element.converted_type ?? -1] ?? '').split('_');
  const digits = detail === 'MILLIS' ? 3 : 6;
  if (name === 'UTF8' || name === 'ENUM') return { kind: 'text' };
  if (name === 'DECIMAL') return decimal(element.precision, element.scale);
  if (name === 'DATE') return { kind: 'date' };
  if (name === 'JSON') return { kind: 'json' };
  if (name === 'INTERVAL') return { kind: 'interval' };
  if (name === 'TIME') return { kind: 'time', digits, zone: 'unstated' };
  if (name === 'TIMESTAMP') return { kind: 'timestamp', digits, zone: 'unstated' };
  if (name === 'INT' || name === 'UINT') return { kind: 'integer', bits: Number(detail), signed: name === 'INT' };
  return undefined;
}

function fromPhysical(physical: string, width: number): Meaning {
  if (physical === 'BOOLEAN') return { kind: 'boolean' };
  if (physical === 'INT96') return { kind: 'timestamp', digits: 9, zone: 'unstated' };
  if (physical === 'FLOAT' || physical === 'DOUBLE') return { kind: 'float' };
  return physical.startsWith('INT') ? { kind: 'integer', bits: width * 8, signed: true } : { kind: 'bytes' };
}

export const isBinary = ({ physical }: { physical: string }): boolean => physical.endsWith('BYTE_ARRAY');

function suits({ kind }: Meaning, physical: string, width: number): boolean {
  const integer = physical === 'INT32' || physical === 'INT64';
  const binary = isBinary({ physical });
  if (kind === 'integer' || kind === 'time') return integer;
  if (kind === 'decimal') return integer || binary;
  if (kind === 'date') return physical === 'INT32';
  if (kind === 'timestamp') return physical === 'INT64';
  if (kind === 'text' || kind === 'json') return binary;
  return binary && width === { uuid: 16, interval: 12, float: 2 }[kind as string];
}

/** `element` is a leaf of the schema. An annotation that is unknown, or that misfits, leaves the physical type. */
export function scalarOf(element: SchemaElement): Scalar {
  const physical = PHYSICAL_TYPES[element.type ?? -1];
  if (!physical) throw damaged('a column has an unknown type');
  const width = WIDTHS[physical] ?? required(element.type_length);
  if (width === 0 && physical !== 'BYTE_ARRAY') throw damaged('a column has no width');
  const annotations = [fromLogical(element.logicalType), fromConverted(element)];
  const meaning = annotations.find((each) => each && suits(each, physical, width));
  if (!meaning && annotations[0]?.kind === 'null') return { kind: 'null', physical, width };
  return { physical, width, ...(meaning ?? fromPhysical(physical, width)) };
}
