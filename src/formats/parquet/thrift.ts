/** Parquet's footers and page headers, which are Thrift structs with numbered fields. */
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { bufferOf, Cursor } from './cursor.js';
import { damaged } from './faults.js';

const TYPE = { true: 1, false: 2, byte: 3, i16: 4, i32: 5, i64: 6, double: 7, binary: 8, list: 9, struct: 12 };
const DEEPEST = 16;

/** hyparquet allocates whatever a length claims, so every length is first shown to be true. */
function walk(cursor: Cursor, type: number, depth: number): void {
  if (depth > DEEPEST) throw damaged('its metadata is nested too deeply');
  if (type === TYPE.true || type === TYPE.false || type === TYPE.byte) cursor.skip(1);
  else if (type === TYPE.i16 || type === TYPE.i32 || type === TYPE.i64) cursor.varint();
  else if (type === TYPE.double) cursor.skip(8);
  else if (type === TYPE.binary) cursor.skip(cursor.varint());
  else if (type === TYPE.list) {
    const head = cursor.byte();
    for (let left = head >> 4 === 15 ? cursor.varint() : head >> 4; left > 0; left--)
      walk(cursor, head & 15, depth + 1);
  } else if (type === TYPE.struct) {
    for (let head = cursor.byte(); head & 15; head = cursor.byte()) {
      if (head >> 4 === 0) cursor.varint();
      // A boolean field's value is its type.
      if ((head & 15) > TYPE.false) walk(cursor, head & 15, depth + 1);
    }
  } else throw damaged('its metadata is malformed');
}

const isStruct = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Uint8Array);

/** A field of the wrong type counts as absent. */
export class Struct {
  constructor(private readonly fields: Record<string, unknown>) {}

  /** Also returns how many bytes it took. Throws a RangeError if it needs more. */
  static read(bytes: Buffer): [Struct, number] {
    const cursor = new Cursor(bytes);
    walk(cursor, TYPE.struct, 0);
    return [new Struct(deserializeTCompactProtocol({ view: cursor.view, offset: 0 })), cursor.offset];
  }

  private get(id: number): unknown {
    return this.fields[`field_${id}`];
  }

  has(id: number): boolean {
    return this.get(id) !== undefined;
  }

  /** Which field of a union is set. */
  choice(): number {
    return Number(Object.keys(this.fields)[0]?.slice('field_'.length));
  }

  flag(id: number): boolean | undefined {
    const value = this.get(id);
    return typeof value === 'boolean' ? value : undefined;
  }

  number(id: number): number | undefined {
    const value = this.get(id);
    return typeof value === 'number' || typeof value === 'bigint' ? Number(value) : undefined;
  }

  /** A required size, count or offset. */
  count(id: number): number {
    const value = this.number(id) ?? -1;
    if (!Number.isSafeInteger(value) || value < 0) throw damaged('its metadata lacks a size, or has an impossible one');
    return value;
  }

  bytes(id: number): Buffer | undefined {
    const value = this.get(id);
    return value instanceof Uint8Array ? bufferOf(value) : undefined;
  }

  struct(id: number): Struct | undefined {
    const value = this.get(id);
    return isStruct(value) ? new Struct(value) : undefined;
  }

  structs(id: number): Struct[] {
    const value = this.get(id);
    return Array.isArray(value) && value.every(isStruct) ? value.map((each) => new Struct(each)) : [];
  }
}
