/**
 * Reads Thrift's compact protocol, in which Parquet writes its footers, page headers and indexes.
 *
 * A struct is read against a definition that names its fields. Fields that the definition lacks are passed over, and
 * a field of the wrong type counts as absent. Nothing is allocated on the word of a length: each item of a list takes
 * at least a byte, so a false length runs into the end of the input.
 */
import { Cursor } from './cursor.js';
import { damaged } from './faults.js';

type Shape = 'boolean' | 'number' | 'bytes' | { list: Shape } | Definition<FieldShapes>;
type FieldShapes = Record<string, readonly [id: number, shape: Shape]>;

export interface Definition<Fields extends FieldShapes> {
  fields: Fields;
  byId: ({ name: string; shape: Shape } | undefined)[];
}

export type Decoded<S> = S extends 'boolean'
  ? boolean
  : S extends 'number'
    ? number
    : S extends 'bytes'
      ? Buffer
      : S extends { list: infer Item }
        ? Decoded<Item>[]
        : S extends Definition<infer Fields>
          ? { [Name in keyof Fields]?: Decoded<Fields[Name][1]> }
          : never;

/** Defines a struct or a union: each field's name, with its number and its shape. */
export function struct<const Fields extends FieldShapes>(fields: Fields): Definition<Fields> {
  const byId: Definition<Fields>['byId'] = [];
  for (const [name, [id, shape]] of Object.entries(fields)) byId[id] = { name, shape };
  return { fields, byId };
}

const WIRE = { stop: 0, true: 1, false: 2, byte: 3, i16: 4, i32: 5, i64: 6, double: 7, binary: 8, list: 9, struct: 12 };
/** In a list's first byte, this length means that the true one follows. */
const LONG_LIST = 15;
const DEEPEST = 16;

function zigzag(cursor: Cursor): number {
  const isNegative = cursor.view.getUint8(cursor.offset) & 1;
  const half = Math.floor(cursor.varint() / 2);
  return isNegative ? -half - 1 : half;
}

function readList(cursor: Cursor, itemShape: Shape | undefined, depth: number): unknown[] | undefined {
  const head = cursor.byte();
  let items: unknown[] | undefined = itemShape && [];
  for (let left = head >> 4 === LONG_LIST ? cursor.varint() : head >> 4; left > 0; left--) {
    const item = readValue(cursor, head & 15, itemShape, depth);
    if (item === undefined) items = undefined;
    items?.push(item);
  }
  return items;
}

function readFields(cursor: Cursor, definition: Definition<FieldShapes> | undefined, depth: number): unknown {
  const fields: Record<string, unknown> | undefined = definition && {};
  for (let id = 0, head = cursor.byte(); (head & 15) !== WIRE.stop; head = cursor.byte()) {
    const type = head & 15;
    id = head >> 4 === 0 ? zigzag(cursor) : id + (head >> 4);
    const field = definition?.byId[id];
    let value: unknown;
    // A boolean field has no bytes of its own: its type is its value.
    if (type > WIRE.false) value = readValue(cursor, type, field?.shape, depth);
    else if (field?.shape === 'boolean') value = type === WIRE.true;
    if (fields && field && value !== undefined) fields[field.name] = value;
  }
  return fields;
}

/** Passes over one value, and returns it if it is of the wanted shape. */
function readValue(cursor: Cursor, type: number, shape: Shape | undefined, depth: number): unknown {
  if (depth > DEEPEST) throw damaged('its metadata is nested too deeply');
  switch (type) {
    case WIRE.true:
    case WIRE.false: {
      const flag = cursor.byte() === WIRE.true;
      return shape === 'boolean' ? flag : undefined;
    }
    case WIRE.byte:
    case WIRE.i16:
    case WIRE.i32:
    case WIRE.i64: {
      const number = type === WIRE.byte ? cursor.view.getInt8(cursor.offset++) : zigzag(cursor);
      return shape === 'number' ? number : undefined;
    }
    case WIRE.double:
      return cursor.skip(8);
    case WIRE.binary:
      return shape === 'bytes' ? cursor.take(cursor.varint()) : cursor.skip(cursor.varint());
    case WIRE.list:
      return readList(cursor, typeof shape === 'object' && 'list' in shape ? shape.list : undefined, depth + 1);
    case WIRE.struct:
      return readFields(cursor, typeof shape === 'object' && 'byId' in shape ? shape : undefined, depth + 1);
    default:
      throw damaged('its metadata is malformed');
  }
}

/** Reads the struct that `bytes` starts with, and says how long it was. Throws a RangeError if it needs more bytes. */
export function readStruct<Fields extends FieldShapes>(
  definition: Definition<Fields>,
  bytes: Buffer,
): { value: Decoded<Definition<Fields>>; length: number } {
  const cursor = new Cursor(bytes);
  const value = readFields(cursor, definition, 1) as Decoded<Definition<Fields>>;
  return { value, length: cursor.offset };
}

/** A size, count or offset that the format requires. */
export function required(value: number | undefined): number {
  if (value !== undefined && Number.isSafeInteger(value) && value >= 0) return value;
  throw damaged('its metadata lacks a size, or has an impossible one');
}
