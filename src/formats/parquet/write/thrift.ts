/** Writes Thrift's compact protocol, against a definition that names a struct's fields. ../thrift.ts reads it. */
import type { Output } from '../../writing/output.js';

/** An enum is given as the list of its names, and its values as names. */
type Shape = 'bool' | 'i32' | 'i64' | 'binary' | { enum: string[] } | { list: Shape } | { struct: Fields };
/** Each field's name, with its number and its shape, in the order of the numbers. */
type Fields = Record<string, readonly [id: number, shape: Shape]>;

export type Value<S> = S extends 'bool'
  ? boolean
  : S extends 'i32' | 'i64'
    ? number
    : S extends 'binary'
      ? string | Uint8Array
      : S extends { enum: string[] }
        ? string
        : S extends { list: infer Item }
          ? Value<Item>[]
          : S extends { struct: infer Own extends Fields }
            ? { -readonly [Name in keyof Own]?: Value<Own[Name][1]> }
            : never;

export const struct = <const Own extends Fields>(fields: Own): { struct: Own } => ({ struct: fields });

const WIRE = { stop: 0, bool: 1, false: 2, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 };
/** In a list's first byte, this length means that the true one follows. */
const LONG_LIST = 15;

export function putVarint(output: Output, value: number): void {
  let rest = value;
  for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) output.byte((rest % 0x80) | 0x80);
  output.byte(rest);
}

function wireTypeOf(shape: Shape): number {
  if (typeof shape === 'string') return WIRE[shape];
  return 'enum' in shape ? WIRE.i32 : 'list' in shape ? WIRE.list : WIRE.struct;
}

function putList(output: Output, shape: Shape, items: unknown[]): void {
  output.byte((Math.min(items.length, LONG_LIST) << 4) | wireTypeOf(shape));
  if (items.length >= LONG_LIST) putVarint(output, items.length);
  for (const item of items) putValue(output, shape, item);
}

/** A field's number is written as its distance from the last, which in Parquet's structs always fits four bits. */
function putFields(output: Output, fields: Fields, values: Record<string, unknown>): void {
  let lastId = 0;
  for (const name in fields) {
    const value = values[name];
    if (value === undefined) continue;
    const [id, shape] = fields[name] as Fields[string];
    // A boolean field has no bytes of its own: its type is its value.
    output.byte(((id - lastId) << 4) | (value === false ? WIRE.false : wireTypeOf(shape)));
    if (shape !== 'bool') putValue(output, shape, value);
    lastId = id;
  }
  output.byte(WIRE.stop);
}

function putValue(output: Output, shape: Shape, value: unknown): void {
  if (shape === 'binary') {
    const bytes = typeof value === 'string' ? Buffer.from(value) : (value as Uint8Array);
    putVarint(output, bytes.length);
    output.copy(bytes);
  } else if (typeof shape === 'string') {
    // Zigzag encoding doubles a number that is not negative, and none that we write is.
    putVarint(output, 2 * (value as number));
  } else if ('enum' in shape) putValue(output, 'i32', shape.enum.indexOf(value as string));
  else if ('list' in shape) putList(output, shape.list, value as unknown[]);
  else putFields(output, shape.struct, value as Record<string, unknown>);
}

export function putStruct<S extends { struct: Fields }>(output: Output, definition: S, value: Value<S>): void {
  putValue(output, definition, value);
}
