/** A table's types and values as Parquet would store them, so that the code for stored values serves them too. */

import { childrenOf, type TableType, type TableValue } from '../table.js';
import type { Scalar } from './scalars.js';
import { floatBytes, integerBytes, jsonKey, jsonOf } from './text.js';

const DECIMAL_BYTES = 16;
const UUID_BYTES = 16;

/** `undefined` for a nested or an unsupported type. */
export function scalarFor(type: TableType): Scalar | undefined {
  switch (type.kind) {
    case 'boolean':
      return { kind: 'boolean', physical: 'BOOLEAN', width: 1 };
    case 'integer':
      return {
        ...type,
        signed: true,
        ...(type.bits === 64 ? { physical: 'INT64', width: 8 } : { physical: 'INT32', width: 4 }),
      };
    case 'float':
      return { kind: 'float', physical: type.bits === 64 ? 'DOUBLE' : 'FLOAT', width: type.bits / 8 };
    case 'decimal':
      return { ...type, physical: 'FIXED_LEN_BYTE_ARRAY', width: DECIMAL_BYTES };
    case 'date':
    case 'null':
      return { kind: type.kind, physical: 'INT32', width: 4 };
    case 'time':
      return { kind: 'time', digits: 6, zone: 'local', physical: 'INT64', width: 8 };
    case 'timestamp':
      return { ...type, physical: 'INT64', width: 8 };
    case 'text':
    case 'bytes':
      return { kind: type.kind, physical: 'BYTE_ARRAY', width: 0 };
    case 'uuid':
      return { kind: 'uuid', physical: 'FIXED_LEN_BYTE_ARRAY', width: UUID_BYTES };
    default:
      return undefined;
  }
}

/** `scalar` comes from `scalarFor`. An integer beyond its range, as a bound may be, becomes the nearest within it. */
export function bytesFor(value: TableValue, { kind, width }: Scalar): Buffer {
  if (typeof value === 'string' || value instanceof Uint8Array) return Buffer.from(value);
  if (typeof value === 'boolean') return Buffer.of(Number(value));
  if (typeof value === 'bigint' && kind !== 'float') return integerBytes(value, width);
  if (typeof value !== 'number' || kind !== 'float') throw new Error(`a table's value does not suit its type, ${kind}`);
  return floatBytes(value, width);
}

/** The JSON that the value would have if it were stored. */
export function jsonFor(value: TableValue, type: TableType): string {
  if (value === null) return 'null';
  const scalar = scalarFor(type);
  if (scalar) return jsonOf(bytesFor(value, scalar), scalar);
  if (!Array.isArray(value)) throw new Error(`a table's value does not suit its type, ${type.kind}`);
  if (type.kind === 'list') return `[${value.map((element) => jsonFor(element, type.element.type)).join(',')}]`;
  const pairs =
    type.kind === 'map'
      ? (value as [TableValue, TableValue][]).map(
          ([key, item]) => `${jsonKey(jsonFor(key, type.key.type))}:${jsonFor(item, type.value.type)}`,
        )
      : childrenOf(type).map((field, at) => `${JSON.stringify(field.name)}:${jsonFor(value[at] ?? null, field.type)}`);
  return `{${pairs.join(',')}}`;
}
