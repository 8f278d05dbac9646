/** Avro's types in Parquet's terms, so that both formats give the same SQL types and convert their values alike. */

import type { Meaning, Scalar } from '../parquet/scalars.js';
import { LARGEST_SCALE } from '../parquet/scalars.js';
import { scalarKind } from '../parquet/types.js';
import { type AvroField, type AvroType, withoutNull } from './schema.js';

type Storage = Pick<Scalar, 'physical' | 'width'>;

const BYTES: Storage = { physical: 'BYTE_ARRAY', width: 0 };
const INT32: Storage = { physical: 'INT32', width: 4 };
const INT64: Storage = { physical: 'INT64', width: 8 };

const PLAIN: Partial<Record<AvroType['kind'], Scalar>> = {
  boolean: { kind: 'boolean', physical: 'BOOLEAN', width: 1 },
  int: { kind: 'integer', bits: 32, signed: true, ...INT32 },
  long: { kind: 'integer', bits: 64, signed: true, ...INT64 },
  float: { kind: 'float', physical: 'FLOAT', width: 4 },
  double: { kind: 'float', physical: 'DOUBLE', width: 8 },
  string: { kind: 'text', ...BYTES },
  enum: { kind: 'text', ...BYTES },
  bytes: { kind: 'bytes', ...BYTES },
  fixed: { kind: 'bytes', ...BYTES },
};

const DIGITS = { millis: 3, micros: 6, nanos: 9 };

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0;

function decimal({ precision, scale = 0 }: AvroType['attributes']): Meaning | undefined {
  const isValid = isCount(precision) && isCount(scale) && scale <= Math.min(precision, LARGEST_SCALE);
  return isValid ? { kind: 'decimal', precision, scale } : undefined;
}

/** The specification says to ignore a logical type that is unknown, or that does not suit its type. */
function logicalMeaning(type: AvroType): (Meaning & Pick<Scalar, 'standsFor'>) | undefined {
  const { kind, attributes } = type;
  const name = typeof attributes.logicalType === 'string' ? attributes.logicalType : '';
  const size = kind === 'fixed' ? type.size : undefined;
  if (name === 'decimal' && (kind === 'bytes' || kind === 'fixed')) return decimal(attributes);
  if (name === 'uuid' && kind === 'string') return { kind: 'text', standsFor: 'uuid' };
  if (name === 'uuid' && size === 16) return { kind: 'uuid' };
  if (name === 'duration' && size === 12) return { kind: 'interval' };
  if (name === 'date' && kind === 'int') return { kind: 'date' };
  if (name === 'time-millis' && kind === 'int') return { kind: 'time', digits: 3, zone: 'local' };
  if (name === 'time-micros' && kind === 'long') return { kind: 'time', digits: 6, zone: 'local' };
  const [, local, unit] = /^(local-)?timestamp-(millis|micros|nanos)$/.exec(name) ?? [];
  if (!unit || kind !== 'long') return undefined;
  // Iceberg marks its local timestamps with an attribute.
  const zone = local || attributes['adjust-to-utc'] === false ? 'local' : 'utc';
  return { kind: 'timestamp', digits: DIGITS[unit as keyof typeof DIGITS], zone };
}

/** Undefined for null, a union, a record, an array and a map. */
export function scalarOf(type: AvroType): Scalar | undefined {
  const plain = PLAIN[type.kind];
  const meaning = plain && logicalMeaning(type);
  return meaning ? { physical: plain.physical, width: plain.width, ...meaning } : plain;
}

/** Whether it is a union of several types, of which some are not scalars. Even its strings are then JSON. */
export function isMixed(type: AvroType): boolean {
  const inner = withoutNull(type);
  return inner.kind === 'union' && inner.branches.some((branch) => branch.kind !== 'null' && !scalarOf(branch));
}

/** A union of scalars has the kind of each, as a column does whose type differs from file to file. */
function scalarKinds(type: AvroType): string[] | undefined {
  const branches = type.kind === 'union' ? type.branches : [type];
  const scalars = branches.filter(({ kind }) => kind !== 'null').map(scalarOf);
  if (scalars.length === 0) return ['null'];
  return scalars.every((scalar) => scalar !== undefined) ? [...new Set(scalars.map(scalarKind))] : undefined;
}

export function kindsOf(type: AvroType): string[] {
  const inner = withoutNull(type);
  const itemKinds = inner.kind === 'array' ? scalarKinds(inner.item) : undefined;
  return itemKinds?.map((kind) => `${kind}[]`) ?? scalarKinds(inner) ?? ['jsonb'];
}

/** The fields of a file's rows. Values that are not records make one column. */
export function fieldsOf(schema: AvroType): AvroField[] {
  return schema.kind === 'record' ? schema.fields : [{ name: 'value', type: schema, attributes: {} }];
}
