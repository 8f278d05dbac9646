/** Reads the Avro files of a table's metadata, whose fields are known by their ids and whose values are checked. */
import { memory } from '../../engine/budget.js';
import { type AvroField, type AvroType, withoutNull } from '../../formats/avro/schema.js';
import { type AvroFile, type AvroRecord, type AvroValue, readAvro } from '../../formats/avro/values.js';
import type { ObjectBytes } from '../../formats/bytes.js';
import { Damage, encrypted, naming } from './faults.js';

/** What a file that Iceberg has encrypted starts with. */
const ENCRYPTED_MAGIC = 'AGS1';

export async function withAvro<Result>(
  path: string,
  bytes: Buffer,
  use: (file: AvroFile) => Promise<Result>,
): Promise<Result> {
  if (bytes.toString('latin1', 0, ENCRYPTED_MAGIC.length) === ENCRYPTED_MAGIC) throw encrypted(path);
  const held = new Map<unknown, number>();
  const hold = (purpose: unknown, size: number): undefined => {
    memory.charge(size - (held.get(purpose) ?? 0));
    held.set(purpose, size);
  };
  const source: ObjectBytes = {
    path,
    size: bytes.length,
    slice: async (start, end) => Buffer.from(bytes.subarray(start, end)),
    async *stream(start, end) {
      yield bytes.subarray(start, end);
    },
    sequential: () => false,
    hold,
  };
  try {
    return await readAvro(source, use);
  } catch (error) {
    throw naming(path, error);
  } finally {
    for (const purpose of held.keys()) hold(purpose, 0);
  }
}

/** The fields of a record, or of the records in an array. Any other type has none. */
export function fieldsOf(type: AvroType | undefined): AvroField[] {
  const plain = type && withoutNull(type);
  const record = plain?.kind === 'array' ? withoutNull(plain.item) : plain;
  return record?.kind === 'record' ? record.fields : [];
}

const isRecord = (value: AvroValue): value is AvroRecord =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !Buffer.isBuffer(value);

/** Each gives the value as its own type, or undefined if it is of another. */
const KINDS = {
  boolean: (value: AvroValue) => (typeof value === 'boolean' ? value : undefined),
  text: (value: AvroValue) => (typeof value === 'string' ? value : undefined),
  bytes: (value: AvroValue) => (Buffer.isBuffer(value) ? value : undefined),
  /** A count of rows or bytes, which some writers give as -1 if they do not know it. */
  number: (value: AvroValue) => (typeof value === 'bigint' || Number.isInteger(value) ? Number(value) : undefined),
  long: (value: AvroValue) =>
    typeof value === 'bigint' || Number.isInteger(value) ? BigInt(value as number) : undefined,
  record: (value: AvroValue) => (isRecord(value) ? value : undefined),
  records: (value: AvroValue) => (Array.isArray(value) && value.every(isRecord) ? value : undefined),
  numbers: (value: AvroValue) =>
    Array.isArray(value) && value.every((item) => typeof item === 'number') ? value : undefined,
};

type ValueOf<Kind extends keyof typeof KINDS> = NonNullable<ReturnType<(typeof KINDS)[Kind]>>;

/** Gets one field from the records of one file. */
export interface Getter<Value> {
  /** Absent if the file's schema lacks it. */
  field?: AvroField;
  /** Undefined if the value is NULL, or was not read. */
  optional(record: AvroRecord): Value | undefined;
  required(record: AvroRecord): Value;
}

/** Some fields have changed their names between writers and releases, so one that is not found by name is found by id. */
export function getter<Kind extends keyof typeof KINDS>(
  fields: AvroField[],
  id: number,
  name: string,
  kind: Kind,
): Getter<ValueOf<Kind>> {
  const field =
    fields.find((each) => each.name === name) ?? fields.find(({ attributes }) => attributes['field-id'] === id);
  const convert = KINDS[kind];
  const optional = (record: AvroRecord): ValueOf<Kind> | undefined => {
    const stored = field && record[field.name];
    if (stored === undefined || stored === null) return undefined;
    const value = convert(stored);
    if (value === undefined) throw new Damage(`its field ${name} has the wrong type`);
    return value as ValueOf<Kind>;
  };
  const required = (record: AvroRecord): ValueOf<Kind> => {
    const value = optional(record);
    if (value === undefined) throw new Damage(`an entry has no ${name}`);
    return value;
  };
  return { field, optional, required };
}

export function asRecord(value: AvroValue): AvroRecord {
  if (isRecord(value)) return value;
  throw new Damage('its entries are not records');
}
