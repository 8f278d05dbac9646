// Delta's types for the tests' writer: in a schema, in Parquet files, and as the log spells their values.
//
// A value is given as Parquet stores it: a decimal as its digits, a date as days and a timestamp as microseconds.
import { parquetWriteBuffer } from 'hyparquet-writer';

export const field = (name, type, metadata = {}) => ({ name, type, nullable: true, metadata });
export const struct = (types) => ({
  type: 'struct',
  fields: Object.entries(types).map(([name, type]) => field(name, type)),
});
export const array = (elementType) => ({ type: 'array', elementType, containsNull: true });
export const map = (keyType, valueType) => ({ type: 'map', keyType, valueType, valueContainsNull: true });

export const physicalName = ({ name, metadata }) => metadata['delta.columnMapping.physicalName'] ?? name;
const decimalOf = (type) => /^decimal\((\d+),(\d+)\)$/.exec(type)?.slice(1).map(Number);

const timestamp = (isAdjustedToUTC) => ({
  type: 'INT64',
  logical_type: { type: 'TIMESTAMP', unit: 'MICROS', isAdjustedToUTC },
});
const PRIMITIVES = {
  boolean: { type: 'BOOLEAN' },
  byte: { type: 'INT32', converted_type: 'INT_8' },
  short: { type: 'INT32', converted_type: 'INT_16' },
  integer: { type: 'INT32' },
  long: { type: 'INT64' },
  float: { type: 'FLOAT' },
  double: { type: 'DOUBLE' },
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  binary: { type: 'BYTE_ARRAY' },
  date: { type: 'INT32', converted_type: 'DATE' },
  timestamp: timestamp(true),
  timestamp_ntz: timestamp(false),
};

function elementsOf(each, repetition_type = 'OPTIONAL') {
  const { type } = each;
  const own = { name: physicalName(each), repetition_type, field_id: each.metadata['delta.columnMapping.id'] };
  const repeated = (converted_type, name, ...children) => [
    { ...own, converted_type, num_children: 1 },
    { name, repetition_type: 'REPEATED', num_children: children.length },
    ...children.flat(),
  ];
  if (type.fields)
    return [{ ...own, num_children: type.fields.length }, ...type.fields.flatMap((child) => elementsOf(child))];
  if (type.elementType) return repeated('LIST', 'list', elementsOf(field('element', type.elementType)));
  if (type.keyType) {
    const key = elementsOf(field('key', type.keyType), 'REQUIRED');
    return repeated('MAP', 'key_value', key, elementsOf(field('value', type.valueType)));
  }
  const [precision, scale] = decimalOf(type) ?? [];
  const decimal = { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, converted_type: 'DECIMAL', precision, scale };
  return [{ ...own, ...(PRIMITIVES[type] ?? decimal) }];
}

/** With physical names for keys, and a bigint for every long. */
function stored(value, type) {
  if (value === null || value === undefined) return null;
  if (type.fields)
    return Object.fromEntries(type.fields.map((each) => [physicalName(each), stored(value[each.name], each.type)]));
  if (type.elementType) return value.map((element) => stored(element, type.elementType));
  if (type.keyType) return Object.entries(value).map(([key, each]) => [key, stored(each, type.valueType)]);
  return type === 'long' ? BigInt(value) : value;
}

/** A Parquet file of `rows`, which are objects keyed by the fields' names. */
export function parquetOf(fields, rows, options = {}) {
  const schema = [{ name: 'root', num_children: fields.length }, ...fields.flatMap((each) => elementsOf(each))];
  const columnData = fields.map((each) => ({
    name: physicalName(each),
    data: rows.map((row) => stored(row[each.name], each.type)),
  }));
  return Buffer.from(parquetWriteBuffer({ schema, columnData, ...options }));
}

function decimalText(digits, scale) {
  const text = String(digits < 0 ? -digits : digits).padStart(scale + 1, '0');
  return `${digits < 0 ? '-' : ''}${scale ? `${text.slice(0, -scale)}.${text.slice(-scale)}` : text}`;
}

const microsecondsOf = (time) => ((time % 1000n) + 1000n) % 1000n;
const inMilliseconds = (time) => new Date(Number((time - microsecondsOf(time)) / 1000n)).toISOString().slice(0, -1);

/** A partition value, as Spark writes it. */
export function partitionText(value, type) {
  if (value === null || value === undefined) return null;
  if (type === 'date') return new Date(value * 86_400_000).toISOString().slice(0, 10);
  if (type.startsWith('timestamp'))
    return inMilliseconds(value).replace('T', ' ') + String(microsecondsOf(value)).padStart(3, '0');
  return decimalOf(type) ? decimalText(value, decimalOf(type)[1]) : String(value);
}

/** A bound in JSON, with a timestamp cut to milliseconds and a float in its shortest spelling. */
export function boundJson(value, type) {
  if (type.startsWith('timestamp')) return `"${inMilliseconds(value)}${type === 'timestamp' ? 'Z' : ''}"`;
  if (type === 'date' || type === 'string' || (typeof value === 'number' && !Number.isFinite(value)))
    return JSON.stringify(partitionText(value, type));
  if (type !== 'float') return partitionText(value, type);
  const spellings = Array.from({ length: 9 }, (_, digits) => value.toExponential(digits));
  return spellings.find((text) => Math.fround(Number(text)) === Math.fround(value));
}
